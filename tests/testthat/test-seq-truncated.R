local_test_seed(0)

noisy <- function(f, sd) {
  vectorized(function(theta) f(theta) + rnorm(length(f(theta)), sd = sd))
}
first_round <- function(prior, simulator, x_obs, n, ...) {
  npe_sequential(prior, simulator, x_obs, 1, n, ..., seed = test_seed())
}
# One batch of candidates would not be enough, if the limit applied.
proposal_of <- function(fit, epsilon = 1e-3) {
  settings <- list(epsilon = epsilon, n_draws = 1e5, max_batches = 1)
  truncated_prior(fit, settings, session_spec(2, NULL, "cpu", FALSE))
}

# Compares a proposal with the draws from the prior that fall in its region.
expect_cut_prior <- function(fit, features = identity) {
  proposal <- proposal_of(fit)
  exact <- sample_prior(fit$prior, 1e6)
  exact <- exact[proposal$contains(exact), , drop = FALSE]
  expect_lt(proposal$acceptance, 0.05)
  expect_near(proposal$acceptance / (nrow(exact) / 1e6), 1, 0.2)
  draws <- proposal$draw(10000)
  expect_true(all(proposal$contains(draws) & within_support(fit$prior, draws)))
  exact <- features(exact)
  scales <- apply(exact, 2, sd)
  expect_near((colMeans(features(draws)) - colMeans(exact)) / scales, 0, 0.15)
  expect_near(apply(features(draws), 2, sd) / scales, 1, 0.15)
}

test_that("a proposal fills a region of 30 dimensions evenly, with distinct draws", {
  # With a Gaussian posterior the region is an ellipsoid, and the prior is flat across it.
  dim <- 30
  fit <- first_round(prior_normal(rep(0, dim)), noisy(identity, 1e-3), rep(0, dim), 2000,
                     density_estimator = "linear_gaussian")
  local_test_seed()
  proposal <- proposal_of(fit)
  post <- posterior(fit)
  peak <- log_prob(post, colMeans(sample(post, 1e5)))
  squared_radius <- 2 * (peak - proposal$threshold)
  log_volume <- dim / 2 * log(squared_radius / 2) - lgamma(dim / 2 + 1) - peak
  expect_near(log(proposal$acceptance), log_volume + dim * dnorm(0, log = TRUE), 0.5)

  draws <- proposal$draw(10000)
  expect_identical(anyDuplicated(draws), 0L)
  share_of_volume <- (2 * (peak - log_prob(post, draws)) / squared_radius)^(dim / 2)
  expect_near(quantile(share_of_volume, 1:3 / 4), 1:3 / 4, 0.06)
})

test_that("a proposal weighs narrow modes as the prior does, whatever the network's weights", {
  fit <- first_round(prior_normal(c(0.5, 0), 2), noisy(function(theta) theta^2, 0.02), c(4, 1),
                     2000, emulate = FALSE, density_estimator = "mdn")
  local_test_seed()
  expect_cut_prior(fit, function(theta) cbind(theta > 0, theta[, 1] * theta[, 2] > 0))
})

test_that("a proposal keeps discrete parameters and shares", {
  prior <- prior_independent(
    k = prior_categorical(1:3, c(0.6, 0.3, 0.1)), prior_dirichlet(c(a = 2, b = 1, c = 3))
  )
  fit <- first_round(prior, noisy(function(theta) theta[, 2:3], 0.007), c(0.3, 0.2), 2000,
                     emulate = FALSE, hidden = 16)
  local_test_seed()
  expect_cut_prior(fit)
})

test_that("a proposal avoids the places where a custom prior has no density", {
  prior <- prior_custom(
    function(n) sqrt(runif(n)) * cbind(runif(n), 1), dim = 2, lower = 0, upper = 1,
    log_prob_fn = function(theta) log(2 * (theta[, 1] < theta[, 2]))
  )
  fit <- first_round(prior, noisy(identity, 0.015), c(0.5, 0.5), 4000, emulate = FALSE, hidden = 16)
  local_test_seed()
  expect_cut_prior(fit)
})

test_that("a region that is sampled by rejection has no limit, if the prior has a density", {
  fit <- first_round(prior_uniform(0, 1), noisy(identity, 0.01), 0.5, 500,
                     density_estimator = "linear_gaussian")
  proposal <- truncated_prior(
    fit, list(epsilon = 1e-4, n_draws = 1e4, max_batches = 0.5), session_spec()
  )
  expect_gt(proposal$acceptance, 0.05)
  expect_identical(nrow(proposal$draw(1000)), 1000L)
})

test_that("a network with no mass where the prior has any leaves the prior whole", {
  prior <- prior_custom(
    function(n) cbind((1 + rexp(n)) * sample(c(-1, 1), n, TRUE)), dim = 1,
    log_prob_fn = function(theta) dexp(abs(theta[, 1]) - 1, log = TRUE) - log(2)
  )
  fit <- suppressWarnings(
    first_round(prior, noisy(identity, 0.01), 0, 500, density_estimator = "linear_gaussian")
  )
  expect_identical(proposal_of(fit)[c("acceptance", "threshold")],
                   list(acceptance = 1, threshold = -Inf))
})

test_that("a wrong emulator cannot cut the posterior out of the region", {
  fit <- npe_sequential(prior_normal(0), add_noise, 0, 1, 2000, max_epochs = 10)
  wrong <- simulate_for_sbi(vectorized(function(t) rnorm(length(t), t - 1, 0.1)), fit$prior, 500)
  training <- training_spec(max_epochs = 5)
  fit$emulator <- fit_emulators(
    list(wrong), list(hold_out(training, 500)), network_spec(), training, session_spec()
  )[[1]]
  fit$recalibration <- c(blend = 1, widening = -0.2)
  expect_gt(mean(sample(fit, 2000)), 0.3)
  region <- posterior_region(fit, list(epsilon = 1e-3, n_draws = 20000), engine_options(1))
  expect_true(all(region$contains(cbind(seq(-1.8, 1.8, 0.1)))))
})
