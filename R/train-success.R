#' Learn the chance that a simulation succeeds, given its parameters
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param session List from `session_spec()`.
#' @param covariates Character vector: those that the chance depends on too, or `NULL`.
#' @return The `de` of an outcome that is 1 for a success, or `NULL` if none failed.
#' @noRd
fit_success <- function(simulations, session, covariates = NULL) {
  failed <- cbind(
    simulations$failed_theta, simulations$failed_covariates[, covariates, drop = FALSE]
  )
  failed <- keep_rows(failed, finite_rows(failed))
  if (nrow(failed) == 0) {
    return(NULL)
  }
  cases <- list(
    targets = cbind(rep(c(1, 0), c(nrow(simulations$theta), nrow(failed)))),
    context = rbind(cbind(simulations$theta, covariates_of(simulations$x, covariates)), failed)
  )
  domain <- list(new_margin(levels = c(0, 1)))
  fit_estimator(domain, cases, network_spec(), training_spec(), session, "Learning failures")
}

#' The log of the chance that a simulation succeeds, for each row of parameters
#' @param success List from `fit_success()`.
#' @param theta Matrix.
#' @param options List of the engine's options.
#' @noRd
log_success <- function(success, theta, options) {
  engine_log_density(success, matrix(1, nrow(theta)), theta, options)
}

#' Simulations without some of those that succeeded, and without a like share of those that failed
#' @param rows Integer vector: the former.
#' @inheritParams fit_success
#' @noRd
leave_out_runs <- function(simulations, rows) {
  n_failed <- nrow(simulations$failed_theta)
  if (length(rows) == 0 || n_failed == 0) {
    return(simulations)
  }
  n_kept <- n_failed * (1 - length(rows) / nrow(simulations$theta))
  failed <- sample.int(n_failed, floor(n_kept + stats::runif(1)))
  tables <- intersect(c("failed_theta", "failed_covariates"), names(simulations))
  simulations[tables] <- take_rows(simulations[tables], failed)
  simulations[c("theta", "x")] <- take_rows(simulations[c("theta", "x")], -rows)
  simulations
}
