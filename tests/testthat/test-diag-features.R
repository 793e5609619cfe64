local_test_seed(0)

# An AR(1) series of 100 steps, seen with noise. Its autocorrelation is never negative.
ar_prior <- prior_uniform(c(rho = 0), c(rho = 0.95))
ar_series <- function(rho, n = 100) {
  shocks <- c(rnorm(1, sd = 1 / sqrt(1 - rho^2)), rnorm(n - 1))
  c(stats::filter(shocks, rho, "recursive")) + rnorm(n, sd = 0.5)
}
ar_fit <- function(embedding, simulator = ar_series, ...) {
  npe(ar_prior, simulator, 300, embedding_net = embedding, density_estimator = "mdn",
      max_epochs = 3, emulate = FALSE, seed = test_seed(), ...)
}
test_series <- function(fit, x_obs, simulator = ar_series, n = 1000, ...) {
  misspecification_test(fit, simulator, x_obs, n, seed = test_seed(), ...)
}
# A series whose spread needs a large `rho`, so that no shuffle of it is plausible. One in a hundred
# is unusual by chance, so this is the most ordinary of five.
ar_values <- local({
  series <- withr::with_seed(test_seed(2), replicate(50, ar_series(0.9), simplify = FALSE))
  series <- Filter(function(x) sd(x) > 2.2, series)[1:5]
  fit <- ar_fit(NULL)
  series[[which.max(vapply(series, function(x) test_series(fit, x)$p_value, 0))]]
})
ar_shuffled <- withr::with_seed(test_seed(3), base::sample(ar_values))

test_that("a series in a wrong order is rejected and the feature named, however it is read", {
  wrong <- list(
    high = sort(ar_values), low = ar_shuffled, low = sort(ar_values)[c(rbind(1:50, 100:51))]
  )
  for (embedding in list(NULL, embedding_cnn(4, 8), embedding_gru(4))) {
    fit <- ar_fit(embedding)
    expect_gt(test_series(fit, ar_values)$p_value, 0.01)
    for (k in 1:3) {
      result <- test_series(fit, wrong[[k]])
      expect_lt(result$p_value, 0.01)
      named <- paste0("autocorrelation of x1? at lag 1 \\(", names(wrong)[k])
      expect_output(print(result), named)
    }
  }
  shifted <- test_series(ar_fit(NULL), withr::with_seed(test_seed(), ar_series(0.2)) + 6)
  expect_true("mean of x (high)" %in% shifted$unusual)
  result <- suppressWarnings(
    diagnose(fit, ar_series, ar_shuffled, 400, 20, alpha = 0.2, seed = test_seed())
  )
  expect_false(result$passed)
  expect_match(result$advice[1], "autocorrelation of x1 at lag 1 (low)", fixed = TRUE)
})

test_that("the series at fault is named among several", {
  columns <- function(rho) cbind(a = ar_series(rho), b = ar_series(rho))
  x_obs <- cbind(a = withr::with_seed(test_seed(2), ar_series(0.9)), b = ar_shuffled)
  result <- test_series(ar_fit(embedding_cnn(4, 8), columns), x_obs, columns)
  expect_lt(result$p_value, 0.01)
  expect_true("autocorrelation of b at lag 1 (low)" %in% result$unusual)

  row <- function(rho) c(a = ar_series(rho), b = ar_series(rho))
  result <- test_series(ar_fit(NULL, row), c(a = x_obs[, "a"], b = x_obs[, "b"]), row)
  expect_true("autocorrelation of b at lag 1 (low)" %in% result$unusual)
})

test_that("the level holds for series of varying length, with gaps and statistics", {
  simulator <- function(rho) ar_series(0.7 + rho / 4, base::sample(40:60, 1))
  fit <- ar_fit(embedding_gru(4), simulator, missing = TRUE)
  p <- withr::with_seed(test_seed(), replicate(100, {
    x_obs <- simulator(runif(1, 0, 0.95))
    x_obs[runif(length(x_obs)) < 0.3] <- NA
    top <- function(x) c(top = max(x, na.rm = TRUE))
    misspecification_test(fit, simulator, x_obs, 39, statistics = top)$p_value
  }))
  expect_near(mean(p), 0.51, 0.1)
  expect_lt(mean(p <= 0.05), 0.13)
})

