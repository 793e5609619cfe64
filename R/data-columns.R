# A density of the data is right only if it knows what values each column can take. A column's
# description is plain data, which `nle()`, `nje()`, the emulator and the Stan export all read:
#
# * `type`: one of `x_type_names`.
# * `atoms`, `tolerance`: the values with a probability of their own, and how near counts as equal.
# * `base`: the number of another column that this one is measured from or may equal, or 0.
# * `ties`: whether it equals its base with a probability of its own.
# * `relation`: how its other values are measured: `"free"`, as they are; `"above"` or `"below"`, by
#   their distance from the base; or `"share"`, as a share of the base.
# * `lattice`: the `origin` and `step` of evenly spaced values, or `NULL`.
# * `margin`: the set that those measures lie in.
# * `rule`: for a derived flag, how it follows from its source. See `flag_rule()`.
# * `is_idle`: `TRUE` if it counts as derived because it says nothing of the parameters.

x_type_names <- c("real", "positive", "proportion", "count", "integer", "choice", "derived")

#' Describe a column
#'
#' @param type String.
#' @param margin List from `new_margin()`, or `NULL` for a derived column.
#' @param ... Further fields, of any type.
#' @noRd
new_column <- function(type, margin, ...) {
  column <- list(
    type = type, atoms = numeric(), tolerance = numeric(), base = 0L, ties = FALSE,
    relation = "free", margin = margin
  )
  utils::modifyList(column, list(...))
}

#' Validate the types that the user gives to the outputs
#'
#' @param x_types Character vector or `NULL`.
#' @noRd
ensure_x_types <- function(x_types) {
  if (!is.null(x_types) && !(is.character(x_types) && all(x_types %in% c(x_type_names, NA)))) {
    abort_argument(
      x_types, paste("NULL, or any of", toString(dQuote(x_type_names, FALSE))), "x_types"
    )
  }
  x_types
}

#' The type that the user gives to each output, or `NA`
#'
#' @param x_types Character vector or `NULL`.
#' @param x Matrix of the outputs.
#' @noRd
given_types <- function(x_types, x) {
  if (is.null(names(x_types))) {
    return(per_parameter(x_types %||% NA_character_, "x_types", ncol(x), NULL, "output"))
  }
  unknown <- setdiff(names(x_types), colnames(x))
  if (length(unknown) > 0) {
    abort("{.arg x_types} names {.code {unknown}}, but no output is called that.")
  }
  unname(x_types[colnames(x)])
}

#' Describe the first columns of simulated data
#'
#' @param x Matrix, whose last columns are any covariates.
#' @param theta Matrix of the parameters of each row.
#' @param types Character vector with a type or `NA` for each column to describe.
#' @param n_covariates Integer.
#' @noRd
describe_columns <- function(x, theta, types, n_covariates = 0) {
  is_output <- seq_len(ncol(x)) <= ncol(x) - n_covariates
  may_be_base <- !apply(x, 2, is_constant) & !seq_len(ncol(x)) %in% which(types == "derived")
  lapply(seq_along(types), function(j) {
    bases <- which(may_be_base & is_output[j] & (seq_len(ncol(x)) < j | !is_output))
    column <- describe_column(x, j, theta, types[j], bases)
    wrong <- x[!is_possible_value(x, j, column), j]
    if (length(wrong) > 0 || length(column$margin$levels) > max_levels) {
      abort(c(
        "{.arg x_types} makes column {column_labels(colnames(x), j)} {.val {types[j]}}, but it
         holds {if (length(wrong) > 0) signif(wrong[1], 6) else 'too many different values'}.",
        i = "Give it another type."
      ))
    }
    column
  })
}

