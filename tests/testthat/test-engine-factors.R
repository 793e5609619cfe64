local_test_seed(0)

one_thread <- engine_options(1)

test_that("the engine's priors have R's densities, constants included", {
  priors <- list(
    prior_uniform(-1, 4), prior_normal(1, 3), prior_lognormal(0.2, 2), prior_exponential(3),
    prior_gamma(2.5, 4), prior_beta(0.7, 3), prior_student_t(4, 1, 2), prior_loguniform(0.1, 30),
    prior_half_normal(2), prior_half_cauchy(3), prior_categorical(c(1, 4), c(0.3, 0.7)),
    prior_mvnormal(c(1, 2), matrix(c(2, 1, 1, 3), 2)), prior_dirichlet(c(0.5, 1, 4)),
    prior_truncated(prior_gamma(2, 1), 1, 3),
    prior_custom(function(n) cbind(rexp(n)), function(x) dexp(x[, 1], log = TRUE), 1, 0)
  )
  for (prior in priors) {
    draws <- withr::with_seed(test_seed(3), sample_prior(prior, 20))
    theta <- rbind(draws, draws + 0.9, -draws)
    values <- log_product(list(as_factor(prior)), 0, theta, one_thread)
    expect_equal(drop(values), log_prob(prior, theta), tolerance = 1e-10)
  }
})

test_that("SMC gives the exact evidence of a learned likelihood, and of an R function", {
  prior <- prior_normal(1, 2)
  fit <- nle(prior, add_noise, 1e5, density_estimator = "linear_gaussian", seed = test_seed(4))
  x <- cbind(withr::with_seed(test_seed(5), rnorm(12, 2)))
  post <- posterior(fit, x)
  # The trials are jointly normal, with covariance I + 4.
  covariance <- diag(12) + 4
  exact <- -(12 * log(2 * pi) + log(det(covariance)) + sum((x - 1) * solve(covariance, x - 1))) / 2

  evidence <- function(change = identity) {
    pool <- sample_prior(prior, 4000)
    control <- c(post$control, sampler = "slice", n_draws = 2)
    engine_mcmc(change(sampler_target(post, x, pool)), pool, control, one_thread)
  }
  local_test_seed(6)
  expect_near(evidence()$log_evidence, exact, 0.15)
  halved <- function(target) {
    half <- function_factor(function(theta) rep(log(0.5), nrow(theta)))
    target$factors <- c(target$factors, list(repeated_factor(half)))
    target
  }
  expect_near(evidence(halved)$log_evidence, exact + 12 * log(0.5), 0.15)
})

test_that("a posterior's log-density is the log-prior plus the log-likelihood, with failures", {
  prior <- prior_gamma(3, 2)
  simulator <- vectorized(function(theta) {
    ifelse(runif(length(theta)) < exp(-theta / 3), theta + rnorm(length(theta)), NA)
  })
  fit <- suppressWarnings(
    nle(prior, simulator, 600, max_epochs = 3, seed = test_seed(7), threads = 1)
  )
  theta <- cbind(c(0.5, 1, 3))
  x <- cbind(c(0.3, 1.1, 2, 0.9))
  uncorrected <- replace(fit, "success", list(NULL))
  expect_equal(
    log_prob(posterior(fit, x), theta),
    dgamma(c(theta), 3, 2, log = TRUE) + log_lik(uncorrected, theta, x) +
      4 * log_success(fit$success, theta, one_thread),
    tolerance = 1e-5
  )
  expect_equal(rowSums(log_lik(fit, theta, x, sum_iid = FALSE)), log_lik(fit, theta, x))
  expect_identical(log_prob(posterior(fit, x), -1), -Inf)
})

test_that("trials that repeat give the sum of their own terms", {
  local_test_seed()
  fit <- nle(named_prior, function(a, b) c(rpois(1, exp(a / 2)), b > rnorm(1)), 500, max_epochs = 3)
  trials <- cbind(rpois(300, 1), rbinom(300, 1, 0.5))
  theta <- sample_prior(named_prior, 20)
  each <- apply(trials, 1, function(trial) log_lik(fit, theta, trial))
  expect_near(log_lik(fit, theta, trials), rowSums(each), 1e-3)
})
