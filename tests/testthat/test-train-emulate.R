local_test_seed(0)

test_that("the emulator gives atoms their probability, and counts their lattice", {
  simulator <- vectorized(function(p) {
    n <- nrow(p)
    cbind(ifelse(runif(n) < p, 0.25, rnorm(n)), rbinom(n, 30, p) / 30)
  })
  local_test_seed()
  runs <- simulate_for_sbi(simulator, prior_uniform(0, 1), 10000)
  session <- session_spec(1, NULL, "cpu", FALSE)
  emulators <- fit_emulators(
    list(runs), list(seq_len(10000) <= 1000), network_spec(), training_spec(), session
  )
  emulated <- emulate_simulations(emulators[[1]], matrix(0.7, 1e5), session$options)$x
  expect_near(mean(emulated[, 1] == 0.25), 0.7, 0.04)
  expect_moments(emulated[emulated[, 1] != 0.25, 1], 0, 1)
  expect_equal(30 * emulated[, 2], round(30 * emulated[, 2]))
  expect_moments(30 * emulated[, 2], 21, sqrt(6.3))
})

test_that("an emulator that misleads has a rival that learns from the real simulations alone", {
  local_replaced("emulate_simulations", function(emulator, theta, options) {
    new_simulations(theta, -theta)
  })
  fit <- npe(prior_normal(0), noisy_square, 4000, hidden = 12, seed = test_seed())
  choices <- fit$de$choices
  expect_setequal(choices$emulated, c(TRUE, FALSE))
  expect_identical(fit$de$best_val_loss, min(choices$val_loss))
  expect_identical(fit$de$n_emulated > 0, choices$emulated[choices$chosen])
  expect_square_posterior(draws_at(fit, 2), 2)
})

test_that("parameters that do not follow the prior are not emulated", {
  local_test_seed()
  theta <- rnorm(2000, 2, 0.1)
  expect_warning(fit <- npe(prior_normal(0), theta = theta, x = rnorm(2000, theta)), "not follow")
  expect_identical(fit$de$n_emulated, 0L)
})
