local_test_seed(0)

mixed_simulator <- vectorized(function(theta) {
  n <- nrow(theta)
  choice <- rbinom(n, 1, plogis(2 * theta[, 1]))
  cbind(choice = 2 * choice - 1, time = rlnorm(n, choice * theta[, 1] / 2, 0.4))
})

test_that("a linear-Gaussian likelihood is least squares, row by row and in sum", {
  runs <- simulate_for_sbi(
    function(a, b) c(y = rnorm(1, a - 2 * b)), named_prior, 300, seed = test_seed()
  )
  fit <- nle(named_prior, simulations = runs, density_estimator = "linear_gaussian")
  ols <- lm(runs$x ~ runs$theta)
  theta <- rbind(first = c(0, 1), second = c(2, -1))
  x <- cbind(seq(-3, 3, length.out = 700))
  expected <- outer(drop(cbind(1, theta) %*% coef(ols)), drop(x), dnorm, sigma(ols), log = TRUE)
  expect_equal(log_lik(fit, theta, x, sum_iid = FALSE), expected, tolerance = 1e-8)
  expect_equal(log_lik(fit, theta, x), rowSums(expected), tolerance = 1e-8)
  expect_equal(likelihood_fn(fit, x)(c(b = 1, a = 0)), sum(expected[1, ]), tolerance = 1e-8)
  expect_input_error(log_lik(named_fit, theta, x), "a fit from `nle")
  expect_input_error(log_lik(fit, theta, 1:3), "`x` is a vector of 3")
})

test_that("a likelihood and a joint density learn a mean that is not linear", {
  runs <- simulate_for_sbi(noisy_square, prior_normal(0), 20000, seed = test_seed())
  for (method in list(nle, nje)) {
    for (estimator in neural_estimators) {
      fit <- method(prior_normal(0), simulations = runs, density_estimator = estimator, hidden = 12,
                    max_epochs = 30, seed = test_seed())
      expect_square_posterior(draws_at(fit, c(2, 1), 4000), c(2, 1))
    }
  }
})

test_that("a skewed likelihood is right in one dimension", {
  simulator <- vectorized(function(theta) rexp(nrow(theta), theta))
  for (estimator in neural_estimators) {
    fit <- nle(
      prior_uniform(0.5, 2), simulator, 20000, density_estimator = estimator, max_epochs = 40,
      seed = test_seed()
    )
    expect_near(log_lik(fit, 1, cbind(c(0.1, 1, 3)), sum_iid = FALSE), c(-0.1, -1, -3), 0.12)
    expect_identical(log_lik(fit, 1, -0.01), -Inf)
  }
})

test_that("choices and times have probabilities that sum to one, on possible values only", {
  fit <- nle(prior_normal(0), mixed_simulator, 10000, seed = test_seed())
  expect_identical(fit$x_types, c(choice = "choice", time = "positive"))
  expect_output(print(fit), "choice, positive")
  mass <- vapply(c(-1, 1), function(choice) {
    integrate(function(time) exp(log_lik(fit, 0.5, cbind(choice, time), FALSE))[1, ], 0, Inf)$value
  }, 0)
  expect_near(sum(mass), 1, 1e-3)
  expect_near(mass[2], plogis(1), 0.03)
  expect_near(log_lik(fit, 0.5, c(1, 1.5)), log(plogis(1) * dlnorm(1.5, 0.25, 0.4)), 0.1)
  expect_identical(log_lik(fit, 0.5, rbind(c(1, -1), c(0, 1)), FALSE), cbind(-Inf, -Inf))
  expect_input_error(posterior(fit, rbind(1:1, 0:1)), "holds 0 in row 2 of column `choice`")
})

test_that("counts have probabilities that sum to one", {
  simulator <- vectorized(function(theta) {
    n <- nrow(theta)
    cbind(rpois(n, 4 * theta), rbinom(n, 30, plogis(theta - 1)) - 15)
  })
  fit <- nle(prior_uniform(0.1, 3), simulator, 10000, seed = test_seed())
  expect_identical(fit$x_types, c("count", "integer"))
  grid <- unname(as.matrix(expand.grid(0:150, -80:80)))
  mass <- exp(log_lik(fit, 1, grid, sum_iid = FALSE))[1, ]
  expect_near(sum(mass), 1, 1e-3)
  expect_lt(sum(abs(mass - dpois(grid[, 1], 4) * dbinom(grid[, 2] + 15, 30, 0.5))) / 2, 0.07)
  expect_identical(log_lik(fit, 1, rbind(c(-1, 0), c(1.5, 0)), FALSE), cbind(-Inf, -Inf))

  successes <- vectorized(function(theta) rbinom(nrow(theta), 20, theta))
  bounded <- nle(prior_uniform(0, 1), successes, 2000, max_epochs = 5, seed = test_seed())
  expect_near(sum(exp(log_lik(bounded, 0.9, cbind(0:20), FALSE))), 1, 1e-5)
})

test_that("types can be overridden, but not against the data", {
  fit <- function(...) {
    nle(prior_normal(0), mixed_simulator, 200, max_epochs = 1, seed = test_seed(), ...)
  }
  expect_identical(unname(fit(x_types = c(time = "real"))$x_types), c("choice", "real"))
  expect_identical(unname(fit(x_types = "real")$x_types), c("real", "real"))
  suppressMessages({
    expect_input_error(fit(x_types = "count"), "`choice`.*holds -1")
    expect_input_error(fit(x_types = c(rt = "real")), "`rt`")
    expect_input_error(fit(density_estimator = "linear_gaussian"), "discrete data.*`choice`")
  })
  expect_input_error(nle(named_prior, never_called, x_types = "text"), "`x_types` must be")
})

