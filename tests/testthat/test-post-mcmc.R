local_test_seed(0)

# With this many simulations the linear-Gaussian likelihood is as good as exact.
exact_fit <- function(prior, simulator = add_noise) {
  nle(prior, simulator, 2e5, density_estimator = "linear_gaussian", seed = test_seed())
}
gaussian <- exact_fit(named_prior)
samplers <- c("slice", "nuts")

test_that("each sampler finds a correlated posterior from many trials", {
  mixing <- cbind(c(1, 1, 0), c(0, 1, -1), c(1, 0.9, 0.1))
  simulator <- vectorized(function(theta) add_noise(theta %*% mixing))
  fit <- nle(
    prior_normal(rep(0, 3)), simulator, 1e6, density_estimator = "linear", seed = test_seed()
  )
  x <- withr::with_seed(test_seed(), simulator(matrix(0.5, 300, 3)))
  cov <- solve(diag(3) + 300 * tcrossprod(mixing))
  for (sampler in samplers) {
    draws <- expect_no_warning(sample(posterior(fit, x, sampler), 4000, seed = test_seed()))
    expect_moments(draws, drop(cov %*% mixing %*% colSums(x)), sqrt(diag(cov)))
    expect_near(cor(draws), cov2cor(cov), 0.05)
  }
})

test_that("data that ignore the parameters give back every kind of prior", {
  noise <- vectorized(function(theta) rnorm(nrow(theta)))
  prior <- prior_independent(
    prior_gamma(2, 1), prior_uniform(-1, 3), prior_loguniform(0.1, 10), prior_lognormal(0, 0.5),
    prior_exponential(2), prior_beta(2, 5), prior_student_t(5, 1, 2), prior_half_normal(2),
    prior_truncated(prior_cauchy(1, 2), -3, 9), prior_truncated(prior_normal(1, 2), upper = 0),
    prior_dirichlet(c(2, 3, 4)), prior_mvnormal(1:2, diag(2) + 1),
    prior_custom(function(n) rlogis(n), function(theta) dlogis(theta, log = TRUE), 1)
  )
  fit <- exact_fit(prior, noise)
  exact <- with_seed(test_seed(), sample_prior(prior, 1e5))
  for (sampler in samplers) {
    draws <- sample(posterior(fit, 0, sampler), 6000, seed = test_seed())
    expect_moments(draws, colMeans(exact), apply(exact, 2, sd))
    expect_true(all(within_support(prior, draws)))
  }
})

test_that("separated modes get their weights in a single run", {
  simulator <- vectorized(function(theta) rnorm(nrow(theta), abs(theta), 0.05))
  fit <- nle(prior_normal(0.5), simulator, 10000, hidden = 12, seed = test_seed())
  for (sampler in samplers) {
    expect_near(mean(sample(posterior(fit, 2, sampler), 4000, seed = test_seed()) > 0), 0.88, 0.03)
  }
})

test_that("chains mix along a narrow ridge", {
  fit <- exact_fit(
    named_prior, vectorized(function(theta) rnorm(nrow(theta), rowSums(theta), 1e-3))
  )
  for (sampler in samplers) {
    draws <- expect_no_warning(sample(posterior(fit, 1, sampler), 2000, seed = test_seed()))
    expect_moments(draws, 0.5, sqrt(0.5))
    expect_gt(min(attr(draws, "diagnostics")$ess_bulk), 1000)
  }
})

test_that("chains that have not mixed warn, with R-hat and ESS", {
  apart <- array(withr::with_seed(test_seed(), rnorm(400)) + rep(0:3, each = 100), c(100, 4, 1))
  expect_warning(
    warn_if_unmixed(diagnose_chains(list(apart), "a"), "a", 400, 0, "Wait.", "Stop."),
    "`a`.*R-hat.*ESS", class = "nsbi_unmixed_chains"
  )
})

test_that("NUTS follows the gradient of every kind of network", {
  simulator <- function(a, b) {
    c(rnorm(1, a * b), rpois(1, exp(b / 2)), a + rnorm(1) > 0, rlnorm(1, a))
  }
  runs <- simulate_for_sbi(simulator, named_prior, 2000, seed = test_seed())
  x <- withr::with_seed(test_seed(), t(replicate(8, simulator(0.5, 1))))
  for (method in c(nle, nre)) {
    fit <- method(named_prior, simulations = runs, max_epochs = 30, seed = test_seed())
    grid <- as.matrix(expand.grid(a = -60:60 / 20, b = -60:60 / 20))
    weights <- proportions(exp(log_prob(posterior(fit, x), grid)))
    mean <- colSums(weights * grid)
    draws <- sample(posterior(fit, x, sampler = "nuts"), 2000, seed = test_seed())
    expect_moments(draws, mean, sqrt(colSums(weights * grid^2) - mean^2))
    # A wrong gradient would be just as exact, but would need far more steps.
    expect_lt(attr(attr(draws, "diagnostics"), "n_evals"), 60000)
  }
})

