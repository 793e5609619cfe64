# Holes: the stretches within a column's range where no simulation fell. `hole_surprise()` scores
# new rows as data-range.R describes.

#' The empty stretches within each column
#' @param x Matrix.
#' @param columns Integer vector: those to look at.
#' @param is_whole Logical vector: which columns hold only whole numbers.
#' @return A matrix with a `column`, a `lower` and an `upper` end in each row, or `NULL`.
#' @noRd
find_holes <- function(x, columns, is_whole) {
  most <- max(2, min(100, 2e4 %/% length(columns)))
  do.call(rbind, lapply(columns, function(j) {
    sorted <- sort.int(x[, j], method = "radix")
    holes <- open_gaps(sorted, 1)
    # No hole need be stored between neighbouring whole numbers.
    if (is_whole[j]) holes <- holes[holes[, "upper"] - holes[, "lower"] > 1, , drop = FALSE]
    if (nrow(holes) == 0) {
      return(NULL)
    }
    # Leave each simulated value out in turn. If more than one would then lie in a hole, new values
    # often will too, so this column's holes are not kept.
    around <- open_gaps(sorted, 2)
    alone <- sorted[around[, "after"] + 1]
    if (sum(alone > around[, "lower"] & alone < around[, "upper"]) <= 1) {
      widest <- utils::head(order(holes[, "lower"] - holes[, "upper"]), most)
      cbind(column = j, holes[sort(widest), -1, drop = FALSE])
    }
  }))
}

#' What remains of the gaps between sorted values, once the values on each side are given a tail
#'
#' Take the 21 values nearest a gap on one side. Their tail reaches into the gap by five times their
#' mean distance from the innermost of them, so a value that came 21 times has no tail. A further
#' tenth of the gap allows for a file's rounding.
#' @param sorted Numeric vector.
#' @param step Integer: 1 for the gaps between neighbours, 2 to pass over one value.
#' @param least Number of values that a gap must have on each side.
#' @return A matrix with the position that each gap comes `after`, and its `lower` and `upper` ends.
#' @noRd
open_gaps <- function(sorted, step, least = 21) {
  n <- length(sorted)
  after <- seq.int(least, length.out = max(0, n - step - 2 * least + 2))
  # Only a gap that is twice as wide as the ten on each side together is worth a closer look.
  gap <- sorted[after + step] - sorted[after]
  inner <- sorted[pmin.int(after + step + 10L, n)] - sorted[pmax.int(after - 10L, 1L)] - gap
  after <- after[gap > 2 * inner]
  if (length(after) == 0) {
    return(cbind(after, lower = numeric(), upper = numeric()))
  }
  edge <- function(at, direction) {
    behind <- matrix(sorted[pmin(pmax(outer(at, direction * (0:20), `-`), 1), n)], ncol = 21)
    sorted[at] + 5 * rowMeans(behind - behind[, 21])
  }
  # Values that differ only in their last bits have no gap between them.
  slack <- 0.1 * (sorted[after + step] - sorted[after]) + 1e-12 * max(abs(sorted[c(1, n)]))
  gaps <- cbind(after, lower = edge(after, 1) + slack, upper = edge(after + step, -1) - slack)
  gaps[gaps[, "lower"] < gaps[, "upper"], , drop = FALSE]
}

#' Which values lie in one of some holes
#' @param values Numeric vector.
#' @param holes Matrix with the `lower` and `upper` ends of each, in ascending order.
#' @noRd
in_holes <- function(values, holes) {
  values < c(-Inf, holes[, "upper"])[findInterval(values, holes[, "lower"]) + 1]
}

#' Values that stand apart from the rest of their column, and came too seldom to be learned
#'
#' Together they are at most 20 rows, and 0.75% of all, since ordinary data have them too.
#' @param warped Matrix of warped data.
#' @inheritParams find_holes
#' @return A matrix like that of `find_holes()`.
#' @noRd
find_rare_values <- function(warped, columns) {
  n <- nrow(warped)
  most <- floor(min(20, 0.0075 * n))
  if (most == 0) {
    return(NULL)
  }
  # Values stand apart if their gap from the rest is at least as wide as the rest's whole range.
  rare_end <- function(top, bottom) {
    gaps <- -diff(top)
    count <- which(gaps > 0 & gaps >= 0.99 * (top[-1] - bottom))
    count <- count[length(count)]
    cbind(count, edge = top[count] - gaps[count] / 2)
  }
  rare <- do.call(rbind, lapply(columns, function(j) {
    values <- sort.int(warped[, j], partial = c(most + 1, n - most))
    low <- sort.int(values[seq_len(most + 1)])
    high <- sort.int(values[(n - most):n], decreasing = TRUE)
    below <- rare_end(-low, -high[most + 1])
    above <- rare_end(high, low[most + 1])
    rbind(
      if (nrow(below) > 0) c(column = j, lower = -Inf, upper = -below[[2]], count = below[[1]]),
      if (nrow(above) > 0) c(column = j, lower = above[[2]], upper = Inf, count = above[[1]])
    )
  }))
  if (!is.null(rare)) {
    rarest <- order(rare[, "count"])
    rare[sort(rarest[cumsum(rare[rarest, "count"]) <= 0.0075 * n]), 1:3, drop = FALSE]
  }
}

#' The surprise of the values that lie in holes
#' @param x Matrix, perhaps with `NA`.
#' @param holes Matrix like that of `find_holes()`, or `NULL`.
#' @param level Number: the surprise of such a value.
#' @noRd
hole_surprise <- function(x, holes, level) {
  surprise <- array(0, dim(x))
  for (own in split(seq_len(NROW(holes)), holes[, "column"] %||% integer())) {
    j <- holes[own[1], "column"]
    surprise[which(in_holes(x[, j], holes[own, , drop = FALSE])), j] <- level
  }
  surprise
}
