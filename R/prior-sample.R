#' Draw from a prior, and evaluate it
#'
#' @param prior,post A [prior][priors].
#' @param n Whole number of draws.
#' @param theta Numeric vector, matrix or data frame of parameter values, one set a row. Columns
#'   are [matched by name][data-input].
#' @param x,... Not used.
#' @return
#' * `sample_prior()`: a matrix of `n` rows, with a column for each parameter.
#' * `within_support()`: a logical for each row of `theta`. Bounds are inclusive.
#' * `log_prob()`: the log-density of each row of `theta`, which is `-Inf` outside the support.
#' @examples
#' prior <- prior_uniform(c(a = 0, b = 0), c(a = 1, b = 10))
#' sample_prior(prior, 3)
#' within_support(prior, c(b = 5, a = 2))
#' log_prob(prior, c(0.5, 5))
#' @export
sample_prior <- function(prior, n) {
  ensure_prior(prior)
  if (missing(n)) abort("{.arg n} is missing. Give the number of draws.")
  n <- ensure_count(n)
  ensure_size(n, prior$dim, "n")
  theta <- matrix(0, n, prior$dim)
  columns <- block_columns(prior)
  for (k in seq_along(columns)) theta[, columns[[k]]] <- draw_block(prior$blocks[[k]], n)
  name_columns(theta, prior$param_names)
}

#' @rdname sample_prior
#' @export
within_support <- function(prior, theta) {
  ensure_prior(prior)
  has_support(prior, as_parameters(theta, prior))
}

#' @rdname sample_prior
#' @export
log_prob.nsbi_prior <- function(post, theta, x = NULL, ...) { # nolint: object_name_linter.
  if (!is.null(x)) abort_argument(x, "NULL for a prior", "x")
  ensure_dots_empty(...)
  prior_density(post, as_parameters(theta, post))
}

#' The prior's log-density of each row
#' @inheritParams has_support
#' @noRd
prior_density <- function(prior, theta) {
  Reduce(`+`, map_blocks(prior, theta, block_log_density))
}

#' Which rows the prior allows
#' @param prior A prior.
#' @param theta Matrix, already validated.
#' @noRd
has_support <- function(prior, theta) {
  blocks <- prior$blocks
  inside <- engine_within(theta, block_bounds(blocks, "lower"), block_bounds(blocks, "upper"))
  columns <- block_columns(prior)
  for (k in seq_along(blocks)) {
    if (is.null(prior_family(blocks[[k]]$family)$contains)) next
    inside <- inside & block_contains(blocks[[k]], theta[, columns[[k]], drop = FALSE])
  }
  inside
}

#' Draw from one block
#' @param block A block.
#' @param n Integer.
#' @noRd
draw_block <- function(block, n) {
  if (is.null(block$log_mass)) call_family(block, "draw", n) else draw_truncated(block, n)
}

#' Which rows lie within one block's support
#' @param block A block.
#' @param theta Matrix of the block's columns.
#' @noRd
block_contains <- function(block, theta) {
  inside <- engine_within(theta, block$lower, block$upper)
  if (!is.null(prior_family(block$family)$contains) && any(inside)) {
    inside[inside] <- call_family(block, "contains", keep_rows(theta, inside))
  }
  inside
}

#' One block's log-density
#' @param block A block.
#' @param theta Matrix of the block's columns.
#' @noRd
block_log_density <- function(block, theta) {
  inside <- block_contains(block, theta)
  if (!any(inside)) {
    return(rep(-Inf, nrow(theta)))
  }
  density <- call_family(block, "log_density", keep_rows(theta, inside))
  density <- as.vector(density - (block$log_mass %||% 0))
  if (length(density) == nrow(theta)) density else replace(rep(-Inf, nrow(theta)), inside, density)
}

#' A prior as a factor of a sampler's target density: see engine-factors.R
#' @param prior A prior.
#' @noRd
as_factor <- function(prior) {
  prior_factor(lapply(prior$blocks, function(block) {
    is_in_r <- block$family %in% families_in_r
    args <- if (is_in_r) {
      function(theta) block_log_density(block, theta)
    } else {
      lapply(full_arguments(block), as.matrix)
    }
    list(
      family = if (is_in_r) "custom" else block$family, args = args,
      bounds = cbind(as.double(block$lower), block$upper),
      log_mass = if (is_in_r) 0 else block$log_mass %||% 0
    )
  }))
}

#' Evaluate a posterior's log-density
#'
#' The density is in the parameters' own units, integrates to one, and is `-Inf` outside the prior's
#' bounds. For a discrete parameter it is a probability. A posterior that is sampled by MCMC gives
#' the log-prior plus the log-likelihood, which is not normalised. Where [replicas are pooled][nle]
#' it gives their mixture, on about the same scale.
#'
#' The rstan package has a function of this name. Whichever masks the other serves the objects of
#' both packages, if you leave the first argument unnamed.
#'
#' @param post A [posterior()], or a [prior][sample_prior].
#' @param theta Numeric vector, matrix or [data frame][data-input] of parameter values, one set a
#'   row.
#' @param x,x_obs An [observation][data-input], under either name, to use in place of the
#'   posterior's own.
#' @param normalize Flag. It matters only where draws are rejected: by the [recalibration][npe], or
#'   by a [prior_custom()] whose density is zero in places. `TRUE` gives `-Inf` there, and scales
#'   the rest to integrate to one.
#' @param n_normalization Whole number of draws that estimate the share rejected. They are the same
#'   in every call, and the default leaves an error of about 0.003.
#' @param ... Not used.
#' @inheritParams npe
#' @return A numeric vector with one value for each row of `theta`.
#' @examples
#' fit <- npe(prior_normal(0), function(theta) rnorm(1, theta), max_epochs = 20)
#' log_prob(posterior(fit, x_obs = 1), theta = c(-1, 0.5, 2))
#' @export
log_prob <- function(post, theta, x = NULL, ...) {
  UseMethod("log_prob")
}
