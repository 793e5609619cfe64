local_test_seed(0)

coin <- vectorized(function(p) rbinom(length(p), 1, p))
tosses <- function(heads, n = 500) cbind(rep(1:0, c(heads, n - heads)))
fit <- nle(prior_beta(2, 2), coin, seed = test_seed())
grid <- ppoints(1000)

test_that("many trials give a wider answer, and not a wrong one", {
  inside <- vapply(1:8, function(k) {
    own <- nle(prior_beta(2, 2), coin, 500, seed = test_seed(k))
    vapply(c(80, 160, 240), function(heads) {
      density <- log_prob(posterior(own, tosses(heads, 320)), grid)
      cdf <- cumsum(proportions(exp(density - max(density))))
      diff(pbeta(grid[findInterval(c(0.05, 0.95), cdf)], 2 + heads, 322 - heads))
    }, 0)
  }, numeric(3))
  # One likelihood alone holds about 70% of the exact mass.
  expect_gt(mean(inside), 0.8)
})

test_that("draws follow log_prob(), mix within each replica, and say what would narrow them", {
  post <- posterior(fit, tosses(600, 2000))
  expect_message(
    draws <- sample(post, 2000), "2000 trials.*times as wide.*simulations would",
    class = "nsbi_likelihood_error"
  )
  diagnostics <- attr(draws, "diagnostics")
  expect_lt(diagnostics$rhat, 1.05)
  expect_gt(diagnostics$widening, 1.2)
  found <- grid_moments(grid, log_prob(post, grid))
  expect_moments(draws, found$mean, found$sd)
  expect_no_message(sample(posterior(fit, tosses(1, 3)), 2000))
})

test_that("the checks pool the replicas too", {
  x <- rbind(tosses(300, 1000), tosses(700, 1000))
  draws <- draw_sets(posterior(fit), x, 500, engine_options(2), 2)[c(FALSE, TRUE), ]
  found <- grid_moments(grid, log_prob(posterior(fit, tosses(700, 1000)), grid))
  expect_near(c(mean(draws) - found$mean, sd(draws) - found$sd) / found$sd, 0, 0.2)
})

test_that("log_lik() and the Stan export give the fit's own likelihood, or one member", {
  chances <- vapply(1:7, function(k) exp(log_lik(fit, 0.3, 1, member = k)), 0)
  expect_identical(chances[1], exp(log_lik(fit, 0.3, 1)))
  expect_length(unique(chances), 7)
  expect_near(chances, 0.3, 0.15)
  expect_identical(stan_code(fit, member = 4), stan_code(fit))
  expect_false(identical(stan_data(fit, member = 4), stan_data(fit)))
  expect_input_error(log_lik(fit, 0.3, 1, member = 8), "`member`")
})

test_that("replicas come in pairs that share out the training rows", {
  trained <- sapply(parts_of(fit), function(part) recorded_split(part$de, 1000) %in% FALSE)
  expect_identical(colSums(trained), c(900, rep(450, 6)))
  expect_identical(trained[, c(2, 4, 6)] + trained[, c(3, 5, 7)], 1L * trained[, c(1, 1, 1)])
})
