local_test_seed(0)

runs_at <- function(task, theta, n = 4000) t(replicate(n, task$simulator(theta)))

test_that("each task simulates at its stated size", {
  for (task in list(
    task_gaussian_linear(3), task_two_moons(), task_slcp(), task_sir(n_points = 4)
  )) {
    runs <- simulate_for_sbi(task$simulator, task$prior, 5, seed = test_seed())
    expect_identical(c(ncol(runs$theta), ncol(runs$x)), c(task$dim_theta, task$dim_x))
    expect_output(expect_invisible(print(task)), task$name)
  }
})

test_that("the Gaussian task's reference is the posterior of its simulator", {
  local_test_seed()
  task <- task_gaussian_linear(2, prior_var = 2, noise_var = 0.5)
  fit <- npe(task$prior, task$simulator, 5000, density_estimator = "linear_gaussian")
  expect_moments(task$reference_posterior(c(1, -2)), c(0.8, -1.6), sqrt(0.4))
  expect_moments(draws_at(fit, c(1, -2)), c(0.8, -1.6), sqrt(0.4))
})

test_that("two moons lie on a half circle", {
  local_test_seed()
  offsets <- t(runs_at(task_two_moons(), c(-0.5, 0.1))) - c(0.25 - 0.4 / sqrt(2), 0.6 / sqrt(2))
  expect_moments(sqrt(colSums(offsets^2)), 0.1, 0.01)
  expect_true(all(offsets[1, ] > 0))
})

test_that("slcp has the stated mean and covariance", {
  local_test_seed()
  x <- runs_at(task_slcp(), c(1, -2, -1.5, 0.5, 1))
  expect_moments(x, rep(c(1, -2), 4), rep(c(2.25, 0.25), 4))
  expect_near(cor(x), diag(4) %x% matrix(c(1, tanh(1), tanh(1), 1), 2), 0.06)
})

test_that("the SIR solution peaks at its known height, and first grows at beta - gamma", {
  infected <- solve_sir(0.5, 0.125, 1e-6, 0.1, 1000)
  expect_near(max(infected), 1 - (1 + log(4)) / 4, 1e-4)
  expect_equal(solve_sir(0.5, 0.125, 1e-9, 17, 2)[2] / 1e-9, exp(17 * 0.375), tolerance = 1e-4)
})
