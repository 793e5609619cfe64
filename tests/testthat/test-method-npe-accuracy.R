# Hard cases with exact answers, under the default settings.

local_test_seed(0)

fit_to <- function(prior, simulator, n = 10000, ...) {
  npe(prior, vectorized(function(theta) simulator(theta[, 1])), n, seed = test_seed(), ...)
}
noisy <- function(mean, sd = 1) rnorm(length(mean), mean, sd)

test_that("mass beside a bound stays inside it", {
  fit <- fit_to(prior_uniform(0, 1), function(p) rbinom(length(p), 20, p), 40000, emulate = FALSE)
  draws <- draws_at(fit, 0)
  expect_identical(nrow(draws), 20000L)
  expect_true(all(draws > 0 & draws < 1) && !anyDuplicated(draws[, 1]))
  expect_moments(draws, 1 / 22, sqrt(21 / 22^2 / 23))
  expect_lt(map_estimate(posterior(fit, 0)), 0.02)
})

test_that("one parameter can have two modes", {
  for (estimator in neural_estimators) {
    fit <- fit_to(
      prior_uniform(-2, 2), function(th) noisy(th^2, 0.1), density_estimator = estimator,
      emulate = FALSE
    )
    draws <- draws_at(fit, 1)
    expect_near(mean(abs(draws)), 0.996, 0.015)
    expect_near(mean(draws > 0), 0.5, 0.06)
    expect_lt(mean(abs(draws) < 0.5), 0.005)
  }
})

test_that("the default finds two modes beside another parameter", {
  simulator <- vectorized(function(theta) cbind(noisy(theta[, 1]^2, 0.1), noisy(theta[, 2])))
  draws <- draws_at(npe(prior_uniform(c(-2, -2), 2), simulator, 10000, seed = test_seed()), c(1, 0))
  expect_near(mean(draws[, 1] > 0), 0.5, 0.06)
  expect_lt(mean(abs(draws[, 1]) < 0.5), 0.01)
})

test_that("a few huge values do not flatten the rest", {
  counts <- function(th) rpois(length(th), exp(th))
  fit <- fit_to(prior_uniform(-5, 16), counts, 20000, emulate = FALSE)
  expect_posteriors(fit, c(1, 3, 10, 30), seq(-4.99, 6, 0.02), function(th, x) x * th - exp(th))
})

test_that("the units of data and parameters do not matter", {
  for (estimator in c("maf", "linear_gaussian")) {
    for (unit in list(c(1e-12, 0), c(1e12, 0), c(1, 1e9))) {
      convert <- function(value) unit[1] * value + unit[2]
      fit <- fit_to(
        prior_normal(unit[2], unit[1]), function(th) noisy(th, unit[1]), 4000,
        density_estimator = estimator
      )
      expect_moments((draws_at(fit, convert(1)) - unit[2]) / unit[1], 0.5, sqrt(0.5))
    }
  }
})

test_that("constant columns are named and ignored", {
  simulator <- function(th) cbind(y = noisy(th), fixed = 100, rounded = (0.3 + th) - th)
  for (estimator in c("maf", "linear_gaussian")) {
    expect_warning(
      fit <- fit_to(prior_normal(0), simulator, density_estimator = estimator),
      "`fixed` and `rounded`",
      class = "nsbi_constant_columns"
    )
    expect_moments(expect_no_warning(draws_at(fit, c(1, 100, 0.3))), 0.5, sqrt(0.5))
    expect_warning(posterior(fit, c(1, 99, 0.3)), "`fixed`", class = "nsbi_unusual_observation")
  }
})

test_that("densities carry their Jacobian", {
  for (estimator in all_estimators) {
    fit <- fit_to(
      prior_lognormal(), function(th) noisy(log(th)), 30000, density_estimator = estimator,
      max_epochs = 15
    )
    post <- posterior(fit, 1)
    expect_near(log_prob(post, exp(0.5)), -1.072, 0.08)
    expect_near(integrate(function(th) exp(log_prob(post, th)), 0, Inf)$value, 1, 1e-3)
    expect_identical(log_prob(post, -0.1), -Inf)
  }
})

test_that("densities integrate to one under every kind of bound", {
  priors <- list(
    prior_uniform(-1, 4), prior_loguniform(0.01, 30), prior_half_cauchy(), prior_student_t(2),
    prior_truncated(prior_normal(0), upper = 1)
  )
  for (prior in priors) {
    post <- posterior(quick_fit(prior, add_noise, 1000), 0.5)
    ends <- unname(quantile(sample(post, 1e5, seed = test_seed()), c(0.02, 0.98)))
    grid <- seq(ends[1], ends[2], length.out = 1e5)
    expect_near(mean(exp(log_prob(post, grid))) * diff(ends), 0.96, 0.005)
  }
})

test_that("a heavy tail is right beyond the spline's edge", {
  fit <- fit_to(prior_student_t(3), noisy, 4e5, density_estimator = "nsf", max_epochs = 6)
  draws <- draws_at(fit, 6, 1e6)
  expect_true(all(is.finite(draws)))
  expect_moments(draws, 5.30, 1.06)
})

