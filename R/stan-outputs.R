# What encode_columns() does to the trials, as Stan statements.

#' Write the columns that the estimator was trained on, from the Stan matrix `x` of trials
#'
#' @param out List from `stan_writer()`.
#' @param fit A fit.
#' @return A list of `data`, which has a Stan vector for each column, and of `terms`, one-row
#'   matrices that sum to the log-Jacobian.
#' @noRd
stan_outputs <- function(out, fit) {
  columns <- fit[["x_columns"]] %||% rep(list(new_column("real", new_margin())), fit$dim_x)
  read <- c(apply_view(fit$de$view, rbind(seq_along(columns))))
  parts <- Map(stan_output, list(out), columns[read], sprintf("col(x, %d)", read))
  lapply(c(data = "data", terms = "terms"), function(name) unlist(lapply(parts, `[[`, name)))
}

#' The same for one output
#'
#' @param column List from `new_column()`.
#' @param values String: a Stan vector.
#' @inheritParams stan_outputs
#' @noRd
stan_output <- function(out, column, values) {
  rule <- column$rule
  if (column$type == "derived") {
    return(list(terms = if (!is.null(rule)) {
      out$call(
        "rule", values, sprintf("col(x, %d)", rule$source), nrow(rule$stretches),
        out$segment(c(rule$tolerance, t(rule$stretches)))
      )
    }))
  }
  kinds <- terms <- NULL
  if (has_kinds(column) || column$base > 0) {
    relation <- match(column$relation, c("free", "above", "below", "share")) - 1
    measured <- out$declare(3, TRUE, out$call(
      "measure", values, sprintf("col(x, %d)", max(column$base, 1)), length(column$atoms),
      out$segment(c(relation, column$ties, column$atoms, column$tolerance))
    ))
    if (has_kinds(column)) kinds <- paste0(measured$name, "[1]'")
    values <- paste0(measured$name, "[2]'")
    terms <- stan_rows(measured, 3)$name
  }
  if (!is.null(column$lattice)) {
    points <- c(column$lattice$origin, column$lattice$step, taken_points(column))
    values <- out$call("lattice", values, out$segment(points))
  }
  list(data = c(kinds, values), terms = terms)
}
