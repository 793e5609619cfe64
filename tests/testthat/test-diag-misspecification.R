local_test_seed(0)

test_that("the p-value is uniform for data from the model", {
  fit <- linear_fit()
  x <- simulate_for_sbi(linear_simulator, linear_prior, 600, seed = test_seed(7))$x
  p <- vapply(1:600, function(k) {
    misspecification_test(fit, linear_simulator, x[k, ], 59, seed = test_seed(k))$p_value
  }, numeric(1))
  levels <- c(0.05, 0.5)
  expect_near((ecdf(p)(levels) - levels) / sqrt(levels * (1 - levels) / 600), 0, 3.5)
  expect_lt(mean(p <= 0.05), 0.085)
})

test_that("it finds an outlier, an odd combination, a gap and a changed constant, in any units", {
  simulator <- vectorized(function(theta) {
    noise <- function() rnorm(nrow(theta), sd = 0.1)
    cbind(
      u = theta[, 1] + noise(), v = 1e-12 * (theta[, 1] + noise()),
      w = 1e9 + sign(theta[, 2]) + noise(), fixed = 3
    )
  })
  fit <- suppressWarnings(
    npe(named_prior, simulator, density_estimator = "linear", seed = test_seed())
  )
  test <- function(...) {
    x_obs <- modifyList(list(w = 1e9 + 1, v = 1e-12, u = 1, fixed = 3), list(...))
    misspecification_test(fit, simulator, x_obs, seed = test_seed())
  }
  expect_gt(test()$p_value, 0.1)
  expect_lt(test(w = 1e9)$p_value, 0.05)
  for (result in list(test(u = 0), test(fixed = 3.1), test(u = 9, v = 9e-12))) {
    expect_lt(result$p_value, 0.01)
  }
  expect_output(print(result), "u \\(high\\), v \\(high\\)")
})

test_that("rows that are ordinary one by one can be too spread together", {
  fit <- nle(
    prior_normal(0, 5), add_noise, density_estimator = "linear_gaussian", seed = test_seed()
  )
  rows <- qnorm(ppoints(30))
  expect_gt(misspecification_test(fit, add_noise, 2 + rows, 300, seed = test_seed())$p_value, 0.1)
  result <- misspecification_test(fit, add_noise, 2 + 2 * rows, 1000, seed = test_seed())
  expect_lt(result$p_value, 0.01)
  expect_output(print(result), "spread of x1 \\(high\\)")
})
