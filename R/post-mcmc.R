#' Condition a likelihood on independent trials
#'
#' A posterior from [nle()], [nje()] or [nre()] is sampled by MCMC. Sequential Monte Carlo first
#' finds its modes and their shape, and starts the chains. Each iteration then tries a few jumps
#' between modes, which gives them their right weights, and makes one step of the `sampler`. All
#' chains are evaluated together, across the threads.
#'
#' If the fit has [replicas][nle], each gets its own particles and chains, and their draws are
#' pooled in equal shares. Each of the seven runs `n_chains / sqrt(7)` chains, and R-hat compares
#' only those.
#'
#' [sample()] warns with class `nsbi_unmixed_chains` if R-hat is above 1.05, the effective sample
#' size is under 100 and a tenth of the draws, or NUTS diverges. Raise `warmup`, `thin` or `n_pool`
#' then.
#'
#' @param fit A fit from [nle()], [nje()] or [nre()].
#' @param x_obs The observed trials: a numeric matrix or [data frame][data-input] with one trial a
#'   row. They are independent given the parameters. With `NULL`, give them later. A sequential
#'   fit brings its own.
#' @param sampler String:
#' * `"slice"`: slice sampling, along the axes of a mode.
#' * `"nuts"`: the no-U-turn sampler, which is quicker with many parameters. They must be
#'   continuous.
#' * `"stan"`: Stan's sampler through the rstan package, on the model of [stan_code()]. It compiles
#'   for a minute or two, and has no jumps between modes.
#' @param n_chains Whole number of chains, at least 2. `NULL` means 20, or 4 for Stan.
#' @param warmup Whole number of iterations that tune each chain and are discarded.
#' @param thin Whole number: keep one iteration in this many.
#' @param init_strategy String: start the chains from the `"resample"`d particles, or from the
#'   `"proposal"`, which is the prior.
#' @param seed Whole number for [sample()] to use, or `NULL`.
#' @param ... Not used.
#' @param width Positive number: a slice's first width, in posterior standard deviations.
#' @param max_steps Whole number: the most widths in a slice, after the warm-up.
#' @param n_pool Whole number of particles. `NULL` means 1,000, or 100 for each parameter if more.
#' @param iter_warmup,iter_sampling,refresh Whole numbers for Stan. `NULL` means 500 iterations of
#'   warm-up, as many after it as `n` draws need, and no output.
#' @inheritParams posterior
#' @return A list of class `nsbi_mcmc_posterior`, which is also an `nsbi_posterior` and one of
#'   `nsbi_nle_posterior`, `nsbi_nje_posterior` and `nsbi_nre_posterior`. It has the `fit`, `x_obs`,
#'   the `prior`, the `sampler` and its `control` settings. With `log_lik`, its draws are
#'   [reweighted][posterior], and it is an `nsbi_reweighted_posterior`.
#' @examples
#' fit <- nle(prior_normal(0, 2), function(mu) rnorm(1, mu), density_estimator = "linear_gaussian")
#' post <- posterior(fit, x_obs = c(0.2, 1.4, 0.9), prior = prior_uniform(0, 1))
#' attr(sample(post, 1000), "diagnostics")
#' @export
posterior.nsbi_nle <- function(fit, x_obs = NULL, sampler = c("slice", "nuts", "stan"), # nolint
                               n_chains = NULL, warmup = 30L, thin = 1L,
                               init_strategy = c("resample", "proposal"), seed = NULL, ...,
                               prior = NULL, width = 5, max_steps = 3L, n_pool = NULL,
                               iter_warmup = NULL, iter_sampling = NULL, refresh = NULL,
                               covariates = NULL, fixed = NULL, log_lik = NULL) {
  ensure_dots_empty(...)
  fit <- ensure_fit(fit)
  sampler <- ensure_choice(sampler, c("slice", "nuts", "stan"))
  optional_count <- function(value, ...) if (!is.null(value)) ensure_count(value, ...)
  control <- list(
    n_chains = ensure_count(
      n_chains %||% if (sampler == "stan") 4 else 20, 2, 1e4, arg = "n_chains"
    ),
    warmup = ensure_count(warmup, 0, 1e6), thin = ensure_count(thin, 1, 1e6),
    init_strategy = ensure_choice(init_strategy, c("resample", "proposal")),
    seed = optional_count(seed, -.Machine$integer.max, arg = "seed"),
    width = ensure_positive(width), max_steps = ensure_count(max_steps),
    n_pool = ensure_count(
      n_pool %||% max(1000, 100 * fit$dim_theta), 10 * fit$dim_theta, 1e6, arg = "n_pool"
    ),
    iter_warmup = optional_count(iter_warmup, arg = "iter_warmup"),
    iter_sampling = optional_count(iter_sampling, arg = "iter_sampling"),
    refresh = optional_count(refresh, 0, arg = "refresh")
  )
  ensure_chain_sizes(control, sampler, fit)
  prior <- asked_prior(fit, prior, fixed)
  fit <- as_trained(fit)
  ensure_sampler(sampler, fit, prior)
  # For many data sets the engine thins by a pilot run (`thin = 0`), which also serves as warm-up.
  needs_little <- missing(warmup) && sampler == "slice" && control$init_strategy == "resample"
  post <- new_posterior(
    fit, stored_observation(x_obs, fit, covariates), prior, sampler = sampler, control = control,
    batch_control = c(list(), thin = if (missing(thin)) 0L, warmup = if (needs_little) 10L),
    class = c(sprintf("nsbi_%s_posterior", fit$spec$method$name), "nsbi_mcmc_posterior")
  )
  reweight_posterior(post, prior, log_lik)
}

