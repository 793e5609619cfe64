#' Draw from a posterior
#'
#' `sample()` is generic, and hands any other object to [base::sample()] unchanged.
#' `sample_posterior()` does the same for posteriors, without the masking.
#'
#' Draws are always within the prior's support. Those from an [npe()] fit are independent, and are
#' rejected and replaced where a [prior_custom()] has no density. Other fits are sampled
#' [by MCMC][posterior.nsbi_nle].
#'
#' @param x,post A [posterior()]. For `sample()`, also a [sequential fit][npe_sequential], which
#'   knows its observation, or anything that [base::sample()] takes.
#' @param size,n Whole number of draws, under either name.
#' @param obs,x_obs An [observation][data-input], under either name, to use in place of the
#'   posterior's own.
#' @param max_sampling_batches Whole number: the most batches to draw before an error, when draws
#'   are being rejected.
#' @param ... For `sample_posterior()` and the default method, arguments to pass on.
#' @inheritParams npe
#' @return A matrix of class [`nsbi_samples`][summary.nsbi_samples], with exactly `n` rows and a
#'   column for each parameter. From [npe()], its attribute `acceptance_rate` is the share of draws
#'   not rejected. From MCMC, its `n_chains` chains take turns row by row, and its attribute
#'   `diagnostics` is a data frame of each parameter's `rhat` and `ess_bulk`. That carries the
#'   number of evaluations as `n_evals`.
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
sample.nsbi_npe <- function(x, ...) {
  if (!is_sequential(x)) abort("{.arg x} is a fit. Draw from {.code posterior(fit, x_obs)}.")
  sample(posterior(x), ...)
}

#' @export
sample.nsbi_nle <- sample.nsbi_npe

#' @export
sample.nsbi_nje <- sample.nsbi_npe

#' @export
sample.nsbi_nre <- sample.nsbi_npe

#' @export
sample.nsbi_prior <- function(x, ...) {
  abort("{.arg x} is a prior. Draw from it with {.fn sample_prior}.")
}

#' @rdname sample
#' @export
sample.nsbi_posterior <- function(x, size = 1000, n = size, obs = NULL, max_sampling_batches = 100L,
                                  ..., x_obs = NULL, seed = NULL,
                                  threads = getOption("neuralsbi.threads", 2)) {
  ensure_dots_empty(...)
  n <- ensure_count(n, arg = if (missing(n)) "size" else "n")
  max_batches <- ensure_count(max_sampling_batches)
  options <- engine_options(threads)
  observation <- observation_of(x, obs = obs, x_obs = x_obs)
  ensure_size(n, x$fit$dim_theta, "n")
  draws <- with_seed(seed, draw_posterior(x$fit, observation, n, options, max_batches))
  new_samples(draws, x$fit$param_names)
}

#' @rdname sample
#' @export
sample_posterior <- function(post, n = 1000, obs = NULL, ...) {
  sample(ensure_posterior(post), n = n, obs = obs, ...)
}

#' Which of the engine's draws to keep
#' @param fit A fit.
#' @param draws Matrix.
#' @noRd
is_acceptable <- function(fit, draws) {
  if (needs_rejection(fit$prior)) has_support(fit$prior, draws) else finite_rows(draws)
}

#' Exactly `n` draws from any posterior, as a plain matrix
#' @param post A posterior.
#' @inheritParams draw_posterior
#' @noRd
plain_draws <- function(post, observation, n, options) {
  draws <- if (inherits(post, "nsbi_mcmc_posterior")) {
    with_seed(post$control$seed, draw_mcmc(post, observation, n, options))
  } else {
    draw_posterior(post$fit, observation, n, options)
  }
  name_columns(draws[, , drop = FALSE], post$fit$param_names)
}

#' Exactly `n` draws at one observation
#' @param fit A fit.
#' @param observation Matrix of one row.
#' @param n,max_batches Integers.
#' @param options List from `engine_options()`.
#' @return A matrix with the attribute `acceptance_rate`.
#' @noRd
draw_posterior <- function(fit, observation, n, options, max_batches = 100L) {
  context <- as_context(observation, fit, options)
  batches <- drawn <- accepted <- 0
  draws <- draw_until(n, function(needed) {
    if (batches == max_batches) abort_rejection(accepted, drawn)
    expected <- ceiling(1.2 * needed * (drawn + 1) / (accepted + 1))
    size <- if (batches == 0) n else min(expected, max(n, 20000))
    batch <- engine_draw(fit$de, context, size, options)
    kept <- is_acceptable(fit, batch)
    batches <<- batches + 1
    drawn <<- drawn + size
    accepted <<- accepted + sum(kept)
    if (all(kept)) batch else batch[kept, , drop = FALSE]
  })
  attr(draws, "acceptance_rate") <- accepted / drawn
  draws
}

#' Stop because the estimator puts its mass where the prior has none
#' @param accepted,drawn Numbers of draws.
#' @noRd
abort_rejection <- function(accepted, drawn) {
  abort(c(
    "Only {big(accepted)} of {big(drawn)} draws fell where the prior has density.",
    i = "Check that the observation is like the simulations, and give {.fn prior_custom} its bounds.
         If some draws were accepted, raise {.arg max_sampling_batches}."
  ), "nsbi_sampling_error")
}
