# Exact posteriors that a network has to learn. A new network starts at the linear-Gaussian answer,
# so a test on a Gaussian model passes even if training does nothing.

# The mean and sd of a distribution on a grid, from its log-density there, up to a constant.
grid_moments <- function(grid, log_density) {
  moments <- cov.wt(cbind(grid), exp(log_density - max(log_density)), method = "ML")
  list(mean = moments$center[[1]], sd = sqrt(moments$cov[[1]]))
}

# x = theta^2 + N(0, 1). With a standard normal prior x and theta are uncorrelated, so the linear
# answer is the prior itself, in which |theta| has mean 0.80 and sd 0.60.
noisy_square <- vectorized(function(theta) theta^2 + rnorm(length(theta)))

# The draws follow the posterior of the trials `x`, each N(scale * theta^2, 1). That is symmetric,
# so the sign and the size are tested apart.
expect_square_posterior <- function(draws, x, scale = 1) {
  grid <- seq(0.005, 5, 0.01)
  log_lik <- vapply(grid, function(size) sum(dnorm(x, scale * size^2, log = TRUE)), 0)
  exact <- grid_moments(grid, dnorm(grid, log = TRUE) + log_lik)
  expect_moments(abs(draws), exact$mean, exact$sd)
  expect_near(mean(draws > 0), 0.5, 0.1)
}

# As expect_moments(), on average over the data sets in `sets`, so that no one of them decides.
# `log_posterior(theta, x)` is the exact log-density of one parameter value, up to a constant.
expect_posteriors <- function(fit, sets, grid, log_posterior) {
  errors <- vapply(sets, function(x) {
    exact <- grid_moments(grid, vapply(grid, log_posterior, 0, x))
    post <- suppressWarnings(posterior(fit, x), "nsbi_unusual_observation")
    found <- grid_moments(grid, log_prob(post, cbind(grid)))
    c(found$mean - exact$mean, found$sd - exact$sd) / exact$sd
  }, numeric(2))
  expect_lt(mean(abs(errors[1, ])), 0.15)
  expect_lt(mean(abs(errors[2, ])), 0.15)
}

# Six normal values whose precision has a Gamma(3, 3) prior. Nothing linear in them tells of it.
precision_prior <- prior_gamma(3, 3)
six_normals <- vectorized(function(theta) matrix(rnorm(6 * nrow(theta)), ncol = 6) / sqrt(c(theta)))

expect_precision_posteriors <- function(fit) {
  x <- simulate_for_sbi(six_normals, precision_prior, 50, seed = test_seed(2))$x
  expect_posteriors(fit, asplit(x, 1), seq(0.01, 6, 0.02), function(precision, x) {
    dgamma(precision, 3 + 6 / 2, 3 + sum(x^2) / 2, log = TRUE)
  })
}
