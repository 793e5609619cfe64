# A method is a way to learn from simulations. It is plain data, which a fit stores, and its class
# selects the functions below. Each is defined beside the function that users call.

#' Describe a method
#' @param name String: the function that users call. Its fits have the class `nsbi_<name>`.
#' @param learns String: `"posterior"`, `"likelihood"`, `"joint"` or `"ratio"`.
#' @param emulate Flag, or `NULL` to let the held-out simulations decide.
#' @param correct_failures Flag: learn the chance of success, and count it for each trial? `NA` if
#'   the estimator holds that chance itself.
#' @param ... Further fields, of any type. A `loss` and `num_atoms` replace the network's own.
#' @noRd
new_method <- function(name, learns, emulate = FALSE, correct_failures = NA, ...) {
  if (!is.null(emulate)) ensure_flag(emulate)
  structure(
    list(name = name, learns = learns, emulate = emulate, correct_failures = correct_failures, ...),
    class = c(paste0("nsbi_method_", name), "nsbi_method")
  )
}

#' Refuse a plan that a method cannot carry out, before any simulation is spent
#' @param method A method.
#' @param plan List from `new_plan()`.
#' @return The plan, with anything that `method_task()` will need added.
#' @noRd
prepare_plan <- function(method, plan) UseMethod("prepare_plan")

#' The function that splits a method's simulations, such as `half_splits()`
#' @inheritParams prepare_plan
#' @noRd
method_splits <- function(method) UseMethod("method_splits")

#' @export
method_splits.nsbi_method <- function(method) half_splits

#' The views of a row that a method is to train on, the most promising first
#' @param held_out A split.
#' @inheritParams method_task
#' @noRd
method_views <- function(method, plan, simulations, held_out) UseMethod("method_views")

# A likelihood is of outputs, also in Stan, so it can leave some out but takes no summaries.
#' @export
method_views.nsbi_method <- function(method, plan, simulations, held_out) {
  race_views(c(screened_views), plan$prior, simulations, held_out, plan$session)
}

#' Say what an estimator is to learn from some simulations
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param form Their form.
#' @param start A fit to train further, or `NULL`.
#' @param views List of the views of the data that are worth trying, the best first.
#' @inheritParams prepare_plan
#' @return A list of the targets' `domain`, and `as_cases(simulations)`, which gives cases as
#'   `fit_estimator()` takes them. It may also have:
#' * `fields`: a function of the estimator, which gives the fit's further fields.
#' * `views`: those to train on. `as_cases` gets simulations as one of them shows them.
#' * `blends`: whether the fit has a use for an emulator after training.
#' * `may_be_narrow`: whether a network with fewer units is worth trying.
#' * `given`: the covariates on which the chance of success may depend.
#' * `varies`: whether `as_cases` is random, and so should run for each epoch.
#' * `term`: a list from `consistency_term()`.
#' @noRd
method_task <- function(method, plan, simulations, form, start, views) UseMethod("method_task")

#' The numbers of columns of an estimator's `targets` and `context`, and of any `elements`
#' @param dim Integer: the number of parameters.
#' @param columns List from `describe_outputs()`, or `NULL` if there is none yet.
#' @inheritParams method_task
#' @noRd
method_widths <- function(method, dim, form, columns) UseMethod("method_widths")

#' The factors that a fit's trials contribute to a posterior, beside the chance of success
#' @param fit A fit.
#' @param x Matrix of trials.
#' @inheritParams prepare_plan
#' @return A list of factors: see engine-factors.R.
#' @noRd
trial_factors <- function(method, fit, x) UseMethod("trial_factors")

#' The least and greatest value of each parameter at which a fit's factors can be trusted
#'
#' A multilevel model's priors reach beyond the simulations, where a ratio may grow without limit.
#' @inheritParams trial_factors
#' @return A matrix of two rows.
#' @noRd
trusted_range <- function(method, fit) UseMethod("trusted_range")

# A quotient of two densities is poor as soon as few simulations are left in their tails.
#' @export
trusted_range.nsbi_method <- function(method, fit) {
  range <- simulated_range(fit, at_bounds = 0.001)
  seen <- fit[["theta_range"]] %||% range
  rbind(pmax(range[1, ], seen[1, ]), pmin(range[2, ], seen[2, ]))
}

#' The range of each parameter beyond which only a few of a fit's simulations lie
#' @param at_bounds Number: the share of the prior to leave out next to a bound.
#' @inheritParams trial_factors
#' @noRd
simulated_range <- function(fit, at_bounds) {
  draws <- with_fixed_stream(sample_prior(fit$prior, 50000))
  in_tails <- min(max(5 / fit$n_simulations, 1e-4), 0.02)
  domain <- prior_domain(fit$prior)
  vapply(seq_along(domain), function(j) {
    # Where the prior's density fades towards a bound, that end is a tail like any other.
    ends <- c(domain[[j]]$lower, domain[[j]]$upper)
    quantiles <- function(share) stats::quantile(draws[, j], c(share, 1 - share), names = FALSE)
    is_edge <- abs(quantiles(0.001) - ends) < abs(quantiles(0.005) - quantiles(0.001)) / 2
    ifelse(is_edge, quantiles(at_bounds), quantiles(in_tails))
  }, numeric(2))
}

#' What a fit's `embedding_net` makes of rows of data, or `NULL`
#' @param options List from `engine_options()`.
#' @inheritParams trial_factors
#' @noRd
embed_rows <- function(method, fit, x, options) UseMethod("embed_rows")

#' @export
embed_rows.nsbi_method <- function(method, fit, x, options) NULL

#' Correct what error the held-out simulations show in a new fit, and measure what is left
#' @param simulations List like that of `simulate_for_sbi()`: those that it was made from.
#' @inheritParams embed_rows
#' @return The fit.
#' @noRd
calibrate <- function(method, fit, simulations, options) UseMethod("calibrate")

# The error of a likelihood depends on the trials, so its replicas carry that into each posterior.
#' @export
calibrate.nsbi_method <- function(method, fit, simulations, options) without_emulators(fit)

#' A fit that keeps no emulator, having no further use for one
#' @param fit A fit.
#' @noRd
without_emulators <- function(fit) {
  for (k in seq_along(fit$replicas)) fit$replicas[[k]]$emulator <- NULL
  fit$emulator <- NULL
  fit
}
