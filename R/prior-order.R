# Numbers may be mere labels, such as those of models. So a parameter is modelled as ordered only if
# the simulations show that neighbouring values are alike, or if it has too many for a softmax.

#' Give a softmax to each parameter whose order the simulations do not bear out
#' @param domain List from `cover_parameters()`.
#' @param theta Matrix.
#' @param features Matrix that describes the data of each row, perhaps with `NA`. It is evaluated
#'   only if needed.
#' @noRd
confirm_order <- function(domain, theta, features) {
  delayedAssign("scores", feature_scores(features))
  Map(function(margin, j) {
    if (!isTRUE(margin$ordered)) {
      return(margin)
    }
    width <- margin$upper - margin$lower
    levels <- if (!margin$whole) {
      margin$levels
    } else if (width < max_levels) {
      seq(margin$lower, margin$upper)
    } else {
      sort(unique(theta[, j]))
    }
    if (length(levels) > max_levels) {
      return(margin)
    }
    positions <- if (margin$whole) theta[, j] else match(theta[, j], levels)
    # With no sign either way, a softmax is the safer model if it can hold every value.
    is_complete <- !margin$whole || width < max_levels
    is_ordered <- !is_rough(positions, scores) && (!is_complete || has_trend(positions, scores))
    if (is_ordered) margin else replace(listed_margin(levels), "ordered", FALSE)
  }, domain, seq_along(domain))
}

#' Up to 200 columns and their squares, which show changes of location and of spread
#'
#' Outliers are pulled in, gaps are filled, and the result is standardised.
#' @inheritParams confirm_order
#' @noRd
feature_scores <- function(features) {
  spaced <- unique(round(seq(1, ncol(features), length.out = 200)))
  tamed <- scale(apply(features[, spaced, drop = FALSE], 2, function(values) {
    marks <- stats::quantile(values, c(0.01, 0.5, 0.99), na.rm = TRUE)
    replace(pmin(pmax(values, marks[1]), marks[3]), is.na(values), marks[2])
  }))
  scores <- scale(cbind(tamed, tamed^2))
  scores[, !is.na(scores[1, ]), drop = FALSE]
}

#' Whether the data, or the prior's probabilities, jump about from each value to the next
#'
#' Let m be a column's mean at each value. If m is smooth, its second differences are far smaller
#' than its first differences, and if it is arbitrary their squares are three times as large. Both
#' sums of squares are taken less the part that is due to noise.
#' @param positions Numeric vector of whole numbers: each simulation's place in the order.
#' @param scores Matrix from `feature_scores()`.
#' @noRd
is_rough <- function(positions, scores) {
  values <- sort(unique(positions))
  n <- tabulate(match(positions, values))
  at <- which(diff(values, 2) == 2) + 1
  at <- at[pmin(n[at - 1], n[at], n[at + 1]) > 1]
  jumps <- function(means, variances, spared) {
    bends <- (means[at - 1] - 2 * means[at] + means[at + 1])^2
    noise <- variances[at - 1] + 4 * variances[at] + variances[at + 1]
    slopes <- (means[at + 1] - means[at])^2 - variances[at + 1] - variances[at]
    kept <- rank(-bends, ties.method = "first") > spared
    excess <- sum((bends - noise)[kept])
    excess > 12 * sqrt(sum(noise[kept]^2)) && excess > sum(slopes[kept])
  }
  means <- rowsum(scores, positions) / n
  variances <- pmax(rowsum(scores^2, positions) / n - means^2, 0) / (n - 1)
  # The root of a count has a variance of 1 / 4. A mixture can follow one spike in the prior, which
  # makes three bends.
  jumps(sqrt(n), rep(1 / 4, length(n)), 3) ||
    any(vapply(seq_len(ncol(scores)), function(j) jumps(means[, j], variances[, j], 0), logical(1)))
}

#' Whether the data differ between stretches of neighbouring values
#' @inheritParams is_rough
#' @noRd
has_trend <- function(positions, scores) {
  stretch <- ceiling(8 * rank(positions) / length(positions))
  n <- c(rowsum(rep(1, length(stretch)), stretch))
  between <- colSums(rowsum(scores, stretch)^2 / n)
  any(stats::pchisq(between, length(n) - 1, lower.tail = FALSE) < 1e-4 / ncol(scores))
}
