local_test_seed(0)

exact <- linear_fit()
model_g <- npe(
  prior_normal(0), add_noise, 2e5, density_estimator = "linear_gaussian", seed = test_seed()
)
likelihood <- nle(
  prior_normal(0), add_noise, 2e5, density_estimator = "linear_gaussian", seed = test_seed()
)

test_that("the result has the documented shapes, and its estimates are the posterior's", {
  runs <- simulate_for_sbi(add_noise, prior_normal(0), 50, seed = test_seed(5))
  result <- sbc(model_g, simulations = runs, n_posterior_samples = 10000, seed = test_seed())
  expect_identical(result$theta, runs$theta)
  expect_near(result$ranks / 10000, pnorm(runs$theta, runs$x / 2, sqrt(0.5)), 0.03)
  expect_near(result$estimates$mean, runs$x / 2, 0.05)
  expect_near(result$estimates$q95, qnorm(0.95, runs$x / 2, sqrt(0.5)), 0.1)
  expect_near(result$estimates$sd, sqrt(0.5), 0.04)
  expect_near(result$joint_ranks / 250, 2 * pnorm(-abs(runs$theta - runs$x / 2) / 0.707), 0.12)
  expect_named(expected_coverage(result), c("nominal", "param1"))

  one <- sbc(exact, linear_simulator, n_sbc = 1, n_posterior_samples = 1, seed = test_seed())
  expect_identical(dimnames(one$ranks), list(NULL, c("a", "b", "c")))
  expect_identical(dim(one$data_averaged), c(1L, 3L))
  expect_named(one$uniformity_pvalue, c("a", "b", "c"))
  expect_identical(dim(expected_coverage(one, 0.5)), c(1L, 4L))
  expect_output(expect_invisible(print(one)), "uniformity")
})

test_that("with 29 draws the test keeps its level, and coverage is unbiased", {
  results <- lapply(test_seed(1:200), function(seed) {
    sbc(exact, linear_simulator, n_sbc = 1000, n_posterior_samples = 29, seed = seed, joint = FALSE)
  })
  p <- vapply(results, `[[`, numeric(3), "uniformity_pvalue")
  expect_near(mean(p <= 0.05), 0.05, 0.025)
  expect_gt(ks.test(p["c", ], "punif")$p.value, 1e-4)
  coverage <- vapply(results[1:60], function(r) expected_coverage(r, c(0.05, 0.95))$a, numeric(2))
  expect_near(rowMeans(coverage), c(0.05, 0.95), 0.004)
})

test_that("the uniformity test keeps its level with very few data sets or draws", {
  local_test_seed()
  for (size in list(c(2, 1000), c(5, 3), c(300, 1))) {
    p <- replicate(2500, {
      uniformity_test(rank_fractions(sample.int(size[2] + 1, size[1], TRUE) - 1, size[2]))
    })
    expect_near(mean(p <= 0.05), 0.05, 0.018)
  }
})

test_that("ties are broken at random", {
  fit <- nle(
    prior_categorical(0:1), add_noise, 1e5, density_estimator = "linear", seed = test_seed()
  )
  result <- sbc(
    fit, add_noise, n_sbc = 600, n_posterior_samples = 20, seed = test_seed(), n_pool = 100
  )
  expect_gt(result$uniformity_pvalue, 1e-4)
  expect_near(expected_coverage(result, 0.5, "joint")$joint, 0.5, 0.08)
  expect_gt(
    tarp(fit, add_noise, n_posterior_samples = 20, seed = test_seed(), n_pool = 100)$p_value, 1e-4
  )
})

test_that("coverage is that of the normal distribution for a posterior of the wrong width", {
  levels <- c(0.3, 0.6, 0.9)
  narrow <- sbc(linear_fit("narrow"), linear_simulator, n_sbc = 6000, seed = test_seed())
  coverage <- expected_coverage(narrow, levels)
  expect_near(coverage$a, 2 * pnorm(0.7 * qnorm((1 + levels) / 2)) - 1, 0.025)
  expect_near(coverage$c, levels, 0.025)
  expect_lt(narrow$uniformity_pvalue[["a"]], 1e-10)
  right <- solve(diag(3) + tcrossprod(linear_design))
  errors <- with_seed(test_seed(), sample_prior(prior_mvnormal(c(0, 0, 0), right), 1e5))
  distances <- mahalanobis(errors, FALSE, right * tcrossprod(c(0.7, 1, 1)))
  expect_near(
    expected_coverage(narrow, levels, "joint")$joint, ecdf(distances)(qchisq(levels, 3)), 0.025
  )
  expect_near(sd(narrow$data_averaged[, "c"]), 1, 0.05)
})

