local_test_seed(0)

test_that("an observation far from the simulations warns, and still gives draws", {
  simulator <- function(theta) c(u = rnorm(1, theta[1], 0.05), v = rnorm(1, theta[2], 0.05))
  for (estimator in all_estimators) {
    fit <- quick_fit(prior_uniform(c(0, 0), 1), simulator, density_estimator = estimator)
    for (x_obs in list(c(40, 40), c(1e300, -1e300))) {
      expect_warning(
        draws <- draws_at(fit, x_obs, 100), "`u` and `v`", class = "nsbi_unusual_observation"
      )
      expect_true(all(draws >= 0 & draws <= 1))
    }
  }
  expect_warning(sample_batch(fit, rbind(0.5, c(0.5, 9)), 1), "column `v`.*row 2")
})

test_that("milliseconds for seconds warn", {
  fit <- quick_fit(simulator = function(a, b) c(choice = a > 0, time = rlnorm(1, b / 3, 0.3)))
  expect_warning(posterior(fit, c(1, 650)), "column `time`", class = "nsbi_unusual_observation")
  expect_no_warning(posterior(fit, c(1, 0.65)))
})

test_that("a combination that never occurs warns", {
  fit <- quick_fit(simulator = function(a, b) c(u = a, v = a, w = b) + rnorm(3, sd = 0.1))
  expect_warning(posterior(fit, c(1, -1, 0)), "combination.*`u` and `v`")
})

test_that("ordinary observations warn less than 1% of the time", {
  local_test_seed()
  simulators <- list(
    task_slcp()$simulator, function(theta) rcauchy(30, theta), function(theta) rnorm(300, theta),
    function(theta) rpois(20, exp(2 * theta)), function(theta) c(theta, sum(theta), runif(5))
  )
  prior <- task_slcp()$prior
  for (simulator in simulators) {
    fit <- quick_fit(prior, simulator, 1000)
    fresh <- simulate_for_sbi(simulator, prior, 1000)$x
    warns <- apply(fresh, 1, function(x) length(capture_warnings(warn_if_unusual(fit, t(x), "x"))))
    expect_lt(mean(warns), 0.01)
  }
})

test_that("a warp finds the median of values of any sign, size and order", {
  local_test_seed()
  n <- 5001
  x <- cbind(rnorm(n), 1e9 + rnorm(n), -1e-200 * runif(n), round(rnorm(n)), n:1 - 3000)
  warps <- engine_choose_warps(x, engine_options(1))
  expect_identical(unname(warps[, "center"]), apply(x, 2, median))
})
