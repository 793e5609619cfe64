local_test_seed(0)

further_estimators <- list(
  list(density_estimator = "coupling"),
  list(density_estimator = "coupling", coupling = "affine"),
  list(density_estimator = "flow_matching"),
  list(density_estimator = "score"),
  list(density_estimator = "mdn", n_ensemble = 3)
)
fit_with <- function(method, settings, ...) {
  do.call(method, c(list(...), settings, seed = test_seed()))
}

test_that("each estimator finds a curved posterior, and its density is that of its draws", {
  simulator <- vectorized(function(theta) theta[, 2] - theta[, 1]^2 + rnorm(nrow(theta), sd = 0.5))
  grid <- as.matrix(expand.grid(seq(-4, 4, 0.1), seq(-4, 6, 0.1)))
  exact <- dnorm(grid[, 1]) * dnorm(grid[, 2]) * dnorm(-1, grid[, 2] - grid[, 1]^2, 0.5)
  exact <- exact / sum(exact)
  features <- function(theta) cbind(abs(theta[, 1]), theta[, 2])
  runs <- simulate_for_sbi(simulator, prior_normal(c(0, 0)), 10000, seed = test_seed())
  for (settings in further_estimators) {
    fit <- fit_with(npe, settings, prior_normal(c(0, 0)), simulations = runs, hidden = 24,
                    n_transforms = 2, max_epochs = 50)
    post <- posterior(fit, -1)
    mass <- exp(log_prob(post, unname(grid))) * 0.1^2
    expect_near(sum(mass), 1, 0.01)
    expect_lt(sum(abs(mass - exact)) / 2, 0.1)
    drawn <- features(sample(post, 20000, seed = test_seed()))
    expect_near(colMeans(drawn), colSums(features(grid) * mass), 0.02)
  }
})

test_that("each estimator learns a likelihood and a joint density of mixed data", {
  trial <- vectorized(function(theta) cbind(runif(nrow(theta)) < plogis(theta), add_noise(theta)))
  runs <- simulate_for_sbi(trial, prior_normal(0), 10000, seed = test_seed())
  trials <- rbind(c(1, 0.5), c(0, 1))
  theta <- seq(-0.5, 1.5, 0.5)
  exact <- log(dlogis(theta)) + dnorm(0.5, theta, log = TRUE) + dnorm(1, theta, log = TRUE)
  for (settings in further_estimators) {
    learn <- function(method) {
      fit_with(method, settings, prior_normal(0), simulations = runs, hidden = 16, n_transforms = 1,
               max_epochs = 40, patience = Inf)
    }
    expect_near(log_lik(learn(nle), cbind(theta), trials), exact, 0.3)
    joint <- log_prob(posterior(learn(nje), trials), theta)
    expect_near(joint, exact + dnorm(theta, log = TRUE), 0.4)
  }
})

test_that("an ODE estimator draws discrete parameters, and serves MCMC but not gradients", {
  prior <- prior_independent(k = prior_categorical(0:1), mu = prior_normal(0))
  simulator <- vectorized(function(theta) theta + rnorm(length(theta)))
  small <- list(density_estimator = "flow_matching", hidden = 12, n_transforms = 1, max_epochs = 30)
  draws <- draws_at(fit_with(npe, small, prior, simulator, 8000), c(1.5, 1), 5000)
  expect_near(colMeans(draws), c(plogis(1), 0.5), 0.07)
  only_discrete <- fit_with(npe, small, prior_categorical(0:1), simulator, 4000)
  expect_near(mean(draws_at(only_discrete, 1.5)), plogis(1), 0.05)

  fit <- fit_with(nle, small, prior_normal(0), add_noise, 4000)
  expect_moments(draws_at(fit, 1, 1000), 0.5, sqrt(0.5))
  expect_input_error(posterior(fit, 1, sampler = "nuts"), "slice")
  expect_input_error(stan_code(fit), "does not go to Stan")
})

test_that("an ensemble is the mixture of its members, for any number of threads", {
  fit <- quick_fit(n_ensemble = 3, n_restarts = 2, threads = 1)
  expect_identical(fit$de, quick_fit(n_ensemble = 3, n_restarts = 2, threads = 2)$de)
  expect_output(print(fit), "an ensemble of 3")
  expect_identical(fit_summary(fit)$n_weights, 3L * fit_summary(quick_fit())$n_weights)

  theta <- rbind(c(0, 1), c(2, -1))
  density <- function(members) {
    fit$de$members <- members
    fit$recalibration <- NULL
    exp(log_prob(posterior(fit, 0:1), theta))
  }
  each <- sapply(fit$de$members, function(member) density(list(member)))
  expect_gt(sd(each[1, ]), 0)
  expect_equal(density(fit$de$members), rowMeans(each))
  expect_warning(quick_fit(density_estimator = "linear_gaussian", n_ensemble = 2), "n_ensemble")
  expect_input_error(quick_fit(simulator = never_called, n_ensemble = 0), "`n_ensemble`")
})

test_that("ensembles of likelihoods and ratios agree with the truth under both samplers", {
  for (method in list(nle, nre)) {
    fit <- method(prior_normal(0), noisy_square, 12000, hidden = 12, max_epochs = 25,
                  n_ensemble = 2,
                  seed = test_seed())
    for (sampler in c("slice", "nuts")) {
      draws <- sample(posterior(fit, c(1, 2), sampler = sampler), 4000, seed = test_seed())
      expect_square_posterior(draws, c(1, 2))
    }
  }
})

test_that("each data set of a batch gets its own posterior from an ensemble", {
  fit <- npe(
    prior_normal(0), add_noise, 4000, hidden = 8, max_epochs = 10, n_ensemble = 3,
    seed = test_seed()
  )
  x <- seq(-2, 2, length.out = 300)
  means <- rowMeans(sample_batch(fit, x, 30, seed = test_seed()))
  expect_near(coef(lm(means ~ x)), c(0, 0.5), 0.05)
})

test_that("auto predicts about as well as its best candidate, and says what it chose", {
  task <- task_two_moons()
  fit <- npe(task$prior, task$simulator, 2000, density_estimator = "auto", hidden = 16,
             max_epochs = 40, seed = test_seed())
  expect_equal(sum(fit$de$candidates$share), 1)
  expect_output(print(fit), "auto, which chose [a-z]+ \\(")
  fresh <- simulate_for_sbi(task$simulator, task$prior, 2000, seed = test_seed(2))
  loss <- -mean(engine_log_density(fit$de, fresh$theta, fresh$x, engine_options(2)))
  expect_lt(loss, min(fit$de$candidates$val_loss) + 0.15)
  worst <- which.max(fit$de$candidates$val_loss)
  expect_lt(fit$de$candidates$share[worst], 0.15)
})
