local_test_seed(0)

linear_fit <- function(prior, theta, x) {
  npe(prior, theta = theta, x = x, density_estimator = "linear_gaussian")
}
n_kept <- function(prior, theta, x, rows = seq_len(NROW(theta))) {
  given <- list(theta = cbind(theta)[rows, , drop = FALSE])
  given$x <- if (is.list(x)) x[rows] else cbind(x)[rows, , drop = FALSE]
  nrow(suppressMessages(drop_repeats(read_tables(given, prior), prior))$x)
}
two_levels <- prior_categorical(c(0.3, 0.6))

test_that("the same runs three times give the fit of those runs, with a message", {
  prior <- prior_normal(numeric(10))
  fragile <- function(theta) if (theta[1] > 1) NA else rnorm(10, theta)
  runs <- suppressWarnings(simulate_for_sbi(fragile, prior, 500, seed = test_seed()))
  thrice <- lapply(runs[c("theta", "x", "failed_theta")], function(rows) rbind(rows, rows, rows))
  fit_runs <- function(runs) npe(prior, simulations = runs, max_epochs = 3, seed = test_seed())
  expect_message(fit <- fit_runs(thrice), "copies", class = "nsbi_repeated_simulations")
  expect_identical(fit[c("de", "n_dropped")], fit_runs(runs)[c("de", "n_dropped")])
})

test_that("copies are found in any order, in part of a table, and in any kind of model", {
  local_test_seed()
  real <- rnorm(500)
  level <- sample(c(0.3, 0.6), 500, TRUE)
  replicated <- rep(real[1:100], each = 5)
  tables <- list(
    list(prior_normal(0), real, rnorm(500, real)),
    list(prior_normal(0), real, rbinom(500, 1, pnorm(real))),
    list(prior_normal(0), real, lapply(real, function(mu) cbind(rpois(3, exp(mu))))),
    list(two_levels, level, rnorm(500, level)),
    list(prior_normal(0), replicated, rnorm(500, replicated))
  )
  for (table in tables) {
    for (rows in list(rep(1:500, 3), sample(c(1:500, 1:200)))) {
      expect_identical(do.call(n_kept, c(table, list(rows))), 500L)
    }
  }
  counts <- rbinom(500, 20, level)
  for (rows in list(c(1:500, 1:200), sample(rep(1:500, 3)))) {
    expect_identical(n_kept(two_levels, level, counts, rows), 500L)
  }
})

test_that("repeats that chance explains all stay, sorted or not", {
  local_test_seed()
  level <- sample(c(0.3, 0.6), 4000, TRUE)
  design <- rep(rnorm(400), 10)
  tables <- list(
    list(two_levels, level, rbinom(4000, 5, level)),
    list(two_levels, level, level > 0.5),
    list(two_levels, level, log1p(rnbinom(4000, 0.5, mu = 1e4 * level))),
    list(two_levels, level, round(rnorm(4000, 100 * level), 4)),
    list(prior_normal(0), design, rbinom(4000, 1, pnorm(20 * design))),
    list(prior_normal(0), design, pmax(0, rnorm(4000, design)))
  )
  for (table in tables) {
    for (rows in list(1:4000, order(table[[2]], table[[3]]))) {
      expect_identical(do.call(n_kept, c(table, list(rows))), 4000L)
    }
  }
})

test_that("replicates stay on one side of the split, and pass for draws from the prior", {
  local_test_seed()
  theta <- rep(rnorm(60), 50)
  x <- rnorm(3000, theta)
  fit <- expect_no_warning(nle(prior_normal(0), theta = theta, x = x, max_epochs = 1))
  expect_length(fit$de$held_out, 300)
  expect_length(intersect(theta[fit$de$held_out], theta[-fit$de$held_out]), 0)
  expect_warning(linear_fit(prior_normal(2), theta, rnorm(3000)), class = "nsbi_prior_mismatch")

  level <- sample(1:30, 3000, TRUE)
  fit <- npe(prior_categorical(1:30), theta = level, x = rnorm(3000, level), max_epochs = 1)
  expect_setequal(level[-fit$de$held_out], 1:30)
})

test_that("sorted rows do not hide that outputs are repeated trials, or make them seem so", {
  local_test_seed()
  theta <- sort(rnorm(2000))
  x <- matrix(rnorm(2000 * 20, theta), 2000)
  expect_message(hint_at_trials(cbind(theta), x), class = "nsbi_exchangeable_outputs")
  expect_silent(hint_at_trials(cbind(theta), x + outer(pmax(theta, 0), 1:20)))
})
