# The method that learns the joint density of parameters and data.

#' The method of `nje()`: the targets are the parameters, the outputs and any covariates
#' @inheritParams nle
#' @noRd
joint_method <- function(x_types = NULL) {
  new_method("nje", "joint", x_types = ensure_x_types(x_types))
}

# nolint start: object_name_linter, object_length_linter.
#' @export
prepare_plan.nsbi_method_nje <- function(method, plan) {
  ensure_density(plan$prior)
  plan$support <- prior_domain(plan$prior)
  if (any(level_counts(plan$support) > 0)) {
    abort("{.arg prior} has a discrete parameter, which {.fn nje} cannot take. Use {.fn nle}.")
  }
  plan
}

#' @export
method_task.nsbi_method_nje <- function(method, plan, simulations, form, start, views) {
  task <- output_task(plan, simulations, start, views[[1]], given = NULL)
  as_cases <- function(runs) without_context(cbind(runs$theta, task$as_cases(runs)$targets))
  list(
    domain = c(cover_parameters(plan$support, simulations$theta), task$domain), as_cases = as_cases,
    may_be_narrow = TRUE,
    fields = function(de) {
      # Where runs failed, the estimator is meant to differ from the prior.
      is_useful <- !is_closed_form(plan$net) && simulations$n_dropped == 0
      marginal <- if (is_useful) fit_marginal(de, as_cases(simulations), plan)
      c(task$fields(de), list(marginal = marginal))
    }
  )
}

#' @export
method_widths.nsbi_method_nje <- function(method, dim, form, columns) {
  list(targets = dim + encoded_width(form$dim_x, columns), context = 1)
}

# A joint density holds a density of the parameters, which is divided out of each trial. Beyond the
# simulated parameters the joint's tails may be the heavier, and the quotient would grow without
# limit. So the prior is cut there, and any power of it, even 0, makes the product zero.
#' @export
trial_factors.nsbi_method_nje <- function(method, fit, x) {
  prior <- fit$prior
  prior$blocks <- Map(function(block, j) {
    utils::modifyList(block, list(lower = fit$theta_range[1, j], upper = fit$theta_range[2, j]))
  }, prior$blocks, block_columns(prior))
  joint <- density_factor(fit, x, "joint")
  if (is.null(fit[["marginal"]])) {
    return(list(joint, repeated_factor(as_factor(prior), -1)))
  }
  marginal <- learned_factor(fit$marginal, "joint", matrix(0, 1, 0), fit$theta_reference)
  list(joint, repeated_factor(marginal, -1), repeated_factor(as_factor(prior), 0))
}
# nolint end

#' Learn the density that a joint estimator gives the parameters
#'
#' It ought to be the prior, and any difference would count once for each trial. The estimator's own
#' draws are cheap, so they show that difference far better than the simulations could.
#'
#' @param de An estimator of parameters and data.
#' @param cases List: what it learned from.
#' @param plan List from `new_plan()`.
#' @return An estimator, or `NULL` if the prior fits held-out draws as well.
#' @noRd
fit_marginal <- function(de, cases, plan) {
  options <- plan$session$options
  columns <- seq_len(plan$prior$dim)
  copies <- seq_len(min(20, ceiling(1e6 / nrow(cases$targets))))
  theta <- do.call(rbind, lapply(copies, function(copy) {
    engine_redraw_reals(de, cases$targets, options)[, columns, drop = FALSE]
  }))
  held_out <- seq_len(nrow(theta)) %% 5 == 0
  marginal <- fit_estimator(
    de$transforms$domain[columns], without_context(theta),
    network_spec(hidden = max(8, 4 * length(columns))),
    training_spec(max_epochs = 4, batch_size = max(50, nrow(theta) %/% 400)), plan$session,
    "Learning the parameters' margin", held_out
  )
  held <- theta[held_out, , drop = FALSE]
  gain <- engine_log_density(marginal, held, matrix(0), options) - plan$prior$log_prob(held)
  if (isTRUE(mean(gain[is.finite(gain)]) > 0)) marginal[names(marginal) != "device"]
}
