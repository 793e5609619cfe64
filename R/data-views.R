# A view is a way to read a row of data, in the hope that a network learns more from fewer numbers.
# It is plain data, and `NULL` is the row as it is.
#
# * `name`: `"screened"`, `"summaries"`, `"components"` or `"summaries and components"`.
# * `outputs`: the number of columns that are outputs. The covariates after them always stay.
# * `summaries`: which of the row's ready-made summaries it gives: see `engine_describe_rows()`.
# * `loadings`, `center`: the weights and the origin of the principal components that it gives.
# * `columns`: the outputs that it gives as they are.

n_row_summaries <- 17L

#' Data as a view shows them
#' @param view A view.
#' @param x Matrix of data sets.
#' @noRd
apply_view <- function(view, x) {
  if (is.null(view)) {
    return(x)
  }
  is_output <- seq_len(ncol(x)) <= view$outputs
  outputs <- function() if (all(is_output)) x else x[, is_output, drop = FALSE]
  cbind(
    if (!is.null(view$summaries)) engine_describe_rows(outputs())[, view$summaries, drop = FALSE],
    if (!is.null(view$loadings)) {
      outputs() %*% view$loadings - rep(view$center %*% view$loadings, each = nrow(x))
    },
    x[, c(view$columns, which(!is_output)), drop = FALSE]
  )
}

#' The view without the outputs that show no sign of depending on the parameters, if there are some
#' @param theta,x Matrices of simulations.
#' @param outputs Integer: the number of columns that are not covariates.
#' @return A list of one view or none.
#' @noRd
screened_views <- function(theta, x, outputs) {
  x <- x[, seq_len(outputs), drop = FALSE]
  responds <- responds_to(theta, x)
  is_idle <- !responds & !apply(x, 2, is_constant)
  if (any(responds) && any(is_idle)) {
    list(list(name = "screened", outputs = outputs, columns = which(responds)))
  }
}

#' The views that summarise a row, if it is longer than they are
#' @inheritParams screened_views
#' @noRd
summary_views <- function(theta, x, outputs) {
  if (outputs <= n_row_summaries) {
    return(list())
  }
  x <- x[, seq_len(outputs), drop = FALSE]
  axes <- principal_axes(x, n_row_summaries - 1)
  summaries <- which(responds_to(theta, engine_describe_rows(x)))
  components <- which(responds_to(theta, apply_view(c(axes, outputs = outputs), x)))
  axes$loadings <- axes$loadings[, components, drop = FALSE]
  parts <- Filter(length, list(
    summaries = if (length(summaries) > 0) list(summaries = summaries),
    components = if (length(components) > 0) axes
  ))
  if (length(parts) == 2) parts$`summaries and components` <- do.call(c, unname(parts))
  unname(Map(function(name, part) c(list(name = name, outputs = outputs), part), names(parts), parts))
}

#' The leading principal axes of standardised columns
#'
#' By subspace iteration (Halko et al., 2011), whose cost follows the size of the table.
#' @param x Matrix.
#' @param count Integer.
#' @return A list of the `center`, and of `loadings` in the columns' own units.
#' @noRd
principal_axes <- function(x, count) {
  center <- colMeans(x)
  x <- x - rep(center, each = nrow(x))
  unit <- apply(x, 2, function(values) max(abs(values)))
  unit[!(unit > 1e-12 * abs(center))] <- Inf
  x <- x / rep(unit, each = nrow(x))
  spread <- pmax(sqrt(colMeans(x^2)), 1e-9)
  x <- x / rep(spread, each = nrow(x))
  basis <- matrix(stats::rnorm(ncol(x) * min(count + 4, dim(x))), ncol(x))
  for (step in 1:3) basis <- svd(crossprod(x, x %*% basis), nv = 0)$u
  axes <- basis %*% svd(x %*% basis, nu = 0)$v
  list(center = unname(center), loadings = axes[, seq_len(min(count, ncol(axes)))] / unit / spread)
}

#' Which columns change with the parameters, in level or in spread
#'
#' Each column's normal scores, and their sizes, are regressed on polynomials of the parameters'
#' ranks. The F-tests have a false discovery rate of 2%.
#' @inheritParams screened_views
#' @noRd
responds_to <- function(theta, x) {
  n <- nrow(x)
  degree <- min(4, n %/% (4 * ncol(theta)))
  if (degree < 1) {
    return(rep(TRUE, ncol(x)))
  }
  places <- function(table) (apply(table, 2, rank) - 0.5) / n
  angles <- acos(2 * places(theta) - 1)
  terms <- qr(cbind(1, do.call(cbind, lapply(seq_len(degree), function(k) cos(k * angles)))))
  basis <- qr.Q(terms)[, seq_len(terms$rank)[-1], drop = FALSE]
  scores <- stats::qnorm(places(x))
  scores <- cbind(scores, abs(scores))
  total <- colSums(scores^2) - n * colMeans(scores)^2
  explained <- colSums(crossprod(basis, scores)^2) / total
  p <- stats::pbeta(explained, ncol(basis) / 2, (n - terms$rank) / 2, lower.tail = FALSE)
  p[is.na(p) | total < 1e-6] <- 1
  rowSums(matrix(stats::p.adjust(p, "BH") <= 0.02, ncol = 2)) > 0
}

#' A view in a few words
#' @param view A view.
#' @noRd
format_view <- function(view) {
  counts <- c(
    summaries = length(view$summaries), `principal components` = ncol(view$loadings) %||% 0,
    outputs = length(view$columns)
  )
  counts <- counts[counts > 0]
  if (length(counts) > 0) {
    paste(paste(counts, names(counts), collapse = " and "), "of the", big(view$outputs))
  }
}

#' The number of columns that a view gives
#' @param view A view.
#' @param width Integer: that of the data.
#' @noRd
view_width <- function(view, width) {
  if (is.null(view)) width else ncol(apply_view(view, matrix(0, 1, width)))
}
