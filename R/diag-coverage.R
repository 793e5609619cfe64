#' How often credible regions hold the truth
#'
#' A calibrated posterior's 90% region holds the true parameters in 90% of data sets. Less coverage
#' than that is overconfidence. Where a region's edge falls between the same two draws as the
#' truth, that data set counts in part, so the result is unbiased however few the draws.
#'
#' @param sbc_result The result of [sbc()] or [diagnose()].
#' @param levels Numeric vector of credibility levels, from 0 to 1.
#' @param type String: `"marginal"` for each parameter's central intervals, or `"joint"` for the
#'   highest-density region of all together.
#' @return A data frame of `nominal`, which holds the levels, and the coverage: a column for each
#'   parameter and quantity, or the one column `joint`. Parameters without names appear as `param1`,
#'   `param2` and so on.
#' @examples
#' simulator <- function(mu) rnorm(1, mu)
#' fit <- npe(prior_normal(c(mu = 0)), simulator, density_estimator = "linear_gaussian", seed = 1)
#' expected_coverage(sbc(fit, simulator, seed = 1), levels = c(0.5, 0.9))
#' @export
expected_coverage <- function(sbc_result, levels = seq(0.05, 0.95, by = 0.05),
                              type = c("marginal", "joint")) {
  result <- as_result(sbc_result, "sbc")
  levels <- ensure_probabilities(levels)
  if (ensure_choice(type, c("marginal", "joint")) == "marginal") {
    below <- function(at) share_below(result$ranks, result$n_posterior_samples, at)
    coverage <- below((1 + levels) / 2) - below((1 - levels) / 2)
    colnames(coverage) <- filled_names(result$ranks, "param")
  } else if (is.null(result$joint_ranks)) {
    abort("{.arg sbc_result} has no joint ranks. Run {.fn sbc} with {.code joint = TRUE}.")
  } else {
    coverage <- 1 - share_below(cbind(result$joint_ranks), result$n_joint_samples, 1 - levels)
    colnames(coverage) <- "joint"
  }
  data.frame(nominal = levels, coverage, check.names = FALSE)
}

#' The ECDF of ranks, with rank r spread evenly from r / (n_draws + 1) to (r + 1) / (n_draws + 1)
#' @param ranks Matrix.
#' @param n_draws Integer.
#' @param at Numeric vector of fractions.
#' @return A matrix with a row for each of `at`.
#' @noRd
share_below <- function(ranks, n_draws, at) {
  do.call(rbind, lapply(at, function(fraction) {
    colMeans(pmin(pmax(-ranks + fraction * (n_draws + 1), 0), 1))
  }))
}