#' Describe one column
#'
#' @param j Integer: its number.
#' @param type String, or `NA` to infer it.
#' @param bases Integer vector: the columns that it may be measured from.
#' @inheritParams describe_columns
#' @noRd
describe_column <- function(x, j, theta, type, bases) {
  if (type %in% "derived") {
    return(new_column(type, NULL))
  }
  if (is_constant(x[, j])) {
    return(new_column(if (is.na(type)) "choice" else type, new_margin(levels = x[[1, j]])))
  }
  if (type %in% "real") {
    return(new_column(type, new_margin()))
  }
  seen <- tally(x[, j])
  lattice <- if (is.na(type)) {
    find_lattice(seen)
  } else if (type %in% c("count", "integer")) {
    list(origin = 0, step = 1)
  }
  atoms <- find_atoms(seen, lattice)
  is_complete <- is_closed(seen) || length(atoms) == length(seen$values)
  if (type %in% "choice" || (is.na(type) && is_complete)) {
    return(new_column("choice", new_margin(levels = seen$values)))
  }
  # A density needs a few values to spread over, so the rarest are never atoms.
  if (length(seen$values) - length(atoms) < 3) {
    atoms <- setdiff(atoms, seen$values[utils::head(order(seen$counts), 3)])
  }
  others <- seen$values[!seen$values %in% atoms]
  # Near enough for a value that was typed to five digits.
  tolerance <- 1e-4 * pmin(abs(atoms), min(stats::IQR(others), 1e3 * diff(atoms)))
  column <- new_column(type, new_margin(), atoms = atoms, tolerance = tolerance, lattice = lattice)
  if (is.na(type)) column <- relate_column(column, x, j, bases)
  measures <- measure_column(x, j, column)$value
  bound_column(column, measures[!is.na(measures)], theta[!is.na(measures), , drop = FALSE])
}

#' Whether a column has few values, none of them so rare that others are likely to be missing
#'
#' @param seen List from `tally()`.
#' @noRd
is_closed <- function(seen) {
  length(seen$values) <= 2 || (length(seen$values) <= 12 && min(seen$counts) >= 10)
}

#' Give a column its type and margin
#'
#' @param column List from `new_column()`.
#' @param measures Numeric vector: its values that are not atoms or ties, as they are measured.
#' @param theta Matrix of their parameters.
#' @noRd
bound_column <- function(column, measures, theta) {
  sorted <- sort(measures)
  is_whole <- !is.null(column$lattice)
  limits <- if (is_whole) count_limits(sorted) else real_limits(column, measures, sorted, theta)
  stated <- switch(column$type, count = , positive = c(0, Inf), proportion = 0:1, c(-Inf, Inf))
  limits <- c(max(limits[1], stated[1]), min(limits[2], stated[2]))
  column$margin <- new_margin(limits[1], limits[2], whole = is_whole, optional = has_kinds(column))
  if (is.na(column$type)) {
    column$type <- if (is_whole) {
      if (limits[1] >= 0) "count" else "integer"
    } else if (limits[1] < 0) {
      "real"
    } else if (limits[2] == 1) {
      "proportion"
    } else {
      "positive"
    }
  }
  column
}

#' The least and the greatest count: an extreme, if the next value would surely have been seen
#' @param sorted Increasing numeric vector.
#' @noRd
count_limits <- function(sorted) {
  ends <- sorted[c(1, length(sorted))]
  times_seen <- function(values) c(sum(sorted == values[1]), sum(sorted == values[2]))
  # A tail may fall off beyond the extreme by the square of the factor by which it last fell.
  expected <- times_seen(ends) * pmin(times_seen(ends) / times_seen(ends + c(1, -1)), 1)^2
  ifelse(expected >= 10, ends, c(if (ends[1] >= 0) 0 else -Inf, Inf))
}

