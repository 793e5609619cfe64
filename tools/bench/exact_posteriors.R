# What the benchmarks of data forms share: fits are timed, and compared with exact posteriors.
source("tools/bench/normal_gamma.R")

#' Print how far a fit is from exact posteriors
#' @param label String.
#' @param fit A fit.
#' @param sets List of data sets.
#' @param exact Function of one, which gives a list of the posterior's `mean` and `sd`.
report <- function(label, fit, sets, exact) {
  gaps <- posterior_gaps(fit, sets, exact) # nolint: object_usage_linter.
  within <- apply(gaps$error, 1, max) <= 0.3 & apply(abs(gaps$ratio - 1), 1, max) <= 0.25
  cat(sprintf(
    "| %s | %.2f | %.2f | %.2f to %.2f | %d of %d | %.0f s |\n", label, median(gaps$error),
    max(gaps$error), min(gaps$ratio), max(gaps$ratio), sum(within), length(sets), fit$seconds
  ))
}

#' A fit, with the processor time that it took
#' @param ... Arguments of `npe()`, of any type.
#' @param n Integer: the number of simulations.
timed_npe <- function(..., n = 10000) {
  time <- system.time(fit <- npe(..., n_simulations = n, seed = 1))
  replace(fit, "seconds", sum(time[1:2]))
}

#' A length between two ends, even on a log scale
#' @param ends Two integers.
random_length <- function(ends) {
  floor(exp(runif(1, log(ends[1]), log(ends[2] + 1))))
}

#' The weighted mean and sd of each column
#' @param points Matrix.
#' @param log_weight Numeric vector.
weighted_moments <- function(points, log_weight) {
  moments <- cov.wt(points, exp(log_weight - max(log_weight)), method = "ML")
  list(mean = moments$center, sd = sqrt(diag(moments$cov)))
}

#' Print the head of the table, and run the jobs whose names match the command's argument
#' @param jobs Named list of functions.
run_jobs <- function(jobs) {
  cat("| Fit | Median error | Worst error | Ratio of sds | Within both limits | Processor time |\n")
  cat("|---|---|---|---|---|---|\n")
  for (job in jobs[grep(c(commandArgs(TRUE), "")[1], names(jobs))]) job()
}
