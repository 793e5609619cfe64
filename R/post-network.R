# The posterior of npe(): a network that is drawn from and evaluated directly.

# nolint start: object_name_linter.
#' @export
draw_sets.nsbi_posterior <- function(post, x, n, options, n_sets = NULL, report = identity) {
  fit <- post$fit
  if (is.null(n_sets)) {
    return(draw_posterior(fit, x, n, options, post$max_batches %||% 100L))
  }
  draws <- engine_draw(fit$de, as_context(x, fit, options), n, options)
  rejected <- which(!is_acceptable(fit, draws))
  for (rows in split(rejected, (rejected - 1) %% n_sets)) {
    set <- x[(rows[1] - 1) %% n_sets + 1, , drop = FALSE]
    draws[rows, ] <- draw_posterior(fit, set, length(rows), options)
  }
  draws
}

#' @export
log_density_of.nsbi_posterior <- function(post, x, options, n_sets = 1) {
  context <- as_context(x, post$fit, options)
  function(theta) {
    density <- engine_log_density(post$fit$de, theta, context, options)
    replace(density, !has_support(post$prior, theta), -Inf)
  }
}
# nolint end

#' Data sets as the contexts of a posterior's estimator
#' @param fit A fit from `npe()`.
#' @inheritParams draw_sets
#' @noRd
as_context <- function(x, fit, options) {
  cbind(fixed_context(fit$form, x), engine_summarise(fit$de, sequences_in(x), options))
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

#' Which of the engine's draws to keep
#' @param fit A fit.
#' @param draws Matrix.
#' @noRd
is_acceptable <- function(fit, draws) {
  if (needs_rejection(fit$prior)) has_support(fit$prior, draws) else finite_rows(draws)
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
