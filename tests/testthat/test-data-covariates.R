local_test_seed(0)

slope_prior <- prior_normal(c(slope = 0))
doses <- prior_uniform(c(dose = 0.5), c(dose = 3))
response <- function(slope, dose) c(y = rnorm(1, slope * dose))
dose_runs <- simulate_for_sbi(response, slope_prior, 10000, seed = test_seed(), covariates = doses)
dose_trials <- data.frame(dose = c(0.7, 2.5, 1.5, 2.5), y = c(0.1, 1.4, 1.2, 0.3))
expect_slope <- function(draws, trials) {
  precision <- 1 + sum(trials$dose^2)
  expect_moments(draws, sum(trials$dose * trials$y) / precision, sqrt(1 / precision)) # nolint
}

test_that("a posterior conditions on the covariates of its data set", {
  fit <- npe(slope_prior, simulations = dose_runs, hidden = 16, max_epochs = 30, seed = test_seed())
  for (k in 1:2) expect_slope(draws_at(fit, dose_trials[k, ]), dose_trials[k, ])
  post <- posterior(fit, 1.4, covariates = c(dose = 2.5))
  expect_identical(post, suppressMessages(posterior(fit, c(dose = 2.5, measured = 1.4))))
  expect_identical(unique(posterior_predictive(post, response, 20)[, "dose"]), 2.5)
  expect_gt(sbc(fit, response, seed = test_seed())$uniformity_pvalue, 1e-4)
  expect_input_error(posterior(fit, 1.4), "lacks the covariate `dose`")
  expect_input_error(posterior(fit, c(y = 1, dose = 30)), "`dose = 30`.*do not cover")
})

test_that("each trial of a likelihood, a joint density or a ratio has its own", {
  # A joint density's error in the prior counts for every trial, so this needs more runs.
  runs <- simulate_for_sbi(response, slope_prior, 40000, seed = test_seed(), covariates = doses)
  for (method in list(nle, nje, nre)) {
    fit <- method(slope_prior, simulations = runs, hidden = 24, max_epochs = 25, seed = test_seed())
    for (sampler in c("slice", "nuts")) {
      expect_slope(
        sample(posterior(fit, dose_trials, sampler = sampler), 8000, seed = test_seed()),
        dose_trials
      )
    }
  }
})

test_that("every method learns how a covariate scales a response that is not linear", {
  curved <- vectorized(function(theta, dose) cbind(y = rnorm(length(dose), dose * c(theta)^2)))
  runs <- simulate_for_sbi(
    curved, slope_prior, 30000, seed = test_seed(), covariates = list(dose = c(0.5, 2))
  )
  for (method in list(npe, nle, nje, nre)) {
    fit <- method(slope_prior, simulations = runs, hidden = 16, max_epochs = 25, seed = test_seed())
    for (dose in c(0.5, 2)) {
      expect_square_posterior(draws_at(fit, c(y = 2, dose = dose), 4000), 2, dose)
    }
  }
})

test_that("a likelihood is of the outputs alone, and corrects for failures at each covariate", {
  chance <- function(slope, dose) plogis(1 + slope * (dose - 1))
  fragile <- vectorized(function(theta, dose) {
    ifelse(runif(length(dose)) < chance(theta, dose), rnorm(length(dose), theta + dose), NA)
  })
  expect_warning(
    fit <- nle(slope_prior, fragile, 12000, covariates = list(dose = c(0, 2)), hidden = 12,
               max_epochs = 20, seed = test_seed()),
    "Dropped"
  )
  trials <- cbind(c(0.5, 2, 3), dose = c(0, 2, 2))
  exact <- function(slope) {
    dnorm(trials[, 1], slope + trials[, 2], log = TRUE) + log(chance(slope, trials[, 2]))
  }
  slopes <- c(-0.5, 1)
  expect_near(log_lik(fit, cbind(slopes), trials, sum_iid = FALSE), t(sapply(slopes, exact)), 0.15)
  expect_equal(log_lik(fit, 1, trials), sum(log_lik(fit, 1, trials, sum_iid = FALSE)))

  grid <- seq(-3, 3, 0.01)
  weight <- exp(log_prob(posterior(fit, trials), grid))
  moments <- cov.wt(cbind(grid), weight, method = "ML")
  for (sampler in c("slice", "nuts")) {
    draws <- sample(posterior(fit, trials, sampler = sampler), 2000, seed = test_seed())
    expect_moments(draws, moments$center, sqrt(c(moments$cov)))
  }
})

test_that("covariates reach every form of simulator, and can be columns of given data", {
  design <- data.frame(dose = c(1, 2), n = c(3, 4))
  by_vector <- function(theta, dose, n) theta + c(dose, n)
  runs <- simulate_for_sbi(by_vector, prior_normal(0), 30, seed = test_seed(), covariates = design)
  expect_identical(colnames(runs$x), c("x1", "x2", "dose", "n"))
  expect_equal(runs$x[, 1:2] - c(runs$theta), runs$x[, 3:4], ignore_attr = TRUE)
  expect_identical(runs$x[, "n"], runs$x[, "dose"] + 2)
  folder <- withr::local_tempdir()
  more <- function(covariates) {
    simulate_for_sbi(by_vector, prior_normal(0), 3000, seed = test_seed(), checkpoint = folder,
                     covariates = covariates)
  }
  expect_identical(more(design)$x[1:30, ], runs$x)
  expect_identical(read_checkpoint(folder), suppressMessages(more(design)))
  expect_error(more(design + 1), "covariates", class = "nsbi_checkpoint_error")

  fit <- nle(slope_prior, theta = dose_runs$theta, x = dose_runs$x[, 2:1], covariates = "dose",
             density_estimator = "linear_gaussian")
  expect_identical(fit$x_names, c("y", "dose"))
  expect_identical(stan_data(fit, dose_trials)$x, unname(as.matrix(dose_trials[2:1])))

  rows <- function(slope, dose, n) rnorm(n, slope * dose)
  sets <- quick_fit(slope_prior, rows, covariates = design, embedding_net = embedding_deepset(4, 8))
  post <- posterior(sets, c(0.1, 0.9, 0.4), covariates = list(dose = 1, n = 3))
  expect_identical(unique(sapply(posterior_predictive(post, rows, 9), nrow)), 3L)
  expect_input_error(posterior(sets, cbind(y = 1:3, dose = 1:3, n = 3)), "same in every row")
})

test_that("covariates that cannot work are refused before any simulation", {
  refuses <- function(covariates, regexp, simulator = function(slope, dose) never_called(), ...) {
    expect_input_error(npe(slope_prior, simulator, covariates = covariates, ...), regexp)
  }
  refuses(prior_uniform(0, 1), "a name for each")
  refuses("dose", "a prior, a data frame")
  refuses(data.frame(dose = c("low", "high")), "must be numeric")
  refuses(list(age = 1:2), "needs an argument for the covariate `age`")
  refuses(list(slope = 1:2), "in both")
  refuses(doses, "in both", sim_args = list(dose = 1))
  expect_input_error(posterior(named_fit, 1:2, covariates = c(dose = 1)), "without any")
})
