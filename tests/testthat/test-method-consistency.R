local_test_seed(0)

# With a Laplace prior the posterior's mean bends, so it cannot be extended from the simulations.
laplace <- function(log_prob_fn = function(theta) -2 * abs(theta[, 1])) {
  prior_custom(function(n) cbind((rexp(n) - rexp(n)) / 2), log_prob_fn, dim = 1)
}
far_data <- as.list(seq(7, 11, 0.25))
normal_log_lik <- function(theta, x) dnorm(x, theta[, 1], log = TRUE)
train <- function(prior, ..., n = 3000) {
  npe(prior, add_noise, n, hidden = 12, n_transforms = 1, max_epochs = 40, seed = test_seed(), ...)
}
quiet_draws <- function(fit, x) suppressWarnings(draws_at(fit, x), "nsbi_unusual_observation")

test_that("self-consistency gives the exact posterior far from the simulations", {
  term <- self_consistency(far_data, normal_log_lik)
  plain <- train(laplace(), n = 8000)
  expect_gt(max(vapply(c(7, 9, 11), function(x) abs(mean(quiet_draws(plain, x)) - x + 2), 0)), 0.3)
  second_phase <- continue_training(plain, consistency = term, max_epochs = 40, seed = test_seed())
  for (fit in list(train(laplace(), consistency = term), second_phase)) {
    expect_moments(draws_at(fit, 9.1), 7.1, 1)
    expect_near(colMeans(draws_at(fit, 0)), 0, 0.06)
    expect_lt(tail(fit$de$history$consistency_loss, 1), 0.05)
  }
  expect_true(all(is.na(second_phase$de$history$consistency_loss[seq_len(nrow(plain$de$history))])))
})

test_that("the term's draws are wide enough to reach a posterior's tails", {
  widest <- NULL
  spy <- function(theta, x) {
    widest <<- c(utils::tail(widest, 4000), theta[, 1] - x / 2)
    normal_log_lik(theta, x)
  }
  fit <- train(prior_normal(0), consistency = self_consistency(as.list(-2:2), spy))
  expect_moments(draws_at(fit, 1), 0.5, sqrt(0.5))
  expect_gt(sd(widest), 1.2 * sqrt(0.5))
})

test_that("the density's Jacobian enters the term", {
  log_lik <- function(theta, x) dnorm(x, log(theta[, 1]), log = TRUE)
  fit <- npe(prior_lognormal(), function(theta) rnorm(1, log(theta)), 1000, hidden = 12,
             max_epochs = 60, consistency = self_consistency(0:3, log_lik, weight = 10),
             seed = test_seed())
  expect_moments(log(draws_at(fit, 2)), 1, sqrt(0.5))
})

test_that("the likelihood and the prior may be learned", {
  near <- as.list(seq(1, 2.5, 0.1))
  likelihood <- nle(
    prior_normal(0), add_noise, 5000, density_estimator = "linear_gaussian", seed = test_seed()
  )
  no_density <- prior_custom(function(n) cbind(rnorm(n)), dim = 1)
  fit <- train(no_density, n = 300, consistency = self_consistency(near, likelihood, weight = 10))
  expect_moments(draws_at(fit, 2), 1, sqrt(0.5))
  expect_null(fit$likelihood)

  alongside <- function(...) {
    train(prior_normal(0), n = 8000, consistency = self_consistency(near, ...))
  }
  fit <- alongside()
  expect_moments(draws_at(fit, 2), 1, sqrt(0.5))
  expect_named(
    fit$de$history, c("epoch", "train_loss", "val_loss", "consistency_loss", "likelihood_loss")
  )
  expect_near(log_lik(fit$likelihood, cbind(0:1), 1), dnorm(1, 0:1, log = TRUE), 0.1)
})

test_that("only on request does the likelihood get the term's gradient", {
  likelihood <- function(...) {
    term <- self_consistency(as.list(3:5), ..., extrapolate = TRUE)
    npe(prior_normal(0), add_noise, 300, hidden = 4, max_epochs = 4, consistency = term,
        seed = test_seed())$likelihood$de$weights
  }
  expect_identical(likelihood(weight = 1), likelihood(weight = 5))
  expect_false(identical(likelihood(weight = 1), likelihood(train_likelihood = TRUE)))
})

test_that("sets serve as unlabelled data, with a likelihood of their rows", {
  rows <- function(theta) rnorm(sample(2:6, 1), theta)
  sets <- withr::with_seed(test_seed(), lapply(c(1, 1.5, 2, 2.5), rows))
  likelihood <- nle(
    prior_normal(0), add_noise, 3000, hidden = 8, max_epochs = 10, seed = test_seed()
  )
  terms <- list(
    self_consistency(sets, extrapolate = TRUE),
    self_consistency(sets, likelihood, train_likelihood = TRUE, extrapolate = TRUE)
  )
  for (term in terms) {
    fit <- npe(prior_normal(0), rows, 2000, embedding_net = embedding_deepset(4, 8), hidden = 8,
               max_epochs = 25, consistency = term, seed = test_seed())
    y <- sets[[3]]
    expect_near(mean(draws_at(fit, y)), sum(y) / (length(y) + 1), 0.12)
  }
})

test_that("a term that cannot work is refused before any simulation", {
  refuses <- function(term, regexp, ...) {
    expect_input_error(npe(prior_normal(0), never_called, consistency = term, ...), regexp)
  }
  refuses(self_consistency(far_data, function(theta, x) 0), "must give 3 numbers")
  refuses(self_consistency(far_data, function(theta, x) stop("no")), "`log_lik` failed")
  refuses(self_consistency(far_data), "cannot train", density_estimator = "score")
  refuses(self_consistency(far_data), "not independent", embedding_net = embedding_gru())
  refuses(self_consistency(list("a")), "x\\[\\[1")
  refuses(self_consistency(far_data, normal_log_lik, train_likelihood = TRUE), "`train_likelihood`")
  refuses(self_consistency(far_data, named_fit), "`log_lik` must be")
  refuses(self_consistency(far_data, extrapolate = "yes"), "`extrapolate`")
  refuses(far_data, "self_consistency")
})
