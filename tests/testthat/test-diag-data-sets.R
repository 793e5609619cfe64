local_test_seed(0)

# Half of the runs at dose 2 fail, and none at dose 1.
slope <- prior_normal(c(slope = 0))
fragile <- vectorized(function(theta, dose) {
  ifelse(dose == 2 & runif(length(dose)) < 0.5, NA, rnorm(length(dose), theta * dose))
})
fragile_fit <- function(method, ...) {
  suppressWarnings(method(slope, fragile, 1000, covariates = list(dose = 1:2), hidden = 8,
                          max_epochs = 5, seed = test_seed(), ...))
}
fragile_nle <- fragile_fit(nle)
design <- cbind(x1 = withr::with_seed(test_seed(), rnorm(20)), dose = rep(c(2, 1, 1, 2), 5))

# Statistics that note the doses of every data set that they see.
dose_recorder <- function(seen) {
  function(x) {
    seen$doses <- cbind(seen$doses, x[, "dose"])
    c(first = x[[1, 1]])
  }
}

test_that("every replicate has the observed covariates, whatever fails", {
  for (fit in list(fragile_nle, fragile_fit(nje), fragile_fit(nre, correct_failures = FALSE))) {
    result <- misspecification_test(fit, fragile, design, 50, seed = test_seed())
    expect_identical(result$n_simulations, 50L)
    expect_identical(result$quantiles[["mean of dose"]], 0.5)
    predicted <- posterior_predictive(
      posterior(fit, design, n_pool = 50), fragile, 200, seed = test_seed()
    )
    expect_identical(predicted[, "dose"], rep(design[, "dose"], 10))
  }
  seen <- new.env()
  suppressWarnings(diagnose(
    fragile_nle, fragile, design, 20, 20,
    seed = test_seed(), alpha = 0.5, n_pool = 50, statistics = dose_recorder(seen)
  ))
  expect_gt(ncol(seen$doses), 220)
  expect_true(all(seen$doses == design[, "dose"]))
  local <- lc2st(fragile_nle, fragile, design, 20, 20, n_null = 1, n_pool = 50, seed = test_seed())
  expect_identical(local$n_simulations, 20L)
})

test_that("where most data sets hold a failure, parameters are drawn given that none does", {
  # Ten successes with chance p each make a uniform p into Beta(11, 1), whose mean is 11 / 12.
  simulator <- vectorized(function(theta) {
    ifelse(runif(length(theta)) < theta, rnorm(length(theta), theta, 0.01), NA)
  })
  fit <- suppressWarnings(
    nle(prior_uniform(0, 1), simulator, 300, max_epochs = 1, seed = test_seed())
  )
  means <- NULL
  note <- function(x) c(mean = (means <<- c(means, mean(x)))[length(means)])
  suppressWarnings(misspecification_test(fit, simulator, rep(0.9, 10), 600, seed = test_seed(),
                                         statistics = note))
  expect_gt(length(means), 500)
  expect_near(mean(means), 11 / 12, 0.025)
})

test_that("given simulations are matched to the observed covariates, or refused", {
  theta <- cbind(slope = rep(withr::with_seed(test_seed(), rnorm(30)), each = 7))
  dose <- rep(c(1, 1, 3, 1, 2, 2, 2), 30)
  runs <- list(theta = theta, x = cbind(x1 = c(theta) * dose + sin(seq_along(dose)), dose))
  seen <- new.env()
  suppressWarnings(misspecification_test(
    fragile_nle, x_obs = design[1:4, ], simulations = runs, statistics = dose_recorder(seen)
  ))
  expect_identical(unname(seen$doses), matrix(design[1:4, "dose"], 4, 31))
  expect_input_error(
    misspecification_test(fragile_nle, x_obs = design[1:8, ], simulations = runs),
    "covariates of all 8 rows"
  )
})

test_that("a smaller number takes a random subset of a sorted table", {
  fit <- linear_fit()
  runs <- simulate_for_sbi(linear_simulator, linear_prior, 5000, seed = test_seed(3))
  sorted <- lapply(runs[c("theta", "x")], function(table) table[order(runs$theta[, 1]), ])
  truths <- function(seed) {
    sbc(fit, NULL, fit$prior, 300, 20, seed = seed, simulations = sorted)$theta
  }
  local_test_seed()
  before <- .Random.seed
  expect_near(mean(truths(test_seed())[, "a"]), 0, 0.2)
  expect_identical(truths(test_seed()), truths(test_seed()))
  expect_false(identical(truths(test_seed()), truths(test_seed(2))))
  expect_identical(.Random.seed, before)

  result <- diagnose(
    fit, n_simulations = 500, simulations = sorted, alpha = 0.001, seed = test_seed()
  )
  expect_true(result$passed)
  expect_gt(tarp(fit, n_tarp = 300, simulations = sorted, seed = test_seed())$p_value, 1e-4)
  test <- misspecification_test(
    fit, NULL, c(0, 0, 0), 300, seed = test_seed(), simulations = sorted
  )
  expect_near(test$quantiles, 0.5, 0.12)
})
