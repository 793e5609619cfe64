# A custom prior need not state its bounds, so they are read from its draws. They shape only the
# estimator's domain: the prior itself still accepts any value. A bound is an "edge", where the
# draws stop abruptly, or a "natural" limit such as 0, which they approach and never cross.

#' A parameter's stated bounds, with those that its draws show in place of infinite ones
#' @param lower,upper Numbers.
#' @param draws,more_draws Numeric vectors. The second is evaluated only if the first shows a bound.
#' @return A numeric vector of the two bounds.
#' @noRd
shown_bounds <- function(lower, upper, draws, more_draws) {
  find <- function(sign) {
    values <- sort(sign * draws)
    is_likely <- is_edge(values, 1.6) || natural_floor(values, sign, 0.5) > -Inf
    if (is_likely) sign * shown_floor(sort(sign * more_draws), sign) else -sign * Inf
  }
  bounds <- c(if (is.finite(lower)) lower else find(1), if (is.finite(upper)) upper else find(-1))
  # A probability's draws may come close to only one of 0 and 1, yet both are bounds.
  is_probability <- !any(is.finite(c(lower, upper))) && any(bounds == 0:1) &&
    all(more_draws >= 0 & more_draws <= 1) && diff(range(more_draws)) > 0.25
  if (is_probability) ifelse(is.finite(bounds), bounds, 0:1) else bounds
}

#' The lower bound that draws show, or `-Inf`
#' @param values Sorted numeric vector: the draws times `sign`.
#' @param sign Number: 1, or -1 to find an upper bound.
#' @noRd
shown_floor <- function(values, sign) {
  natural <- natural_floor(values, sign, 10)
  # Among fewer draws, a tail looks more like an edge.
  caution <- 1 + sum(length(values) < c(20000, 2000)) / 2
  if (!is_edge(values, 2 * caution) || !is_edge(values, 1.4, ranks = c(10, 50, 250))) {
    return(natural)
  }
  # The edge lies at most about `reach` below the least draw. It is taken to be a round number in
  # that stretch, or else the least draw, which leaves out about 1 / length(values) of the mass.
  reach <- values[30] - values[1]
  unit <- 10^ceiling(log10(10 * reach))
  round <- signif(floor(values[1] / unit) * unit, 15)
  if (isTRUE(round <= values[1] && values[1] - round <= reach)) {
    round
  } else if (values[1] - natural <= 3 * reach || (natural > -Inf && !is_edge(values, 4))) {
    natural # it is near, or the density fades fast towards it, as an inverse gamma's does at 0
  } else {
    values[1]
  }
}

#' Whether the lowest draws crowd against an edge, and do not thin out as a tail does
#'
#' With a density like `d^(a - 1)` at a distance `d` from an edge, the draw of rank `k` lies at a
#' distance like `k^(1 / a)`. So the second gap between the default ranks is `10^(1 / a)` times the
#' first: 10 for a uniform, against 1.3 for a normal tail and 1 for an exponential one.
#' @param values Sorted numeric vector.
#' @param ratio Number: the least ratio of the gaps at an edge.
#' @param ranks Three increasing integers, which shrink in proportion for under 3,000 values.
#' @noRd
is_edge <- function(values, ratio, ranks = c(10, 100, 1000)) {
  gaps <- diff(values[ceiling(ranks * min(1, length(values) / 3000))])
  gaps[2] >= ratio * gaps[1]
}

#' The natural limit (0, 1, -1 or 100) that draws approach from above but do not cross, or `-Inf`
#' @param expected Number. A limit counts only if a normal with the draws' mean and sd would put at
#'   least this many beyond it, so that it is no accident that none is there.
#' @inheritParams shown_floor
#' @noRd
natural_floor <- function(values, sign, expected) {
  limits <- sign * c(0, 1, -1, 100)
  spread <- stats::sd(values)
  beyond <- length(values) * stats::pnorm(limits, mean(values), spread)
  c(limits[which(limits <= values[1] & values[1] - limits < spread & beyond >= expected)], -Inf)[1]
}

#' Find the groups of adjacent columns that sum to one in every draw
#' @param draws Matrix.
#' @return For each column, the number of the first column of its group, or 0 if it is in none.
#' @noRd
shown_simplexes <- function(draws) {
  is_share <- apply(draws, 2, function(x) {
    all(x >= 0) && length(unique(x)) > min(max_levels, length(x) / 2)
  })
  firsts <- integer(ncol(draws))
  for (first in which(is_share)) {
    last <- first - 1 + sum(cumprod(cumsum(draws[1, first:ncol(draws)]) < 1 + 2e-6))
    columns <- first:last
    is_whole <- last > first && all(is_share[columns] & firsts[columns] == 0) &&
      all(abs(rowSums(draws[, columns]) - 1) < 2e-6)
    if (is_whole) firsts[columns] <- first
  }
  firsts
}
