local_test_seed(0)

advice_for <- function(fit, simulator, ...) {
  paste(diagnose(fit, simulator, ..., seed = test_seed())$advice, collapse = " ")
}

test_that("advice names training that was cut short", {
  fit <- npe(prior_normal(0), noisy_square, 300, max_epochs = 1, seed = test_seed())
  expect_match(advice_for(fit, noisy_square), "after 1 of the usual .* Leave out `max_epochs`")
})

test_that("advice names a simulator that is not the training's", {
  fit <- npe(prior_normal(0), add_noise, 8000, hidden = 8, max_epochs = 3, seed = test_seed())
  advice <- advice_for(fit, vectorized(function(theta) theta + rnorm(length(theta), sd = 2.5)))
  expect_match(advice, "not that of the training, and more simulations will not help")
})

test_that("advice names a long row that the network memorised", {
  simulator <- vectorized(function(tau) matrix(rnorm(80 * length(tau)), ncol = 80) / sqrt(c(tau)))
  fit <- npe(prior_gamma(2, 2), simulator, 390, max_epochs = 300, seed = test_seed())
  ranks <- sbc(fit, simulator, n_sbc = 20, n_posterior_samples = 20, seed = test_seed())
  expect_match(explain_error(fit, ranks), "memorise.* 80 outputs")
})

test_that("a check of single trials says that it has not tested many", {
  fit <- nle(prior_normal(0), add_noise, density_estimator = "linear_gaussian", seed = test_seed())
  expect_match(advice_for(fit, add_noise, n_simulations = 20), "one trial each")
})
