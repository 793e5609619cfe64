# The user's own functions of parameters and data, which sbc() ranks.

#' Check the quantities
#' @param quantities The argument's value, of any type.
#' @return A named list of functions.
#' @noRd
check_quantities <- function(quantities) {
  functions <- if (is.function(quantities)) list(quantities) else quantities %||% list()
  takes_two <- function(f) {
    is.function(f) && (length(formal_names(f)) > 1 || "..." %in% formal_names(f))
  }
  if (!is.list(functions) || !all(vapply(functions, takes_two, logical(1)))) {
    abort_argument(quantities, "a `function(theta, x)`, or a named list of them", "quantities")
  }
  stats::setNames(functions, rlang::names2(functions))
}

#' The rank of each quantity at the truth, among its values at the draws
#' @param quantities Named list of functions.
#' @param batch A batch: see trial_draws.R.
#' @return A matrix of trials by values, with a name on every column.
#' @noRd
quantity_ranks <- function(quantities, batch) {
  ranks <- lapply(seq_len(nrow(batch$theta)), function(i) {
    x <- take_trials(batch, i)$x
    values <- do.call(cbind, unname(Map(
      evaluate_quantity, quantities, names(quantities),
      MoreArgs = list(
        points = trial_points(batch, i),
        x = if (is.list(x)) x[[1]] else if (nrow(x) == 1) x[1, ] else x
      )
    )))
    stats::setNames(engine_rank_first(t(values)), filled_names(values, "quantity"))
  })
  if (length(unique(lengths(ranks))) > 1) {
    abort("{.arg quantities} must return as many values in every trial.")
  }
  do.call(rbind, ranks)
}

#' One quantity at each row of parameters
#' @param f Function.
#' @param name String, which may be empty.
#' @param points Matrix.
#' @param x Numeric vector or matrix: one trial's data.
#' @noRd
evaluate_quantity <- function(f, name, points, x) {
  hint <- "{.arg theta} is one named vector. For a matrix of draws, use {.fn vectorized}."
  by_row <- !inherits(f, "nsbi_vectorized")
  values <- withCallingHandlers(
    if (by_row) {
      rows <- lapply(seq_len(nrow(points)), function(k) f(points[k, ], x))
      if (length(unique(lengths(rows))) == 1) do.call(rbind, rows)
    } else {
      f(points, x)
    },
    error = function(error) {
      abort(c("{.arg quantities} failed.", i = if (by_row) hint), parent = error)
    }
  )
  if (is.data.frame(values)) values <- as.matrix(values)
  if (!is_number_like(values) || NROW(values) != nrow(points) || NCOL(values) == 0 ||
        anyNA(values)) {
    abort("{.arg quantities} must give as many numbers for each draw, and no NA, but gave
           {describe(values)} for {nrow(points)} draws.")
  }
  # Arithmetic carries the names of parameters and data along.
  own <- rlang::names2(cbind(values)[1, ])
  own[own %in% c(colnames(points), names(x), "values")] <- ""
  if (name != "") {
    own <- if (length(own) == 1) name else paste0(name, "_", ifelse(own == "", seq_along(own), own))
  }
  matrix(as.double(values), nrow(points), dimnames = list(NULL, own))
}