#' @export
posterior.nsbi_nje <- posterior.nsbi_nle # nolint

#' @rdname posterior.nsbi_nle
#' @export
posterior.nsbi_nre <- function(fit, x_obs = NULL, n_chains = NULL, warmup = 30L, thin = 1L, # nolint
                               init_strategy = c("resample", "proposal"), seed = NULL, ...) {
  posterior.nsbi_nle(
    fit, x_obs,
    n_chains = n_chains, warmup = warmup, thin = thin, init_strategy = init_strategy, seed = seed,
    ...
  )
}

#' Refuse settings whose tables would be too large
#' @param control List of a posterior's settings.
#' @inheritParams ensure_sampler
#' @noRd
ensure_chain_sizes <- function(control, sampler, fit) {
  width <- fit$dim_theta + fit$dim_x
  ensure_size(control$n_pool, width, "n_pool")
  # A gradient takes two more points for each parameter.
  points <- if (sampler == "nuts") 2 * fit$dim_theta + 1 else 1
  ensure_size(points * control$n_chains, width, "n_chains")
  iterations <- sum(as.double(c(control$iter_warmup, control$iter_sampling)))
  ensure_size(iterations * control$n_chains, fit$dim_theta, "iter_warmup + iter_sampling")
}

#' Ensure that a sampler can serve a prior
#' @param sampler String.
#' @param fit A fit.
#' @param prior A prior.
#' @noRd
ensure_sampler <- function(sampler, fit, prior) {
  ensure_density(prior)
  if (fit$spec$method$learns == "joint") ensure_density(fit$prior)
  if (sampler != "slice" && any(level_counts(prior_domain(prior)) > 0)) {
    abort("{.arg sampler} {.val {sampler}} cannot take a discrete or a fixed parameter. Use
           {.val slice}.")
  }
  if (sampler == "nuts" && solves_ode(fit$de)) {
    abort("{.arg sampler} {.val nuts} needs a gradient, which {.val {fit$de$model$type}} lacks. Use
           {.val slice}.")
  }
  if (sampler == "stan") {
    ensure_exported(fit)
    stan_prior(prior)
    if (!requireNamespace("rstan", quietly = TRUE)) {
      abort("{.arg sampler} {.val stan} needs the rstan package. Install it, or use {.val nuts}.")
    }
  }
}
