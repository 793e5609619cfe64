local_test_seed(0)

flat <- prior_uniform(c(mu = -4), 4)
noisy <- vectorized(function(mu) rnorm(length(mu), mu, 0.8))
table <- simulate_for_sbi(noisy, flat, 20000)
wide <- npe(flat, simulations = table, max_epochs = 30)
narrow <- prior_normal(0, 0.7)
exact_sd <- 1 / sqrt(1 / 0.49 + 1 / 0.64)
exact_mean <- 1.5 * exact_sd^2 / 0.64

expect_calibrated <- function(post, simulator, n_sbc = 200) {
  ranks <- sbc(post, simulator, n_sbc = n_sbc, n_posterior_samples = 100)
  expect_gt(min(ranks$uniformity_pvalue), 1e-3)
}

test_that("a new prior gives its exact posterior, with distinct draws and a normalised density", {
  post <- posterior(wide, 1.5, prior = narrow)
  draws <- sample(post, 10000)
  expect_moments(draws, exact_mean, exact_sd)
  expect_false(anyDuplicated(c(draws)) > 0)
  weights <- attr(draws, "reweighting")
  # The effective share of N(1.5, 0.8) draws under these weights, by quadrature
  moment <- function(k) integrate(function(t) dnorm(t, 1.5, 0.8) * dnorm(t, 0, 0.7)^k, -4, 4)$value
  expect_near(weights$ess / weights$n, moment(1)^2 / moment(2), 0.06)
  expect_lt(weights$pareto_k, 0.5)
  expect_output(print(draws), "effective size .* Pareto k")
  expect_near(8 * mean(exp(log_prob(post, 8 * ppoints(500) - 4))), 1, 0.03)
  expect_near(map_estimate(post), exact_mean, 0.15)
  expect_calibrated(post, noisy)
  expect_near(rowMeans(sample_batch(post, c(-1.5, 1.5), 2000)), c(-1, 1) * exact_mean, 0.1)
})

test_that("uneven weights lead to SMC, and a posterior beyond the fit's is refused", {
  for (prior in list(prior_normal(1, 0.02), prior_uniform(1, 1.001))) {
    post <- posterior(wide, 1.5, prior = prior)
    draws <- sample(post, 5000)
    own <- sample_prior(prior, 5000)
    expect_moments(draws, mean(own), sd(own))
    expect_true(attr(draws, "reweighting")$is_moved && !anyDuplicated(c(draws)))
    expect_near(log_prob(post, 1.0005), log_prob(prior, 1.0005), 0.15)
  }
  far <- posterior(wide, 3, prior = prior_normal(-3, 0.1))
  expect_error(sample(far), "next to no mass", class = "nsbi_sampling_error")
  expect_warning(found <- predict(far, c(-3, 3)), class = "nsbi_unsampled_data")
  expect_identical(is.na(found$mu_mean), c(FALSE, TRUE))
})

test_that("a table from a proposal serves its prior, in every method", {
  for (method in c(npe, nle, nre, nje)) {
    fit <- method(narrow, simulations = table, proposal = flat, hidden = 12, max_epochs = 8)
    expect_moments(draws_at(fit, 1.5, 4000), exact_mean, exact_sd)
  }
  fit <- npe(narrow, simulations = table, proposal = "learn", max_epochs = 20)
  expect_moments(draws_at(fit, 1.5), exact_mean, exact_sd)
  expect_calibrated(fit, noisy, 100)
  held_out <- suppressMessages(sbc(fit, n_sbc = 200, n_posterior_samples = 9))
  expect_near(sd(held_out$theta), 0.7, 0.12)
  more <- continue_training(load_npe(save_npe(fit, withr::local_tempfile())), max_epochs = 2)
  expect_moments(draws_at(more, 1.5), exact_mean, exact_sd)
  expect_input_error(npe(simulations = table, proposal = flat), "needs a `prior`")
  expect_input_error(npe(narrow, simulations = table, proposal = "guess"), "`proposal` must be")
})

test_that("a prior with real mass where nothing was simulated is refused", {
  refused <- function(code, regexp) expect_error(code, regexp, class = "nsbi_unsimulated_prior")
  refused(posterior(wide, prior = prior_normal(0, 3)), "fit's prior has none")
  refused(npe(prior_normal(3, 1), simulations = table, proposal = "learn"), "has none")
  refused(posterior(named_fit, prior = prior_normal(c(0, 0), 3)), "beyond the simulations of")
  refused(posterior(named_fit, fixed = c(a = 6)), "`fixed` has 100%")
  ridge <- prior_mvnormal(c(0, 0), matrix(c(1, 0.99, 0.99, 1), 2))
  fit <- npe(ridge, add_noise, density_estimator = "linear_gaussian")
  refused(posterior(fit, prior = prior_normal(c(0, 0))), "between or beside")
})

