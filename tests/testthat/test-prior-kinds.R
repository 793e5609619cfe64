local_test_seed(0)

labelled <- prior_independent(kind = prior_categorical(c("low", "high")), mu = prior_normal(0))
shifted <- function(kind, mu) c(y = rnorm(1, mu + 2 * (kind == "high")))
fit <- npe(labelled, shifted, 4000, max_epochs = 25)
exact <- plogis(dnorm(2, 2, sqrt(2), log = TRUE) - dnorm(2, 0, sqrt(2), log = TRUE))

test_that("a simulator of any style gets the labels", {
  styles <- list(
    function(kind, mu) kind == "high", function(theta) theta[["kind"]] == "high",
    vectorized(function(theta) theta[, "kind"] == "high")
  )
  for (simulator in styles) {
    runs <- simulate_for_sbi(simulator, labelled, 30)
    expect_identical(c(runs$x), runs$theta[, "kind"] - 1)
  }
  alone <- simulate_for_sbi(nchar, prior_categorical(c("a", "bb")), 30)
  expect_identical(c(alone$x), c(alone$theta))
})

test_that("labels print, summarise and convert as probabilities", {
  draws <- draws_at(fit, 2)
  expect_near(coef(draws)[c("kind[low]", "kind[high]")], c(1 - exact, exact), 0.05)
  expect_identical(summary(draws)$parameter, c("kind[low]", "kind[high]", "mu"))
  expect_output(print(draws), "kind: P\\(low\\) = 0\\.[23].., P\\(high\\) = 0\\.[67]")
  expect_identical(as.data.frame(draws)$kind, factor(draws[, 1], 1:2, c("low", "high")))
  expect_near(predict(fit, 2, n = 4000)$kind_high, exact, 0.06)
  expect_output(print(labelled), "values = low, high")
  expect_identical(parameter_kinds(prior_from_draws(draws))[[1]]$labels, c("low", "high"))

  named <- quick_fit(prior_categorical(c(few = 10, many = 40)), function(n) rnorm(1, n))
  expect_output(print(draws_at(named, 10)), "P\\(few\\) = ")
  expect_true(all(as.data.frame(draws_at(named, 10))[[1]] %in% c(10, 40)))
})

test_that("parameters may be given by their labels", {
  post <- posterior(fit, 2)
  expect_identical(log_prob(post, list(mu = 0, kind = "high")), log_prob(post, c(2, 0)))
  expect_input_error(log_prob(post, list(mu = 0, kind = "mid")), "not among the labels")
  table <- show_labels(fit$simulations$theta, parameter_kinds(labelled))
  again <- npe(labelled, theta = table, x = fit$simulations$x, max_epochs = 1)
  expect_identical(again$simulations$theta, fit$simulations$theta)
  expect_moments(sample(posterior(fit, 2, fixed = list(kind = "low")), 4000)[, "mu"], 1, sqrt(0.5))
})

test_that("a new prior's labels are matched, whatever their order", {
  kind <- prior_categorical(c("high", "low"), c(0.1, 0.9))
  post <- posterior(fit, 2, prior = prior_independent(mu = prior_normal(0), kind = kind))
  expect_near(coef(sample(post, 10000))[["kind[high]"]], plogis(qlogis(exact) - log(9)), 0.05)
  other <- prior_independent(kind = prior_categorical(c("low", "mid")), mu = prior_normal(0))
  expect_input_error(posterior(fit, 2, prior = other), "must be the fit's")
  expect_input_error(prior_categorical(c("a", "a")), "labels that differ")
})

test_that("circular summaries do not depend on where the circle is cut", {
  for (centre in c(-11.9, 0, 5, 11.9)) {
    hours <- wrap_angles(centre + qnorm(ppoints(1000)), -12, 24)
    expect_true(all(hours >= -12 & hours < 12))
    draws <- new_samples(cbind(hours), "hour", parameter_kinds(prior_periodic(-12, 12)))
    expect_near(unlist(summary(draws, 0.975)[-1]), centre * c(1, 0, 1) + c(0, 1, 1.95), 0.02)
    expect_near(c(confint(draws), vcov(draws)), c(centre + c(-1.95, 1.95), 1), 0.02)
  }
  expect_identical(wrap_angles(c(-1e-17, 1), 0, 1), c(0, 0))
  expect_null(parameter_kinds(prior_truncated(prior_periodic(0, 24), 3, 9)))
})
