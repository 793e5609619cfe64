local_test_seed(0)

test_that("TARP follows the diagonal for an exact posterior, and leaves it for a narrow one", {
  for (references in c("uniform", "prior")) {
    run <- function(fault) {
      tarp(
        linear_fit(fault), linear_simulator, linear_prior, 8000, 29, references, seed = test_seed()
      )
    }
    result <- run("exact")
    expect_identical(result$ecp[c(1, 21)], c(0, 1))
    expect_near(result$ecp, seq(0, 1, by = 0.05), 0.025)
    expect_length(result$coverage_values, 8000)
    expect_lt(run("narrow")$p_value, 1e-6)
  }
  expect_output(expect_invisible(print(result)), "8,000")
  expect_input_error(tarp(named_fit, never_called, references = "data"), "`references`")
})

test_that("TARP gives the same curve wherever the parameters lie, and on any scale", {
  curve <- function(centre, scale, references) {
    prior <- prior_normal(c(centre, 0), c(scale, 1))
    simulator <- function(noise) {
      vectorized(
        function(theta) t((t(theta) - c(centre, 0)) / c(scale, 1)) + rnorm(theta, 0, noise)
      )
    }
    fit <- npe(
      prior, simulator(0.3), 2000, density_estimator = "linear_gaussian", seed = test_seed()
    )
    tarp(fit, simulator(0.6), n_posterior_samples = 100, references = references,
         seed = test_seed())$ecp
  }
  for (references in c("uniform", "prior")) {
    unit <- curve(0, 1, references)
    expect_gt(max(abs(unit - seq(0, 1, by = 0.05))), 0.1)
    expect_near(curve(1000, 1, references), unit, 0.011)
    expect_near(curve(0, 1e-9, references), unit, 0.011)
  }
})
