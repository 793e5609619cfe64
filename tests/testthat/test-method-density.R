# Likelihoods of data with point masses and redundant columns, against exact ones.

local_test_seed(0)

zero_inflated <- vectorized(function(p) ifelse(runif(length(p)) < p, 0, rexp(length(p))))
thirty_zeros <- cbind(c(numeric(30), qexp(ppoints(20))))

test_that("zeros among continuous values give the exact posterior", {
  runs <- simulate_for_sbi(zero_inflated, prior_uniform(0, 1), 20000, seed = test_seed())
  fit <- nle(prior_uniform(0, 1), simulations = runs, hidden = 16, seed = test_seed())
  expect_output(print(fit), "x1: +positive with mass at 0")
  for (sampler in c("slice", "nuts")) {
    draws <- sample(posterior(fit, thirty_zeros, sampler), 4000, seed = test_seed())
    expect_near(mean(draws), 31 / 52, 0.025)
    expect_near(sd(draws), 0.0674, 0.008)
  }
  density <- function(x) exp(log_lik(fit, 0.6, cbind(x), sum_iid = FALSE))[1, ]
  expect_near(density(c(0, 0.5, 2)), c(0.6, 0.4 * dexp(c(0.5, 2))), 0.025)
  expect_near(density(0) + integrate(density, 0, Inf)$value, 1, 1e-3)
  expect_identical(density(-0.1), 0)

  joint <- nje(prior_uniform(0, 1), simulations = runs, max_epochs = 30, seed = test_seed())
  expect_moments(draws_at(joint, cbind(c(0, 0, 0, 1.2)), 4000), 2 / 3, sqrt(8 / 252))
  rounds <- nle_sequential(
    prior_uniform(0, 1), zero_inflated, thirty_zeros, 2, 5000, max_epochs = 40, seed = test_seed()
  )
  expect_near(coef(sample(rounds, 4000, seed = test_seed())), 31 / 52, 0.03)
  expect_input_error(
    suppressMessages(nle(prior_uniform(0, 1), simulations = runs, density_estimator = "linear")),
    "point masses"
  )
})

test_that("a capped survival time with its event flag agrees with survreg()", {
  skip_if_not_installed("survival")
  lung <- subset(survival::lung, status == 2 | time >= 365)
  lung <- data.frame(time = pmin(lung$time, 365), event = lung$time < 365)
  exact <- survival::survreg(survival::Surv(time, event) ~ 1, lung)
  simulator <- vectorized(function(theta) {
    time <- rweibull(nrow(theta), theta[, "shape"], exp(theta[, "log_scale"]))
    cbind(time = pmin(time, 365), event = time < 365)
  })
  prior <- prior_uniform(c(log_scale = 5, shape = 0.7), c(7, 2.5))
  fit <- nle(prior, simulator, 30000, max_epochs = 50, seed = test_seed())
  expect_identical(fit$x_types, c(time = "positive", event = "derived"))
  draws <- draws_at(fit, lung, 4000)[, "log_scale"]
  expect_near(mean(draws), coef(exact), 0.05)
  expect_near(sd(draws), sqrt(vcov(exact)[1, 1]), 0.012)

  # A time beyond the cap, or one censored before it, is not from this model.
  impossible <- rbind(c(400, 0), c(200, 0), c(365, 1))
  expect_identical(c(log_lik(fit, c(6, 1), impossible, sum_iid = FALSE)), rep(-Inf, 3))
  expect_input_error(posterior(fit, c(400, 0)), "400 .*`time`.*to 365 with mass at 365")
  expect_input_error(posterior(fit, c(200, 0)), "`event`")
})

test_that("a redundant column leaves the likelihood as it is without it", {
  local_test_seed()
  prior <- prior_uniform(1, 10)
  theta <- sample_prior(prior, 1000)
  shares <- proportions(cbind(rgamma(1000, theta), rgamma(1000, 3), rgamma(1000, 3)), 1)
  y <- rnorm(1000, theta - 5)
  for (x in list(shares, unname(cbind(y, y^2)))) {
    for (method in list(nle, nje)) {
      fit <- function(x) method(prior, theta = theta, x = x, max_epochs = 3, seed = test_seed())
      whole <- fit(x)
      kept <- x[, whole$x_types != "derived", drop = FALSE]
      expect_identical(ncol(kept), ncol(x) - 1L)
      expect_equal(
        log_prob(posterior(whole, x[1:20, ]), 2:4),
        log_prob(posterior(fit(kept), kept[1:20, , drop = FALSE]), 2:4)
      )
    }
  }
})

test_that("a time that ends at each subject's follow-up has the exact likelihood", {
  simulator <- vectorized(function(rate, follow_up) pmin(rexp(nrow(rate), rate), follow_up))
  fit <- nle(
    prior_uniform(0.2, 2), simulator, 20000, covariates = prior_uniform(c(follow_up = 0.5), 3),
    seed = test_seed()
  )
  trials <- cbind(time = c(2, 1, 0.3, 2.1), follow_up = c(2, 2, 0.8, 2))
  terms <- log_lik(fit, 0.7, trials, sum_iid = FALSE)
  expect_near(terms[1:3], c(-1.4, dexp(c(1, 0.3), 0.7, log = TRUE)), 0.15)
  expect_identical(terms[4], -Inf)
  more <- continue_training(fit, simulator, 100, max_epochs = 1, seed = test_seed())
  expect_identical(more$x_columns, fit$x_columns)
})
