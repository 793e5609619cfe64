local_test_seed(0)

# y is mu plus noise of sd 1, and mu is standard normal. Runs go missing with the given chance.
normal_prior <- prior_normal(c(mu = 0))
runs_missing <- function(chance, n = 4000, fails = function(mu) FALSE) {
  mu <- rnorm(n)
  y <- replace(rnorm(n, mu), fails(mu), NA)
  lost <- runif(n) < chance(mu)
  runs <- new_simulations(cbind(mu = mu[!lost]), cbind(y = y[!lost]))
  with_missing(runs, list(theta = cbind(mu = mu[lost])))
}

test_that("runs that go missing more often at large values do not move the posterior", {
  runs <- runs_missing(function(mu) 0.8 * plogis(3 * mu), 8000)
  fit <- npe(normal_prior, simulations = runs, density_estimator = "linear_gaussian")
  expect_moments(draws_at(fit, 0.5), 0.25, sqrt(0.5))
  # Without the record of them, the same runs put it a third of an sd too low.
  fit <- suppressWarnings(npe(
    normal_prior, theta = runs$theta, x = runs$x, density_estimator = "linear_gaussian"
  ))
  expect_lt(mean(draws_at(fit, 0.5)), 0.05)
})

test_that("a region where no run finishes stays possible, and is named", {
  runs <- runs_missing(function(mu) mu > 1)
  expect_warning(
    fit <- npe(normal_prior, simulations = runs, seed = test_seed()), "1[3-7]% of the prior",
    class = "nsbi_missing_region"
  )
  # The exact share is 0.36. Had those runs failed, it would be none.
  expect_near(mean(draws_at(fit, 1.5) > 1), 0.36, 0.15)
  expect_moments(draws_at(fit, -1.5), -0.75, sqrt(0.5))
})

test_that("missing runs are no failures to a likelihood", {
  runs <- runs_missing(function(mu) 0.8 * plogis(3 * mu))
  fit <- nle(normal_prior, simulations = runs, density_estimator = "linear_gaussian")
  expect_null(fit$success)
  expect_moments(draws_at(fit, cbind(y = rep(0.5, 4)), 4000), 0.4, sqrt(0.2))
})

test_that("stand-ins fail as often as the runs around them, in any form of data", {
  runs <- runs_missing(function(mu) 0.5, fails = function(mu) mu < -1)
  runs$x <- rows_as_sequences(runs$x)
  whole <- make_up_missing(runs, list(method = posterior_method(), session = session_spec()))
  expect_identical(nrow(whole$x) + whole$n_dropped, 4000L)
  expect_true(all(whole$failed_theta < -1) && all(whole$theta >= -1))
  expect_near(whole$n_dropped / 4000, pnorm(-1), 0.04)
})

test_that("every function that simulates takes a timeout", {
  withr::local_options(parallelly.fork.enable = FALSE)
  stuck <- function() counted(function(theta, call) if (call == 5) repeat NULL else rnorm(1, theta))
  model <- function(simulator) list(prior = normal_prior, simulator = simulator)
  calls <- list(
    function(...) npe(normal_prior, stuck(), 100, ...),
    function(...) nre(normal_prior, stuck(), 100, ...),
    function(...) npe_sequential(normal_prior, stuck(), 0, 1, 100, ...),
    function(...) compare_models(list(a = model(stuck()), b = model(noisy_copy)), 100, ...)
  )
  for (call in calls) {
    expect_warning(call(timeout = 0.5, max_epochs = 2), class = "nsbi_missing_simulations")
  }
})
