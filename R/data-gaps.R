# A fit learns to do without some values by having them hidden at random, afresh in each epoch.

#' Check the argument `missing`
#' @param missing Its value, of any type.
#' @return The largest share of values to hide, or `NULL`.
#' @noRd
ensure_missing <- function(missing) {
  if (rlang::is_bool(missing)) {
    return(if (missing) 0.5)
  }
  share <- ensure_between(missing, 0, 1, "TRUE, FALSE or one number from 0 to 1")
  if (share > 0) share
}

#' What a fit needs in order to take data with gaps
#'
#' A gap in a row is filled with its mean given the rest, as if the warped data were normal. The
#' network is told of it too, but then starts from nearly the right answer.
#' @param x Matrix of rows or of sequences.
#' @param share Number or `NULL`.
#' @return A list of the `share`, and for rows their `warps` and `precision`; or `NULL`.
#' @noRd
plan_gaps <- function(x, share) {
  if (is.null(share) || is.list(x)) {
    return(if (!is.null(share)) list(share = share))
  }
  x <- thin_rows(x, 20000)
  warps <- engine_choose_warps(x, engine_options(1, "native", "cpu"))
  precision <- if (ncol(x) <= max_parameters) {
    ridge <- diag(1e-3 + ncol(x) / nrow(x), ncol(x))
    solve(crossprod(engine_warp(warps, x)) / nrow(x) + ridge)
  }
  list(share = share, warps = warps, precision = precision)
}

#' Rows with their gaps filled, and then a column for each that is 1 at a gap
#' @param x Matrix.
#' @param gaps List from `plan_gaps()`.
#' @noRd
fill_gaps <- function(x, gaps) {
  warped <- engine_warp(gaps$warps, x)
  filled <- if (is.null(gaps$precision)) {
    replace(warped, is.na(x), 0)
  } else {
    engine_impute(gaps$precision, warped)
  }
  cbind(filled, is.na(x), deparse.level = 0)
}

#' Which values to hide: in each row a random share, scattered or in one stretch
#' @param rows,columns Integers.
#' @param share Number: the largest share.
#' @noRd
random_gaps <- function(rows, columns, share) {
  rate <- pmax(0, stats::runif(rows, -0.15, 1) * share)
  keys <- matrix(stats::runif(rows * columns), rows)
  stretch <- which(stats::runif(rows) < 0.25)
  keys[stretch, ] <- outer(stats::runif(length(stretch)), seq_len(columns) / columns, `+`) %% 1
  keys < rate
}

#' Hide some of the outputs at random
#' @param x Matrix of rows or of sequences.
#' @param shape List from `data_shape()`, or a fit.
#' @noRd
hide_at_random <- function(x, shape) {
  share <- shape[["missing"]]$share
  if (is.null(share)) {
    return(x)
  }
  outputs <- output_columns(shape)
  if (!is.list(x)) {
    x[, outputs][random_gaps(nrow(x), length(outputs), share)] <- NA
    return(x)
  }
  new_sequences(lapply(x, function(table) {
    hidden <- t(random_gaps(length(outputs), nrow(table), share))
    # Half of the time whole elements are lost, and one always remains.
    if (stats::runif(1) < 0.5) hidden[] <- hidden[, 1]
    hidden[sample.int(nrow(table), 1), ] <- FALSE
    table[, outputs][hidden] <- NA
    table
  }))
}

#' Check the values of observed data that are not finite
#' @param x Matrix: rows of data, or one sequence.
#' @param shape List from `data_shape()`, or a fit.
#' @param arg String: how messages name the data.
#' @noRd
ensure_gaps <- function(x, shape, arg) {
  share <- shape[["missing"]]$share
  if (is.null(share)) {
    hint <- "To use data with gaps, train {.fn npe} with {.code missing = TRUE}."
    return(ensure_finite(x, arg, if (anyNA(x) && !inherits(shape, fit_classes[-1])) hint))
  }
  outputs <- output_columns(shape)
  gaps <- is.na(x[, outputs, drop = FALSE])
  x[, outputs][gaps] <- 0
  ensure_finite(x, arg)
  is_sequence <- reads_sequences(shape)
  empty <- which(colSums(!gaps) == 0)
  if (is_sequence && length(empty) > 0) {
    abort("{.arg {arg}} has no value in column{?s} {column_labels(shape$x_names, empty)}. Each needs
           at least one.")
  }
  most <- max(if (is_sequence) colMeans(gaps) else rowMeans(gaps))
  if (most > share + if (is_sequence) 0 else 0.5 / length(outputs)) {
    warn(c(
      "{.arg {arg}} lacks {round(100 * most)}% of its values, but the fit was trained for up to
       {round(100 * share)}%.",
      i = "Train it with a larger {.arg missing}."
    ), "nsbi_unusual_observation")
  }
}
