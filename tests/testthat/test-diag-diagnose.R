local_test_seed(0)

test_that("an exact posterior seldom raises an alarm", {
  fit <- linear_fit()
  passed <- vapply(test_seed(1:250), function(seed) {
    diagnose(fit, linear_simulator, NULL, 100, 20, seed = seed)$passed
  }, logical(1))
  expect_gt(mean(passed), 0.9)

  result <- diagnose(fit, linear_simulator, NULL, 2000, alpha = 0.001, seed = test_seed())
  expect_identical(result$parameters$verdict, rep("ok", 3))
  variances <- diag(solve(diag(3) + tcrossprod(linear_design)))
  expect_near(result$parameters$contraction, 1 - variances, 0.08)
  expect_near(result$parameters$recovery, sqrt(1 - variances), 0.08)
  expect_equal(sum(result$checks$level), 0.001)
  expect_output(expect_invisible(print(result)), "No problem found")
})

test_that("each kind of wrong posterior is caught and named", {
  verdicts <- list(
    shifted = c("biased high", "ok", "ok"), narrow = c("too narrow", "ok", "ok"),
    wide = c("too wide", "ok", "ok"),
    uncorrelated = c("wrong correlation with b", "wrong correlation with a", "ok"),
    prior = rep("learns nothing, ignores the data", 3)
  )
  results <- lapply(rlang::set_names(linear_faults), function(fault) {
    diagnose(linear_fit(fault), linear_simulator, NULL, 1500, alpha = 0.001, seed = test_seed())
  })
  for (fault in linear_faults) {
    expect_false(results[[fault]]$passed)
    expect_identical(results[[fault]]$parameters$verdict, verdicts[[fault]])
    expect_gt(length(results[[fault]]$advice), 0)
  }
  expect_near(results$shifted$parameters$bias, c(0.3, 0, 0), 0.12)
  expect_near(results$wide$parameters$width, c(1.3, 1, 1), 0.12)
  expect_gt(min(results$prior$sbc$uniformity_pvalue), 1e-4)

  far <- diagnose(named_fit, function(a, b) named_simulator(a, b) - c(8, 0), seed = test_seed())
  expect_identical(far$parameters$verdict[1], "biased low")
})

test_that("learning nothing is told from ignoring the data, and from learning only a size", {
  simulator <- function(a, b) c(u = rnorm(1, a))
  fit <- npe(
    named_prior, simulator, 20000, density_estimator = "linear_gaussian", seed = test_seed()
  )
  result <- diagnose(fit, simulator, alpha = 0.001, seed = test_seed())
  expect_identical(result$parameters$verdict, c("ok", "learns nothing"))
  expect_true(result$passed)

  squared <- vectorized(function(theta) theta^2 + rnorm(length(theta), sd = 0.3))
  verdict <- function(...) {
    fit <- npe(prior_uniform(-2, 2), squared, 10000, ..., emulate = FALSE, seed = test_seed())
    diagnose(fit, squared, n_simulations = 300, alpha = 0.001,
             seed = test_seed())$parameters$verdict
  }
  expect_identical(verdict(density_estimator = "linear"), "learns nothing, ignores the data")
  expect_identical(verdict(density_estimator = "mdn", max_epochs = 40), "ok")
})

test_that("an observation adds the local checks, which share the level", {
  fit <- nle(
    prior_normal(0), add_noise, 1e5, density_estimator = "linear_gaussian", seed = test_seed()
  )
  run <- function(x_obs) {
    diagnose(fit, add_noise, x_obs, 100, 20, seed = test_seed(), alpha = 0.25, n_pool = 100)
  }
  result <- run(qnorm(ppoints(12)))
  expect_identical(result$sbc$n_obs, 12L)
  # The local test of an exact fit fails by chance, and has a test of its level elsewhere.
  expect_s3_class(result$lc2st, "nsbi_lc2st")
  expect_true(all(tail(result$checks$passed, 2)))
  expect_equal(sum(result$checks$level), 0.25)
  expect_match(run(2.5 * qnorm(ppoints(12)))$advice[1], "spread of x1 \\(high\\)")

  expect_input_error(diagnose(fit, never_called, 1:3, n_obs = 2), "`n_obs`")
  expect_input_error(diagnose(fit, never_called, alpha = 5), "`alpha`")
})

test_that("a sequential fit gets only the checks that hold for it", {
  sequential <- function(fit, class) {
    structure(c(fit, list(x_obs = c(u = 1, v = 0))), class = c(class, class(fit)))
  }
  fit <- sequential(named_fit, "nsbi_snpe")
  for (check in c(sbc, tarp, lc2st)) {
    expect_error(check(fit, never_called), "diagnose", class = "nsbi_sequential_fit")
  }
  result <- diagnose(fit, named_simulator, seed = test_seed())
  expect_identical(result$checks$check, c("prior predictive", "posterior predictive"))
  expect_output(print(result), "holds at one observation")

  likelihood <- nle(named_prior, named_simulator, density_estimator = "linear", seed = test_seed())
  post <- posterior(sequential(likelihood, "nsbi_snle"))
  expect_s3_class(post, "nsbi_nle_posterior")
  expect_equal(c(post$x_obs), c(1, 0))
})

test_that("a failure of joint coverage has a size and a direction", {
  advice <- function(noise) {
    simulator <- vectorized(function(theta) theta + rnorm(length(theta), sd = noise))
    result <- diagnose(named_fit, simulator, seed = test_seed())
    covered <- round(100 * expected_coverage(result, 0.9, "joint")$joint)
    expect_match(result$advice, paste0(" and ", covered, "% of data sets"), all = FALSE)
    result$advice
  }
  narrow <- advice(2.5)
  expect_match(narrow, "90% regions .* they are too narrow, or off centre", all = FALSE)
  expect_match(narrow, "TARP is furthest off at its [0-9]+% regions", all = FALSE)
  expect_match(advice(0.2), "90% regions .* they are too wide[.]", all = FALSE)
})
