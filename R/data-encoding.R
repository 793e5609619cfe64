# Between the user's columns and those that the engine models. A column with atoms or ties becomes
# two: a choice of its kind of value, and a measure that is absent (NaN) unless the kind is 0. So
#
#   p(x) = P(kind) for an atom or a tie, and P(kind = 0) p(measure | kind = 0) |d measure / dx|
#
# for any other value. A derived column becomes none. See data-columns.R for the descriptions.

#' Whether some of a column's values have a probability of their own, beside its others
#'
#' @param column List from `new_column()`.
#' @noRd
has_kinds <- function(column) {
  length(column$atoms) > 0 || column$ties
}

#' The number of the atom that each value equals, or 0
#'
#' @param values Numeric vector.
#' @inheritParams has_kinds
#' @noRd
atom_numbers <- function(values, column) {
  atom <- findInterval(values, column$atoms - column$tolerance)
  atom * (values <= c(-Inf, column$atoms + column$tolerance)[atom + 1])
}

#' The kind and the measure of each value in a column
#'
#' @param x Matrix of all the columns.
#' @param j Integer: the column's number.
#' @inheritParams has_kinds
#' @return A list of `kind`, `value` and the measure's `log_slope`.
#' @noRd
measure_column <- function(x, j, column) {
  values <- x[, j]
  base <- x[, column$base]
  kind <- atom_numbers(values, column)
  if (column$ties) kind[kind == 0 & values == base] <- length(column$atoms) + 1
  measure <- switch(column$relation,
    free = values, above = values - base, below = base - values,
    share = ifelse(base > 0, values / base, -1)
  )
  if (!is.null(column$lattice)) {
    # The points that atoms take are left out, so that no probability is wasted on them.
    taken <- taken_points(column)
    measure <- lattice_index(measure, column$lattice)
    measure <- measure - findInterval(measure, taken) + sum(taken < 0)
  } else if (length(column$margin$levels) > 0) {
    measure <- snap_to_levels(measure, column$margin$levels)
  }
  log_slope <- if (column$relation == "share") -log(ifelse(kind == 0 & base > 0, base, 1)) else 0
  list(kind = kind, value = replace(measure, kind > 0, NaN), log_slope = log_slope)
}

#' The points of a column's lattice that are atoms
#'
#' @inheritParams has_kinds
#' @noRd
taken_points <- function(column) {
  index <- lattice_index(column$atoms, column$lattice)
  index[index %% 1 == 0]
}

#' Which rows hold a value that a column can take
#'
#' @inheritParams measure_column
#' @noRd
is_possible_value <- function(x, j, column) {
  if (column$type == "derived") {
    return(follows_rule(x, j, column$rule))
  }
  is_possible(measure_column(x, j, column)$value, column$margin)
}

#' The margins of the engine's columns
#'
#' @param columns List from `describe_columns()`.
#' @noRd
encoded_domain <- function(columns) {
  do.call(c, lapply(columns, function(column) {
    kinds <- new_margin(levels = as.double(0:(length(column$atoms) + column$ties)))
    c(if (has_kinds(column)) list(kinds), if (column$type != "derived") list(column$margin))
  }))
}

#' Data as the engine's columns
#'
#' @param x Matrix. Any columns after those described are left out.
#' @inheritParams encoded_domain
#' @return A list of the matrix `x` and each row's `log_jacobian`, which is `-Inf` where a flag
#'   contradicts the column that it follows from.
#' @noRd
encode_columns <- function(x, columns) {
  log_jacobian <- numeric(nrow(x))
  parts <- lapply(seq_along(columns), function(j) {
    column <- columns[[j]]
    if (column$type == "derived") {
      log_jacobian[!follows_rule(x, j, column$rule)] <<- -Inf
      return(NULL)
    }
    measured <- measure_column(x, j, column)
    log_jacobian <<- log_jacobian + measured$log_slope
    cbind(if (has_kinds(column)) measured$kind, measured$value)
  })
  list(x = unname(do.call(cbind, parts)), log_jacobian = log_jacobian)
}

#' The reverse, for columns of which none is derived
#'
#' @param encoded Matrix of the engine's columns.
#' @inheritParams encoded_domain
#' @noRd
decode_columns <- function(encoded, columns) {
  at <- cumsum(1 + vapply(columns, has_kinds, logical(1)))
  x <- matrix(0, nrow(encoded), length(columns))
  # A base comes before its column, unless it is a covariate, which has no base of its own.
  for (j in order(vapply(columns, `[[`, numeric(1), "base") > 0)) {
    column <- columns[[j]]
    base <- x[, column$base]
    measure <- encoded[, at[j]]
    if (!is.null(column$lattice)) {
      taken <- taken_points(column)
      measure <- measure - sum(taken < 0)
      measure <- measure + findInterval(measure, taken - seq_along(taken) + 1)
      measure <- column$lattice$origin + column$lattice$step * measure
    }
    x[, j] <- switch(column$relation,
      free = measure, above = base + measure, below = base - measure, share = base * measure
    )
    kind <- if (has_kinds(column)) encoded[, at[j] - 1] else numeric(nrow(x))
    x[kind > 0, j] <- column$atoms[kind[kind > 0]]
    if (column$ties) x[kind > length(column$atoms), j] <- base[kind > length(column$atoms)]
  }
  x
}
