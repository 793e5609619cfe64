local_test_seed(0)

quadratic <- function(b, dose, ...) c(y = rnorm(1, b * dose^2, 0.3))
fit_doses <- function(covariates, method = npe, n = 1000) {
  method(prior_normal(c(b = 0)), quadratic, n, covariates = covariates, max_epochs = 1,
         seed = test_seed())
}
expect_uncovered <- function(code, regexp) {
  regexp <- paste0(regexp, ".*do not cover.*Train with `covariates`")
  expect_error(code, regexp, class = "nsbi_input_error")
}
accepts <- function(fit, ...) expect_no_warning(posterior(fit, c(y = 0, ...)))

test_that("a dose that was never simulated is refused, wherever data enter", {
  doses <- list(dose = c(0, 1, 10))
  trials <- cbind(y = c(1, 25), dose = c(1, 5))
  for (method in list(nle, nje, nre)) {
    fit <- fit_doses(doses, method, 300)
    expect_input_error(posterior(fit, trials), "`dose = 5` in row 2.*only 0, 1, 10")
    if (inherits(fit, "nsbi_nje")) next
    evaluate <- if (inherits(fit, "nsbi_nre")) log_ratio else log_lik
    expect_uncovered(evaluate(fit, 1, trials), "dose = 5")
    expect_true(is.finite(evaluate(fit, 1, trials[1, ])))
  }
  expect_uncovered(stan_data(fit, trials), "dose = 5")

  fit <- fit_doses(doses)
  expect_uncovered(posterior(fit, 25, covariates = c(dose = 5)), "dose = 5")
  expect_uncovered(sample_batch(fit, trials), "row 2")

  sets <- quick_fit(prior_normal(c(b = 0)), function(b, dose) rnorm(3, b * dose),
                    covariates = doses, embedding_net = embedding_deepset(4, 8))
  expect_uncovered(posterior(sets, 1:3, covariates = c(dose = 5)), "dose = 5")
})

test_that("so are a wide gap, a value beyond the range and a new combination", {
  gap <- fit_doses(list(dose = c(1:20, 81:100) / 100))
  expect_uncovered(accepts(gap, dose = 0.5), "dose = 0.5")
  expect_uncovered(accepts(fit_doses(prior_uniform(c(dose = 0), 1)), dose = 1.2), "dose = 1.2")
  expect_uncovered(
    accepts(fit_doses(data.frame(dose = c(0, 0, 1), arm = c(0, 1, 0))), dose = 1, arm = 1),
    "`dose = 1` and `arm = 1`"
  )
  by_arm <- fit_doses(data.frame(dose = 1:100 / 100, arm = rep(0:1, each = 50)))
  expect_uncovered(accepts(by_arm, dose = 0.1, arm = 1), "arm = 1")
  accepts(by_arm, dose = 0.105, arm = 0)
})

test_that("values that a design does cover are taken", {
  local_test_seed()
  accepts(fit_doses(list(dose = 0:3 / 3)), dose = 0.333)
  bounded <- fit_doses(prior_uniform(c(dose = 0), 1))
  for (dose in 0:1) accepts(bounded, dose = dose)

  people <- function(n) data.frame(dose = runif(n), age = runif(n, 20, 80))
  expect_no_warning(sample_batch(fit_doses(people(200), n = 6000), cbind(y = 0, people(20)), 1))

  fit <- fit_doses(prior_lognormal(c(dose = 0, age = 0)), nle)
  trials <- cbind(y = 0, dose = rlnorm(5000), age = rlnorm(5000))
  expect_true(is.finite(log_lik(fit, 0, trials)))

  # So few runs leave some of a large factorial design out by chance.
  grid <- list(dose = 1:5, u = 1:5, v = 1:5, w = 1:5)
  expect_true(is.finite(log_lik(fit_doses(grid, nle), 0, cbind(y = 0, expand.grid(grid)))))
})
