# A view is a way to read a row of data, in the hope that a network learns more from fewer numbers.
# It is plain data, and `NULL` is the row as it is.
#
# * `name`: `"screened"`, `"summaries"`, `"components"`, `"summaries and components"` or
#   `"described"`.
# * `form`: that of sets, series or sources, which it gives by their `fixed_context()` alone. Such a
#   view has no other field.
# * `outputs`: the number of columns that are outputs. The covariates after them always stay.
# * `summaries`: which of the row's ready-made summaries it gives: see `engine_describe_rows()`.
# * `loadings`, `center`: the weights and the origin of the principal components that it gives.
# * `warps`: any that the outputs pass through before those weights.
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
  if (!is.null(view$form)) {
    return(fixed_context(view$form, x))
  }
  is_output <- seq_len(ncol(x)) <= view$outputs
  outputs <- function() if (all(is_output)) x else x[, is_output, drop = FALSE]
  cbind(
    if (!is.null(view$summaries)) engine_describe_rows(outputs())[, view$summaries, drop = FALSE],
    if (!is.null(view$loadings)) {
      warped <- if (is.null(view$warps)) outputs() else engine_warp(view$warps, outputs())
      warped %*% view$loadings - rep(view$center %*% view$loadings, each = nrow(x))
    },
    x[, c(view$columns, which(!is_output)), drop = FALSE]
  )
}

#' The view that leaves out the embeddings
#'
#' Their ready-made summaries are a row, which can be emulated. From few simulations that often
#' teaches a network more than the embeddings can learn.
#' @param form A form.
#' @noRd
described_view <- function(form) {
  list(name = "described", form = replace(form, "covariates", list(NULL)))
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
  axes <- principal_axes(theta, x, n_row_summaries - 1)
  summaries <- which(responds_to(theta, engine_describe_rows(x)))
  components <- which(responds_to(theta, apply_view(c(axes, outputs = outputs), x)))
  axes$loadings <- axes$loadings[, components, drop = FALSE]
  parts <- Filter(length, list(
    summaries = if (length(summaries) > 0) list(summaries = summaries),
    components = if (length(components) > 0) axes
  ))
  if (length(parts) == 2) parts$`summaries and components` <- do.call(c, unname(parts))
  lapply(names(parts), function(name) c(list(name = name, outputs = outputs), parts[[name]]))
}

#' The view of all a long row's summaries
#'
#' Models often differ only in how two summaries go together, as a variance does with a mean, so
#' none is left out for saying nothing by itself.
#' @inheritParams screened_views
#' @noRd
whole_summary_views <- function(theta, x, outputs) {
  if (outputs > n_row_summaries) {
    list(list(name = "summaries", outputs = outputs, summaries = seq_len(n_row_summaries)))
  }
}

#' The view of a row on all the principal axes of its warped outputs
#'
#' Summaries are often nearly collinear, and models differ in the small contrasts between them. A
#' network is slow to find those, but here each gets a column of its own.
#' @inheritParams screened_views
#' @noRd
rotated_views <- function(theta, x, outputs) {
  if (outputs < 4 || outputs > min(max_parameters, nrow(x) / 10)) {
    return(list())
  }
  x <- x[, seq_len(outputs), drop = FALSE]
  warps <- engine_choose_warps(x)
  axes <- eigen(crossprod(engine_warp(warps, x)) / nrow(x), symmetric = TRUE)
  # An axis with no spread would show only rounding.
  loadings <- axes$vectors[, axes$values > 1e-8 * axes$values[1], drop = FALSE]
  if (ncol(loadings) > 0) {
    list(list(
      name = "components", outputs = outputs, warps = warps, center = numeric(outputs),
      loadings = loadings
    ))
  }
}

#' The leading principal axes of some columns, each in units of what the parameters leave
#' unexplained
#'
#' In units of its whole spread, a column that is nearly all noise would count as much as any. The
#' axes are found by subspace iteration (Halko et al., 2011), whose cost follows the table's size.
#' @param count Integer.
#' @inheritParams screened_views
#' @return A list of the `center`, and of `loadings` in the columns' own units.
#' @noRd
principal_axes <- function(theta, x, count) {
  center <- colMeans(x)
  x <- x - rep(center, each = nrow(x))
  unit <- apply(x, 2, function(values) max(abs(values)))
  unit[!(unit > 1e-12 * abs(center))] <- Inf
  x <- x / rep(unit, each = nrow(x))
  total <- colSums(x^2)
  noise <- total - colSums(crossprod(smooth_terms(theta), x)^2)
  noise <- sqrt(pmax(noise, 1e-4 * total, 1e-18) / nrow(x))
  x <- x / rep(noise, each = nrow(x))
  basis <- matrix(stats::rnorm(ncol(x) * min(count + 4, dim(x))), ncol(x))
  for (step in 1:3) basis <- svd(crossprod(x, x %*% basis), nv = 0)$u
  axes <- basis %*% svd(x %*% basis, nu = 0, nv = min(count, ncol(basis)))$v
  list(center = unname(center), loadings = axes / unit / noise)
}

#' Which columns change with the parameters, in level or in spread
#'
#' Each column's normal scores, and their sizes, are regressed on polynomials of the parameters'
#' ranks. The F-tests have a false discovery rate of 2%.
#' @inheritParams screened_views
#' @noRd
responds_to <- function(theta, x) {
  n <- nrow(x)
  terms <- smooth_terms(theta)
  if (ncol(terms) == 0) {
    return(rep(TRUE, ncol(x)))
  }
  scores <- stats::qnorm(column_places(x))
  scores <- cbind(scores, abs(scores))
  total <- colSums(scores^2) - n * colMeans(scores)^2
  explained <- colSums(crossprod(terms, scores)^2) / total
  p <- stats::pbeta(explained, ncol(terms) / 2, (n - 1 - ncol(terms)) / 2, lower.tail = FALSE)
  p[is.na(p) | total < 1e-6] <- 1
  rowSums(matrix(stats::p.adjust(p, "BH") <= 0.02, ncol = 2)) > 0
}

#' Orthonormal, centred polynomials of each parameter's ranks, as far as the rows allow
#' @inheritParams screened_views
#' @noRd
smooth_terms <- function(theta) {
  degree <- min(max(4, 12 %/% ncol(theta)), nrow(theta) %/% (4 * ncol(theta)))
  angles <- acos(2 * column_places(theta) - 1)
  terms <- qr(do.call(cbind, c(list(rep(1, nrow(theta))), lapply(seq_len(degree), function(k) {
    cos(k * angles)
  }))))
  qr.Q(terms)[, seq_len(terms$rank)[-1], drop = FALSE]
}

#' The ranks within each column, scaled to lie between 0 and 1
#' @param table Matrix.
#' @noRd
column_places <- function(table) (apply(table, 2, rank) - 0.5) / nrow(table)

#' A view in a few words
#' @param view A view.
#' @noRd
format_view <- function(view) {
  if (!is.null(view$form)) {
    return("ready-made summaries, which predicted better than the embedding")
  }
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