test_that("an exact likelihood mends a poor fit of any kind", {
  exact <- function(theta, x) dnorm(mean(x), theta[, "mu"], 0.8 / sqrt(length(x)), log = TRUE)
  biased <- vectorized(function(mu) rnorm(length(mu), mu + 1, 0.4))
  for (method in c(npe, nle)) {
    fit <- method(flat, biased, 2000, max_epochs = 10)
    post <- posterior(fit, 1.5, prior = narrow, log_lik = exact)
    expect_moments(sample(post, 4000), exact_mean, exact_sd)
    # Here the fit's draws all but miss the posterior.
    expect_moments(sample(post, 4000, x_obs = 0), 0, exact_sd)
    expect_near(log_evidence(post)[[1]], dnorm(1.5, 0, sqrt(0.49 + 0.64), log = TRUE), 0.05)
  }
  expect_moments(sample(post, 4000, x_obs = c(0, 1, -1)), 0, 1 / sqrt(1 / 0.49 + 3 / 0.64))
  post <- posterior(wide, 1.5, log_lik = exact)
  expect_near(log_prob(post, 1:2), dnorm(1:2, 1.5, 0.8, log = TRUE), 0.03)
  expect_calibrated(post, noisy)

  with_lik <- function(f) sample(posterior(wide, 1, log_lik = f))
  expect_input_error(with_lik(function(theta, x) 0), "a number for each row")
  expect_input_error(with_lik(function(theta, x) NA * theta), "must be finite")
  expect_input_error(with_lik(function(theta, x) stop("no")), "`log_lik` failed")
  expect_error(with_lik(function(theta, x) theta - Inf), class = "nsbi_sampling_error")
  expect_input_error(with_lik(3), "`log_lik` must be a function")
})

test_that("SMC follows an exact likelihood into a narrow ridge", {
  # Four points near a line, whose correlation tanh(r) is known only once the rest are.
  u <- c(2.4, 0.5, 9.9, -10.4)
  v <- c(0.5, 0.1, 1.7, -1.9)
  ridge <- function(theta, x) {
    rho <- tanh(theta[, 5])
    a <- outer(-theta[, 1], u, `+`) / theta[, 3]^2
    b <- outer(-theta[, 2], v, `+`) / theta[, 4]^2
    -rowSums(a^2 - 2 * rho * a * b + b^2) / (2 * (1 - rho^2)) -
      4 * log(theta[, 3]^2 * theta[, 4]^2 * sqrt(1 - rho^2))
  }
  prior <- prior_uniform(rep(-3, 5), 3)
  # The four mirrored modes have all their mass in this box, or its images.
  box <- prior_uniform(c(-3, -1.5, 1.5, 0.6, 0), c(3, 1.5, 3, 1.6, 3))
  points <- sample_prior(box, 1e6)
  weights <- exp(ridge(points))
  exact <- cov.wt(points[, 5, drop = FALSE], weights)

  post <- posterior(quick_fit(prior, function(theta) rnorm(1), hidden = 4), 0, log_lik = ridge)
  draws <- sample(post, 4000)
  expect_moments(draws[, 5], exact$center, sqrt(c(exact$cov)))
  expect_near(colMeans(draws[, 3:4] > 0), 0.5, 0.08)
  log_mass <- log_mass_of(post, post$x_obs, 2000, engine_options(1))
  expect_near(log_mass, log(4 * mean(weights) * 6 * 3 * 1.5 * 3 / 6^5), 0.2)
})

test_that("fixed parameters give the exact conditional, under a dependent prior too", {
  summed <- function(a, b) c(u = rnorm(1, a + b, 0.5), v = rnorm(1, b))
  for (rho in c(0, 0.8)) {
    prior <- if (rho == 0) named_prior else prior_mvnormal(c(a = 0, b = 0), diag(1 - rho, 2) + rho)
    variance <- 1 / (1 / (1 - rho^2) + 4 + 1)
    centre <- variance * rho / (1 - rho^2)
    for (method in c(nle, npe)) {
      fit <- method(prior, summed, 8000, density_estimator = "linear_gaussian")
      post <- posterior(fit, c(1, 0), fixed = c(a = 1))
      draws <- sample(post, 4000)
      expect_identical(unique(draws[, "a"]), 1)
      expect_moments(draws[, "b"], centre, sqrt(variance))
    }
    expect_near(log_prob(post, c(1, 0.3)), dnorm(0.3, centre, sqrt(variance), log = TRUE), 0.1)
    expect_identical(log_prob(post, c(1.1, 0.3)), -Inf)
  }
  expect_moments(sample_prior(post$prior, 4000)[, "b"], 0.8, 0.6)
  expect_calibrated(post, summed, 60)
  post$x_obs <- NULL
  expect_identical(diagnose(post, summed, n_simulations = 20)$parameters$verdict[1], "fixed")
})

test_that("a faulty `fixed` is refused", {
  fixing <- function(fixed, fit = named_fit) posterior(fit, fixed = fixed)
  expect_input_error(fixing(1), "has no names")
  expect_input_error(fixing(c(c = 1)), "names c")
  expect_input_error(fixing(c(a = 1, b = 1)), "no parameter free")
  expect_input_error(fixing(c(a = NA)), "finite")
  mixed <- prior_independent(p = prior_beta(2, 2), prior_dirichlet(c(a = 1, b = 1, c = 1)))
  fit <- quick_fit(mixed, add_noise)
  expect_input_error(fixing(c(p = 2), fit), "rules out")
  expect_input_error(fixing(c(a = 0.2), fit), "sum to one")
})

test_that("rejection keeps the share that its cap allows", {
  expect_equal(keeping_share(numeric(100)), 1)
  expect_equal(keeping_share(rep(c(0, -Inf), 50)), 0.5)
  expect_identical(keeping_share(rep(-Inf, 5)), 0)
  # One weight in a million is too little of the mass to set the cap.
  expect_near(keeping_share(c(log(100), numeric(1e6))), 1, 1e-9)
})
