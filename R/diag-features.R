# What the predictive checks see of a data set beyond its values: the order of a series, and the
# summaries that an embedding learned. Each function gives a matrix with a row for each data set and
# a named column for each feature, or NULL where it does not apply.

series_lags <- 8L
# In a shorter row, the test of the values finds a wrong order by itself.
min_series_length <- 16L

#' Features of the order within data sets
#'
#' Each comes twice under one name: as it is, and as its residual from a regression on the series'
#' length, mean and spread. The second is needed because a shuffled series may have an
#' autocorrelation that the model allows, but only in series with a smaller spread.
#' @param x Matrix of rows or of sequences.
#' @param n_obs Integer: the rows of `x` in each data set.
#' @param fit A fit.
#' @param options List from `engine_options()`.
#' @return That matrix, with the attribute `emphasis`: see `tail_log_ranks()`.
#' @noRd
order_features <- function(x, n_obs, fit, options) {
  features <- do.call(cbind, lapply(series_within(x, fit, options), function(series) {
    features <- standardise_columns(set_totals(series_features(series), n_obs))
    levels <- gaussianise(set_totals(data_features(series), n_obs), options)
    # The group of features called `values` has a sequence's mean and sd, but not a long row's.
    mean_and_sd <- if (is.null(sequences_in(x))) levels[, -1]
    cbind(features, scaled_residuals(features, data_basis(levels)), mean_and_sd)
  }))
  if (!is.null(features)) {
    # Nearly every wrong order shows at lag 1.
    structure(features, emphasis = ifelse(startsWith(colnames(features), "autocorrelation"), 10, 1))
  }
}

#' The residuals of a regression, each divided by the size that a second regression predicts
#' @param table Matrix with a response in each column.
#' @param basis The `qr()` of the design.
#' @noRd
scaled_residuals <- function(table, basis) {
  # A row with leverage h pulls both fits towards itself, which would hide an outlier.
  free <- pmax(1 - stats::hat(basis), 0.05)
  residuals <- qr.resid(basis, table) / sqrt(free)
  sizes <- abs(residuals)
  predicted_by_others <- sizes - qr.resid(basis, sizes) / free
  least <- rep(pmax(colMeans(sizes) * 0.7, 1e-9), each = nrow(table))
  standardise_columns(residuals / pmax(predicted_by_others, least))
}

#' Features of rows, added up over each data set
#' @param table Matrix with `n_obs` consecutive rows for each data set.
#' @inheritParams order_features
#' @noRd
set_totals <- function(table, n_obs) {
  name_columns(rowsum(table, rep(seq_len(nrow(table) / n_obs), each = n_obs)), colnames(table))
}

#' The series in some data, as a list of matrices of sequences
#'
#' In a long row, outputs whose names differ only in their numbers (`y1`, `y2`, ...) are one series.
#' If there are none such, the whole row is.
#' @inheritParams order_features
#' @noRd
series_within <- function(x, fit, options) {
  covariates <- colnames(fit$form$covariates)
  if (are_sequences(x)) {
    series <- Filter(function(own) own$form$is_ordered, sequence_sources(fit$form, x))
    return(unname(lapply(series, function(own) drop_covariates(own$x, covariates))))
  }
  x <- drop_covariates(x, covariates)
  stems <- gsub("^[._]+|[._]+$", "", gsub("\\[?[0-9]+\\]?", "", filled_names(x, "x")))
  stems[stems == ""] <- "x"
  observed <- which(finite_rows(t(x)))
  is_long <- function(columns) length(columns) >= min_series_length
  groups <- Filter(is_long, split(observed, stems[observed]))
  if (length(groups) == 0) groups <- Filter(is_long, list(`the outputs` = observed))
  unname(Map(function(columns, name) {
    series <- rows_as_sequences(gaussianise(x[, columns], options), as_column = TRUE)
    new_sequences(lapply(series, name_columns, name))
  }, groups, names(groups)))
}

#' The autocorrelations of each series, and its `series_shape()`
#' @param series Matrix of sequences.
#' @noRd
series_features <- function(series) {
  labels <- filled_names(data_example(series), "x")
  # After the length, each column has its mean, sd and share of gaps, and then a value for each lag.
  lag <- c(0, rep(c(0, 0, 0, seq_len(series_lags)), length(labels)))
  partial <- engine_describe(series, series_lags)[, lag > 0]
  colnames(partial) <- sprintf(
    "%sautocorrelation of %s at lag %d", ifelse(lag[lag > 0] > 1, "partial ", ""),
    rep(labels, each = series_lags), lag[lag > 0]
  )
  pairs <- column_pairs(if (length(labels) <= 8) length(labels) else 1)
  kinds <- c("trend", "trend in the spread", "clustering in the spread", "roughness",
             "skewness of the steps")
  shapes <- do.call(rbind, lapply(series, series_shape, pairs))
  colnames(shapes) <- c(
    paste(rep(kinds, each = length(labels)), "of", labels),
    sprintf("correlation of %s and %s", labels[pairs[, 1]], labels[pairs[, 2]]),
    sprintf("correlation of %s and the next %s", labels[pairs], labels[pairs[, 2:1]])
  )
  features <- cbind(atanh(0.999 * partial), shapes)
  # An empty series has none.
  replace(features, is.nan(features), 0)
}

#' A series' trends, roughness and other features, in the order that `series_features()` names
#' @param table Matrix with a row for each step. A gap counts as its column's mean.
#' @param pairs Matrix with a pair of columns in each row.
#' @return A numeric vector.
#' @noRd
series_shape <- function(table, pairs) {
  n <- nrow(table)
  average <- function(values) .colSums(values, nrow(values), ncol(values), na.rm = TRUE) / n
  standardise <- function(values) {
    values <- values - rep(colMeans(values, na.rm = TRUE), each = n)
    values <- values / rep(sqrt(average(values^2)), each = n)
    replace(values, !is.finite(values), 0)
  }
  lagged <- function(values, from, to) {
    average(values[-n, from, drop = FALSE] * values[-1, to, drop = FALSE])
  }
  z <- standardise(table)
  sizes <- standardise(abs(z))
  time <- (seq_len(n) - (n + 1) / 2) / n
  steps <- z[-1, , drop = FALSE] - z[-n, , drop = FALSE]
  roughness <- average(steps^2) + 1e-9
  c(
    average(z * time), average(sizes * time), lagged(sizes, TRUE, TRUE), log(roughness),
    average(steps^2 * steps) / roughness^1.5,
    average(z[, pairs[, 1], drop = FALSE] * z[, pairs[, 2], drop = FALSE]),
    lagged(z, c(pairs), c(pairs[, 2:1]))
  )
}

#' The summaries that a fit's embedding makes of data sets, and their Mahalanobis distance
#' @inheritParams order_features
#' @noRd
learned_features <- function(x, n_obs, fit, options) {
  summaries <- embedded(fit, x, options)
  if (length(summaries) == 0) {
    return(NULL)
  }
  summaries <- gaussianise(set_totals(summaries, n_obs), options)
  distance <- log1p(rowSums(principal_scores(summaries)^2))
  name_columns(
    cbind(standardise_columns(cbind(distance)), summaries),
    c("distance of the learned summaries", paste("learned summary", seq_len(ncol(summaries))))
  )
}
