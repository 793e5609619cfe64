#' Define your own prior
#'
#' Both functions are tried on two draws at once, without touching your random stream.
#'
#' The variables and helper functions that they use are copied into the prior now. So changing those
#' later changes neither the prior nor a fit, and a saved fit needs only the packages that they
#' call. A variable whose name is computed, as in `get(paste0("a", k))`, is not copied.
#'
#' Posterior draws stay within `lower` and `upper`, and where `log_prob_fn` is above `-Inf`. Where
#' you state no bound, a fit takes any that up to 40,000 draws show: a hard edge; 0, 1, -1 or 100,
#' if draws come close but never cross it; and adjacent shares that sum to one. Stated bounds are
#' exact, so give those that you know. Any other constraint, such as an order, needs `log_prob_fn`.
#' A parameter whose draws take at most 256 values is treated as discrete.
#'
#' @param sample_fn Function of `n` that returns a matrix of `n` draws by `dim` parameters.
#' @param log_prob_fn Function of such a matrix that returns the log-density of each row, or `NULL`.
#' @param dim Whole number of parameters.
#' @param lower,upper Numeric vectors with one bound for all parameters or one for each, or `NULL`
#'   for none. They may be infinite.
#' @param param_names Character vector of names. By default they are the column names of the draws.
#' @inherit priors return
#' @examples
#' # Two ordered times
#' prior_custom(
#'   sample_fn = function(n) t(replicate(n, sort(runif(2)))),
#'   log_prob_fn = function(theta) ifelse(theta[, "start"] < theta[, "end"], log(2), -Inf),
#'   dim = 2, lower = 0, upper = 1, param_names = c("start", "end")
#' )
#' @export
prior_custom <- function(sample_fn, log_prob_fn = NULL, dim, lower = NULL, upper = NULL,
                         param_names = NULL) {
  ensure_class(sample_fn, "function", "a function of the number of draws")
  if (!is.null(log_prob_fn)) ensure_class(log_prob_fn, "function", "a function of a matrix, or NULL")
  if (missing(dim)) abort("{.arg dim} is missing. Give the number of parameters.")
  dim <- ensure_count(dim, max = max_prior_size)
  is_named <- is.character(param_names) && length(complete_names(param_names)) == dim
  if (!is.null(param_names) && !is_named) {
    abort_argument(param_names, paste(dim, "names, or NULL"), "param_names")
  }

  frozen <- freeze(list(sample_fn, log_prob_fn))
  sample_fn <- frozen[[1]]
  log_prob_fn <- frozen[[2]]
  trial <- with_fixed_stream(call_sample_fn(sample_fn, 2, dim, param_names))
  names <- unname(param_names)
  if (is.null(names) && !anyDuplicated(colnames(trial))) names <- complete_names(colnames(trial))
  bounds <- read_open_bounds(lower, upper, dim, names)
  args <- list(sample_fn = sample_fn, log_prob_fn = log_prob_fn, names = names, bounds = bounds)
  block <- new_block("custom", args, bounds$lower, bounds$upper)
  if (!all(block_contains(block, with_fixed_stream(draw_block(block, 2))))) {
    abort("{.arg log_prob_fn} gives no density at a draw of {.arg sample_fn}. They must describe
           one distribution.")
  }
  new_prior("custom", list(), list(block), names)
}

#' The family of the user's own functions
#' @noRd
custom_family <- function() {
  list(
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
}

#' Call a custom prior's sampler and check its draws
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

#' Call a custom prior's density and check its values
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

#' Whether a prior can be evaluated
#' @param prior A prior.
#' @noRd
has_density <- function(prior) {
  !any(vapply(prior$blocks, function(block) {
    block$family == "custom" && is.null(block$args$log_prob_fn)
  }, logical(1)))
}

#' Stop if a prior cannot be evaluated
#' @inheritParams has_density
#' @noRd
ensure_density <- function(prior) {
  log_prob(prior, with_fixed_stream(sample_prior(prior, 2)))
}
