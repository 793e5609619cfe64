# An estimator knows nothing of data unlike its simulations, so a fit records where they lie: their
# range, column by column and for each column given the others, and the holes within it.
#
# A new value gets a "surprise". It is positive only where a simulation falls about once in a
# thousand times or less, and a surprise of s is meant to be a further exp(s) times as rare.

#' Where a fit's simulated data lie
#' @param x Matrix of rows or of sequences.
#' @param more Matrix of other data that the fit has learned from, or `NULL`.
#' @param covariates Character vector of their names, or `NULL`.
#' @return The `x_range` of a fit: see docs/format.md.
#' @noRd
data_range <- function(x, more = NULL, covariates = NULL) {
  features <- data_features(x)
  has_tables <- inherits(form_of(x), "nsbi_sequences")
  known <- which(colnames(features) %in% paste0(if (has_tables) "mean of ", covariates))
  range <- table_range(features, data_features(more), known)
  range$design <- if (length(covariates) > 0) covariate_design(covariates_of(x, covariates))
  if (has_tables) range$elements <- element_range(rbind(x, more), covariates)
  range
}

#' Where the rows of a table lie: each column's limits and holes, and how the columns go together
#' @param x,more Matrices, of which the second may be `NULL`.
#' @param known Integer vector: the columns of covariates, which are left to `ensure_covered()`.
#' @noRd
table_range <- function(x, more = NULL, known = integer()) {
  thinned <- rbind(
    thin_rows(x, max(2000, 2e5 / ncol(x))), if (!is.null(more)) keep_rows(more, finite_rows(more))
  )
  warps <- engine_choose_warps(thinned)
  warped <- engine_warp(warps, thinned)
  varying <- which(is.finite(warps[, "scale"]))
  outputs <- setdiff(varying, known)
  is_whole <- colSums(thinned != round(thinned)) == 0
  range <- list(
    warps = warps, margins = plausible_limits(warped), n = nrow(warped), known = known,
    whole = outputs[is_whole[outputs]], holes = find_holes(thinned, outputs, is_whole),
    rare = find_rare_values(warped, varying), near = find_neighbourhoods(thinned, varying, known)
  )
  if (length(varying) %in% 2:100 && nrow(warped) >= 50 * length(varying)) {
    # `warped %*% contrasts` is each column's residual from a regression on the others.
    covariance <- stats::cov(warped[, varying])
    precision <- solve(stats::cov2cor(covariance) + diag(1e-3, length(varying)))
    range$contrasts <- matrix(0, ncol(x), ncol(x))
    range$contrasts[varying, varying] <- t(precision / diag(precision)) / sqrt(diag(covariance))
    # The slack lets rounded data through where one column is a function of others.
    range$residuals <- plausible_limits(warped %*% range$contrasts) + c(-0.05, 0.05)
  }
  range
}

#' Where the elements, or rows, of sequences lie
#'
#' A simulated sequence may hold a surprising element too. So an observation is unusual only beyond
#' an `allowance`, which is twice the greatest `joint_excess()` among the simulations.
#' @inheritParams data_range
#' @noRd
element_range <- function(x, covariates) {
  x <- x[lengths(x) > 0, , drop = FALSE]
  x <- drop_covariates(thin_rows(x, min(5000, max(100, 2e6 / mean(lengths(x))))), covariates)
  # The elements of one sequence are alike, so the range comes from one of each.
  pick <- function(table) table[sample.int(nrow(table), 1), ]
  picked <- do.call(rbind, with_fixed_stream(lapply(x, pick)))
  range <- table_range(keep_rows(picked, finite_rows(picked)))
  range$rare <- NULL
  # They may differ by position too, as a fixed start does, which that range could have missed.
  excess <- lapply(row_surprise(do.call(rbind, x), range), function(surprise) {
    max(joint_excess(row_maxima(surprise), sequence_lengths(x)))
  })
  c(range, list(allowance = lapply(excess, function(most) 2 * max(0, most))))
}

#' Limits that hold every column of a new row, all but once in a thousand times
#'
#' Beyond the extremes, each tail is taken as exponential, with the scale of its outermost values.
#' @param table Matrix.
#' @return A matrix of two rows: lower and upper limits.
#' @noRd
plausible_limits <- function(table) {
  n <- nrow(table)
  outer <- tail_size(n)
  reach <- tail_reach(n, 2000 * ncol(table))
  upper_limit <- function(top) max(top) + reach * sum(top - top[1]) / outer + 1e-6
  vapply(seq_len(ncol(table)), function(j) {
    values <- sort.int(table[, j], partial = c(outer + 1, n - outer))
    c(-upper_limit(-values[(outer + 1):1]), upper_limit(values[(n - outer):n]))
  }, numeric(2))
}