test_that("a discrete parameter is sampled, but not by NUTS", {
  fit <- exact_fit(prior_categorical(c(0, 1, 3), c(2, 2, 1)))
  exact <- proportions(c(2, 2, 1) * dnorm(1.5, c(0, 1, 3)))
  expect_near(proportions(table(draws_at(fit, 1.5, 8000))), exact, 0.03)
  expect_input_error(posterior(fit, 1, "nuts"), "discrete")
})

test_that("a new prior needs no training, and is matched by name", {
  prior <- prior_independent(b = prior_normal(1, 0.5), a = prior_uniform(0, 0.1))
  draws <- sample(posterior(gaussian, c(0, -1), prior = prior), 4000, seed = test_seed())
  expect_moments(draws, c(0.05, 0.6), c(0.1 / sqrt(12), sqrt(0.2)))
  expect_input_error(posterior(gaussian, prior = prior_normal(c(0, 0), 10)), "beyond the simul")
  expect_input_error(posterior(exact_fit(prior_uniform(0, 1)), prior = prior_normal(0)), "has none")
  expect_input_error(
    posterior(gaussian, prior = prior_custom(function(n) diag(1, n, 2), dim = 2)), "no density"
  )
})

test_that("an MCMC posterior has the documented shapes, and keeps its chains", {
  post <- posterior(gaussian, rbind(0:1, 1:2), n_chains = 4, thin = 2, seed = test_seed())
  expect_s3_class(post, c("nsbi_nle_posterior", "nsbi_mcmc_posterior", "nsbi_posterior"), TRUE)
  expect_output(print(post), "2 trials")
  draws <- sample(post, 403)
  expect_identical(dim(draws), c(403L, 2L))
  expect_identical(dimnames(attr(draws, "diagnostics")), list(c("a", "b"), c("rhat", "ess_bulk")))
  expect_identical(draws, sample(post, 403, threads = 1))
  chains <- posterior::as_draws_array(draws)
  expect_identical(dim(chains), c(100L, 4L, 2L))
  expect_equal(as.vector(chains[1:2, 3, "b"]), draws[c(3, 7), "b"])
  expect_identical(as.array(draws)[1:2, 3, "b"], draws[c(3, 7), "b"])
  expect_named(attributes(draws + 1), c("dim", "dimnames"))
  expect_output(print(draws), "rhat ess_bulk\n +a .* 1\\.0. +\\d+\n")

  expect_identical(dim(sample(post, 1)), c(1L, 2L))
  expect_identical(dim(posterior_predictive(post, add_noise, 7)), c(7L, 2L))
  expect_near(map_estimate(post), c(1 / 3, 1), 0.02)
  expect_warning(log_prob(post, 0:1, normalize = TRUE), class = "nsbi_ignored_argument")
  expect_input_error(posterior(gaussian, thin = 0), "`thin`")
  expect_input_error(posterior(gaussian, n_chains = 1), "`n_chains`")
  expect_input_error(posterior(gaussian, chains = 4), "Unknown argument `chains`")
})

test_that("one wild trial among many warns, and ordinary ones do not", {
  x <- simulate_for_sbi(add_noise, named_prior, 5000, seed = test_seed(2))$x
  expect_no_warning(posterior(gaussian, x))
  x[17, "b"] <- 900
  expect_warning(
    post <- posterior(gaussian, x[1:20, ]), "`b`.*row 17", class = "nsbi_unusual_observation"
  )
  draws <- expect_no_warning(sample(post, 2000, seed = test_seed()))
  expect_near(colMeans(draws), colSums(x[1:20, ]) / 21, 0.3)
})

test_that("many data sets are each sampled, and thinned unless that is not enough", {
  # The posterior is a ring, along which the chains creep.
  simulator <- vectorized(function(theta) rnorm(nrow(theta), sqrt(rowSums(theta^2)), 0.1))
  fit <- nle(named_prior, simulator, 3000, max_epochs = 40, seed = test_seed())
  trials <- list(x = cbind(c(1.5, 2)), n_obs = 1L)
  run <- function(...) {
    post <- posterior(fit, n_pool = 50, ...)
    array(
      with_seed(test_seed(), draw_sets(post, trials$x, 2000, engine_options(2), 2)), c(2, 2000, 2)
    )
  }
  lag_one <- function(draws) cor(draws[2, -(1:20), 1], draws[2, 1:1980, 1])
  draws <- run()
  expect_near(rowMeans(sqrt(draws[, , 1]^2 + draws[, , 2]^2)), trials$x, 0.1)
  unthinned <- lag_one(run(thin = 1))
  expect_gt(unthinned, 0.5)
  expect_lt(lag_one(draws), unthinned - 0.15)
  expect_warning(
    sbc(fit, simulator, n_sbc = 4, n_obs = 30, n_pool = 50, thin = 1, seed = test_seed()),
    class = "nsbi_unmixed_chains"
  )
})