test_that("the order of a set's rows or of trials plays no part", {
  rows <- withr::with_seed(test_seed(), rnorm(40, 0.3))
  draw_set <- function(mu) rnorm(40, mu)
  sets <- quick_fit(prior_normal(0), draw_set, embedding_net = embedding_deepset(4, 8))
  trials <- nle(
    prior_normal(0), add_noise, density_estimator = "linear_gaussian", seed = test_seed()
  )
  for (case in list(list(sets, draw_set), list(trials, add_noise))) {
    p <- function(x_obs) test_series(case[[1]], x_obs, case[[2]])$p_value
    expect_equal(p(sort(rows)), p(rows), tolerance = 0.02)
  }
})

test_that("learned summaries show what a set's mean and sd do not", {
  simulator <- function(mu) rnorm(300, mu)
  fit <- quick_fit(prior_normal(0, 0.1), simulator, embedding_net = embedding_deepset(16, 16))
  result <- test_series(fit, rep(c(-1, 1), 150), simulator)
  expect_lt(result$p_value, 0.05)
  expect_match(result$unusual, "learned summar", all = FALSE)
})

test_that("a perceptron's summaries are tested too, unless the simulations trained it", {
  simulator <- function(mu) rnorm(6, mu)
  runs <- simulate_for_sbi(simulator, prior_normal(0), 300, seed = test_seed())
  for (method in c(npe, nre)) {
    fit <- method(prior_normal(0), simulations = runs, embedding_net = embedding_mlp(3, NULL),
                  max_epochs = 3, emulate = FALSE, seed = test_seed())
    learned <- function(value, ...) {
      quantiles <- misspecification_test(fit, simulator, rep(value, 6), seed = test_seed(),
                                         ...)$quantiles
      quantiles[startsWith(names(quantiles), "learned summary")]
    }
    # A linear summary of symmetric data is at its median at zero, and in a tail far from it.
    expect_near(learned(0), 0.5, 0.1)
    expect_gt(max(abs(learned(20) - 0.5)), 0.49)
    expect_length(learned(0, simulations = runs), 0)
  }
})

test_that("one failing statistic stands out among many features, and is named as text", {
  fit <- ar_fit(NULL)
  whole <- function(x) c(`{whole} 100%` = mean(abs(10 * x - round(10 * x))), head = unname(x[1:30]))
  x_obs <- round(ar_values, 1)
  expect_gt(test_series(fit, x_obs)$p_value, 0.01)
  result <- test_series(fit, x_obs, statistics = whole)
  expect_lt(result$p_value, 0.01)
  expect_identical(result$unusual[1], "{whole} 100% (low)")
  expect_identical(result$quantiles[["{whole} 100%"]], 0)
  expect_match(ggplot2::autoplot(result)$labels$caption, "{whole} 100% (low)", fixed = TRUE)

  result <- diagnose(fit, ar_series, x_obs, 400, 20, seed = test_seed(), statistics = whole)
  expect_match(result$advice[1], "{whole} 100% (low)", fixed = TRUE)
  # There are 200 replicates, and the most extreme in each group of features ties for first place.
  expect_lt(result$predictive$p_value, 0.04)
  expect_identical(result$predictive$quantiles[["{whole} 100%"]], 0)
})

test_that("faulty statistics are refused, before any simulation if the observation shows it", {
  refuses <- function(statistics, regexp, simulator = never_called) {
    for (check in c(misspecification_test, diagnose)) {
      expect_input_error(
        suppressMessages(check(named_fit, simulator, c(1, 0), 100, statistics = statistics)), regexp
      )
    }
  }
  refuses("mean", "`statistics` must be a function")
  refuses(function(x) stop("{oops}"), "failed on the observation")
  refuses(function(x) "high", "must give named numbers")
  refuses(function(x) c(`{a}` = NA), "NA as \"\\{a\\}\"")
  refuses(function(x) c(n = 1, x[x >= 0]), "as many numbers", named_simulator)
  refuses(function(x) c(a = if (x[["u"]] < 0) NA else 1), "simulated data set", named_simulator)
  expect_input_error(diagnose(named_fit, never_called, statistics = mean), "`x_obs`")
})
