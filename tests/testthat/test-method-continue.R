local_test_seed(0)

prior_g <- prior_normal(0)

test_that("more epochs finish a fit that had barely begun, also after saving", {
  simulator <- vectorized(function(theta) rnorm(length(theta), theta^2, 0.1))
  begun <- npe(
    prior_uniform(-2, 2), simulator, 4000, hidden = 16, max_epochs = 1, seed = test_seed()
  )
  path <- withr::local_tempfile()
  saveRDS(begun, path)
  fit <- continue_training(readRDS(path), max_epochs = 150, seed = test_seed())
  expect_gt(mean(abs(draws_at(begun, 1)) < 0.5), 0.1)
  expect_near(quantile(abs(draws_at(fit, 1)), c(0.05, 0.5, 0.95)), c(0.911, 0.997, 1.077), 0.02)
  expect_identical(fit$de$history[1, ], begun$de$history)
  expect_identical(fit$de[c("held_out", "transforms")], begun$de[c("held_out", "transforms")])
  expect_identical(continue_training(begun, max_epochs = 150, seed = test_seed())$de, fit$de)
})

test_that("more simulations join the old ones, and never repeat them", {
  for (method in list(npe, nle, nje, nre)) {
    first <- method(prior_g, noisy_square, 100, hidden = 12, max_epochs = 3, seed = test_seed())
    fit <- continue_training(first, noisy_square, 12000, max_epochs = 30, seed = test_seed())
    expect_identical(class(fit), class(first))
    expect_identical(fit$n_simulations, 12100L)
    expect_identical(anyDuplicated(fit$simulations$theta), 0L)
    expect_square_posterior(draws_at(fit, 2, 4000), 2)
  }
  given <- simulate_for_sbi(noisy_square, prior_g, 50, seed = test_seed(2))
  expect_identical(
    continue_training(first, simulations = given, max_epochs = 1)$n_simulations, 150L
  )
  expect_identical(continue_training(first, loss = "binary", max_epochs = 1)$loss, "binary")
})

test_that("training that only does harm leaves the weights as they were", {
  fit <- quick_fit(n_ensemble = 2)
  worse <- continue_training(fit, lr = 50, max_epochs = 2, seed = test_seed())
  expect_identical(worse$de$members[[2]]$weights, fit$de$members[[2]]$weights)
})

test_that("a fit of the first format goes on from new simulations", {
  saved <- readRDS(test_path("fixtures", "format-1.rds"))[[2]]$fit
  simulator <- function(theta) c(u = rlnorm(1, theta[1]), v = rnorm(1, sum(theta)))
  expect_input_error(continue_training(saved), "nothing to learn from")
  fit <- continue_training(saved, simulator, 200, max_epochs = 2, seed = test_seed())
  expect_identical(c(fit$n_simulations, fit$format_version), c(600L, format_version))
})

test_that("online training sees each simulation once, and counts them", {
  seen <- list()
  simulator <- vectorized(function(theta) {
    seen[[length(seen) + 1]] <<- theta
    ifelse(abs(theta) > 2.8, NA, noisy_square(theta))
  })
  train <- function(method, ...) {
    seen <<- list()
    suppressWarnings(classes = "nsbi_dropped_simulations", {
      method(prior_g, simulator, 1000, hidden = 12, max_epochs = 45, patience = Inf, online = TRUE,
             seed = test_seed(), ...)
    })
  }
  for (method in list(npe, nle, nre)) {
    fit <- train(method)
    expect_gte(fit$n_simulations, 45 * 830)
    expect_equal(fit$n_simulations + fit$n_dropped, length(unlist(seen)))
    expect_identical(anyDuplicated(unlist(seen)), 0L)
    expect_square_posterior(draws_at(fit, 2, 4000), 2)
  }
  expect_identical(train(npe, threads = 1)$de, train(npe, threads = 2)$de)
  more <- continue_training(
    quick_fit(), named_simulator, online = TRUE, max_epochs = 3, seed = test_seed()
  )
  expect_gt(more$n_simulations, 1200)
})

test_that("what cannot be continued or trained online is refused", {
  expect_input_error(continue_training(named_fit), "no training")
  expect_input_error(continue_training(quick_fit(), hidden = 5), "Unknown argument `hidden`")
  expect_input_error(continue_training(quick_fit(), n_simulations = 5), "without a `simulator`")
  expect_input_error(suppressMessages(continue_training(quick_fit(), function(a, b) a)), "1 output")
  expect_input_error(npe(prior_g, theta = rnorm(20), x = 1:20, online = TRUE), "no `simulator`")
  expect_input_error(npe(prior_g, never_called, online = TRUE, checkpoint = "a"), "`checkpoint`")
})

test_that("the choice to correct for failures holds, whenever the first one comes", {
  # A run fails with chance theta, once `is_fragile`. Then the posterior is Beta(1, 2).
  is_fragile <- FALSE
  simulator <- vectorized(function(theta) {
    ifelse(is_fragile & runif(length(theta)) < theta, NA, rnorm(length(theta)))
  })
  fit <- function(method, ...) {
    is_fragile <<- FALSE
    method(prior_uniform(0, 1), ..., hidden = 8, max_epochs = 30, seed = test_seed())
  }
  for (method in list(nle, nre)) {
    for (corrects in c(TRUE, FALSE)) {
      first <- fit(method, simulator, 20, correct_failures = corrects)
      is_fragile <- TRUE
      more <- suppressWarnings(
        continue_training(first, simulator, 8000, max_epochs = 10, seed = test_seed())
      )
      expect_near(coef(draws_at(more, 0, 4000)), if (corrects) 1 / 3 else 1 / 2, 0.04)
    }
  }
  turning <- vectorized(function(theta) {
    on.exit(is_fragile <<- TRUE)
    simulator(theta)
  })
  online <- fit(nle, turning, 300, online = TRUE, patience = Inf)
  expect_near(coef(draws_at(online, 0, 4000)), 1 / 3, 0.04)
})

test_that("new simulations that copy the fit's own count once", {
  runs <- simulate_for_sbi(named_simulator, named_prior, 400, seed = test_seed())
  fit <- quick_fit(simulator = NULL, simulations = first_runs(runs, 300))
  expect_message(more <- continue_training(fit, simulations = runs, max_epochs = 1), "300 of 700")
  expect_identical(more$n_simulations, 400L)
})

test_that("a fit that kept no simulations needs enough new ones", {
  fit <- nle(named_prior, named_simulator, 100, max_epochs = 1, seed = test_seed())
  fit$simulations <- NULL
  expect_input_error(continue_training(fit, theta = rbind(0:1), x = rbind(0:1)), "at least 10")
})