test_that("a trial's term does not depend on the other rows or the threads", {
  fit <- nle(prior_normal(0), mixed_simulator, 500, max_epochs = 5, seed = test_seed())
  theta <- cbind(seq(-1, 1, length.out = 37))
  x <- simulate_for_sbi(mixed_simulator, prior_normal(0), 700, seed = test_seed(2))$x
  terms <- log_lik(fit, theta, x, sum_iid = FALSE)
  expect_near(log_lik(fit, theta, x[5:9, ], sum_iid = FALSE), terms[, 5:9], 1e-4)
  expect_near(
    engine_log_density(fit$de, x, theta[3, , drop = FALSE], engine_options(1)), terms[3, ], 1e-4
  )
  expect_equal(log_lik(fit, theta, x, threads = 1), rowSums(terms))
  expect_identical(log_lik(fit, theta, x, threads = 1), log_lik(fit, theta, x, threads = 2))
})

test_that("summing many pairs takes little memory", {
  skip_if_not(file.exists("/proc/self/status"))
  extra <- callr::r(function() {
    peak <- function() {
      as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
    }
    fit <- neuralsbi::nle(neuralsbi::prior_normal(0), function(th) rnorm(1, th), max_epochs = 1,
                          hidden = 8, n_transforms = 1)
    before <- peak()
    neuralsbi::log_lik(fit, cbind(rnorm(5000)), cbind(rnorm(20000)))
    (peak() - before) / 1024
  })
  expect_lt(extra, 200)
})

test_that("failed simulations do not bias any method", {
  censored <- function(th) if (runif(1) < th) NA else rnorm(2)
  runs <- suppressWarnings(
    simulate_for_sbi(censored, prior_uniform(0, 1), 10000, seed = test_seed())
  )
  for (method in c(nle, nre, nje)) {
    fit <- method(prior_uniform(0, 1), simulations = runs, max_epochs = 30, seed = test_seed())
    expect_moments(draws_at(fit, c(0, 0), 4000), 1 / 3, sqrt(1 / 18))
  }
  fit <- nle(
    prior_uniform(0, 1), simulations = runs, density_estimator = "linear", seed = test_seed()
  )
  for (sampler in c("slice", "nuts")) {
    draws <- sample(posterior(fit, matrix(0, 3, 2), sampler), 4000, seed = test_seed())
    expect_moments(draws, 1 / 5, sqrt(4 / 150))
  }
  plain <- nle(
    prior_uniform(0, 1), simulations = runs, max_epochs = 5, correct_failures = FALSE,
    seed = test_seed()
  )
  expect_moments(draws_at(plain, c(0, 0), 4000), 0.5, sqrt(1 / 12))
})

test_that("a joint density counts the prior once, for any number of trials", {
  x <- cbind(c(1.2, 0.3, 0.8))
  for (estimator in all_estimators) {
    fit <- nje(
      prior_lognormal(), vectorized(function(th) rnorm(nrow(th), log(th))), 20000,
      density_estimator = estimator, max_epochs = 20, seed = test_seed()
    )
    expect_moments(log(draws_at(fit, x, 4000)), sum(x) / 4, 0.5)
  }
  expect_moments(log(sample(posterior(fit, x, "nuts"), 4000, seed = test_seed())), sum(x) / 4, 0.5)
  expect_near(log(map_estimate(posterior(fit, x))), sum(x) / 4 - 0.25, 0.05)
  expect_input_error(nje(prior_categorical(1:2), never_called), "discrete")
})

test_that("a rough joint density still gives a proper posterior", {
  prior <- prior_independent(prior_half_normal(), prior_uniform(0, 1))
  fit <- nje(prior, add_noise, 300, max_epochs = 3, seed = test_seed())
  draws <- suppressWarnings(draws_at(fit, matrix(0.5, 10, 2), 500))
  expect_true(all(engine_within(draws, fit$theta_range[1, ], fit$theta_range[2, ])))
  expect_identical(log_prob(posterior(fit, c(0, 0)), c(50, 0.5)), -Inf)
})

test_that("outputs that look like repeated trials get a hint", {
  sample_of <- function(a, b) rnorm(30, a, exp(b / 4))
  for (method in list(nle, nje)) {
    expect_message(
      method(
        named_prior, sample_of, 200, density_estimator = "linear_gaussian", seed = test_seed()
      ),
      "simulate one trial", class = "nsbi_exchangeable_outputs"
    )
  }
  looks_so <- function(simulator, prior = named_prior) {
    runs <- simulate_for_sbi(simulator, prior, 300, seed = test_seed())
    looks_exchangeable(runs$theta, runs$x)
  }
  expect_true(looks_so(function(a, b) rpois(50, exp(a))))
  expect_true(looks_so(function(a, b) rbinom(50, 1, plogis(a))))
  expect_false(looks_so(function(a, b) cumsum(rnorm(50, a))))
  expect_false(looks_so(function(a, b) sort(rnorm(50, a))))
  expect_false(looks_so(function(a, b) rnorm(50, a, 1:50)))
  expect_false(looks_so(function(a, b) c(stats::filter(rnorm(50), tanh(a) / 2, "recursive"))))
  expect_false(looks_so(add_noise, prior_normal(numeric(30))))
  expect_false(looks_so(function(a, b) rep(a, 50)))
})
