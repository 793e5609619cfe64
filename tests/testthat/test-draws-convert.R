local_test_seed(0)

x_obs <- c(u = 1, v = -1)
independent_draws <- draws_at(named_fit, x_obs, 200)
likelihood_fit <- nle(
  named_prior, named_simulator, 4000,
  density_estimator = "linear_gaussian", seed = test_seed()
)
chain_draws <- sample(posterior(likelihood_fit, x_obs, n_chains = 4), 400, seed = test_seed())

test_that("posterior summarises both kinds of draws", {
  for (draws in list(independent_draws, chain_draws)) {
    summaries <- posterior::summarise_draws(draws, "mean", "rhat")
    expect_identical(summaries$variable, c("a", "b"))
    expect_equal(as.numeric(summaries$mean), summary(draws)$mean)
    expect_near(as.numeric(summaries$rhat), 1, 0.05)
    expect_equal(mean(posterior::as_draws_rvars(draws)$b), mean(draws[, "b"]))
  }
})

test_that("bayesplot reads draws, and their chains through posterior", {
  skip_if_not_installed("bayesplot")
  for (draws in list(independent_draws, chain_draws)) {
    intervals <- bayesplot::mcmc_intervals_data(draws)
    expect_identical(as.character(intervals$parameter), c("a", "b"))
    expect_equal(intervals$m, summary(draws)$q50)
  }
  trace <- bayesplot::mcmc_trace_data(posterior::as_draws_array(chain_draws), pars = "b")
  expect_equal(trace$value[trace$chain == 2], chain_draws[seq(2, 400, by = 4), "b"])
})

test_that("bayesplot reads a posterior predictive", {
  skip_if_not_installed("bayesplot")
  predicted <- posterior_predictive(
    posterior(named_fit, x_obs), named_simulator, 100, seed = test_seed()
  )
  intervals <- bayesplot::ppc_intervals_data(unname(x_obs), predicted)
  expect_equal(intervals$m, unname(apply(predicted, 2, median)))
})

test_that("loo on a learned likelihood gives the exact leave-one-out density", {
  skip_if_not_installed("loo")
  trials <- withr::with_seed(test_seed(), t(replicate(20, named_simulator(1, -1))))
  draws <- sample(posterior(likelihood_fit, trials), 2000, seed = test_seed())
  pointwise <- log_lik(likelihood_fit, draws, trials, sum_iid = FALSE)
  result <- loo::loo(pointwise, r_eff = rep(1, 20))

  others <- sweep(-trials, 2, colSums(trials), "+") / 20
  exact <- rowSums(dnorm(trials, others, sqrt(1 + 1 / 20), log = TRUE))
  expect_near(result$pointwise[, "elpd_loo"], exact, 0.2)
})

test_that("results are the same before and after rstan, dplyr, posterior and loo", {
  others <- c("rstan", "dplyr", "posterior", "loo")
  for (package in others) {
    skip_if(!nzchar(system.file(package = package)), paste(package, "is not installed"))
  }
  # rstan exports a log_prob() and an sbc() of its own, so scripts qualify those two.
  script <- bquote({
    simulator <- function(mu) c(y = rnorm(1, mu))
    fit <- nle(prior_normal(c(mu = 0)), simulator, density_estimator = "linear_gaussian",
               seed = .(test_seed()))
    post <- posterior(fit, c(0.5, 1))
    draws <- sample(post, 400, seed = .(test_seed()))
    set.seed(.(test_seed()))
    list(
      summary = summary(draws),
      rhat = attr(draws, "diagnostics")$rhat,
      log_lik = log_lik(fit, 0, 1),
      log_prob = neuralsbi::log_prob(post, 0),
      ranks = neuralsbi::sbc(fit, simulator, n_sbc = 20, n_posterior_samples = 20,
                             seed = .(test_seed()))$ranks,
      shuffled = dplyr::mutate(as.data.frame(draws), mu = sample(mu))$mu
    )
  })
  results <- callr::r(function(others, script) {
    run_after <- function(packages) {
      for (package in packages) library(package, character.only = TRUE)
      eval(script, globalenv())
    }
    alone <- run_after("neuralsbi")
    first <- run_after(others)
    detach("package:neuralsbi")
    last <- run_after("neuralsbi")
    clashes <- conflicts(detail = TRUE)[["package:neuralsbi"]]
    list(alone = alone, first = first, last = last, clashes = clashes)
  }, list(others, script))

  expect_identical(results$first, results$alone)
  expect_identical(results$last, results$alone)
  expect_setequal(results$clashes, c("log_prob", "sample", "sbc"))
})
