local_test_seed(0)

# Whether npe() would model the parameter as ordered, given data of these means.
is_ordered <- function(means, prior = prior_categorical(1:60), n = 2000) {
  theta <- sample_prior(prior, n)
  x <- cbind(means(theta[, 1]))
  domain <- cover_parameters(prior_domain(prior), theta)
  confirm_order(domain, theta, x + rnorm(length(x)))[[1]]$ordered
}

test_that("values are ordered where neighbours give similar data", {
  expect_true(is_ordered(identity))
  expect_true(is_ordered(function(k) 100 * log(k)))
  expect_true(is_ordered(function(k) cbind(matrix(0, length(k), 50), sin(k / 10))))
  expect_true(is_ordered(function(k) rnorm(length(k), 0, k)))
  expect_true(is_ordered(identity, prior_categorical(1:60, c(60, rep(1, 59)))))
})

test_that("labels, few values and a jagged prior keep a softmax", {
  effects <- rnorm(60, 0, 3)
  expect_false(is_ordered(function(k) effects[k]))
  expect_false(is_ordered(function(k) cbind(k, k %% 2 * 3)))
  expect_false(is_ordered(function(k) k + 2 * effects[k]))
  expect_false(is_ordered(function(k) 0 * k))
  expect_false(is_ordered(identity, prior_categorical(1:10)))
  expect_false(is_ordered(identity, prior_categorical(1:60, rep(c(1, 1, 1, 1, 5), 12))))
})

test_that("labels with arbitrary effects get their exact posterior", {
  effects <- sample(30)
  simulator <- vectorized(function(theta) cbind(rnorm(nrow(theta), effects[theta])))
  fit <- npe(prior_categorical(1:30), simulator, 10000, seed = test_seed())
  masses <- exp(log_prob(posterior(fit, 15), cbind(1:30)))
  expect_near(masses, proportions(dnorm(15, effects)), 0.1)
})
