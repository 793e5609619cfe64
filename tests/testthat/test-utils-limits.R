local_test_seed(0)

# Each of these requests would take gigabytes or hours, were it not refused first.
post <- posterior(named_fit, 0:1)
likelihood <- nle(
  named_prior, named_simulator, 100, density_estimator = "linear", seed = test_seed()
)

test_that("too many draws are refused", {
  expect_input_error(sample_prior(named_prior, 1e9), "`n` asks for .* over the limit")
  expect_input_error(sample(post, 1e9), "`n` asks")
  expect_input_error(sample(posterior(likelihood, 0:1), 1e9), "`n` asks")
  expect_input_error(sample_batch(named_fit, matrix(0, 1000, 2), 1e6), "`n` asks")
  expect_input_error(log_prob(post, 0:1, n_normalization = 1e9), "`n_normalization`")
  expect_input_error(map_estimate(post, n_init = 1e9), "`n_init`")
  rows <- matrix(0, 4e4, 2)
  expect_input_error(log_lik(likelihood, rows, rows, sum_iid = FALSE), "`sum_iid = FALSE` asks")
})

test_that("too many simulations are refused before the simulator runs", {
  expect_input_error(simulate_for_sbi(never_called, named_prior, 1e9), "`n` asks")
  expect_input_error(npe(named_prior, never_called, 1e9), "`n_simulations` asks")
  expect_input_error(npe_sequential(named_prior, never_called, 0:1, 100, 1e7), "`n_simulations`")
  expect_input_error(
    npe_sequential(prior_normal(numeric(200)), never_called, 0, n_truncation_samples = 1e7),
    "`n_truncation_samples` asks"
  )
  wide <- quick_fit(prior_normal(0), function(theta) rnorm(40, theta), density_estimator = "linear")
  expect_input_error(
    posterior_predictive(posterior(wide, numeric(40)), never_called, 1e8), "`n` asks"
  )
  grid <- list(u = 1:1e5, v = 1:1e5)
  expect_input_error(
    simulate_for_sbi(never_called, named_prior, 10, covariates = grid), "`covariates` asks"
  )
})

test_that("outputs too wide for their number are refused at the first", {
  simulator <- counted(function(theta, call) numeric(1e5))
  expect_error(
    suppressMessages(simulate_for_sbi(simulator, named_prior, 1e5)), "over the limit",
    class = "nsbi_input_error"
  )
  expect_identical(calls_of(simulator), 1)
})

test_that("a sequence of numbers is not expanded past the limits", {
  expect_input_error(prior_normal(1:2e6), "`mean` has 2,000,000 values")
  expect_input_error(prior_custom(never_called, dim = 2e6), "`dim`")
  expect_input_error(log_prob(post, 1:2e9), "`theta` asks")
})

test_that("MCMC refuses settings too large when the posterior is made", {
  for (setting in c("n_chains", "warmup", "thin", "n_pool")) {
    arguments <- stats::setNames(list(likelihood, 0:1, 2e9), c("fit", "x_obs", setting))
    expect_input_error(do.call(posterior, arguments), paste0("`", setting, "`"))
  }
  expect_input_error(posterior(likelihood, 0:1, "stan", iter_sampling = 1e9), "iter_sampling` asks")
})

test_that("checks refuse too many trials or draws before the simulator runs", {
  expect_input_error(sbc(named_fit, never_called, n_sbc = 1e7), "`n_sbc`")
  expect_input_error(tarp(named_fit, never_called, n_posterior_samples = 1e8), "`n_posterior_s")
  expect_input_error(lc2st(named_fit, never_called, 0:1, 100, 1e7), "`n_posterior_samples` asks")
  expect_input_error(misspecification_test(named_fit, never_called, 0:1, 1e7), "`n_simulations`")
  expect_input_error(summary(sample(post, 5), probs = numeric(2e5)), "`probs`")
})

test_that("plots refuse more than they can show", {
  expect_input_error(pairplot(matrix(0, 5, 31)), "`samples` has 31 columns")
  runs <- list(theta = matrix(seq_len(5 * 101), 5), x = c(NA, 1:4))
  expect_input_error(plot_failures(runs, params = 1:101), "`params` has 101 columns")
  expect_input_error(plot_failures(runs, "pairs", params = 1:31), "`params` has 31 columns")
  expect_input_error(plot_failures(runs, bins = 1e9), "`bins`")
})

test_that("a fit refuses too many outputs at the first runs, and keeps them", {
  calls <- 0
  refuses <- function(method, width, ...) {
    calls <<- 0
    simulator <- function(a, b) {
      calls <<- calls + 1
      rep(a, width)
    }
    expect_input_error(
      suppressMessages(
        method(named_prior, simulator, n_simulations = 5000, seed = test_seed(), ...)
      ),
      "takes up to 200 outputs|columns, over the limit"
    )
    expect_lte(calls, 1000)
    if (calls > 0) expect_equal(dim(last_simulations()$x), c(calls, width))
  }
  refuses(nle, 201)
  refuses(nje, 201)
  refuses(npe, 4001, density_estimator = "linear_gaussian")
  refuses(nre, 29, classifier = "logistic")
  refuses(nle_sequential, 201, x_obs = numeric(201))

  folder <- withr::local_tempfile()
  refuses(nle, 201, checkpoint = folder)
  expect_equal(nrow(read_checkpoint(folder)$x), calls)
  unchecked(refuses(nle, 201, checkpoint = folder))
  expect_identical(calls, 0)
})

test_that("a test's classifier keeps to the limit on weights", {
  expect_input_error(c2st(diag(9), diag(9), hidden = rep(4096, 16)), "`hidden`.*over the limit")
})
