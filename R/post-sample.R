#' Draw from a posterior
#'
#' `sample()` is generic, and hands any other object to [base::sample()] unchanged.
#' `sample_posterior()` does the same for posteriors, without the masking.
#'
#' Draws are always within the prior's support. Those from an [npe()] fit are independent, and are
#' rejected and replaced where a [prior_custom()] has no density. Other fits are sampled
#' [by MCMC][posterior.nsbi_nle].
#'
#' @param x,post A [posterior()]. For `sample()`, also a [multilevel()] model, a
#'   [sequential fit][npe_sequential], which knows its observation, or anything that
#'   [base::sample()] takes.
#' @param size,n Whole number of draws, under either name.
#' @param obs,x_obs An [observation][data-input], under either name, to use in place of the
#'   posterior's own.
#' @param max_sampling_batches Whole number: the most batches to draw before an error, when draws
#'   are being rejected.
#' @param ... For `sample_posterior()` and the default method, arguments to pass on.
#' @inheritParams npe
#' @return A matrix of class [`nsbi_samples`][summary.nsbi_samples], with exactly `n` rows and a
#'   column for each parameter. From [npe()], its attribute `acceptance_rate` is the share of draws
#'   that the prior allowed.
#'   If [reweighted][posterior], its attribute `reweighting` is a list of the number `n` of weights,
#'   their `ess` and `pareto_k`, and whether the draws were then moved, as `is_moved`.
#'   From MCMC, its `n_chains` chains take turns row by row, and its attribute
#'   `diagnostics` is a data frame of each parameter's `rhat` and `ess_bulk`. That carries the
#'   number of evaluations as `n_evals`. Where [replicas are pooled][nle] it also has the factor by
#'   which that is `widening` each posterior, and each chain's rows come from all of them.
#' @examples
#' fit <- npe(prior_normal(c(mu = 0)), function(mu) rnorm(1, mu), max_epochs = 20)
#' draws <- sample(posterior(fit, x_obs = 1), 1000)
#' mean(draws[, "mu"] > 0)
#' sample_posterior(posterior(fit), 1000, x_obs = -1)
#' @export
sample <- function(x, ...) {
  UseMethod("sample")
}

#' @export
sample.default <- function(x, ...) {
  base::sample(x, ...)
}

# base::sample() would shuffle the fields of these lists.

#' @export
sample.nsbi_fit <- function(x, ...) {
  if (!is_sequential(x)) abort("{.arg x} is a fit. Draw from {.code posterior(fit, x_obs)}.")
  sample(posterior(x), ...)
}

#' @export
sample.nsbi_prior <- function(x, ...) {
  abort("{.arg x} is a prior. Draw from it with {.fn sample_prior}.")
}

#' @rdname sample
#' @export
sample.nsbi_posterior <- function(x, size = 1000, n = size, obs = NULL, max_sampling_batches = 100L,
                                  ..., x_obs = NULL, seed = NULL,
                                  threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  n <- ensure_count(n, arg = if (missing(n)) "size" else "n")
  x <- ensure_posterior(x)
  x$max_batches <- ensure_count(max_sampling_batches)
  options <- engine_options(threads)
  observation <- observation_of(x, obs = obs, x_obs = x_obs)
  ensure_size(n, x$fit$dim_theta, "n")
  draws <- with_seed(seed %||% x$control$seed, draw_sets(x, observation, n, options))
  new_samples(draws, x$fit$param_names, parameter_kinds(x$fit$prior))
}

#' @rdname sample
#' @export
sample_posterior <- function(post, n = 1000, obs = NULL, ...) {
  sample(ensure_posterior(post), n = n, obs = obs, ...)
}

#' @rdname sample
#' @param refresh Flag. It has no effect, because every call makes new draws.
#' @export
sample.nsbi_mcmc_posterior <- function(x, size = 1000, n = size, obs = NULL, # nolint
                                       refresh = FALSE, verbose = FALSE, ..., x_obs = NULL,
                                       seed = NULL, threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  n <- ensure_count(n, arg = if (missing(n)) "size" else "n")
  ensure_flag(refresh)
  ensure_flag(verbose)
  options <- engine_options(threads)
  x <- ensure_posterior(x)
  observation <- observation_of(x, obs = obs, x_obs = x_obs)
  ensure_size(n, x$fit$dim_theta, "n")
  draws <- with_seed(seed %||% x$control$seed, draw_sets(x, observation, n, options))
  if (verbose) print(attr(draws, "diagnostics"))
  new_samples(draws, x$fit$param_names, parameter_kinds(x$fit$prior))
}
