# A fit's likelihood of some trials, as the engine evaluates and samples it.

#' The factors of a likelihood: the estimator's, and the chance that every trial succeeded
#' @inheritParams trial_factors
#' @noRd
likelihood_factors <- function(fit, x) {
  factors <- trial_factors(fit$spec$method, fit, x)
  if (is.null(fit[["success"]])) {
    return(factors)
  }
  # The chance depends on the parameters, and on as many of the last columns as it has inputs for.
  n_given <- nrow(fit$success$transforms$context_warps) - fit$dim_theta
  rows <- if (n_given > 0) cbind(1, x[, ncol(x) - n_given + 1:n_given, drop = FALSE]) else cbind(1)
  success <- learned_factor(fit$success, "conditional", rows, fit$theta_reference)
  append(factors, list(if (n_given > 0) success else repeated_factor(success)), 1)
}

#' A fit's log terms, with the correction for failed simulations
#' @param theta Matrix.
#' @param sum_iid Flag.
#' @param options List from `engine_options()`.
#' @inheritParams likelihood_factors
#' @return A matrix with one column, or one for each trial.
#' @noRd
learned_log_lik <- function(fit, theta, x, sum_iid, options) {
  log_product(likelihood_factors(fit, x), nrow(x), theta, options, by_row = !sum_iid)
}

#' A fit's own likelihood, or that of one of its replicas
#' @param fit A fit.
#' @param member The argument's value, of any type.
#' @noRd
member_of <- function(fit, member) {
  if (is.null(member)) {
    return(fit)
  }
  parts <- parts_of(fit)
  parts[[ensure_count(member, max = length(parts))]]
}
