#' Evaluate a posterior's log-density
#'
#' The density is in the parameters' own units, integrates to one, and is `-Inf` outside the prior's
#' bounds. For a discrete parameter it is a probability. A posterior that is sampled by MCMC gives
#' the log-prior plus the log-likelihood, which is not normalised.
#'
#' The rstan package has a function of this name. Whichever masks the other serves the objects of
#' both packages, if you leave the first argument unnamed.
#'
#' @param post A [posterior()], or a [prior][sample_prior].
#' @param theta Numeric vector, matrix or [data frame][data-input] of parameter values, one set a
#'   row.
#' @param x,x_obs An [observation][data-input], under either name, to use in place of the
#'   posterior's own.
#' @param normalize Flag. It matters only where draws are rejected, as with a [prior_custom()] whose
#'   density is zero in places. `TRUE` gives `-Inf` there, and scales the rest up to match.
#' @param n_normalization Whole number of draws that estimate the share rejected.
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

#' @export
log_prob.default <- function(post, theta, x = NULL, ...) {
  if (is_for_rstan(post)) hand_over(quote(rstan::log_prob)) else ensure_posterior(post)
}

#' @rdname log_prob
#' @export
log_prob.nsbi_posterior <- function(post, theta, x = NULL, normalize = TRUE,
                                    n_normalization = 10000L, ..., x_obs = NULL,
                                    threads = getOption("neuralsbi.threads", 2)) {
  ensure_dots_empty(...)
  ensure_flag(normalize)
  n_normalization <- ensure_count(n_normalization, max = 1e7)
  options <- engine_options(threads)
  fit <- post$fit
  ensure_size(n_normalization, fit$dim_theta, "n_normalization")
  theta <- as_parameters(theta, fit$prior, fit$param_names)
  observation <- observation_of(post, x = x, x_obs = x_obs)

  context <- as_context(observation, fit, options)
  rejects <- needs_rejection(fit$prior)
  if (rejects && !normalize) {
    return(engine_log_density(fit$de, theta, context, options))
  }
  density <- supported_log_density(fit, theta, context, options)
  if (!rejects) {
    return(density)
  }
  draws <- with_fixed_stream(engine_draw(fit$de, context, n_normalization, options))
  accepted <- sum(is_acceptable(fit, draws))
  if (accepted == 0) abort_rejection(accepted, n_normalization)
  density - log(accepted / n_normalization)
}

#' The estimator's log-density, with `-Inf` where the prior has none
#' @param fit A fit.
#' @param theta Matrix.
#' @param context Matrix of one row, from `as_context()`.
#' @param options List from `engine_options()`.
#' @noRd
supported_log_density <- function(fit, theta, context, options) {
  density <- engine_log_density(fit$de, theta, context, options)
  density[!has_support(fit$prior, theta)] <- -Inf
  density
}

#' @rdname log_prob
#' @export
log_prob.nsbi_mcmc_posterior <- function(post, theta, x = NULL, normalize = TRUE, ..., # nolint
                                         x_obs = NULL,
                                         threads = getOption("neuralsbi.threads", 2)) {
  ensure_dots_empty(...)
  if (!missing(normalize) && ensure_flag(normalize)) {
    warn(
      "This posterior is known only up to a constant, so {.arg normalize} is ignored.",
      "nsbi_ignored_argument"
    )
  }
  theta <- as_parameters(theta, post$prior, post$fit$param_names)
  observation <- observation_of(post, x = x, x_obs = x_obs)
  unnormalised_log_density(post, theta, observation, engine_options(threads))
}

#' The log-prior plus the log-likelihood
#' @param theta Matrix.
#' @inheritParams draw_mcmc
#' @noRd
unnormalised_log_density <- function(post, theta, observation, options) {
  drop(log_product(posterior_factors(post, observation), nrow(observation), theta, options))
}
