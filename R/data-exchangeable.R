# A simulator that returns a whole sample makes a likelihood far larger than that of one trial.

#' Suggest a simulator of one trial, if many outputs look like repeated trials
#' @param theta,x Matrices of one height.
#' @noRd
hint_at_trials <- function(theta, x) {
  if (ncol(x) >= 20 && looks_exchangeable(thin_rows(theta, 500), thin_rows(x, 500))) {
    inform(c(
      "The {ncol(x)} outputs look like repeated trials, and the fit models them as one large one.",
      i = "If they are independent given the parameters, simulate one trial, and give
           {.fn posterior} a row for each. That fit is much smaller and more accurate."
    ), class = "nsbi_exchangeable_outputs")
  }
}

#' Whether the order within each row looks random
#'
#' Then neither a value's column, nor the parameters, nor its neighbour predict its rank in the row.
#' @inheritParams hint_at_trials
#' @noRd
looks_exchangeable <- function(theta, x) {
  # Scores that are standard normal if so, to within five standard errors of their mean square.
  is_noise <- function(scores) mean(scores^2) < 1 + 5 * sqrt(2 / length(scores))
  is_shuffled <- function(values) {
    varies <- rowSums(values != values[, 1]) > 0
    if (sum(varies) < 30) {
      return(NA)
    }
    scores <- t(scale(t(values[varies, ])))
    design <- qr(cbind(1, apply(theta[varies, , drop = FALSE], 2, rank)))
    neighbours <- rowSums(scores[, -1] * scores[, -ncol(x)])
    is_noise(qr.qty(design, scores)[seq_len(design$rank), ]) &&
      is_noise((neighbours + 1) / sqrt(ncol(x)))
  }
  ranks <- t(apply(x, 1, rank))
  # The distances from the middle show a spread that changes.
  isTRUE(is_shuffled(ranks)) && !isFALSE(is_shuffled(abs(ranks - (ncol(x) + 1) / 2)))
}
