# Rows whose values were each simulated, but not together, are found by their distance from the
# nearest simulation. `neighbour_surprise()` scores new rows as data-range.R describes.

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
  # A limit is 10 + 1.25 d, where d is the greatest distance from any simulation to its fourth
  # nearest row of `reference`. The nearest may be that simulation itself.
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
    # A linear relation counts for little, as the residuals of `table_range()` already cover it.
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
