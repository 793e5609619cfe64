local_test_seed(0)

shape <- 3
rates <- prior_gamma(shape, 1)
counting <- vectorized(function(rate) rpois(length(rate), rate))
counts <- c(2, 4, 3, 0, 5, 3, 1, 4, 2, 3)
poisson <- nle(rates, counting, 3000)
exact_evidence <- function(y) {
  total <- shape + sum(y)
  lgamma(total) - lgamma(shape) - total * log(1 + length(y)) - sum(lfactorial(y))
}

test_that("the evidence is exact within its error, which has the likelihood's own", {
  evidence <- log_evidence(posterior(poisson, counts))
  expect_lt(abs(evidence[[1]] - exact_evidence(counts)), max(0.2, 4 * evidence[[2]]))
  expect_lt(evidence[[2]], 0.5)
  alone <- log_evidence(posterior(replace(poisson, "replicas", list(NULL)), counts))
  expect_lt(alone[[2]], evidence[[2]])
  expect_output(print(evidence), "Log evidence -")
  expect_identical(exp(evidence), exp(c(evidence)))

  joint <- nje(prior_normal(0), add_noise, 20000, density_estimator = "linear_gaussian")
  exact <- log_prob(prior_mvnormal(c(0, 0), diag(2) + 1), c(1, -0.5))
  expect_near(log_evidence(posterior(joint, c(1, -0.5)))[[1]], exact, 0.08)
})

test_that("every kind of prior has a mass of one", {
  prior <- prior_independent(
    prior_loguniform(0.01, 30), prior_dirichlet(1:3), prior_categorical(c(1, 5, 6)),
    prior_truncated(prior_normal(0), upper = 1), prior_gamma(2)
  )
  target <- list(factors = list(as_factor(prior)), domain = prior_domain(prior))
  found <- engine_smc(target, as_factor(prior), sample_prior(prior, 4000), 4000, engine_options(1))
  expect_near(found$log_evidence, 0, 0.06)
})

test_that("evidences give Bayes factors and probabilities, also for a nested model", {
  fit <- nle(named_prior, named_simulator, 20000, density_estimator = "linear_gaussian")
  posts <- list(free = posterior(fit, c(2, 0)), null = posterior(fit, c(2, 0), fixed = c(a = 0)))
  exact <- dnorm(2, 0, sqrt(2), log = TRUE) - dnorm(2, log = TRUE)
  expect_near(bayes_factors(posts)$log, c(1, -1) * exact, 0.12)
  evidences <- lapply(posts, log_evidence)
  expect_near(model_probabilities(evidences)[, "free"], plogis(exact), 0.03)
  difference <- evidences$free - evidences$null
  expect_near(difference, unlist(bayes_factors(evidences)[1, c("log", "se")]), 1e-9)
})

test_that("evidence is refused where it has no scale, or does not compare", {
  expect_input_error(log_evidence(posterior(named_fit, c(0, 0))), "learns no likelihood")
  ratio <- nre(rates, counting, 200, max_epochs = 1)
  expect_input_error(log_evidence(posterior(ratio, counts)), "learns no likelihood")
  expect_input_error(log_lik(posterior(ratio, counts)), "learns no likelihood")

  own <- log_evidence(posterior(poisson, counts))
  as_density <- nle(rates, counting, x_types = "real", density_estimator = "linear_gaussian")
  other <- log_evidence(posterior(as_density, counts))
  expect_input_error(own - other, "as a probability and as a density")
  expect_input_error(bayes_factors(list(a = own, b = other)), "same `x_types`")
  expect_input_error(other - log_evidence(posterior(as_density, counts[-1])), "different data")
  expect_near((other - log_evidence(posterior(as_density, rev(counts))))[[1]], 0, 0.2)

  idle <- poisson
  idle$x_columns[[1]]$is_idle <- TRUE
  expect_input_error(log_evidence(posterior(idle, counts)), "leaves out column 1")
})

test_that("loo of a posterior is exact leave-one-out cross-validation", {
  skip_if_not_installed("loo")
  post <- posterior(poisson, counts)
  expect_identical(dim(log_lik(post, n = 200)), c(200L, 10L))
  expect_equal(c(log_lik(post, cbind(2:3))), c(log_lik(poisson, cbind(2:3), cbind(counts), FALSE)))
  exact <- exact_evidence(counts) - vapply(1:10, function(i) exact_evidence(counts[-i]), 0)
  found <- loo::loo(post)
  expect_near(found$pointwise[, "elpd_loo"], exact, 0.25)
  as_density <- nle(rates, counting, x_types = "real", density_estimator = "linear_gaussian")
  expect_warning(loo::loo_compare(found, loo::loo(posterior(as_density, counts))), "yhash")
})
