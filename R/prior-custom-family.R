# How the user's own functions are called, as a family of priors.

#' The family of the user's own functions
#' @noRd
custom_family <- list(
  draw = function(n, sample_fn, log_prob_fn, names, bounds) {
    draws <- call_sample_fn(sample_fn, n, length(bounds$lower), names)
    outside <- which(!engine_within(draws, bounds$lower, bounds$upper))
    if (length(outside) > 0) {
      abort("{.arg sample_fn} drew {describe(signif(draws[outside[1], ], 4))}, which is outside
             {.arg lower} and {.arg upper}. Make them agree.")
    }
    draws
  },
  log_density = function(theta, sample_fn, log_prob_fn, names, bounds) {
    call_log_prob_fn(log_prob_fn, theta, names)
  },
  contains = function(theta, sample_fn, log_prob_fn, names, bounds) {
    if (is.null(log_prob_fn)) TRUE else call_log_prob_fn(log_prob_fn, theta, names) > -Inf
  }
)

#' Call a custom prior's sampler, and validate its draws
#' @param sample_fn Function.
#' @param n,dim Integers: the size expected.
#' @param names Character vector or `NULL`.
#' @noRd
call_sample_fn <- function(sample_fn, n, dim, names) {
  draws <- blame("sample_fn", sample_fn(n))
  # cbind() names only the columns that are plain variables.
  given <- colnames(draws)
  if (is.matrix(draws) && length(given) == length(names) && all(given == "" | given == names)) {
    colnames(draws) <- names
  }
  draws <- as_table(draws, "sample_fn(n)", dim, names)
  if (nrow(draws) != n) {
    abort("{.arg sample_fn} must return a row for each draw, but gave {nrow(draws)} for {n}.")
  }
  draws
}

#' Call a custom prior's density, and validate its values
#' @param log_prob_fn Function or `NULL`.
#' @param theta Matrix.
#' @param names Character vector or `NULL`.
#' @noRd
call_log_prob_fn <- function(log_prob_fn, theta, names) {
  if (is.null(log_prob_fn)) {
    abort("This prior has no density. Give {.fn prior_custom} a {.arg log_prob_fn}.")
  }
  # It is asked about points outside its support, where log() warns and gives NaN.
  density <- blame("log_prob_fn", suppressWarnings(log_prob_fn(name_columns(theta, names))))
  if (!is.numeric(density) || length(density) != nrow(theta)) {
    abort("{.arg log_prob_fn} must return a number for each row, but gave {describe(density)} for
           {nrow(theta)} row{?s}.")
  }
  ifelse(is.na(density), -Inf, as.vector(density))
}

#' Name the user's function in any error that it throws
#' @param arg String: the function's argument name.
#' @param code An expression that calls it.
#' @noRd
blame <- function(arg, code) {
  withCallingHandlers(code, error = function(error) abort("{.arg {arg}} failed.", parent = error))
}
