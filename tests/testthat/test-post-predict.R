local_test_seed(0)

test_that("predict() gives each data set's exact summaries, across batches", {
  x <- matrix(runif(5000, -2, 2), ncol = 2, dimnames = list(NULL, c("u", "v")))
  found <- predict(named_fit, x[, 2:1], c(0.1, 0.9), n = 400)
  expect_named(found, paste0(rep(c("a_", "b_"), each = 4), c("mean", "sd", "q10", "q90")))
  expect_near(found$a_mean, x[, "u"] / 2, 0.2)
  expect_near(c(mean(found$b_sd), mean(found$b_q90 - x[, "v"] / 2)), sqrt(0.5) * c(1, 1.28), 0.03)
  expect_identical(predict(named_fit, x, seed = 1), predict(named_fit, x, seed = 1, threads = 2))
  expect_identical(rownames(predict(named_fit, list(p = 1:2, q = 0:1))), c("p", "q"))
})

test_that("intervals from few draws hold the truth as often as they say", {
  runs <- simulate_for_sbi(add_noise, named_prior, 20000)
  found <- suppressWarnings(predict(named_fit, unname(runs$x), c(0.05, 0.95), n = 39))
  expect_near(mean(runs$theta[, 1] > found$a_q5 & runs$theta[, 1] < found$a_q95), 0.9, 0.012)
})

test_that("a likelihood takes data sets with different numbers of trials, and a new prior", {
  fit <- nle(prior_normal(c(mu = 0)), add_noise, 10000, density_estimator = "linear_gaussian")
  found <- predict(fit, list(rep(1, 3), 1, rep(-1, 3)), n = 2000)
  expect_near(found$mu_mean, c(0.75, 0.5, -0.75), 0.08)
  expect_near(found$mu_sd, sqrt(c(0.25, 0.5, 0.25)), 0.06)
  expect_near(predict(fit, 1, prior = prior_normal(0, 0.5), n = 2000)$mu_mean, 0.2, 0.06)
})

test_that("predict() refuses what it cannot read", {
  expect_input_error(predict(named_fit), "`newdata` is missing")
  expect_input_error(predict(named_fit, 1:3), "`newdata` must have 2 values")
  expect_input_error(predict(named_fit, 1:2, probs = 2), "`probs`")
  expect_input_error(predict(named_fit, 1:2, level = 0.9), "Unknown argument")
})
