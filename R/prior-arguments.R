max_prior_size <- 1e6

# Whatever the family, the arguments with these names must be above zero.
positive_arguments <- c("sd", "sdlog", "scale", "rate", "shape", "shape1", "shape2", "df", "alpha")

#' Read arguments that hold one value for all parameters, or one for each
#' @param ... Named numeric vectors.
#' @param positive Character vector: the arguments that must be above zero.
#' @return A list of `params`, all of one length and in one order, and the parameters' `names`.
#' @noRd
read_margins <- function(..., positive = positive_arguments) {
  args <- ...names()
  params <- list()
  for (k in seq_along(args)) {
    value <- withCallingHandlers(...elt(k), error = function(error) {
      abort("{.arg {args[k]}} is missing, or cannot be evaluated.", parent = error)
    })
    params[[args[k]]] <- read_numbers(value, args[k])
  }
  dim <- max(lengths(params))
  labels <- lapply(params[lengths(params) == dim], function(value) complete_names(names(value)))
  names <- Find(Negate(is.null), labels)
  params <- Map(per_parameter, params, names(params), list(dim), list(names))
  for (arg in intersect(args, positive)) {
    wrong <- params[[arg]][params[[arg]] <= 0]
    if (length(wrong) > 0) abort_argument(wrong[1], "above 0", arg)
  }
  list(params = params, names = names)
}

#' Read the bounds of a box
#' @param low,high Numeric vectors.
#' @param positive Character vector: the arguments that must be above zero.
#' @noRd
read_bounds <- function(low, high, positive = character()) {
  margins <- read_margins(low = low, high = high, positive = positive)
  ensure_ordered(margins$params$low, margins$params$high, margins$names, c("low", "high"))
  margins
}

#' Read a vector of numbers, keeping its names
#' @param value A numeric vector, a named list of numbers, or a table of one row or column.
#' @param arg String: the argument's name.
#' @param finite Flag: refuse infinite values? `NA` is always refused.
#' @noRd
read_numbers <- function(value, arg, finite = TRUE) {
  if (missing(value)) abort("{.arg {arg}} is missing. Give it as a numeric vector.")
  size <- prod(dim(value) %||% length(value))
  if (size > max_prior_size) {
    abort("{.arg {arg}} has {big(size)} values, over the limit of {big(max_prior_size)} for a prior.
           Draw the parameters that you do not need inside the simulator.")
  }
  row <- as_table(value, arg, width = max(1, size), finite = finite)
  if (anyNA(row)) abort("{.arg {arg}} must not hold NA. Use -Inf or Inf where there is no bound.")
  stats::setNames(as.vector(row), colnames(row) %||% names(value))
}

#' Read the chances of some choices, which need not sum to one
#' @param value The argument's value, of any type. `NULL` means equal chances.
#' @param n Integer: the number of choices.
#' @param names Character vector of their names, or `NULL`.
#' @param arg String: the argument's name.
#' @noRd
read_chances <- function(value, n, names, arg) {
  chances <- read_numbers(value %||% rep(1, n), arg)
  chances <- chances[match_names(names(chances), names, arg) %||% TRUE]
  if (length(chances) != n || any(chances < 0) || sum(chances) == 0) {
    abort_argument(chances, paste(n, "numbers that are not negative, nor all 0"), arg)
  }
  chances
}

#' Read optional bounds, which may be infinite
#' @param lower,upper Numeric vectors or `NULL`.
#' @inheritParams per_parameter
#' @return A list of `lower` and `upper`, each of length `dim`.
#' @noRd
read_open_bounds <- function(lower, upper, dim, names) {
  read <- function(value, arg) per_parameter(read_numbers(value, arg, FALSE), arg, dim, names)
  bounds <- list(lower = read(lower %||% -Inf, "lower"), upper = read(upper %||% Inf, "upper"))
  ensure_ordered(bounds$lower, bounds$upper, names, c("lower", "upper"))
  bounds
}

#' Refuse a lower bound that is not below its upper bound
#' @param lower,upper Numeric vectors of one length.
#' @param names Character vector of parameter names, or `NULL`.
#' @param args Character vector: the two arguments' names.
#' @noRd
ensure_ordered <- function(lower, upper, names, args) {
  j <- which(lower >= upper)[1]
  if (!is.na(j)) {
    abort("{.arg {args[1]}} must be below {.arg {args[2]}}, but for parameter
           {column_labels(names, j)} they are {lower[j]} and {upper[j]}.")
  }
}
