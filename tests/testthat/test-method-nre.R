local_test_seed(0)

runs <- simulate_for_sbi(add_noise, prior_normal(0), 20000, seed = test_seed())
exact_ratio <- function(theta, x) dnorm(x, theta, log = TRUE) - dnorm(x, 0, sqrt(2), log = TRUE)
theta <- c(-0.5, 0.5, 1.5)

test_that("every classifier finds the posterior of several trials", {
  for (classifier in c("resnet", "mlp", "linear", "logistic")) {
    fit <- nre(
      prior_normal(0), simulations = runs, classifier = classifier, max_epochs = 15,
      seed = test_seed()
    )
    expect_moments(draws_at(fit, c(1.2, 0.3), 4000), 0.5, sqrt(1 / 3))
    expect_output(expect_identical(summary(fit)$classifier, classifier), "ratio estimate")
  }
  expect_near(log_ratio(fit, cbind(theta), 1), exact_ratio(theta, 1), 0.06)
})

test_that("each network and loss learns a ratio that is not Gaussian", {
  squares <- simulate_for_sbi(noisy_square, prior_normal(0), 20000, seed = test_seed())
  fit <- function(...) {
    nre(
      prior_normal(0), simulations = squares, hidden = 16, max_epochs = 30, seed = test_seed(), ...
    )
  }
  expect_square_posterior(draws_at(fit(), 2, 4000), 2)
  expect_square_posterior(draws_at(fit(classifier = "mlp", loss = "binary"), 2, 4000), 2)
  # At x = 2 the log-ratio rises by 2 from theta = 0 to its peak. The balanced loss is meant to err
  # on the flat side.
  rise <- diff(log_ratio(fit(loss = "balanced"), cbind(c(0, sqrt(2))), 2))
  expect_gt(rise, 0.7)
  expect_lt(rise, 2.2)
})

test_that("the binary and balanced losses give a normalised ratio", {
  grid <- seq(-4, 4, 0.05)
  for (loss in c("balanced", "binary")) {
    fit <- nre(
      prior_normal(0), simulations = runs, loss = loss, max_epochs = 40, seed = test_seed()
    )
    ratios <- log_ratio(fit, cbind(grid), 1)
    expect_near(sum(exp(ratios) * dnorm(grid)) * 0.05, 1, 0.12)
    # The exact posterior's mean is 0.5, and the balanced loss draws it towards the prior's.
    expect_near(grid_moments(grid, ratios + dnorm(grid, log = TRUE))$mean, 0.45, 0.15)
  }
  expect_near(log_ratio(fit, cbind(theta), 1), exact_ratio(theta, 1), 0.1)
})

test_that("an embedding summarises the data, and sorted simulations still give contrasts", {
  wide <- simulate_for_sbi(six_normals, precision_prior, 30000, seed = test_seed())
  sorted <- order(wide$theta)
  fit <- nre(precision_prior, theta = wide$theta[sorted], x = wide$x[sorted, ], hidden = 16,
             embedding_net = embedding_mlp(2, 32), max_epochs = 30, seed = test_seed())
  expect_precision_posteriors(fit)
  log_odds <- log_prob(posterior(fit, wide$x[1, ]), 1:2) - dgamma(1:2, 3, 3, log = TRUE)
  expect_near(diff(log_ratio(fit, cbind(1:2), wide$x[1, ])), diff(log_odds), 1e-4)
})

test_that("a ratio is learned where the posterior is a ten-thousandth of the prior", {
  simulator <- vectorized(function(theta) theta + rnorm(length(theta), sd = 0.002))
  fit <- nre(
    prior_uniform(c(0, 0), 1), simulator, 80000, hidden = 16, max_epochs = 40, seed = test_seed()
  )
  expect_moments(draws_at(fit, c(0.4, 0.7), 4000), c(0.4, 0.7), 0.002)
})

test_that("a fit is the same on any number of threads, with more atoms than rows", {
  fit <- function(threads, ...) {
    nre(named_prior, named_simulator, 300, max_epochs = 2, seed = test_seed(), threads = threads,
        ...)$de
  }
  expect_identical(fit(1, loss = "balanced"), fit(2, loss = "balanced"))
  expect_identical(fit(1, num_atoms = 500), fit(2, num_atoms = 500))
})

test_that("bad arguments are named before a simulation is spent", {
  wrong <- list(
    classifier = "tree", num_atoms = 1, hidden = 1:2, n_blocks = 0, loss = "l2", batch_size = 1,
    correct_failures = NA
  )
  for (k in seq_along(wrong)) {
    expect_input_error(do.call(nre, c(list(named_prior, never_called), wrong[k])), names(wrong)[k])
  }
  expect_input_error(log_ratio(named_fit, 0:1, 0:1), "`fit` must be a fit from `nre")
})

test_that("a ratio reads sets, and learns what their means and sds do not show", {
  # The share of a mixture shows in how many values lie near zero, and not in their variance.
  spiked <- function(share, n = 20) {
    cbind(y = rnorm(n, 0, ifelse(runif(n) < share, 0.05, 1)) * exp(rnorm(1, 0, 0.05)))
  }
  fit <- nre(
    prior_uniform(c(share = 0), 1), spiked, 4000, embedding_net = embedding_deepset(), hidden = 16,
    max_epochs = 30, seed = test_seed()
  )
  peaked <- cbind(y = c(rep(c(-0.03, 0.03), 7), rep(c(-1.1, 1.1), 3)))
  flat <- cbind(y = qnorm(ppoints(20)) * sd(peaked))
  draw <- function(x) suppressWarnings(sample(posterior(fit, x), 1000, seed = test_seed()))
  expect_near(mean(draw(peaked)), 0.67, 0.12)
  expect_lt(mean(draw(flat)), mean(draw(peaked)) - 0.2)
  expect_gt(diff(log_ratio(fit, cbind(c(0.1, 0.7)), peaked)), 3)
  result <- sbc(fit, spiked, n_sbc = 60, n_posterior_samples = 40, seed = test_seed())
  expect_gt(result$uniformity_pvalue, 1e-3)
  expect_identical(dim(summary_statistics(fit, list(peaked, flat)))[1], 2L)
  expect_input_error(stan_code(fit), "sets or series")
})
