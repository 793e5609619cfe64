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
#'
#' A parameter is discrete if its draws are whole numbers, or take at most 256 values: see
#' [prior_categorical()]. Consecutive whole numbers are possible as far as `log_prob_fn` allows.
#' Without it they end at the stated bounds, or else at the extremes of 44,000 draws. If the draws
#' skip values, those are taken to be impossible.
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
  if (!is.null(log_prob_fn)) {
    ensure_class(log_prob_fn, "function", "a function of a matrix, or NULL")
  }
  if (missing(dim)) abort("{.arg dim} is missing. Give the number of parameters.")
  dim <- ensure_count(dim, max = max_prior_size)
  is_named <- is.character(param_names) && length(complete_names(param_names)) == dim
  if (!is.null(param_names) && !is_named) {
    abort_argument(param_names, paste(dim, "names, or NULL"), "param_names")
  }

  frozen <- freeze(list(sample_fn, log_prob_fn))
  sample_fn <- frozen[[1]]
  log_prob_fn <- frozen[[2]]
  probe <- with_fixed_stream(call_sample_fn(sample_fn, 2, dim, param_names))
  names <- unname(param_names)
  if (is.null(names) && !anyDuplicated(colnames(probe))) names <- complete_names(colnames(probe))
  bounds <- read_open_bounds(lower, upper, dim, names)
  args <- list(sample_fn = sample_fn, log_prob_fn = log_prob_fn, names = names, bounds = bounds)
  block <- new_block("custom", args, bounds$lower, bounds$upper)
  if (!all(block_contains(block, with_fixed_stream(draw_block(block, 2))))) {
    abort("{.arg log_prob_fn} gives no density at a draw of {.arg sample_fn}. They must describe
           one distribution.")
  }
  new_prior("custom", list(), list(block), names)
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
