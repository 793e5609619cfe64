# The statistics behind the checks. `options` is a list from `engine_options()`.

#' The rank of each row's first value among its others, with ties broken at random
#' @param values Matrix.
#' @noRd
engine_rank_first <- function(values) cpp_rank_first(values)

#' Each row's mean, sd and quantiles
#' @param values Matrix.
#' @param probs Numeric vector.
#' @param options List.
#' @noRd
engine_summarise_rows <- function(values, probs, options) cpp_summarise_rows(values, probs, options)

#' Each row's squared maximum mean discrepancy from the other rows, at several bandwidths
#' @param points Matrix.
#' @param options List.
#' @noRd
engine_mmd <- function(points, options) cpp_mmd(points, options)

#' The held-out `accuracy` and `auc` of a classifier between two samples, in each fold
#' @param samples List of two matrices.
#' @param n_folds,max_epochs Integers.
#' @param hidden Integer vector or `NULL`: the widths of the classifier's layers.
#' @param options List.
#' @noRd
engine_c2st <- function(samples, n_folds, hidden, max_epochs, options) {
  cpp_c2st(samples[[1]], samples[[2]], n_folds, as.integer(hidden), max_epochs, options)
}

#' The `statistics` of a local classifier and its null classifiers, and its `probabilities`
#' @param points,contexts,local Matrices: see src/diagnostics/lc2st.h.
#' @param n_null Integer.
#' @inheritParams engine_c2st
#' @noRd
engine_lc2st <- function(points, contexts, local, hidden, n_null, options) {
  with_progress_bar(1 + n_null, "Classifying", function(report) {
    cpp_lc2st(points, contexts, local, hidden, n_null, report, options)
  })
}
