local_test_seed(0)

bounds_of <- function(sample_fn) {
  margin <- prior_domain(prior_custom(sample_fn, dim = 1))[[1]]
  c(margin$lower, margin$upper)
}

test_that("bounds are read from a custom prior's draws", {
  expect_identical(bounds_of(runif), c(0, 1))
  expect_identical(bounds_of(function(n) rbeta(n, 5, 5)), c(0, 1))
  expect_identical(bounds_of(function(n) rbeta(n, 0.2, 0.2)), c(0, 1))
  expect_identical(bounds_of(function(n) rbeta(n, 8, 2)), c(0, 1))
  expect_identical(bounds_of(function(n) rgamma(n, 10)), c(0, Inf))
  expect_identical(bounds_of(function(n) 1 / rgamma(n, 3)), c(0, Inf))
  expect_identical(bounds_of(function(n) -rlnorm(n)), c(-Inf, 0))
  expect_identical(bounds_of(function(n) 2.5 + rexp(n)), c(2.5, Inf))
  expect_equal(bounds_of(function(n) 1e-20 * runif(n, 3, 7)) * 1e20, c(3, 7))
  angle <- bounds_of(function(n) runif(n, -pi, pi))
  expect_true(all(abs(angle) <= pi & abs(angle) > pi - 0.002))
})

test_that("an unbounded prior keeps its tails", {
  unbounded <- list(
    rnorm, rcauchy, function(n) rnorm(n, 4), function(n) rnorm(n, 0.5, 0.1),
    function(n) rlogis(n, 100), function(n) rnorm(n, ifelse(runif(n) < 0.01, -20, 0))
  )
  for (sample_fn in unbounded) expect_identical(bounds_of(sample_fn), c(-Inf, Inf))
})

test_that("posterior draws keep to bounds and sums that were not stated", {
  prior <- prior_custom(function(n) {
    gammas <- matrix(rexp(3 * n), n)
    cbind(runif(n), gammas / rowSums(gammas))
  }, dim = 4)
  fit <- quick_fit(prior, function(theta) rbinom(4, 10, theta))
  draws <- draws_at(fit, c(0, 0, 1, 9), 2000)[, ]
  expect_true(all(draws >= 0 & draws <= 1))
  expect_near(rowSums(draws[, 2:4]), 1, 1e-9)
})

test_that("given parameters may lie beyond a bound that was only read from draws", {
  prior <- prior_custom(function(n) runif(n, -pi, pi), dim = 1)
  theta <- cbind(seq(-pi, pi, length.out = 500))
  x <- theta + withr::with_seed(test_seed(), rnorm(500))
  fit <- npe(prior, theta = theta, x = x, max_epochs = 5, seed = test_seed())
  expect_true(all(is.finite(log_prob(posterior(fit, 0), cbind(c(-pi, pi) * (1 - 1e-9))))))
})
