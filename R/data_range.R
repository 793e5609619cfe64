# An estimator knows nothing of data unlike its simulations. A fit records their range, column by
# column and for each column given the others, so that such an observation can be flagged.

#' The range of the simulated data
#' @param x Matrix of simulated data.
#' @param more Matrix of other data that the fit has learned from, or `NULL`.
#' @noRd
data_range <- function(x, more = NULL) {
  thinned <- rbind(
    thin_rows(x, max(2000, 2e5 / ncol(x))), if (!is.null(more)) keep_rows(more, finite_rows(more))
  )
  warps <- engine_choose_warps(thinned, engine_options(1, "native", "cpu"))
  warped <- engine_warp(warps, thinned)
  range <- list(warps = warps, margins = plausible_limits(warped))
  varying <- which(is.finite(warps[, "scale"]))
  if (length(varying) %in% 2:100 && nrow(warped) >= 50 * length(varying)) {
    covariance <- stats::cov(warped[, varying])
    precision <- solve(stats::cov2cor(covariance) + diag(1e-3, length(varying)))
    range$contrasts <- matrix(0, ncol(x), ncol(x))
    range$contrasts[varying, varying] <- t(precision / diag(precision)) / sqrt(diag(covariance))
    # The slack lets rounded data through where one column is a function of others.
    range$residuals <- plausible_limits(warped %*% range$contrasts) + c(-0.05, 0.05)
  }
  range
}

#' Limits that a new row passes in every column, all but once in a thousand times
#'
#' Beyond the extremes, each tail is taken as exponential, with the scale of its outermost values.
#' @param table Matrix.
#' @return A matrix of two rows: lower and upper limits.
#' @noRd
plausible_limits <- function(table) {
  n <- nrow(table)
  outer <- max(1, min(20, n %/% 4))
  reach <- max(2, outer * ((2000 * ncol(table) / n)^(1 / outer) - 1))
  upper_limit <- function(top) max(top) + reach * sum(top - top[1]) / outer + 1e-6
  vapply(seq_len(ncol(table)), function(j) {
    values <- sort.int(table[, j], partial = c(outer + 1, n - outer))
    c(-upper_limit(-values[(outer + 1):1]), upper_limit(values[(n - outer):n]))
  }, numeric(2))
}

#' Warn of observations that are unlike the simulations
#' @param fit A fit.
#' @param x Matrix of observations.
#' @param arg String: how messages name them.
#' @param jointly Flag: are the rows trials of one data set?
#' @noRd
warn_if_unusual <- function(fit, x, arg, jointly = FALSE) {
  if (is.list(x) && warn_of_length(fit, x, arg)) {
    return(invisible())
  }
  x <- data_features(x)
  range <- fit$x_range
  warps <- range$warps
  warped <- replace(engine_warp(warps, x), is.na(x), 0)
  # Among many trials a few pass the limits by chance, but not by far.
  allowed <- if (jointly) stats::qbinom(0.995, nrow(x), 0.002) else 0
  beyond <- function(values, limits) {
    excess <- pmax(limits[1, ] - t(values), t(values) - limits[2, ])
    by_chance <- sum(colSums(excess > 0) > 0) <= allowed
    excess > if (by_chance) (limits[2, ] - limits[1, ]) / 4 else 0
  }
  moved <- abs(t(x) - warps[, "center"]) > 1e-6 * abs(warps[, "center"])
  unusual <- beyond(warped, range$margins) | (is.infinite(warps[, "scale"]) & moved & !is.na(moved))
  within_margins <- !any(unusual)
  if (within_margins && !is.null(range$contrasts)) {
    unusual <- beyond(warped %*% range$contrasts, range$residuals)
    unusual[, !finite_rows(x)] <- FALSE
  }
  if (!any(unusual)) {
    return(invisible())
  }
  rows <- unname(which(colSums(unusual) > 0))
  columns <- unname(which(rowSums(unusual) > 0))
  warn(c(
    paste(
      "{.arg {arg}} is",
      if (within_margins) "a combination unlike any of" else "outside the range of",
      "the simulations, in {cli::qty(length(columns))}column{?s}",
      "{column_labels(colnames(x), columns)}."
    ),
    i = if (nrow(x) > 1) "This concerns row{?s} {as.character(rows)}.",
    i = "The posterior cannot be trusted there. Check the units and the order of the columns, or
         widen the prior."
  ), "nsbi_unusual_observation", rows = rows, columns = columns)
}

#' Warn of sequences that are shorter or longer than those simulated
#' @inheritParams warn_if_unusual
#' @return Whether there are any.
#' @noRd
warn_of_length <- function(fit, x, arg) {
  sizes <- sequence_lengths(x)
  trained <- fit$x_lengths
  rows <- which(sizes < trained[1] | sizes > trained[2])
  if (length(rows) > 0) {
    warn(c(
      "{.arg {arg}} has a length of {big(sizes[rows[1]])}, but the simulations had
       {paste(big(unique(trained)), collapse = ' to ')} rows.",
      i = if (nrow(x) > 1) "This concerns data set{?s} {as.character(rows)}.",
      i = "The posterior cannot be trusted there. Have the simulator cover that length."
    ), "nsbi_unusual_observation", rows = rows)
  }
  length(rows) > 0
}
