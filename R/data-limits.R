# Where a sample of continuous values ends. Values crowd against a hard limit, and thin out in a
# tail, so the spacing of the outermost ones tells the two apart.

#' The round number at which a sample begins abruptly, or `-Inf`
#'
#' @param sorted Increasing numeric vector.
#' @noRd
round_limit <- function(sorted) {
  if (!begins_abruptly(sorted)) {
    return(-Inf)
  }
  unit <- 10^floor(log10(sorted[length(sorted)] - sorted[1]) - 1e-9) / 2
  candidates <- c(0, signif(floor(sorted[1] / unit + 1e-9) * unit, 15), -pi, -2 * pi)
  c(candidates[candidates <= sorted[1] & candidates >= loose_limit(sorted)], -Inf)[1]
}

#' Whether a sample's density stays above zero right down to its lowest value
#'
#' If so, the lowest 20 values span about a tenth of what the lowest 200 do. In a normal or an
#' exponential tail they span about half.
#'
#' @inheritParams round_limit
#' @noRd
begins_abruptly <- function(sorted) {
  few <- min(20, length(sorted) %/% 50)
  few >= 8 && sorted[1 + few] - sorted[1] < 0.2 * (sorted[1 + 10 * few] - sorted[1])
}

#' A limit that lies as far below a sample as its lowest ten values reach
#'
#' Where the sample begins abruptly, the true limit is beyond this once in a thousand times.
#'
#' @inheritParams round_limit
#' @noRd
loose_limit <- function(sorted) {
  2 * sorted[1] - sorted[min(11, length(sorted))]
}
