# A joint density holds its own density of the parameters, whose error counts once for each trial.

local_test_seed(0)

test_that("fifty trials with point masses give the exact mean", {
  simulator <- vectorized(function(p) ifelse(runif(length(p)) < p, 0, rexp(length(p))))
  trials <- cbind(c(numeric(30), qexp(ppoints(20))))
  grid <- ppoints(200)
  moments <- vapply(1:4, function(k) {
    fit <- nje(prior_uniform(0, 1), simulator, 20000, max_epochs = 30, seed = test_seed(k))
    unlist(grid_moments(grid, log_prob(posterior(fit, trials), grid)))
  }, numeric(2))
  expect_lt(sqrt(mean((moments["mean", ] - 31 / 52)^2)), 0.025)
  expect_near(mean(moments["sd", ]), 0.0674, 0.02)
})

test_that("the margin is the mean of a fit's posteriors, given counts and choices", {
  simulator <- vectorized(function(p) cbind(rpois(nrow(p), 3 + 20 * p), runif(nrow(p)) < p))
  runs <- simulate_for_sbi(simulator, prior_beta(5, 2), 2000, seed = test_seed())
  grid <- cbind(ppoints(100))
  options <- engine_options(1)
  for (n_ensemble in 1:2) {
    expect_warning(class = "nsbi_prior_mismatch", fit <- nje(
      prior_uniform(0, 1), simulations = runs, max_epochs = 3, n_ensemble = n_ensemble,
      seed = test_seed()
    ))
    joint <- log_product(list(density_factor(fit, runs$x, "joint")), 2000, grid, options, TRUE)
    exact <- 100 * rowMeans(proportions(exp(joint), 2))
    learned <- engine_log_density(fit$marginal, grid, matrix(0), options)
    expect_lt(mean(abs(exp(learned) - exact)), 0.06)
  }
})

test_that("a saved joint density keeps its margin, and a malformed one is refused", {
  fit <- nje(named_prior, add_noise, 500, max_epochs = 2, seed = test_seed())
  file <- withr::local_tempfile()
  save_npe(fit, file)
  density <- function(fit) log_prob(posterior(fit, diag(2)), c(0, 0))
  expect_identical(density(load_npe(file)), density(fit))
  expect_false(density(replace(fit, "marginal", NULL)) == density(fit))
  expect_error(density(replace(fit, "marginal", fit["de"])), class = "nsbi_fit_error")
})

test_that("a prior with no density is refused before any simulation", {
  prior <- prior_custom(function(n) cbind(rnorm(n)), dim = 1)
  expect_input_error(nje(prior, never_called), "no density")
})