test_that("a simulator without noise gives draws at its inverse", {
  for (estimator in all_estimators) {
    fit <- fit_to(prior_normal(0), function(th) 2 * th, 300, density_estimator = estimator)
    expect_near(draws_at(fit, 1), 0.5, 1e-3)
  }
  expect_near(
    median(draws_at(fit_to(prior_uniform(0, 1), function(th) 2 * th, 2000), 1.4)), 0.7, 0.005
  )
})

test_that("a discrete parameter takes its values, with the right probabilities", {
  coin <- prior_custom(function(n) rbinom(n, 1, 0.5), dim = 1)
  for (prior in list(prior_categorical(0:1), coin)) {
    post <- posterior(fit_to(prior, noisy), 1.5)
    draws <- sample(post, 20000, seed = test_seed())
    expect_setequal(draws, 0:1)
    expect_near(mean(draws), plogis(1), 0.03)
    expect_near(exp(log_prob(post, c(0, 1, 0.5))), c(1 - mean(draws), mean(draws), 0), 0.01)
    expect_identical(map_estimate(post), 1)
  }
  expect_input_error(npe(coin, never_called, density_estimator = "linear_gaussian"), "discrete")
  spike <- prior_custom(function(n) rbinom(n, 1, 0.5) * rnorm(n), dim = 1)
  expect_input_error(npe(spike, never_called), "point mass, at 0")
})

test_that("a continuous parameter depends on a discrete one", {
  prior <- prior_independent(mu = prior_normal(0), k = prior_categorical(c(-1, 2), c(0.3, 0.7)))
  fit <- npe(prior, vectorized(function(theta) noisy(rowSums(theta))), 10000, seed = test_seed())
  draws <- draws_at(fit, 0)
  odds <- 0.7 * dnorm(0, 2, sqrt(2)) / (0.3 * dnorm(0, -1, sqrt(2)))
  expect_near(mean(draws[, "k"] == 2), odds / (1 + odds), 0.04)
  for (k in c(-1, 2)) expect_moments(draws[draws[, "k"] == k, "mu"], -k / 2, sqrt(0.5))
})

test_that("shares stay on their simplex", {
  prior <- prior_dirichlet(c(a = 2, b = 1, c = 3))
  post <- posterior(
    npe(prior, function(p) rmultinom(1, 20, p), 10000, seed = test_seed()), c(9, 4, 7)
  )
  draws <- sample(post, 20000, seed = test_seed())
  alpha <- c(11, 5, 10)
  expect_equal(rowSums(draws), rep(1, 20000))
  expect_moments(draws, alpha / 26, sqrt(alpha * (26 - alpha) / 26^2 / 27))
  expect_near(mean(log_prob(post, draws) - log_prob(prior_dirichlet(alpha), draws)), 0, 0.03)
  expect_near(map_estimate(post), (alpha - 1) / 23, 0.03)
  expect_identical(log_prob(post, c(0.5, 0.5, 0.5)), -Inf)
})

test_that("draws and densities respect a custom prior's zero density", {
  ordered <- prior_custom(
    function(n) t(apply(matrix(runif(2 * n), n), 1, sort)),
    function(theta) log(2 * (theta[, 1] < theta[, 2])),
    dim = 2, lower = 0, upper = 1
  )
  fit <- quick_fit(ordered, add_noise, 1000)
  post <- posterior(fit, c(0.5, 0.5))
  draws <- sample(post, 5000, seed = test_seed())
  expect_true(nrow(draws) == 5000 && all(draws[, 1] < draws[, 2]))
  expect_lt(attr(draws, "acceptance_rate"), 0.99)
  batch <- sample_batch(fit, rbind(0:1, 1:0), 500, seed = test_seed())
  expect_true(all(batch[, , 1] < batch[, , 2]))

  grid <- as.matrix(expand.grid(ppoints(300), ppoints(301)))
  expect_near(mean(exp(log_prob(post, grid))), 1, 0.015)
  expect_identical(log_prob(post, c(0.6, 0.4)), -Inf)
  expect_gt(log_prob(post, c(0.6, 0.4), normalize = FALSE), -Inf)
  # A reweighted posterior draws more than it needs, so one batch might do.
  post$fit$recalibration <- NULL
  expect_error(sample(post, 5000, max_sampling_batches = 1), class = "nsbi_sampling_error")
})

test_that("dropping failed simulations leaves the posterior right", {
  censored <- function(th) ifelse(runif(length(th)) < th, NA, rnorm(length(th)))
  for (emulate in c(FALSE, TRUE)) {
    expect_warning(
      fit <- fit_to(prior_uniform(0, 1), censored, emulate = emulate),
      class = "nsbi_dropped_simulations"
    )
    expect_moments(draws_at(fit, 0), 1 / 3, sqrt(1 / 18))
  }
})