test_that("a quantity of the data exposes a fit that returns the prior", {
  quantities <- list(
    error = function(theta, x) abs(theta[["c"]] - x[["w"]]),
    vectorized(function(theta, x) cbind(gap = abs(theta[, "c"] - x[["w"]]), theta[, "a"]))
  )
  result <- sbc(
    linear_fit("prior"), linear_simulator,
    n_posterior_samples = 50, quantities = quantities, seed = test_seed()
  )
  expect_named(result$uniformity_pvalue, c("a", "b", "c", "error", "gap", "quantity3"))
  expect_identical(unname(result$ranks[, c("error", "a")]), unname(result$ranks[, 5:6]))
  expect_gt(min(result$uniformity_pvalue[1:3]), 1e-4)
  expect_lt(result$uniformity_pvalue[["error"]], 1e-4)

  expect_message(expect_input_error(
    sbc(exact, linear_simulator, n_sbc = 7, quantities = function(theta, x) theta[, 1]),
    "vectorized"
  ), "last_simulations")
  expect_identical(sbc(exact, simulations = last_simulations())$n_sbc, 7L)
})

test_that("failed data sets are reported and dropped", {
  fragile <- function(theta) if (runif(1) < 0.25) NA else rnorm(1, theta)
  expect_warning(
    result <- sbc(model_g, fragile, n_sbc = 400, n_posterior_samples = 50, seed = test_seed()),
    "of 400 data sets", class = "nsbi_dropped_simulations"
  )
  expect_identical(c(result$n_sbc + result$n_dropped, nrow(result$ranks)), c(400L, result$n_sbc))
  expect_near(result$n_dropped, 100, 35)
  expect_gt(result$uniformity_pvalue, 1e-4)
  band <- ggplot2::autoplot(result, "ecdf")$data
  expect_equal(band$upper, ecdf_band(band$at, result$n_sbc)$upper)
})

test_that("data sets of several trials test the posterior as it treats failures", {
  prior <- prior_uniform(0, 1)
  fragile <- vectorized(function(theta) {
    ifelse(runif(nrow(theta)) < 0.6 * theta, NA, rnorm(nrow(theta)))
  })
  check <- function(correct) {
    fit <- nle(
      prior, fragile, 10000,
      density_estimator = "linear", correct_failures = correct, seed = test_seed()
    )
    sbc(fit, fragile, n_sbc = 300, n_posterior_samples = 40, n_obs = 3, n_pool = 100,
        seed = test_seed())
  }
  results <- suppressWarnings(lapply(c(TRUE, FALSE), check), classes = "nsbi_dropped_simulations")
  # Three successes in a row have the chance (1 - 0.6 theta)^3, whose mean is 0.406.
  expect_near(results[[1]]$n_sbc, 300 * 0.406, 32)
  expect_identical(results[[2]]$n_sbc, 300L)
  for (result in results) expect_gt(result$uniformity_pvalue, 1e-4)
})

test_that("runs with equal parameters share their failures fairly", {
  runs <- cbind(rep(c(1, 2, 1), each = 4000))
  kept <- runs[withr::with_seed(test_seed(), runif(12000)) < c(0.5, 0.9)[runs], , drop = FALSE]
  x <- withr::with_seed(test_seed(2), spread_outputs(-kept, kept, runs))
  expect_identical(x[!is.na(x)], -runs[!is.na(x)])
  expect_near(colMeans(matrix(!is.na(x), 4000)), c(0.5, 0.9, 0.5), 0.03)
})

test_that("errors of a likelihood that one row hides show with many", {
  offset <- vectorized(function(theta) add_noise(theta) + 0.1)
  p <- function(simulator, n_obs) {
    sbc(
      likelihood, simulator,
      n_sbc = 100, n_posterior_samples = 100, n_obs = n_obs, n_pool = 100, seed = test_seed()
    )$uniformity_pvalue
  }
  expect_gt(p(add_noise, 60), 1e-4)
  expect_gt(p(offset, 1), 1e-4)
  expect_lt(p(offset, 60), 1e-6)
})

