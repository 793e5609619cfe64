# Validators of settings. Each refuses a bad argument, and returns a good one in the form that the
# engine takes.

#' Stop because an argument is not what it must be
#' @param value The argument's value, of any type.
#' @param expected String that completes "must be".
#' @param arg String: the argument's name.
#' @noRd
abort_argument <- function(value, expected, arg) {
  abort("{.arg {arg}} must be {expected}, not {describe(value)}.")
}

#' Validate whole numbers within limits
#' @param value The argument's value, of any type.
#' @param min,max Numbers: the inclusive limits.
#' @param lengths Integer vector of the lengths allowed.
#' @param arg String: the argument's name.
#' @noRd
ensure_count <- function(value, min = 1, max = .Machine$integer.max, lengths = 1L,
                        arg = rlang::caller_arg(value)) {
  whole <- is.numeric(value) && length(value) %in% lengths && !anyNA(value) &&
    all(value >= min & value <= max & abs(value - round(value)) <= 1e-12 * abs(value))
  if (!whole) {
    what <- if (identical(lengths, 1L)) {
      "a whole number"
    } else {
      paste(lengths[1], "to", lengths[length(lengths)], "whole numbers")
    }
    abort_argument(value, paste(what, "from", big(min), "to", big(max)), arg)
  }
  as.integer(round(value))
}

#' Validate one number above zero
#' @param value The argument's value, of any type.
#' @param below Number: an exclusive upper limit, or `NULL` to allow `Inf`.
#' @param arg String: the argument's name.
#' @noRd
ensure_positive <- function(value, below = Inf, arg = rlang::caller_arg(value)) {
  if (!is.numeric(value) || length(value) != 1 || !isTRUE(value > 0 && all(value < below))) {
    limit <- if (isTRUE(is.finite(below))) paste(" and below", big(below))
    abort_argument(value, paste0("one ", if (!is.null(below)) "finite ", "number above 0", limit),
                   arg)
  }
  as.double(value)
}

#' Validate one number within inclusive limits
#' @param expected String that completes "must be".
#' @inheritParams ensure_count
#' @noRd
ensure_between <- function(value, min, max, expected = paste("one number from", min, "to", max),
                          arg = rlang::caller_arg(value)) {
  if (!is.numeric(value) || length(value) != 1 || !isTRUE(value >= min && value <= max)) {
    abort_argument(value, expected, arg)
  }
  as.double(value)
}

#' Validate a vector of probabilities
#' @param least Integer: its least length.
#' @inheritParams ensure_count
#' @noRd
ensure_probabilities <- function(value, least = 1, arg = rlang::caller_arg(value)) {
  is_valid <- is.numeric(value) && length(value) >= least && length(value) <= 1e5 &&
    isTRUE(all(value >= 0 & value <= 1))
  if (!is_valid) abort_argument(value, "numbers from 0 to 1, and at most 100,000 of them", arg)
  as.double(value)
}

#' Validate `TRUE` or `FALSE`
#' @param value The argument's value, of any type.
#' @param arg String: the argument's name.
#' @noRd
ensure_flag <- function(value, arg = rlang::caller_arg(value)) {
  if (!rlang::is_bool(value)) abort_argument(value, "TRUE or FALSE", arg)
  value
}

#' Validate one of several strings, as [match.arg()] does
#'
#' It may be abbreviated. The whole of `choices`, which is an argument's default, means the first.
#' @param value The argument's value, of any type.
#' @param choices Character vector.
#' @param arg String: the argument's name.
#' @noRd
ensure_choice <- function(value, choices, arg = rlang::caller_arg(value)) {
  if (identical(value, choices)) {
    return(choices[1])
  }
  choice <- if (rlang::is_string(value)) choices[pmatch(value, choices)] else NA
  if (is.na(choice)) abort_argument(value, paste("one of", toString(dQuote(choices, FALSE))), arg)
  choice
}

#' Validate an object's class
#' @param value The argument's value, of any type.
#' @param class String.
#' @param expected String that completes "must be".
#' @param arg String: the argument's name.
#' @noRd
ensure_class <- function(value, class, expected, arg = rlang::caller_arg(value)) {
  if (missing(value)) abort("{.arg {arg}} is missing. It must be {expected}.")
  if (!inherits(value, class)) abort_argument(value, expected, arg)
  value
}

#' Refuse arguments that would vanish into the dots
#' @param ... The caller's dots, of any type.
#' @noRd
ensure_dots_empty <- function(...) {
  if (...length() == 0) {
    return(invisible())
  }
  known <- setdiff(names(formals(sys.function(sys.parent()))), "...")
  ensure_argument_names(rlang::enexprs(...), known, "The arguments are")
}

#' Refuse arguments whose names are not among the `known` ones
#' @param given List of arguments.
#' @param known Character vector.
#' @param lead String: the words that introduce the known names in the message.
#' @noRd
ensure_argument_names <- function(given, known, lead = "The further arguments are") {
  unknown <- setdiff(rlang::names2(given), known)
  if (length(unknown) > 0) {
    abort(c(
      "Unknown argument{?s} {.arg {replace(unknown, unknown == '', '(unnamed)')}}.",
      i = paste0(lead, " ", toString(paste0("`", known, "`")), ".")
    ))
  }
}

#' The names of a function's arguments
#' @param f Function, which may be primitive.
#' @noRd
formal_names <- function(f) {
  as.character(names(formals(args(f) %||% function(...) NULL)))
}
