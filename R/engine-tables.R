# Arithmetic on tables of data.

#' For each column, its warp: the monotone map that brings it nearest a standard normal
#'
#' That is `(g((x - center) / scale) - mean) / sd`, where `g` is `asinh()` or the identity. A
#' constant column has an infinite `scale`.
#' @param x Matrix.
#' @param options List from `engine_options()`.
#' @noRd
engine_choose_warps <- function(x, options = engine_options(1, "native", "cpu")) {
  cpp_choose_warps(x, options)
}

#' Apply warps
#' @param warps,x Matrices: a row of the first for each column of the second.
#' @noRd
engine_warp <- function(warps, x) cpp_warp(warps, x)

#' Which rows are finite and within the bounds of each column, with no temporary as large as `x`
#' @param x Matrix.
#' @param lower,upper Numeric vectors.
#' @noRd
engine_within <- function(x, lower = rep(-Inf, ncol(x)), upper = -lower) cpp_within(x, lower, upper)

#' Replace each `NA` by its mean given the rest of its row, under a normal distribution
#' @param precision,x Matrices.
#' @noRd
engine_impute <- function(precision, x) cpp_impute(precision, x)

#' Each sequence's log-length, and each column's mean, sd, share of gaps and first autocorrelations
#' @param sequences List of matrices.
#' @param lags Integer: the number of partial autocorrelations.
#' @noRd
engine_describe <- function(sequences, lags) cpp_describe(sequences, lags)

#' Each row's distance from its `k`th nearest row of another table
#' @param x,reference Matrices of one width.
#' @param columns Integer vector: those that count, where `x` is not `NA`.
#' @param k Integer.
#' @param enough Number: a distance below this need not be exact.
#' @noRd
engine_distances <- function(x, reference, columns, k, enough) {
  cpp_neighbour_distances(t(x[, columns, drop = FALSE]), t(reference[, columns]), k, enough)
}

#' Each row's mean, sd, seven quantiles from least to greatest, and eight partial autocorrelations
#' @param x Matrix.
#' @noRd
engine_describe_rows <- function(x) cpp_describe_rows(x)

#' For each column of log-weights, the log of the cap at which rejection keeps enough of them
#' @param log_weights Matrix.
#' @param acceptance Number: the least share to keep.
#' @noRd
engine_weight_caps <- function(log_weights, acceptance) c(cpp_weight_caps(log_weights, acceptance))

#' The quantiles of each sequence's columns, and more figures of a series
#' @param sequences List of matrices.
#' @param is_ordered Flag.
#' @param time Integer: the column of an irregular series' times, or `NULL`.
#' @return A matrix, which src/transform/describe.h defines.
#' @noRd
engine_describe_details <- function(sequences, is_ordered, time) {
  cpp_describe_details(sequences, is_ordered, time %||% 0L)
}

#' The size, moments and texture of each image, likewise
#' @param images List of arrays.
#' @noRd
engine_describe_images <- function(images) cpp_describe_images(images)