#' The limits of a column's continuous values
#'
#' @param sorted The `measures` in order.
#' @inheritParams bound_column
#' @noRd
real_limits <- function(column, measures, sorted, theta) {
  if (column$relation != "free") {
    return(c(0, if (column$relation == "share") 1 else Inf))
  }
  ends <- sorted[c(1, length(sorted))]
  limits <- c(lower_limit(sorted, column$atoms), -lower_limit(-rev(sorted), -column$atoms))
  # An output that all but equals a parameter ends only where the prior does, and a transform would
  # bend their straight relation.
  is_own <- limits %in% column$atoms
  if (any(is.finite(limits) & !is_own) && unexplained_share(measures, theta) < 1e-3) {
    limits <- ifelse(is_own, limits, c(-Inf, Inf))
  }
  if (ends[1] >= 0 && ends[1] <= ends[2] / 2) limits[1] <- max(limits[1], 0)
  if (limits[1] >= 0 && ends[2] <= 1 && sum(sorted > 0.98) >= 10) limits[2] <- min(limits[2], 1)
  limits
}

#' Where continuous values begin: at an atom that they run up to, or else where they do so abruptly
#'
#' @param sorted Increasing numeric vector.
#' @param atoms Numeric vector.
#' @noRd
lower_limit <- function(sorted, atoms) {
  below <- max(atoms[atoms <= sorted[1]], -Inf)
  loose <- loose_limit(sorted)
  if (below >= loose) {
    return(below)
  }
  # An atom further off may stand for the values beyond a limit, as half a detection limit does.
  max(round_limit(sorted), if (is.finite(below) && begins_abruptly(sorted)) loose)
}

#' The share of a column's variance that a linear regression on the parameters leaves
#'
#' @param values Numeric vector.
#' @param theta Matrix.
#' @noRd
unexplained_share <- function(values, theta) {
  values <- values - mean(values)
  sum(qr.resid(qr(scale(theta, scale = FALSE)), values)^2) / sum(values^2)
}

#' Describe outputs for an estimator that models real values only
#'
#' @param columns List from `describe_columns()`.
#' @param types Character vector of the types given, or `NA`.
#' @param names Character vector or `NULL`.
#' @noRd
gaussian_columns <- function(columns, types, names) {
  discrete <- which(vapply(columns, function(column) {
    has_kinds(column) || length(column$margin$levels) > 1 ||
      (!is.null(column$lattice) && column$lattice$step >= 1)
  }, logical(1)))
  if (length(discrete) > 0) {
    abort(c(
      "{.val linear_gaussian} cannot model discrete data or point masses, as in
       {cli::qty(length(discrete))}column{?s} {column_labels(names, discrete)}.",
      i = "Use another {.arg density_estimator}, or {.code x_types = \"real\"} to approximate them."
    ))
  }
  # A logarithm would bend a relation that is exactly linear.
  is_bent <- is.na(types) & !column_types(columns) %in% c("choice", "derived")
  replace(columns, is_bent, list(new_column("real", new_margin())))
}

#' The type of each column
#'
#' @param columns List from `describe_columns()`.
#' @noRd
column_types <- function(columns) {
  vapply(columns, `[[`, character(1), "type")
}

#' A column in a few words
#'
#' @param column List from `new_column()`.
#' @param labels Character vector: the names of all columns.
#' @noRd
format_column <- function(column, labels) {
  if (isTRUE(column$is_idle)) {
    return("left out, because it says nothing of the parameters")
  }
  if (column$type %in% c("derived", "choice")) {
    return(if (column$type == "choice") "choice" else "a function of other columns, counted once")
  }
  margin <- column$margin
  lattice <- column$lattice %||% list(origin = 0, step = 1)
  limits <- signif(lattice$origin + lattice$step * c(from = margin$lower, to = margin$upper), 4)
  usual <- switch(column$type, proportion = 0:1, count = , positive = c(0, Inf), c(-Inf, Inf))
  limits <- limits[limits != usual & !(margin$whole && has_kinds(column))]
  base <- labels[column$base]
  masses <- c(signif(column$atoms, 6), if (column$ties) base)
  paste(collapse = " ", c(
    switch(column$relation,
      free = c(column$type, paste(names(limits), limits)),
      above = c("at least", base), below = c("at most", base), share = c("from 0 to", base)
    ),
    if (lattice$step != 1) c("in steps of", signif(lattice$step, 4)),
    if (length(masses) > 0) c("with mass at", format_items(masses, 40))
  ))
}
