local_test_seed(0)

test_that("every check of a posterior is that of its fit with the same settings", {
  likelihood <- nle(
    named_prior, named_simulator, 1000, density_estimator = "linear_gaussian", seed = test_seed()
  )
  x_obs <- c(u = 1, v = 0)
  for (case in list(list(named_fit), list(likelihood, n_pool = 50, thin = 2))) {
    post <- do.call(posterior, c(case, list(x_obs = x_obs)))
    same <- function(check, ..., x_obs = NULL, settings = case[-1]) {
      arguments <- list(named_simulator, ..., seed = test_seed())
      of_fit <- do.call(check, c(case[1], arguments, settings, if (!is.null(x_obs)) list(x_obs)))
      expect_identical(do.call(check, c(list(post), arguments)), of_fit)
    }
    same(sbc, n_sbc = 10, n_posterior_samples = 20)
    same(tarp, n_tarp = 10, n_posterior_samples = 20)
    same(lc2st, n_simulations = 20, n_null = 2, x_obs = x_obs)
    same(diagnose, n_simulations = 20, n_posterior_samples = 20, alpha = 0.5, x_obs = x_obs)
    same(misspecification_test, n_simulations = 20, x_obs = x_obs, settings = NULL)
  }
})

test_that("a posterior is checked over its own prior", {
  fit <- nle(prior_normal(0), add_noise, 1e5, density_estimator = "linear", seed = test_seed())
  post <- posterior(fit, prior = prior_uniform(1, 2), n_pool = 100)
  result <- sbc(post, add_noise, n_sbc = 50, n_posterior_samples = 20, seed = test_seed())
  expect_true(all(c(result$theta, result$data_averaged) > 1))
})

test_that("a new kind of posterior needs only the two generics", {
  # Twice as wide as the exact posterior, N(x / 2, 1 / 2).
  registerS3method("draw_sets", "wide", function(post, x, n, ...) {
    x[rep(seq_len(nrow(x)), n), ] / 2 + rnorm(2 * n * nrow(x), sd = sqrt(2))
  }, asNamespace("neuralsbi"))
  registerS3method("log_density_of", "wide", function(post, x, ...) {
    function(theta) {
      -rowSums((theta - x[rep(seq_len(nrow(x)), each = nrow(theta) / nrow(x)), ] / 2)^2)
    }
  }, asNamespace("neuralsbi"))
  post <- new_posterior(named_fit, cbind(u = 1, v = 0), class = "wide")
  expect_moments(sample(post, 5000, seed = test_seed()), c(0.5, 0), sqrt(2))
  result <- diagnose(
    new_posterior(named_fit, class = "wide"), named_simulator, alpha = 0.001, seed = test_seed()
  )
  expect_identical(result$parameters$verdict, rep("too wide", 2))
  expect_gt(expected_coverage(result, 0.5, "joint")$joint, 0.88)
})
