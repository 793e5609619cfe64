local_test_seed(0)

test_that("a trend leaves the noise of a steep output, and leaves noisy outputs alone", {
  theta <- matrix(runif(2000, -2, 2), ncol = 2)
  curve <- exp(theta[, 1]) * cos(theta[, 2])
  targets <- cbind(
    curve + rnorm(1000, 0, 0.01), curve + rnorm(1000), theta[, 1] + rnorm(1000, 0, 0.01)
  )
  held_out <- 1:1000 > 800
  own <- remove_trend(
    list(targets = targets, context = theta), rep(list(new_margin()), 3), held_out
  )
  expect_identical(own$trend$columns, 1L)
  expect_identical(own$cases$targets[, 2:3], targets[, 2:3])
  # The rows that shaped it must not look less noisy than new ones.
  expect_near(tapply(own$cases$targets[, 1], held_out, mad) / 0.01, 1.05, 0.25)
  expect_equal(
    shift_by_trend(own$trend, own$cases$targets, theta, 1)[held_out, ], targets[held_out, ]
  )
})

test_that("rounds keep the weights and the width of two very narrow modes", {
  simulator <- vectorized(function(theta) theta^2 + rnorm(length(theta), sd = 0.02))
  fit <- npe_sequential(prior_uniform(-10, 10), simulator, 4, hidden = 16, seed = test_seed())
  draws <- sample(fit, 5000, seed = test_seed())
  expect_near(mean(draws > 0), 0.5, 0.05)
  expect_near(sd(abs(draws)) / 0.005, 1, 0.2)
  fit$emulator$trend$columns <- 2
  expect_error(posterior(fit), class = "nsbi_fit_error")
})
