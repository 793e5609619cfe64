# The method that learns the density of the data, and what the joint method shares with it. Both
# model the columns that data-columns.R describes, and not the outputs as they are.

#' The method of `nle()`: the targets are the outputs, given the parameters and any covariates
#' @inheritParams nle
#' @noRd
likelihood_method <- function(x_types = NULL, correct_failures = TRUE) {
  new_method(
    "nle", "likelihood", FALSE, ensure_flag(correct_failures), x_types = ensure_x_types(x_types)
  )
}

# nolint start: object_name_linter, object_length_linter.
#' @export
prepare_plan.nsbi_method_nle <- function(method, plan) plan

#' @export
method_task.nsbi_method_nle <- function(method, plan, simulations, form, start, views) {
  output_task(plan, simulations, start, views[[1]], given = colnames(form$covariates))
}

#' @export
method_widths.nsbi_method_nle <- function(method, dim, form, columns) {
  n_outputs <- length(output_columns(form))
  list(targets = encoded_width(n_outputs, columns), context = dim + form$dim_x - n_outputs)
}

#' @export
trial_factors.nsbi_method_nle <- function(method, fit, x) {
  list(density_factor(fit, x, "conditional"))
}

# A density of the data stays a density wherever the parameters go.
#' @export
trusted_range.nsbi_method_nle <- function(method, fit) matrix(c(-Inf, Inf), 2, fit$dim_theta)
# nolint end

#' The task of learning the density of the data, given the parameters and some covariates
#' @param view A view, which may leave outputs out.
#' @param given Character vector or `NULL`: those covariates.
#' @inheritParams method_task
#' @noRd
output_task <- function(plan, simulations, start, view, given) {
  x <- drop_covariates(simulations$x, given)
  plan$ensure_width(ncol(x))
  # Further training and later rounds would only repeat the hint.
  is_first <- is.null(start) && !isTRUE(attr(simulations, "off_prior"))
  if (is_first) hint_at_trials(simulations$theta, x)
  columns <- start$x_columns %||% describe_outputs(
    simulations, given_types(plan$method$x_types, x), length(attr(simulations, "covariates")),
    is_closed_form(plan$net), setdiff(seq_len(view$outputs %||% 0), view$columns)
  )
  types <- stats::setNames(column_types(columns), complete_names(colnames(x)))
  list(
    domain = encoded_domain(columns), given = given, may_be_narrow = TRUE,
    as_cases = function(runs) likelihood_cases(runs, columns, given),
    fields = function(de) {
      list(density_estimator = de$model$type, x_types = types, x_columns = columns)
    }
  )
}

#' Describe the outputs of simulations, and find those that follow from others
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param idle Integer vector: outputs that say nothing of the parameters. Those with no given type
#'   are left out too.
#' @param is_gaussian Flag: does the estimator model real values only?
#' @inheritParams describe_columns
#' @noRd
describe_outputs <- function(simulations, types, n_covariates, is_gaussian, idle = integer()) {
  x <- simulations$x
  types[which(are_derived(x, ncol(x) - n_covariates))] <- "derived"
  derived <- which(types == "derived")
  if (length(derived) == length(types)) abort("{.arg x_types} leaves no output to model.")
  idle <- idle[is.na(types[idle])]
  if (length(derived) + length(idle) == length(types)) idle <- integer()
  types[idle] <- "derived"
  columns <- describe_columns(x, simulations$theta, types, n_covariates)
  for (j in derived) columns[[j]]$rule <- flag_rule(x, j, setdiff(seq_len(ncol(x)), derived))
  for (j in idle) columns[[j]]$is_idle <- TRUE
  if (is_gaussian) gaussian_columns(columns, types, colnames(x)) else columns
}

#' The number of the engine's columns for some outputs, of which there must not be too many
#' @param n_outputs Integer.
#' @inheritParams method_widths
#' @noRd
encoded_width <- function(n_outputs, columns) {
  if (n_outputs > max_parameters) {
    abort("A density of the data takes up to {max_parameters} outputs, not {n_outputs}. If they are
           repeated trials, simulate one. Otherwise use {.fn nre} or {.fn npe}.")
  }
  if (is.null(columns)) n_outputs else length(encoded_domain(columns))
}

#' Simulations as the cases of a likelihood
#' @param runs List of `theta` and `x`.
#' @param columns List from `describe_outputs()`.
#' @inheritParams output_task
#' @noRd
likelihood_cases <- function(runs, columns, given) {
  list(
    targets = encode_columns(runs$x, columns)$x,
    context = cbind(runs$theta, covariates_of(runs$x, given))
  )
}

#' A fit's density of some trials, as a factor
#' @param role String: `"conditional"` or `"joint"`.
#' @inheritParams trial_factors
#' @noRd
density_factor <- function(fit, x, role) {
  encoded <- encode_columns(x, fit$x_columns)
  given <- x[, -seq_along(fit$x_columns), drop = FALSE]
  learned_factor(fit$de, role, cbind(encoded$x, given), fit$theta_reference, encoded$log_jacobian)
}
