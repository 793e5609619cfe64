local_test_seed(0)

fit_theta <- function(prior, theta) {
  npe(prior, theta = theta, x = rnorm(nrow(theta)), density_estimator = "linear_gaussian")
}
expect_dependence <- function(prior, theta, columns) {
  expect_warning(
    fit_theta(prior, theta), paste("dependence between columns", columns),
    class = "nsbi_prior_mismatch"
  )
}

test_that("parameters with the prior's margins but not its dependence are caught", {
  local_test_seed()
  independent <- prior_normal(c(0, 0))
  correlated <- prior_mvnormal(c(0, 0), rbind(c(1, 0.9), c(0.9, 1)))
  expect_dependence(independent, sample_prior(correlated, 300), "1 and 2")
  expect_dependence(correlated, sample_prior(independent, 300), "1 and 2")

  u <- matrix(runif(3000), 1000)
  cube <- prior_uniform(numeric(3), 1)
  expect_dependence(cube, cbind(u[, 1:2], abs(2 * u[, 1] - 1)), "1 and 3")
  expect_dependence(cube, cbind(u[, 1:2], (u[, 1] + u[, 2]) %% 1), "1, 2, and 3")

  many <- matrix(rnorm(1000 * 200), 1000)
  many[, 170] <- (many[, 20] + many[, 170]) / sqrt(2)
  expect_dependence(prior_normal(numeric(200)), many, "20 and 170")
})

test_that("draws from the prior pass, whatever its dependence", {
  local_test_seed()
  priors <- list(
    prior_mvnormal(c(0, 0), rbind(c(1, 0.99), c(0.99, 1))), prior_dirichlet(c(0.5, 1, 3)),
    prior_independent(a = prior_categorical(0:1, c(0.99, 0.01)), b = prior_normal(0))
  )
  for (prior in priors) {
    for (n in c(15, 200, 6000)) {
      theta <- sample_prior(prior, n)
      expect_true(ensure_from_prior(prior, new_simulations(theta, theta)))
    }
  }
})
