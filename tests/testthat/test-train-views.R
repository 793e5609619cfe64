local_test_seed(0)

# Outputs 3 and 20 are N(theta^2, 1) and N(theta, 9). The other 28 are heavy-tailed noise.
cluttered <- vectorized(function(theta) {
  x <- matrix(rt(30 * length(theta), 2), ncol = 30)
  x[, c(3, 20)] <- c(theta^2, theta) + rnorm(2 * length(theta), sd = rep(c(1, 3), each = nrow(x)))
  x
})

test_that("every method leaves out outputs that say nothing", {
  runs <- simulate_for_sbi(cluttered, prior_normal(0), 1500, seed = test_seed())
  x <- replace(numeric(30), 3, 2)
  grid <- seq(-4, 4, 0.02)
  exact <- proportions(dnorm(grid) * dnorm(2, grid^2) * dnorm(0, grid, 3))
  for (method in c(npe, nle, nre)) {
    fit <- suppressMessages(
      method(prior_normal(0), simulations = runs, hidden = 16, seed = test_seed())
    )
    read <- fit$de$view$columns %||% which(fit$x_types != "derived")
    expect_true(all(c(3, 20) %in% read) && length(read) <= 5)
    expect_output(print(fit), "outputs of the 30|says nothing")
    found <- proportions(exp(log_prob(posterior(fit, x), grid)))
    expect_lt(sum(abs(found - exact)) / 2, 0.2)
  }
  expect_no_match(stan_code(fit), sprintf("col(x, %d)", setdiff(1:30, read)[1]), fixed = TRUE)
  expect_match(stan_code(fit), "col(x, 20)", fixed = TRUE)
})

test_that("an output with a given type stays in a likelihood", {
  runs <- simulate_for_sbi(cluttered, prior_normal(0), 300, seed = test_seed())
  columns <- describe_outputs(runs, c("real", rep(NA, 29)), 0, FALSE, idle = 1:2)
  expect_identical(column_types(columns)[1:3], c("real", "derived", "real"))
})

test_that("an output that matters only beside another is kept", {
  # The second is the noise of the first, and by itself says nothing.
  simulator <- vectorized(function(theta) {
    noise <- rnorm(length(theta))
    cbind(theta + noise + rnorm(length(theta), sd = 0.1), noise)
  })
  fit <- npe(prior_normal(0), simulator, 4000, emulate = FALSE, seed = test_seed())
  expect_null(fit$de$view)
  expect_moments(draws_at(fit, c(1, 0.5)), 0.5 / 1.01, sqrt(0.01 / 1.01))
})

test_that("a long row of raw values is summarised, and its posterior is calibrated", {
  simulator <- vectorized(function(tau) matrix(rnorm(60 * length(tau)), ncol = 60) / sqrt(c(tau)))
  fit <- npe(prior_gamma(2, 2), simulator, seed = test_seed())
  expect_match(fit$de$view$name, "summaries")
  x <- simulate_for_sbi(simulator, prior_gamma(2, 2), 300, seed = test_seed(2))$x
  draws <- suppressWarnings(sample_batch(fit, x, 400), "nsbi_unusual_observation")[, , 1]
  rate <- 2 + rowSums(x^2) / 2
  ends <- apply(draws, 1, quantile, c(0.05, 0.95), type = 6)
  expect_near(mean(pgamma(ends[2, ], 32, rate) - pgamma(ends[1, ], 32, rate)), 0.905, 0.045)
  expect_lt(median(apply(draws, 1, sd) / (sqrt(32) / rate)), 1.25)

  more <- continue_training(fit, simulator, 100, max_epochs = 1, seed = test_seed())
  expect_identical(more$de$view, fit$de$view)
  expect_length(more$replicas, length(fit$replicas))
  fit$de$view$summaries <- 99L
  expect_error(posterior(fit), "damaged", class = "nsbi_fit_error")
})

test_that("a long curve keeps its information in a few components, beside its covariates", {
  times <- seq(0, 4, length.out = 200)
  rate <- rexp(900, 0.5)
  x <- cbind(2 * exp(-outer(rate, times)) + rnorm(900 * 200, sd = 0.1), dose = runif(900))
  views <- summary_views(cbind(rate), x, 200)
  view <- views[[which(vapply(views, `[[`, "", "name") == "components")]]
  expect_lte(ncol(view$loadings), 8)
  # The information on the rate lies along the curve's slope by it.
  slope <- times * exp(-1.5 * times)
  expect_gt(sum(qr.fitted(qr(view$loadings), slope)^2) / sum(slope^2), 0.98)
  expect_identical(apply_view(view, x)[, "dose"], x[, "dose"])
})

test_that("a row's summaries are those of base R", {
  x <- matrix(rexp(3 * 41), 3)
  expect_equal(engine_describe_rows(x), t(apply(x, 1, function(row) {
    levels <- c(0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
    c(mean(row), sd(row) * sqrt(40 / 41), quantile(row, levels), pacf(row, 8, plot = FALSE)$acf)
  })), ignore_attr = TRUE)
})

test_that("the screen seldom passes noise, and finds a change of spread", {
  theta <- matrix(rnorm(3000), ncol = 3)
  x <- cbind(rnorm(1000, 0, exp(theta[, 2] / 2)), matrix(rcauchy(2e5), 1000), 7)
  responds <- responds_to(theta, x)
  expect_true(responds[1])
  expect_lte(sum(responds[-1]), 2)
})

test_that("a user who bounds the work gets one network, on the row as it is", {
  fit <- npe(prior_normal(0), cluttered, 500, max_epochs = 3, seed = test_seed())
  expect_null(c(fit$de$view, fit$replicas, fit$emulator, fit$de$choices))
  expect_identical(nrow(fit$de$history), 3L)
  expect_null(nle(prior_normal(0), add_noise, 500, max_epochs = 3, seed = test_seed())$replicas)
})
