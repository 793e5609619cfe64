local_test_seed(0)

held_out_loss <- function(fit) {
  rows <- fit$de$held_out
  kept <- lapply(fit$simulations[c("theta", "x")], function(table) table[rows, , drop = FALSE])
  -mean(vapply(seq_along(rows), function(i) {
    log_prob(suppressWarnings(posterior(fit, kept$x[i, ])), kept$theta[i, ])
  }, 0))
}

test_that("best_val_loss is the held-out loss of the weights kept", {
  curved <- function(a, b) c(u = rnorm(1, a^2, 0.3), v = rnorm(1, a * b, 0.3))
  for (n_ensemble in 1:2) {
    fit <- npe(
      named_prior, curved, 200, max_epochs = 60, n_ensemble = n_ensemble, seed = test_seed(3)
    )
    expect_near(fit$de$best_val_loss, held_out_loss(fit), 1e-4)
    ruined <- continue_training(fit, lr = 50, max_epochs = 3, seed = test_seed(4))
    expect_near(ruined$de$best_val_loss, held_out_loss(ruined), 1e-4)
    expect_near(ruined$de$best_val_loss, fit$de$best_val_loss, 1e-4)
  }
})

test_that("a round or an addition of a few simulations gives a fit", {
  for (n in 1:3) {
    for (method in c("apt", "tsnpe")) {
      fit <- npe_sequential(
        named_prior, named_simulator, c(0, 0), 3, c(60, n, n),
        n_truncation_samples = 1000, method = method, max_epochs = 2, seed = test_seed(n)
      )
      expect_true(is.finite(fit$de$best_val_loss))
    }
    new <- simulate_for_sbi(named_simulator, named_prior, n, seed = test_seed(9))
    more <- continue_training(
      quick_fit(n = 10), simulations = new, max_epochs = 2, seed = test_seed(n)
    )
    expect_identical(more$n_simulations, 10L + n)
  }
})

test_that("training with nothing to validate on is an error", {
  fit <- quick_fit(n = 20)
  fit$de$held_out <- integer()
  expect_input_error(continue_training(fit), "0 would be held out")
})

test_that("a time limit in the engine is an error, and not an interrupt", {
  outcome <- function(code) {
    on.exit(setTimeLimit())
    setTimeLimit(elapsed = 0.5, transient = TRUE)
    tryCatch(suppressMessages(code), error = conditionMessage, interrupt = function(i) "interrupt")
  }
  limit <- gettext("reached elapsed time limit", domain = "R")
  simulations <- simulate_for_sbi(add_noise, named_prior, 20000, seed = test_seed(5))
  expect_match(
    outcome(npe(named_prior, simulations = simulations, hidden = 1000, max_epochs = 100)), limit
  )
  fit <- nle(named_prior, add_noise, 100, max_epochs = 1, seed = test_seed(6))
  post <- suppressWarnings(posterior(fit, simulations$x[1:2000, ], n_pool = 1e5))
  expect_match(outcome(sample(post, 100)), limit)
  draws <- simulations$x
  expect_match(outcome(c2st(draws, -draws, hidden = c(1024, 1024))), limit)
})

test_that("a run that stalls at too high a rate is tried again", {
  runs <- simulate_for_sbi(noisy_square, prior_normal(0), 1000, seed = test_seed())
  session <- session_spec(2, NULL, "cpu", FALSE)
  cases <- list(targets = runs$theta, context = runs$x)
  losses <- function(retries) {
    local_test_seed()
    training <- training_spec(lr = 0.5, patience = 10)
    jobs <- replicate(6, simplify = FALSE, {
      job <- training_job(list(new_margin()), cases, network_spec(hidden = 16), training)
      replace(job, "retries", retries)
    })
    vapply(fit_estimators(jobs, session, ""), `[[`, 0, "best_val_loss")
  }
  gains <- losses(FALSE) - losses(TRUE)
  expect_gte(min(gains), 0)
  expect_gt(max(gains), 0.01)
})
