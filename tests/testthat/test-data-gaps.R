local_test_seed(0)

three_noisy <- vectorized(function(theta) {
  cbind(u = theta[, 1], v = theta[, 1], w = theta[, 1]) + rnorm(3 * nrow(theta))
})

test_that("a fit trained with gaps gives the exact posterior of what was observed", {
  fit <- npe(
    prior_normal(0), three_noisy, 30000, missing = 1, hidden = 24, max_epochs = 40, emulate = TRUE,
    seed = test_seed()
  )
  for (x in list(c(1, 2, 0), c(1, NA, 2), c(NA, NA, -1), c(NA, NA, NA))) {
    n <- sum(!is.na(x))
    expect_moments(draws_at(fit, x), sum(x, na.rm = TRUE) / (n + 1), sqrt(1 / (n + 1)))
  }
  batch <- sample_batch(
    fit, data.frame(u = c(NA, 2), v = c(2, 2), w = NA), 5000, seed = test_seed()
  )
  expect_near(rowMeans(batch), c(1, 4 / 3), 0.1)
  check <- diagnose(fit, three_noisy, c(1, NA, 2), 200, seed = test_seed())
  expect_named(check$misspecification$quantiles, c("u", "w"))
  expect_input_error(posterior(fit, c(1, Inf, NA)), "must be finite")
})

test_that("so it does where the posterior is far from Gaussian", {
  twice <- vectorized(function(theta) cbind(noisy_square(theta), noisy_square(theta)))
  fit <- npe(prior_normal(0), twice, 30000, missing = TRUE, hidden = 16, max_epochs = 30,
             seed = test_seed())
  for (x in list(c(2, 1), c(NA, 2))) expect_square_posterior(draws_at(fit, x), x[!is.na(x)])
})

test_that("gaps in a set are learned too", {
  fit <- npe(prior_normal(0), function(theta) rnorm(8, theta), 4000, missing = TRUE, hidden = 16,
             embedding_net = embedding_deepset(4, 8), max_epochs = 25, seed = test_seed())
  expect_moments(draws_at(fit, c(1, NA, 0.5, NA, 1.5, NA, 0, 1)), 4 / 6, sqrt(1 / 6))
  expect_input_error(posterior(fit, rep(NA, 8)), "no value")
})

test_that("gaps that a fit was not trained for are refused or flagged", {
  expect_input_error(posterior(named_fit, c(1, NA)), "missing = TRUE")
  fit <- quick_fit(prior_normal(0), three_noisy, missing = 0.3)
  expect_no_warning(posterior(fit, c(1, NA, 1)))
  expect_warning(posterior(fit, c(NA, NA, 1)), "67%.*30%", class = "nsbi_unusual_observation")
  expect_warning(posterior(fit, c(40, NA, 1)), "`u`", class = "nsbi_unusual_observation")
  expect_input_error(npe(prior_normal(0), never_called, missing = 2), "`missing`")
})