#' How many of `n` values make up a tail
#' @param n Number.
#' @noRd
tail_size <- function(n) {
  max(1, min(20, n %/% 4))
}

#' How far beyond the extreme of `n` values a limit lies, in units of the tail's scale
#'
#' For an exponential tail whose scale is estimated from k values, that is
#' `k * ((rarity / n)^(1 / k) - 1)`. It is at least 2.
#' @param n Number.
#' @param rarity Number: one new value in so many may pass it.
#' @noRd
tail_reach <- function(n, rarity) {
  max(2, tail_size(n) * ((rarity / n)^(1 / tail_size(n)) - 1))
}

#' The surprise of values: 10 times their distance beyond the nearer limit, over the limits' width
#' @param values Matrix.
#' @param limits Matrix from `plausible_limits()`.
#' @noRd
limit_surprise <- function(values, limits) {
  t(10 * (abs(t(values) - colMeans(limits)) / (limits[2, ] - limits[1, ]) - 0.5))
}

#' The surprise of each value, for each way of being unlike the simulations
#' @param x Matrix, perhaps with `NA`.
#' @param range List from `table_range()`. In a fit of an earlier format it has only limits.
#' @return A list of matrices like `x`, named as `unusual_phrases`.
#' @noRd
row_surprise <- function(x, range) {
  warps <- range$warps
  warped <- engine_warp(warps, x)
  outside <- limit_surprise(warped, range$margins)
  for (j in which(is.infinite(warps[, "scale"]))) {
    outside[which(abs(x[, j] - warps[j, "center"]) > 1e-6 * abs(warps[j, "center"])), j] <- Inf
  }
  outside[, range[["known"]]] <- 0
  outside[is.na(outside)] <- 0

  # Where none of n simulations fell, one in n may yet fall. That bounds a hole's surprise.
  most <- log(max(2, min(range[["n"]], 10000) / 400))
  between <- hole_surprise(x, range[["holes"]], most)
  for (j in range[["whole"]]) between[which(abs(x[, j] - round(x[, j])) > 1e-4), j] <- Inf

  combined <- neighbour_surprise(x, range[["near"]], most)
  if (!is.null(range$contrasts)) {
    residual <- limit_surprise(warped %*% range$contrasts, range$residuals)
    residual[!finite_rows(x), ] <- 0
    residual[, range[["known"]]] <- 0
    combined <- pmax(combined, residual, na.rm = TRUE)
  }
  rare <- hole_surprise(warped, range[["rare"]], 0.1)
  list(outside = outside, between = between, rare = rare, combined = combined)
}

#' How far each row's surprise is beyond what chance gives in a data set of its size
#'
#' Among m rows, the k-th largest surprise has log(m / k) taken from it, as in Simes's test. That
#' allows for rows that share a parameter, and so are rare together.
#' @param surprise Numeric vector, with an element for each row.
#' @param sizes Integer vector: the numbers of consecutive rows that make up each data set.
#' @noRd
joint_excess <- function(surprise, sizes) {
  rows <- which(surprise > 0)
  set <- findInterval(rows - 1, cumsum(sizes)) + 1
  ranked <- order(set, -surprise[rows])
  rows <- rows[ranked]
  surprise[rows] <- surprise[rows] - log(sizes[set[ranked]] / sequence(rle(set[ranked])$lengths))
  surprise
}

#' The first way in which some data sets are unlike the simulations
#' @inheritParams row_surprise
#' @inheritParams joint_excess
#' @return `NULL`, or a list of its `kind`, and the `rows`, data `sets` and `columns` concerned.
#' @noRd
find_unusual <- function(x, range, sizes) {
  surprises <- row_surprise(x, range)
  for (kind in names(surprises)) {
    if (!any(surprises[[kind]] > 0)) next
    surprise <- row_maxima(surprises[[kind]])
    set <- rep(seq_along(sizes), sizes)
    sets <- unique(set[joint_excess(surprise, sizes) > (range$allowance[[kind]] %||% 0)])
    if (length(sets) == 0) next
    rows <- which(surprise > 0 & set %in% sets)
    columns <- unname(which(colSums(surprises[[kind]][rows, , drop = FALSE] > 0) > 0))
    return(list(kind = kind, rows = rows, sets = sets, columns = columns, names = colnames(x)))
  }
}
