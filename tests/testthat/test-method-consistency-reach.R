local_test_seed(0)

# With a Laplace prior and unit noise, the posterior at a large x is N(x - 2, 1).
laplace <- prior_custom(
  function(n) cbind((rexp(n) - rexp(n)) / 2), function(theta) -2 * abs(theta[, 1]), dim = 1
)
far_data <- as.list(seq(7, 11, 0.25))
train <- function(..., simulator = add_noise) {
  npe(laplace, simulator, 3000, hidden = 12, n_transforms = 1, max_epochs = 40, seed = test_seed(),
      ...)
}
learn_likelihood <- function(prior, simulator = add_noise) {
  nle(prior, simulator, 20000, hidden = 8, n_transforms = 1, max_epochs = 10, seed = test_seed())
}
left_out <- function(code) {
  expect_warning(code, class = "nsbi_beyond_likelihood")$sets
}
narrow <- learn_likelihood(laplace)

test_that("a likelihood that would extrapolate leaves the fit as it is without the term", {
  plain <- train()
  for (log_lik in list(narrow, NULL)) {
    term <- self_consistency(far_data, log_lik)
    expect_identical(left_out(fit <- train(consistency = term)), seq_along(far_data))
    expect_identical(fit$de$weights, plain$de$weights)
    expect_warning(posterior(fit, 30), class = "nsbi_unusual_observation")
  }
  narrow$simulations <- NULL
  expect_length(left_out(train(consistency = self_consistency(far_data, narrow))), length(far_data))
})

test_that("a likelihood from a wider prior gives the exact posterior far from the simulations", {
  term <- self_consistency(c(far_data, 40), learn_likelihood(prior_uniform(-5, 15)))
  expect_identical(left_out(fit <- train(consistency = term)), length(far_data) + 1L)
  expect_moments(draws_at(fit, 9.1), 7.1, 1)
})

test_that("the term needs half of its data sets", {
  term <- self_consistency(list(0, 9, 10), narrow)
  expect_identical(left_out(fit <- train(consistency = term)), 2:3)
  expect_null(fit$de$history$consistency_loss)
})

test_that("ordinary trials are left out if they are too many, or point to unsimulated parameters", {
  local_test_seed()
  likelihood <- nle(
    prior_uniform(-0.5, 0.5), add_noise, 20000, density_estimator = "linear_gaussian"
  )
  sets <- list(c(-0.3, 0.3), rep(0, 5), rep(1.5, 10), rnorm(1000))
  term <- self_consistency(sets, likelihood)
  expect_identical(left_out(train(
    simulator = function(theta) rnorm(sample(2:10, 1), theta), consistency = term,
    embedding_net = embedding_deepset(2, 4)
  )), 3:4)
})
