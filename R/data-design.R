# A fit can interpolate between covariates only where the simulations lie close together. Anywhere
# else its answer is arbitrary and looks as sharp as any other, so such data are refused.

# A covariate with fewer different values than this is known at those values alone.
min_dense_levels <- 10

#' Which covariates the simulations cover
#' @param covariates Matrix with a row for each simulation.
#' @return The `x_range$design` of a fit: see docs/format.md.
#' @noRd
covariate_design <- function(covariates) {
  columns <- lapply(seq_len(ncol(covariates)), function(j) covered_values(covariates[, j]))
  sparse <- which(lengths(lapply(columns, `[[`, "levels")) > 0)
  ids <- row_ids(covariates)
  distinct <- covariates[ids == seq_along(ids), , drop = FALSE]
  list(
    columns = columns,
    combinations = if (length(sparse) > 1) seen_combinations(covariates[, sparse], sparse),
    near = if (length(sparse) < length(columns)) {
      find_neighbourhoods(distinct, which(apply(distinct, 2, function(v) any(v != v[1]))))
    }
  )
}

#' The values of one covariate that the simulations cover
#' @param values Numeric vector.
#' @return For a covariate with few values, a list of those `levels`. Otherwise a list of:
#' * `range`, `n`: the range and the number of the values.
#' * `warp`: the map from `engine_choose_warps()` that makes them roughly normal.
#' * `holes`: the gaps that span over 15% of the warped range.
#' * `ends`, `tails`: that range with a margin, and the scale of its tail at each end.
#' @noRd
covered_values <- function(values) {
  # Values that differ by a rounding error, as 0.3 and 0.1 * 3 do, are one level.
  levels <- sort(unique(values))
  levels <- levels[c(TRUE, diff(levels) > 1e-13 * abs(levels[-1]))]
  if (length(levels) < min_dense_levels) {
    return(list(levels = levels))
  }
  warp <- engine_choose_warps(cbind(levels))
  values <- sort(values)
  sorted <- c(engine_warp(warp, cbind(values)))
  n <- length(sorted)
  span <- sorted[n] - sorted[1]
  holes <- open_gaps(values, 1, least = 1)
  is_wide <- sorted[holes[, "after"] + 1] - sorted[holes[, "after"]] > 0.15 * span
  # Covariates that are drawn from a table repeat, so their `tails` may be 0. The margin still lets
  # a new value lie about eight spacings beyond the ends.
  margin <- min(0.05, max(0.01, 8 / length(levels)))
  tail_scale <- function(values) mean(values[seq_len(tail_size(n))]) - values[tail_size(n) + 1]
  list(
    range = range(levels), warp = warp, holes = holes[is_wide, -1, drop = FALSE], n = n,
    ends = sorted[c(1, n)] + c(-1, 1) * margin * span,
    tails = c(tail_scale(sorted), tail_scale(rev(sorted)))
  )
}

#' The combinations of levels that were simulated, if each came 3 times, so that none is missed
#' @param covariates Matrix of those with few levels.
#' @param columns Integer vector: their positions among all covariates.
#' @return A list of the `columns` and the distinct `rows`, or `NULL`.
#' @noRd
seen_combinations <- function(covariates, columns) {
  counts <- tabulate(row_ids(covariates))
  if (!any(counts %in% 1:2) && sum(counts > 0) <= 10000) {
    list(columns = columns, rows = unname(covariates[which(counts > 0), , drop = FALSE]))
  }
}

#' The level that each value stands for, or `NA`
#'
#' For rounding in a file, it may be off by 2% of the distance to the next level.
#' @param values,levels Numeric vectors, the second in ascending order.
#' @noRd
match_levels <- function(values, levels) {
  gaps <- diff(levels)
  slack <- if (length(gaps) == 0) 1e-3 * abs(levels) else 0.02 * pmin(c(Inf, gaps), c(gaps, Inf))
  nearest <- findInterval(values, levels[-1] - gaps / 2) + 1
  replace(nearest, abs(values - levels[nearest]) > slack[nearest], NA)
}

#' Which values of a covariate the simulations cover
#' @param values Numeric vector.
#' @param covered List from `covered_values()`.
#' @noRd
is_covered <- function(values, covered) {
  if (!is.null(covered$levels)) {
    return(!is.na(match_levels(values, covered$levels)))
  }
  # Values from the same distribution may pass the extremes, and the more of them the further.
  limits <- covered$ends + covered$tails * tail_reach(covered$n, 2e4 * length(values))
  warped <- c(engine_warp(covered$warp, cbind(values)))
  warped >= limits[1] & warped <= limits[2] & !in_holes(values, covered$holes)
}

#' The first row whose covariates were each simulated, but not together
#' @param covariates Matrix.
#' @param design List from `covariate_design()`.
#' @return A list of the `row`, which may be `NA`, and the `columns`.
#' @noRd
find_new_combination <- function(covariates, design) {
  seen <- design$combinations
  if (!is.null(seen)) {
    rows <- rbind(seen$rows, covariates[, seen$columns, drop = FALSE])
    for (k in seq_along(seen$columns)) {
      rows[, k] <- match_levels(rows[, k], design$columns[[seen$columns[k]]]$levels)
    }
    row <- which(row_ids(rows) > nrow(seen$rows))[1] - nrow(seen$rows)
    if (!is.na(row)) {
      return(list(row = row, columns = seen$columns))
    }
  }
  surprise <- neighbour_surprise(covariates, design$near, Inf)
  row <- which(joint_excess(row_maxima(surprise), nrow(covariates)) > 1)[1]
  list(row = row, columns = which(surprise[row, ] > 0))
}

#' The simulated values of a covariate, in words
#' @inheritParams is_covered
#' @noRd
describe_covered <- function(covered) {
  if (!is.null(covered$levels)) {
    return(paste0("They had only ", toString(signif(covered$levels, 7)), "."))
  }
  ends <- signif(covered$range, 7)
  gaps <- if (nrow(covered$holes) > 0) ", with gaps"
  paste0("They ran from ", ends[1], " to ", ends[2], gaps, ".")
}