test_that("every kind of fit, sampler and prior is calibrated where it is exact", {
  custom <- prior_custom(function(n) rnorm(n), function(theta) dnorm(theta, log = TRUE), 1)
  run <- function(fit, ...) {
    sbc(
      fit, add_noise, ..., n_sbc = 150, n_posterior_samples = 40, n_pool = 100, seed = test_seed(2)
    )
  }
  results <- list(
    run(nje(prior_normal(0), add_noise, 1e5, density_estimator = "linear", seed = test_seed()),
        n_obs = 2),
    run(nre(prior_normal(0), add_noise, 2e4, classifier = "logistic", seed = test_seed())),
    run(likelihood, sampler = "nuts", thin = 2), run(likelihood, prior_uniform(1, 2)),
    run(likelihood, custom, n_chains = 40, warmup = 2)
  )
  for (result in results) expect_gt(result$uniformity_pvalue, 1e-4)
  expect_true(all(results[[4]]$data_averaged >= 1))
})

test_that("a data set that the likelihood rules out is dropped", {
  fit <- nle(
    prior_normal(0), function(theta) rlnorm(1, theta), 300, max_epochs = 2, seed = test_seed()
  )
  runs <- list(theta = c(0.1, -0.5, 1), x = c(1, -1, 2))
  expect_warning(
    result <- sbc(fit, simulations = runs, n_posterior_samples = 5, seed = test_seed()),
    "no likelihood", class = "nsbi_dropped_simulations"
  )
  expect_identical(c(result$theta, result$n_dropped), c(0.1, 1, 1))
})

test_that("seeds reproduce, spare the caller's stream and avoid the training draws", {
  seen <- numeric()
  recorder <- function(theta, sd) {
    seen <<- c(seen, theta)
    rnorm(1, theta, sd)
  }
  fit <- npe(
    prior_normal(0), recorder, 200, list(sd = 1), density_estimator = "linear", seed = test_seed()
  )
  before <- unserialize(serialize(fit$de, NULL))
  local_test_seed()
  stream <- .Random.seed
  first <- sbc(fit, recorder, seed = test_seed())
  expect_identical(.Random.seed, stream)
  expect_identical(anyDuplicated(seen), 0L)
  expect_identical(sbc(fit, recorder, threads = 1), first)
  expect_identical(fit$de, before)

  run <- function(threads) {
    sbc(likelihood, add_noise, n_sbc = 6, seed = test_seed(), threads = threads)
  }
  expect_identical(run(1), run(2))
})

test_that("earlier simulations are matched by name, grouped, and must be new", {
  runs <- simulate_for_sbi(named_simulator, named_prior, 30, seed = test_seed(2))
  swapped <- lapply(runs[c("theta", "x")], function(table) as.data.frame(table[, 2:1]))
  expect_identical(
    sbc(named_fit, simulations = swapped, seed = test_seed()), sbc(
      named_fit, simulations = runs, seed = test_seed()
    )
  )
  expect_identical(sbc(named_fit, simulations = runs, n_sbc = 9)$n_sbc, 9L)
  trained <- npe(named_prior, simulations = runs, density_estimator = "linear_gaussian")
  expect_warning(sbc(trained, simulations = runs), class = "nsbi_reused_simulations")

  rows <- list(theta = rep(c(-1, 0, 1), each = 2), x = c(-1, -2, 0, NA, 1, 2))
  expect_warning(
    result <- sbc(likelihood, simulations = rows, n_obs = 2, seed = test_seed()), "1 of 3 data sets"
  )
  expect_near(result$estimates$mean, c(-1, 1), 0.1)
  expect_input_error(sbc(likelihood, simulations = rows, n_obs = 3), "consecutive")
})

test_that("bad input is refused before any simulation", {
  refused <- function(regexp, ..., fit = exact) {
    expect_input_error(sbc(fit, never_called, ...), regexp)
  }
  refused("`n_sbc`", n_sbc = 2.5)
  refused("`n_posterior_samples`", n_posterior_samples = 1e9)
  refused("`n_obs` must be 1", n_obs = 5)
  refused("Unknown argument `n_trials`", n_trials = 5)
  refused("`x_obs`", x_obs = 1)
  refused("`prior`", prior = prior_normal(0))
  refused("`quantities`", quantities = function(theta) 1)
  refused("`seed`", seed = "a")
  refused("`thin`", thin = 0, fit = likelihood)
  refused("limit", n_sbc = 1e6, n_obs = 1e6, fit = likelihood)
  refused("`fit`", fit = linear_prior)
  refused("has its own `thin`", fit = posterior(likelihood), thin = 2)
  expect_input_error(sbc(exact), "`simulator`")
  expect_input_error(suppressMessages(sbc(exact, function(theta) 1:2)), "2 outputs")
  expect_input_error(expected_coverage(list()), "`sbc_result`")
  result <- sbc(exact, linear_simulator, n_sbc = 5, joint = FALSE)
  expect_input_error(expected_coverage(result, 95), "`levels`")
  expect_input_error(expected_coverage(result, type = "joint"), "joint = TRUE")
})
