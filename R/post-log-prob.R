# nolint start: object_name_linter, object_length_linter.
#' @export
log_prob.default <- function(post, theta, x = NULL, ...) {
  if (is_for_rstan(post)) hand_over(quote(rstan::log_prob)) else ensure_posterior(post)
}

#' @rdname log_prob
#' @export
log_prob.nsbi_posterior <- function(post, theta, x = NULL, normalize = TRUE,
                                    n_normalization = 40000L, ..., x_obs = NULL,
                                    threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  ensure_flag(normalize)
  n_normalization <- ensure_count(n_normalization, max = 1e7)
  options <- engine_options(threads)
  post <- ensure_posterior(post)
  fit <- post$fit
  ensure_size(n_normalization, fit$dim_theta, "n_normalization")
  theta <- as_parameters(theta, fit$prior, fit$param_names)
  observation <- observation_of(post, x = x, x_obs = x_obs)
  if (!normalize) {
    return(offered_density(weighted_networks(fit, observation, options), 1)(theta))
  }
  log_density_of(post, observation, options)(theta) -
    log_offered_mass(fit, observation, n_normalization, options)
}

#' @rdname log_prob
#' @export
log_prob.nsbi_reweighted_posterior <- function(post, theta, x = NULL, normalize = TRUE,
                                               n_normalization = 40000L, ..., x_obs = NULL,
                                               threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  n <- ensure_count(n_normalization, 1000, 1e7)
  options <- engine_options(threads)
  post <- ensure_posterior(post)
  theta <- as_parameters(theta, post$prior, post$fit$param_names)
  x <- observation_of(post, x = x, x_obs = x_obs)
  inputs <- list(density_fields(post$fit), post$prior$blocks, x, n)
  log_mass <- if (ensure_flag(normalize)) {
    # A user's likelihood is known by its values, because it may read variables that change.
    inputs$probe <- log_density_of(post, x, options)(with_fixed_stream(post$prior$sample(20)))
    remembered("reweighted_mass", inputs, with_fixed_stream(log_mass_of(post, x, n, options)))
  }
  log_density_of(post, x, options)(theta) - (log_mass %||% 0)
}

#' @rdname log_prob
#' @export
log_prob.nsbi_mcmc_posterior <- function(post, theta, x = NULL, normalize = TRUE, ...,
                                         x_obs = NULL,
                                         threads = getOption("neuralsbi.threads", 8)) {
  # nolint end
  ensure_dots_empty(...)
  if (!missing(normalize) && ensure_flag(normalize)) {
    warn(
      "This posterior is known only up to a constant, so {.arg normalize} is ignored.",
      "nsbi_ignored_argument"
    )
  }
  post <- ensure_posterior(post)
  theta <- as_parameters(theta, post$prior, post$fit$param_names)
  observation <- observation_of(post, x = x, x_obs = x_obs)
  log_density_of(post, observation, engine_options(threads))(theta)
}
