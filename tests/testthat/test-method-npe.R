local_test_seed(0)

test_that("linear_gaussian is least squares", {
  runs <- simulate_for_sbi(
    function(theta) rnorm(3, theta * 1:3), prior_normal(2), 500, seed = test_seed()
  )
  fit <- npe(prior_normal(2), simulations = runs, density_estimator = "linear_gaussian")
  ols <- lm(runs$theta ~ runs$x)
  expected <- dnorm(1:3, sum(coef(ols) * c(1, 2, 4, 5)), sigma(ols), log = TRUE)
  expect_equal(log_prob(posterior(fit, c(2, 4, 5)), 1:3), expected, tolerance = 1e-8)
})

test_that("every estimator finds a correlated Gaussian posterior", {
  mixing <- rbind(c(1, 1, 0), c(0, 1, -1), c(2, 0, 0), c(1, 1, 1))
  simulator <- vectorized(function(theta) theta %*% t(mixing) + rnorm(4 * nrow(theta), sd = 0.7))
  x_obs <- c(1, -0.5, 1.5, 2)
  cov <- solve(diag(3) + crossprod(mixing) / 0.49)
  exact <- prior_mvnormal(drop(cov %*% crossprod(mixing, x_obs)) / 0.49, cov)
  for (estimator in all_estimators) {
    fit <- npe(
      prior_normal(rep(0, 3)), simulator, 12000, density_estimator = estimator,
      emulate = FALSE, seed = test_seed()
    )
    draws <- draws_at(fit, x_obs)
    expect_moments(draws, exact$params$mean, sqrt(diag(cov)))
    expect_near(cor(draws), cov2cor(cov), 0.06)
    divergence <- mean(log_prob(posterior(fit, x_obs), draws) - log_prob(exact, draws))
    expect_near(divergence, 0, 0.02)
  }
})

test_that("every network finds a posterior that the linear answer gets wrong", {
  runs <- simulate_for_sbi(noisy_square, prior_normal(0), 15000, seed = test_seed())
  draws <- function(...) draws_at(npe(prior_normal(0), simulations = runs, ...), 2)
  for (estimator in neural_estimators) {
    expect_square_posterior(
      draws(density_estimator = estimator, hidden = 12, max_epochs = 30, seed = test_seed()), 2
    )
  }
  expect_moments(draws(density_estimator = "linear_gaussian"), 0, 1)
})

test_that("an embedding learns a summary that is not linear", {
  fit <- npe(precision_prior, six_normals, 60000, embedding_net = embedding_mlp(4), hidden = 16,
             max_epochs = 30, seed = test_seed())
  expect_precision_posteriors(fit)
  expect_identical(dim(fit$de$weights$embedding.output), c(65L, 4L))

  linear <- quick_fit(embedding_net = embedding_mlp(1, hidden = NULL))
  expect_identical(dim(draws_at(linear, c(0, 0), 3)), c(3L, 2L))
  expect_warning(
    quick_fit(density_estimator = "linear_gaussian", embedding_net = embedding_mlp()),
    class = "nsbi_ignored_argument"
  )
})

test_that("a fit has the documented fields, and its loss is in the parameters' units", {
  fit <- npe(
    prior_normal(c(mu = 0), 100), function(mu) c(y = rnorm(1, mu, 100)), 4000, patience = 4,
    emulate = FALSE, seed = test_seed()
  )
  expect_identical(
    fit[c("dim_theta", "dim_x", "param_names", "x_names", "n_simulations", "n_dropped", "device")],
    list(
      dim_theta = 1L, dim_x = 1L, param_names = "mu", x_names = "y", n_simulations = 4000L,
      n_dropped = 0L, device = "cpu"
    )
  )
  history <- fit$de$history
  expect_named(history, c("epoch", "train_loss", "val_loss"))
  expect_true(fit$de$best_val_loss %in% history$val_loss)
  expect_identical(nrow(history), which.min(history$val_loss) + 4L)
  expect_near(fit$de$best_val_loss, 0.5 * log(2 * pi * exp(1) * 5000), 0.1)

  expect_output(about <- expect_invisible(summary(fit)), "maf, [0-9,]+ weights")
  expect_identical(about$epochs_trained, nrow(history))
  expect_output(expect_identical(summary(named_fit)$n_weights, 0L), "2 \\(a, b\\)")
})

test_that("restarts keep the best network", {
  # The first restart is the network that trains alone, so it is also the best one time in four.
  gains <- vapply(test_seed(1:8), function(seed) {
    lowest <- function(n) quick_fit(n_restarts = n, lr = 0.1, seed = seed)$de$best_val_loss
    lowest(1) - lowest(4)
  }, 0)
  expect_gte(min(gains), 0)
  expect_gt(max(gains), 0)
})

test_that("a seed fixes the fit on any number of threads, and spares the caller's stream", {
  local_test_seed(3)
  before <- .Random.seed
  for (estimator in all_estimators) {
    fit <- function(threads) {
      quick_fit(n = 700, density_estimator = estimator, threads = threads, emulate = TRUE)
    }
    expect_identical(fit(1)$de, fit(2)$de)
  }
  expect_identical(.Random.seed, before)
  set.seed(test_seed())
  expect_identical(quick_fit(seed = NULL)$de, quick_fit(seed = test_seed())$de)
  expect_false(identical(quick_fit(seed = test_seed(2))$de, quick_fit(seed = test_seed())$de))
})

