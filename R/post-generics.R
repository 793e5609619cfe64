# A posterior is a list with its `fit`, its `prior` and perhaps an `x_obs`. Everything that uses one
# goes through these generics, so a new kind needs only a class with methods for them.

#' Draw from the posteriors of some data sets
#' @param post A posterior.
#' @param x Matrix of data, in which the data sets have equally many consecutive rows.
#' @param n Integer: the draws for each.
#' @param options List from `engine_options()`.
#' @param n_sets Integer: the number of data sets, or `NULL` if `x` is the user's own observation.
#' @param report Function to call with the number of data sets done.
#' @return A matrix in which the data sets take turns row by row. If some could not be sampled, its
#'   attribute `sampled` numbers the others. The attribute `unmixed` may flag poor ones.
#' @noRd
draw_sets <- function(post, x, n, options, n_sets = NULL, report = identity) UseMethod("draw_sets")

#' The log-density of the posteriors of some data sets, perhaps up to a constant for each
#' @inheritParams draw_sets
#' @return A function of a matrix of parameters, with equally many consecutive rows for each set.
#' @noRd
log_density_of <- function(post, x, options, n_sets = 1) UseMethod("log_density_of")

#' The log of the integral of `log_density_of()` at one observation, estimated from about `n` draws
#' @inheritParams draw_sets
#' @noRd
log_mass_of <- function(post, x, n, options) UseMethod("log_mass_of")

#' Draws at one observation, as a plain matrix
#' @inheritParams draw_sets
#' @noRd
plain_draws <- function(post, x, n, options) {
  draws <- with_seed(post$control$seed, draw_sets(post, x, n, options))
  name_columns(draws[, , drop = FALSE], post$fit$param_names)
}
