local_test_seed(0)

test_that("the local test keeps its level", {
  fit <- linear_fit()
  p <- vapply(test_seed(1:50), function(seed) {
    lc2st(fit, linear_simulator, c(1, 0, -1), 60, 50, n_null = 4, hidden = 8, seed = seed)$p_value
  }, numeric(1))
  expect_near(mean(p), 0.6, 0.15)
  expect_lt(sum(p <= 0.2), 21)
})

test_that("it finds a wrong posterior, and where it lacks mass, with any number of threads", {
  run <- function(fault, ...) {
    lc2st(linear_fit(fault), linear_simulator, c(1, 0, 2), n_null = 9, seed = test_seed(), ...)
  }
  for (fault in c("wide", "uncorrelated", "prior")) expect_identical(run(fault)$p_value, 0.1)
  result <- run("shifted")
  expect_gt(result$statistic, 3 * max(result$null))
  expect_lt(cor(result$draws[, "a"], result$probabilities), -0.5)
  expect_identical(run("shifted", threads = 1), result)
  expect_output(print(result), "9 null classifiers")
})

test_that("it is local: errors that cancel over the prior show where they are", {
  # The fit's mean is too high for positive data and too low for negative data.
  x <- cbind(withr::with_seed(test_seed(), rnorm(5e4, 0, sqrt(2))))
  theta <- 0.75 * x + withr::with_seed(test_seed(2), rnorm(5e4, 0, sqrt(0.625)))
  fit <- suppressWarnings(npe(prior_normal(0), theta = theta, x = x, density_estimator = "linear"))
  statistic <- function(x_obs) {
    lc2st(fit, add_noise, x_obs, 2000, n_null = 1, seed = test_seed())$statistic
  }
  expect_gt(statistic(2.5), 5 * statistic(0))
})

test_that("its input is checked first", {
  expect_input_error(lc2st(named_fit, never_called), "`x_obs` is missing")
  expect_input_error(lc2st(named_fit, never_called, 1:3), "`x_obs` must have 2")
  expect_input_error(lc2st(named_fit, never_called, diag(2)), "sample_batch")
  expect_input_error(lc2st(named_fit, never_called, 1:2, 5), "`n_simulations`")
  expect_input_error(lc2st(named_fit, never_called, 1:2, n_null = 0), "`n_null`")
})
