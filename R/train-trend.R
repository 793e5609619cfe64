# A network is slow to learn a curve to a hundredth of its range. Where the noise is smaller still,
# its error hides the noise, and an emulator misweighs modes. So such outputs first get a smooth
# trend in closed form, and the emulator learns what is left. That shift has no Jacobian.
#
# The trend is a ridge regression on the scaled parameters z, and on exp(-|z - k|^2 / (2 width^2))
# for some knots k.

n_knots <- 150L
# A trend is kept if it leaves at most this share of the variance that a straight line leaves.
trend_share <- 0.01

#' Take a smooth trend out of the outputs that have little noise around one
#' @param cases List of the matrices `targets`, and `context`, which are the parameters.
#' @param domain List of the targets' margins.
#' @param held_out A split. Only its training rows shape the trend.
#' @return A list of the new `cases` and `domain`, and the `trend` or `NULL`.
#' @noRd
remove_trend <- function(cases, domain, held_out) {
  unchanged <- list(cases = cases, domain = domain)
  rows <- c(thin_rows(cbind(which(!held_out)), 2000))
  reals <- which(vapply(domain, margin_kind, "") == "real")
  theta <- cases$context[rows, , drop = FALSE]
  if (length(reals) == 0 || length(rows) < 10 * (ncol(theta) + 5)) {
    return(unchanged)
  }
  x <- cases$targets[rows, reals, drop = FALSE]
  basis <- list(centre = colMeans(theta), scale = pmax(apply(theta, 2, stats::sd), 1e-300))
  basis$knots <- thin_rows(scale(theta, basis$centre, basis$scale), min(n_knots, length(rows) / 4))
  fits <- lapply(c(0.25, 1) * sqrt(ncol(theta)), function(width) {
    c(ridge_regression(trend_features(c(basis, width = width), theta), x), width = width)
  })
  best <- fits[[which.min(vapply(fits, `[[`, 0, "loss"))]]
  straight <- cbind(stats::.lm.fit(cbind(1, scale(theta, basis$centre, basis$scale)), x)$residuals)
  kept <- which(colMeans(best$errors^2) < trend_share * colMeans(straight^2))
  if (length(kept) == 0) {
    return(unchanged)
  }
  trend <- c(basis, list(
    width = best$width, columns = reals[kept], means = colMeans(x)[kept],
    coefficients = best$coefficients[, kept, drop = FALSE]
  ))
  cases$targets <- shift_by_trend(trend, cases$targets, cases$context, -1)
  # A row that shaped the trend lies nearer to it than a new one would.
  cases$targets[rows, trend$columns] <- best$errors[, kept]
  list(cases = cases, domain = replace(domain, trend$columns, list(new_margin())), trend = trend)
}

#' Add a trend to targets, or subtract it
#' @param trend List from `remove_trend()`, or `NULL`.
#' @param targets,theta Matrices with equally many rows.
#' @param sign Number: 1 or -1.
#' @noRd
shift_by_trend <- function(trend, targets, theta, sign) {
  all_rows <- if (!is.null(trend)) seq_len(nrow(theta))
  for (rows in split(all_rows %||% integer(), (all_rows - 1) %/% 2000)) {
    curve <- trend_features(trend, theta[rows, , drop = FALSE]) %*% trend$coefficients
    targets[rows, trend$columns] <- targets[rows, trend$columns] +
      sign * (curve + rep(trend$means, each = length(rows)))
  }
  targets
}

#' The columns on which a trend is regressed
#' @inheritParams shift_by_trend
#' @noRd
trend_features <- function(trend, theta) {
  z <- scale(theta, trend$centre, trend$scale)
  closeness <- tcrossprod(
    cbind(z, -rowSums(z^2) / 2, 1), cbind(trend$knots, 1, -rowSums(trend$knots^2) / 2)
  )
  cbind(1, z, exp(closeness / trend$width^2))
}

#' Regress centred outputs on features, with the penalty that best predicts each row from the others
#' @param features,x Matrices.
#' @return A list of the `coefficients`, the `errors` of those predictions, and their `loss`.
#' @noRd
ridge_regression <- function(features, x) {
  x <- scale(x, scale = FALSE)
  axes <- eigen(crossprod(features), symmetric = TRUE)
  scores <- features %*% axes$vectors
  products <- crossprod(scores, x)
  fits <- lapply(axes$values[1] * 10^-c(4, 7, 10, 13), function(penalty) {
    weights <- 1 / (pmax(axes$values, 0) + penalty)
    errors <- (x - scores %*% (weights * products)) / c(1 - scores^2 %*% weights)
    list(
      coefficients = axes$vectors %*% (weights * products), errors = errors,
      loss = sum(log(colMeans(errors^2) + 1e-300))
    )
  })
  fits[[which.min(vapply(fits, `[[`, 0, "loss"))]]
}
