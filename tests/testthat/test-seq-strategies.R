local_test_seed(0)

apt_draws <- function(...) {
  sample(posterior(npe_sequential(..., method = "apt", seed = test_seed())), 5000)
}

test_that("APT removes the mass that a poor first round leaves far from the posterior", {
  # The prior spans too many waves for the first round, whose posterior is ten times too wide.
  wave <- function(theta) theta + 0.4 * sin(2 * theta)
  simulator <- vectorized(function(theta) wave(theta) + rnorm(length(theta), sd = 0.05))
  x_obs <- c(3, -4)
  exact <- vapply(x_obs, function(x) {
    grid <- x + seq(-1, 1, 1e-3)
    mass <- proportions(dnorm(x, wave(grid), 0.05) * dnorm(grid, 0, 5))
    c(sum(mass * grid), sqrt(sum(mass * grid^2) - sum(mass * grid)^2))
  }, numeric(2))
  draws <- apt_draws(prior_normal(c(0, 0), 5), simulator, x_obs, 5, 2000, hidden = 24)
  expect_moments(draws, exact[1, ], exact[2, ])
})

test_that("APT does not narrow a posterior of many parameters", {
  simulator <- vectorized(function(theta) theta + rnorm(length(theta), sd = 0.3))
  draws <- apt_draws(prior_normal(rep(0, 10)), simulator, rep(0.5, 10), 2, 1000, emulate = FALSE)
  expect_near(mean(apply(draws, 2, sd)) / sqrt(0.09 / 1.09), 1, 0.08)
})