test_that("the baseline kernels agree with the widest", {
  for (estimator in neural_estimators) {
    density <- function(simd) {
      withr::local_options(neuralsbi.simd = simd)
      log_prob(posterior(quick_fit(density_estimator = estimator), c(1, 0)), rbind(0:1, 1:2))
    }
    expect_near(density(FALSE), density(TRUE), 1e-3)
  }
  withr::local_options(neuralsbi.simd = FALSE)
  expect_identical(engine_info()$kernels, "baseline")
})

test_that("simulations made earlier are matched by name, and failed rows are dropped", {
  runs <- simulate_for_sbi(named_simulator, named_prior, 300, seed = test_seed())
  fit <- function(...) quick_fit(simulator = NULL, ...)
  clean <- fit(simulations = runs)
  shuffled <- fit(theta = as.data.frame(runs$theta)[2:1], x = tibble::as_tibble(runs$x))
  expect_identical(shuffled[c("de", "param_names")], clean[c("de", "param_names")])

  expect_warning(
    gappy <- fit(theta = rbind(runs$theta, 0, NA), x = rbind(runs$x, NaN, 0)), "2 of 302"
  )
  expect_identical(gappy$de, clean$de)
  expect_identical(gappy$n_dropped, 2L)
  expect_input_error(fit(theta = runs$theta), "Give both")
  expect_input_error(fit(theta = runs$theta, x = runs$x[-1, ]), "300 rows and `x` has 299")

  colnames(runs$theta) <- c("p", "q")
  expect_match(capture_messages(renamed <- fit(simulations = runs)), "by position")
  expect_identical(renamed$param_names, c("p", "q"))
})

test_that("parameters that are not from the prior are flagged", {
  local_test_seed()
  fit <- function(prior, theta) {
    npe(prior, theta = theta, x = rnorm(500, theta), density_estimator = "linear_gaussian")
  }
  expect_warning(fit(prior_normal(0), rnorm(500, 2, 0.1)), class = "nsbi_prior_mismatch")
  expect_input_error(fit(prior_uniform(0, 1), rnorm(500)), "outside the prior's support")
  expect_no_warning(fit(prior_normal(0), rnorm(500)))

  censored <- function(theta) if (theta > 0) NA else rnorm(1, theta)
  runs <- suppressWarnings(simulate_for_sbi(censored, prior_normal(0), 1000))
  expect_no_warning(kept <- quick_fit(prior_normal(0), NULL, simulations = runs))
  expect_identical(kept$n_dropped, runs$n_dropped)
})

test_that("every argument is checked before a simulation is spent", {
  wrong <- list(
    n_simulations = 2.5, n_simulations = 3, n_simulations = 1e9, density_estimator = "glow",
    n_components = 0, n_transforms = NA, hidden = c(10, -1), hidden = rep(4096, 8), n_bins = 1,
    tail_bound = 0, embedding_net = "mlp", max_epochs = 0, batch_size = "all", lr = Inf,
    validation_fraction = 1, patience = -1, n_restarts = 1:2, clip_grad_norm = 0,
    standardize = NA, device = "abacus", seed = "one", verbose = 2, threads = 0, sim_args = 1,
    simulations = 1, emulate = "yes"
  )
  for (k in seq_along(wrong)) {
    expect_input_error(do.call(npe, c(list(named_prior, never_called), wrong[k])), names(wrong)[k])
  }
  expect_input_error(npe(named_simulator, named_prior), "`prior` must be a prior")
  expect_input_error(npe(named_prior), "nothing to learn from")
  expect_input_error(npe(prior_normal(numeric(201)), never_called), "over the limit")
})

test_that("simulations outlive an error in training", {
  wide <- function(theta) rnorm(50)
  expect_message(
    expect_input_error(
      quick_fit(simulator = wide, n = 30, density_estimator = "linear"), "at least 54"
    ),
    "last_simulations"
  )
  expect_identical(dim(last_simulations()$x), c(30L, 50L))
})

test_that("the smallest shapes hold", {
  for (estimator in all_estimators) {
    # 201 training rows, and one parameter and output
    fit <- quick_fit(prior_normal(0), add_noise, 223, density_estimator = estimator)
    post <- posterior(fit, 0)
    expect_identical(dim(sample(post, 1)), c(1L, 1L))
    expect_identical(dim(sample_batch(fit, 0, 1)), c(1L, 1L, 1L))
    expect_identical(dim(posterior_predictive(post, add_noise, 1)), c(1L, 1L))
    expect_identical(dim(summary(sample(post, 1), probs = 0.5)), c(1L, 4L))
    expect_length(log_prob(post, 0), 1)
    expect_length(map_estimate(post, n_init = 1), 1)
  }
  tiny <- quick_fit(n = 10, batch_size = 1, hidden = 1, standardize = FALSE, clip_grad_norm = Inf)
  expect_true(all(is.finite(draws_at(tiny, c(0, 0), 50))))
})

test_that("a fit prints whole names, and says that a series has outputs at each step", {
  expect_identical(format_items(c("alpha", "beta"), 11), "alpha, beta")
  expect_identical(format_items(paste0("zeta", 1:30), 30), "zeta1, zeta2, and 28 more")
  outputs <- function(a, b) stats::setNames(rnorm(30, a), paste0("zeta", 1:30))
  expect_output(print(quick_fit(simulator = outputs, n = 50)), "zeta7, and 23 more\\)")
  fit <- quick_fit(simulator = function(a, b) rnorm(9, a), n = 50, embedding_net = embedding_cnn())
  expect_output(print(fit), "outputs: +1 for each step")
})
