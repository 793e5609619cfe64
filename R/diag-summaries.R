# Data sets as points that the checks can compare. No step treats the observation differently from
# the simulations, so they stay exchangeable and the tests stay exact.

#' Columns made roughly standard normal, whatever their units
#' @param table Matrix.
#' @param options List from `engine_options()`.
#' @noRd
gaussianise <- function(table, options) {
  name_columns(engine_warp(engine_choose_warps(table, options), table), colnames(table))
}

#' Columns with mean 0 and sd 1, or all 0 if they are constant
#' @inheritParams gaussianise
#' @noRd
standardise_columns <- function(table, options) {
  scaling <- reference_scaling(table, table)
  t((t(table) - scaling$center) / scaling$scale)
}

#' One row of standardised figures for each data set
#' @param data_sets List of data sets.
#' @param options List from `engine_options()`.
#' @param observation Matrix: a further data set for the last row, or `NULL`.
#' @param rescale Function: `gaussianise()` or `standardise_columns()`.
#' @noRd
summarise_data <- function(data_sets, options, observation = NULL, rescale = gaussianise) {
  x <- rbind(
    by_block(data_sets$x, data_sets$store, data_features),
    if (!is.null(observation)) data_features(observation)
  )
  colnames(x) <- filled_names(x, "x")
  x <- rescale(x[, finite_rows(t(x)), drop = FALSE], options)
  if (data_sets$n_obs == 1) x else rescale(set_moments(x, data_sets$n_obs), options)
}

#' The moments of each block of rows
#' @param x Matrix with column names.
#' @param n_obs Integer: the rows in a block.
#' @noRd
set_moments <- function(x, n_obs) {
  set <- rep(seq_len(nrow(x) / n_obs), each = n_obs)
  average <- function(values, what, of = colnames(x)) {
    name_columns(rowsum(values, set) / n_obs, sprintf("%s of %s", what, of))
  }
  means <- average(x, "mean")
  x <- x - means[set, , drop = FALSE]
  spreads <- sqrt(average(x^2, "spread"))
  x <- x / pmax(spreads[set, , drop = FALSE], 1e-9)
  if (n_obs < 10) {
    return(cbind(means, spreads))
  }
  pairs <- column_pairs(if (ncol(x) <= 8) ncol(x) else 1)
  names <- sprintf("%s and %s", colnames(x)[pairs[, 1]], colnames(x)[pairs[, 2]])
  correlations <- average(x[, pairs[, 1]] * x[, pairs[, 2]], "correlation", names)
  cbind(means, spreads, average(x^3, "skewness"), average(x^4, "kurtosis"), correlations)
}

#' The leading principal components of standardised columns, each with a variance of up to one
#' @param table Matrix.
#' @param most Number: the most to keep.
#' @param ridge Number. Each component is divided by `sqrt(variance + ridge)`, so that those of
#'   little variance, which are mostly noise, stay small.
#' @noRd
principal_scores <- function(table, most = Inf, ridge = ncol(table) / nrow(table)) {
  # The decomposition is cubic in the width, so neighbours among very many columns are merged.
  if (ncol(table) > 400) {
    merged <- t(rowsum(t(table), ceiling(seq_len(ncol(table)) * 400 / ncol(table))))
    table <- merged * sqrt(400 / ncol(table))
  }
  table <- scale(table, scale = FALSE)
  parts <- eigen(crossprod(table) / nrow(table), symmetric = TRUE)
  kept <- seq_len(max(1, min(most, sum(parts$values > 1e-9))))
  unname(table %*% t(t(parts$vectors[, kept]) / sqrt(pmax(parts$values[kept], 1e-9) + ridge)))
}

#' A batch in which each data set's truth and draws are centred and scaled together
#'
#' The spread is the mean absolute deviation times sqrt(pi / 2), which is the sd of normal values.
#' @param batch A batch: see diag-batches.R.
#' @return The batch, with the `moments` that were taken out: all means, and then all spreads.
#' @noRd
standardise_batch <- function(batch) {
  means <- lapply(batch$values, rowMeans)
  centred <- unname(Map(`-`, batch$values, means))
  spreads <- lapply(centred, function(values) rowMeans(abs(values)) * sqrt(pi / 2))
  batch$values <- Map(function(values, size) values / ifelse(size > 0, size, 1), centred, spreads)
  batch$moments <- do.call(cbind, c(means, spreads))
  batch
}
