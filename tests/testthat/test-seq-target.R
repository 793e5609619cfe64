local_test_seed(0)

slope_prior <- prior_normal(c(slope = 0))
rounds <- function(simulator, x_obs, ..., method = npe_sequential) {
  fit <- method(slope_prior, simulator, x_obs, 2, 3000, ..., hidden = 16, max_epochs = 30,
                seed = test_seed())
  sample(posterior(fit), 4000, seed = test_seed())
}

test_that("rounds simulate at the observed covariates", {
  doses <- NULL
  simulator <- vectorized(function(theta, dose) {
    doses <<- unique(c(doses, dose))
    cbind(y = rnorm(nrow(theta), theta * dose))
  })
  expect_moments(rounds(simulator, c(y = 3, dose = 2), covariates = list(dose = 1:4)), 1.2, 5^-0.5)
  expect_identical(doses, 2)
  trials <- data.frame(y = c(1, 2.5, 3), dose = c(1, 2, 2))
  draws <- rounds(simulator, trials, covariates = list(dose = 1:4), method = nle_sequential)
  expect_moments(draws, 1.2, 10^-0.5)
  expect_input_error(rounds(simulator, c(y = 3), covariates = list(dose = 1:4)), "lacks the cov")
})

test_that("rounds leave out what the observation lacks", {
  three <- vectorized(function(theta) matrix(rnorm(3 * nrow(theta), theta), ncol = 3))
  expect_moments(rounds(three, c(1, NA, 2), missing = TRUE), 1, 3^-0.5)
  expect_input_error(rounds(never_called, c(1, NA, 2)), "missing = TRUE")
})

test_that("rounds take an image", {
  flat <- function(slope) matrix(rnorm(12, slope, 2), 3)
  image <- matrix(qnorm(ppoints(12), 1, 2)[c(1, 7, 4, 10, 5, 12, 2, 8, 11, 3, 9, 6)], 3)
  expect_moments(rounds(flat, image, embedding_net = embedding_image(4, 4)), 3 / 4, 1 / 2)
})
