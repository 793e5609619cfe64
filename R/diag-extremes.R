# How extreme each data set is among the others, as the log of its rank: the lower, the further out.
# No step knows which data set is the observation, so a rank among them is an exact p-value.

#' The log of each score's rank from the top, with credit for the lead of the highest
#'
#' Among many features, many data sets come first in one. To tell a gross outlier from these, the
#' first gets the rank `exp(-lead / scale)` in place of 1. `lead` is its distance from the second,
#' and `scale` the mean excess of the next 5% over the least of those. If the tail is exponential,
#' this rank is uniform on (0, 1).
#' @param scores Numeric vector of at least six standardised values.
#' @noRd
log_ranks <- function(scores) {
  sorted <- sort.int(scores, method = "radix")
  n <- length(scores)
  runners_up <- sorted[n - seq_len(max(5, n %/% 20))]
  scale <- max(mean(runners_up) - min(runners_up), 0.1)
  ranks <- log(n - findInterval(scores, sorted, left.open = TRUE))
  replace(ranks, ranks == 0, (runners_up[1] - sorted[n]) / scale)
}

#' The log-rank of each value in the nearer tail of its column
#' @param table Matrix of standardised features, with a row for each data set. Any attribute
#'   `emphasis` has a number for each column, by which its ranks are divided.
#' @noRd
tail_log_ranks <- function(table) {
  ranks <- apply(unname(table), 2, function(scores) pmin(log_ranks(scores), log_ranks(-scores)))
  ranks - rep(log(attr(table, "emphasis") %||% 1), each = nrow(table))
}

#' Rank data sets by their most extreme feature
#' @inheritParams tail_log_ranks
#' @noRd
single_log_ranks <- function(table) {
  log_ranks(row_maxima(-tail_log_ranks(table)))
}

#' Rank data sets by their maximum mean discrepancy (MMD), and by their largest absolute feature
#' @inheritParams tail_log_ranks
#' @param mmd Matrix with a column for each bandwidth.
#' @noRd
joint_log_ranks <- function(table, mmd) {
  deviation <- row_maxima(abs(table))
  ranks <- apply(-cbind(mmd, deviation), 2, rank, ties.method = "max")
  # The best rank decides, and the mean rank breaks its ties.
  standing <- rowMeans(ranks) / (nrow(table) + 1) - row_maxima(-ranks)
  # An MMD is bounded, so only the largest feature gets credit for a lead, as in `log_ranks()`. It
  # is one of `ncol(ranks)` tests, so its rank is multiplied by that number.
  pmin(log(rank(standing, ties.method = "max") - 0.5), log_ranks(deviation) + log(ncol(ranks)))
}

#' For each column, the share of the other rows below the last, with ties counting half
#' @param table Matrix.
#' @noRd
last_quantiles <- function(table) {
  own <- nrow(table)
  rowMeans(sign(unname(table[own, ]) - t(table[-own, , drop = FALSE])) + 1) / 2
}

#' Up to five features in which the last data set is in the outer 1%, such as `"y (low)"`
#' @inheritParams tail_log_ranks
#' @param least Integer: name this many of the most extreme in any case.
#' @noRd
unusual_features <- function(table, least) {
  quantiles <- last_quantiles(table)
  is_far <- pmin(quantiles, 1 - quantiles) < 0.01
  # Clear failures tie, and so keep the order of the columns, in which the plainest come first.
  ranked <- order(!is_far, pmax(tail_log_ranks(table)[nrow(table), ], 0))
  labels <- paste(colnames(table), ifelse(quantiles < 0.5, "(low)", "(high)"))
  utils::head(unique(labels[utils::head(ranked, max(least, sum(is_far)))]), 5)
}
