# Tests and bands for ranks that should be uniform on 0 to `n_draws`. All are exact however few the
# draws.

#' Whole ranks as fractions, (rank + U) / (n_draws + 1) with U uniform, which are uniform on (0, 1)
#' @param ranks Numeric vector or matrix.
#' @param n_draws Integer.
#' @noRd
rank_fractions <- function(ranks, n_draws) {
  (ranks + stats::runif(length(ranks))) / (n_draws + 1)
}

#' Normal quantiles that stay finite
#' @param fractions Numeric vector or matrix.
#' @noRd
normal_scores <- function(fractions) {
  stats::qnorm(pmin(pmax(fractions, 1e-15), 1 - 1e-15))
}

#' P-values for the location, spread and shape of scores that should be standard normal
#'
#' A normal sample's mean, variance and standardised values are independent, so the p-values are
#' too.
#' @param scores Numeric vector.
#' @noRd
score_tests <- function(scores) {
  n <- length(scores)
  below <- stats::pchisq(sum((scores - mean(scores))^2), n - 1)
  c(
    location = 2 * stats::pnorm(-abs(mean(scores)) * sqrt(n)),
    spread = if (n > 1) 2 * min(below, 1 - below),
    shape = if (n > 2) stats::shapiro.test(thin_rows(cbind(scores), 5000))$p.value
  )
}

#' The p-value of uniformity: Fisher's combination of `score_tests()`
#' @param fractions Numeric vector.
#' @noRd
uniformity_test <- function(fractions) {
  p <- score_tests(normal_scores(fractions))
  stats::pchisq(-2 * sum(log(p)), 2 * length(p), lower.tail = FALSE)
}

#' The p-value of a t-test that each column has mean zero
#' @param scores Matrix.
#' @noRd
zero_mean_test <- function(scores) {
  n <- nrow(scores)
  2 * stats::pt(-abs(colMeans(scores)) * sqrt(n) / apply(scores, 2, stats::sd), n - 1)
}

#' The edges of up to `bins` bins of whole ranks, as nearly equal as they can be
#' @param bins,n_draws Integers.
#' @noRd
rank_edges <- function(bins, n_draws) {
  round(seq(0, n_draws + 1, length.out = min(bins, n_draws + 1) + 1))
}

#' A band that holds the whole ECDF of `n` uniform values 95% of the time (Sailynoja et al., 2022)
#' @param at Increasing numeric vector from 0 to 1: where the ECDF is evaluated.
#' @param n Integer.
#' @return A data frame of `at`, `lower` and `upper`.
#' @noRd
ecdf_band <- function(at, n) {
  bins <- with_fixed_stream(stats::rmultinom(2000, n, diff(c(0, at, 1))))
  counts <- apply(bins, 2, cumsum)[seq_along(at), , drop = FALSE]
  tails <- pmin(stats::pbinom(counts, n, at), stats::pbinom(counts - 1, n, at, lower.tail = FALSE))
  level <- stats::quantile(apply(matrix(tails, length(at)), 2, min), 0.05, type = 1, names = FALSE)
  # Just inside the level, so that a count whose tail equals it is within the band.
  level <- level * (1 - 1e-7)
  data.frame(
    at = at, lower = stats::qbinom(level, n, at) / n, upper = stats::qbinom(1 - level, n, at) / n
  )
}
