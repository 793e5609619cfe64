# Where the simulations leave room within their range: between the values of one column, and between
# the combinations of several. Each `*_surprise()` scores new rows as data_range.R describes.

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
    # New values fall in holes as often as the simulated ones would, each if it were left out.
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
#' A tail reaches five times as far as its last 21 values lie beyond the first of them, on average,
#' so a value that came 21 times has none. A tenth of the gap more allows for a file's rounding.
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
  inner <- sorted[pmin(after + step + 10, n)] - sorted[pmax(after - 10, 1)] - gap
  after <- after[gap > 2 * inner]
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
  # Apart means further from the rest than these are from each other.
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

#' What it takes to find a row that has no simulation near it
#'
#' Distances are between ranks, from 0 to 200, so that every margin is evenly filled. They are taken
#' within a few groups of columns, because many unrelated columns would hide a hole in two.
#' @param x Matrix.
#' @param columns Integer vector: those that vary.
#' @param known Integer vector: columns whose combinations with each other do not count.
#' @return `NULL`, or a list of the `columns` used, their `quantiles`, the `ranks` of up to 2,000
#'   rows, the `groups` as positions in `columns`, and the `limits` on distance within each.
#' @noRd
find_neighbourhoods <- function(x, columns, known = integer()) {
  if (!length(columns) %in% 2:200 || nrow(x) < 20) {
    return(NULL)
  }
  # In random order, so that a search soon meets a near row.
  x <- x[with_fixed_stream(sample.int(nrow(x), min(nrow(x), 10000))), columns, drop = FALSE]
  quantiles <- unname(apply(x, 2, stats::quantile, (1:100 - 0.5) / 100, names = FALSE, type = 1))
  ranks <- rank_among(x, quantiles)
  reference <- head_rows(ranks, min(nrow(x), 2000))
  groups <- c(
    emptiest_pairs(reference, which(columns %in% known)),
    if (length(columns) %in% 3:10) list(seq_along(columns))
  )
  if (length(groups) == 0) {
    return(NULL)
  }
  # Beyond the loneliest simulation's distance to its fourth neighbour, which may be itself.
  limits <- vapply(groups, function(group) {
    loneliest <- 0
    # The largest distance among a few rows cuts short the search for most others.
    for (n in pmin(c(20, 500, Inf), nrow(ranks))) {
      distances <- engine_distances(head_rows(ranks, n), reference, group, 4L, loneliest)
      loneliest <- max(loneliest, distances)
    }
    10 + 1.25 * loneliest
  }, numeric(1))
  used <- sort(unique(unlist(groups)))
  list(
    columns = columns[used], quantiles = quantiles[, used], groups = lapply(groups, match, used),
    ranks = `storage.mode<-`(reference[, used], "raw"), limits = limits
  )
}

#' Each value's rank among its column's quantiles, doubled so that the middle of a tie is whole
#' @param x,quantiles Matrices of one width.
#' @noRd
rank_among <- function(x, quantiles) {
  for (j in seq_len(ncol(x))) {
    x[, j] <- findInterval(x[, j], quantiles[, j]) +
      findInterval(x[, j], quantiles[, j], left.open = TRUE)
  }
  unname(x)
}

#' Up to ten pairs of columns that leave cells of an 8 by 8 grid empty, as unrelated ones would not
#' @param ranks Matrix from `rank_among()`.
#' @inheritParams find_neighbourhoods
#' @return A list of integer vectors.
#' @noRd
emptiest_pairs <- function(ranks, known) {
  pairs <- column_pairs(ncol(ranks))
  pairs <- utils::head(pairs[!(pairs[, 1] %in% known & pairs[, 2] %in% known), , drop = FALSE], 500)
  bins <- `storage.mode<-`(ranks %/% 25.1, "integer")
  shares <- apply(bins + 1L, 2, tabulate, 8) / nrow(bins)
  scores <- vapply(seq_len(nrow(pairs)), function(k) {
    pair <- pairs[k, ]
    counts <- tabulate(bins[, pair[1]] + 8L * bins[, pair[2]] + 1L, 64)
    expected <- outer(shares[, pair[1]], shares[, pair[2]])
    empty <- sum(expected[counts == 0 & expected * nrow(bins) > 3])
    if (empty == 0) return(0)
    # A straight line is what the residuals in `data_range()` check already.
    empty * (1.01 - stats::cor(ranks[, pair[1]], ranks[, pair[2]])^2)
  }, numeric(1))
  lapply(utils::head(order(-scores), min(10, sum(scores > 0))), function(k) pairs[k, ])
}

#' The surprise of rows that have no simulation near them, in the columns concerned
#' @param x Matrix, perhaps with `NA`.
#' @param near List from `find_neighbourhoods()`, or `NULL`.
#' @param most Number: the highest surprise to give.
#' @noRd
neighbour_surprise <- function(x, near, most) {
  surprise <- array(0, dim(x))
  x <- x[, near$columns, drop = FALSE]
  ranks <- rank_among(x, near$quantiles)
  reference <- `storage.mode<-`(near$ranks, "double")
  is_named <- logical(nrow(x))
  for (g in seq_along(near$groups)) {
    group <- near$groups[[g]]
    limit <- near$limits[g]
    excess <- function(ranks) engine_distances(ranks, reference, group, 1L, limit) / limit - 1
    beyond <- excess(ranks)
    rows <- which(beyond > 0 & !(is_named & length(group) > 2))
    if (length(rows) == 0) next
    # A repeated value that a file has rounded would otherwise lose its rank.
    rounded <- rank_among(snap_to_ties(x[rows, , drop = FALSE], near$quantiles), near$quantiles)
    scores <- pmin(10 * pmin(beyond[rows], excess(rounded)), most)
    columns <- near$columns[group]
    surprise[rows, columns] <- pmax(surprise[rows, columns], scores)
    is_named[rows[scores > 0]] <- TRUE
  }
  surprise
}

#' Move values to the nearest of their column's quantiles, if that is within 1% of the column's span
#' @inheritParams rank_among
#' @noRd
snap_to_ties <- function(x, quantiles) {
  for (j in seq_len(ncol(x))) {
    levels <- unique(quantiles[, j])
    nearest <- levels[findInterval(x[, j], levels[-1] / 2 + levels[-length(levels)] / 2) + 1]
    rows <- which(abs(x[, j] - nearest) <= 0.01 * diff(range(levels)))
    x[rows, j] <- nearest[rows]
  }
  x
}
