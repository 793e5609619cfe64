#' Read simulations that were made earlier as trials
#' @inheritParams trial_source
#' @noRd
read_trials <- function(fit, prior, simulations, n, n_obs) {
  check_simulations(simulations)
  attr(simulations, "covariates") <- colnames(fit[["covariates"]])
  # Repeated parameters would pass for a departure from the prior.
  given <- suppressWarnings(
    read_simulations(prior, simulations, list()),
    classes = c("nsbi_dropped_simulations", if (n_obs > 1) "nsbi_prior_mismatch")
  )
  theta <- name_columns(as_parameters(given$theta, prior, fit$param_names), fit$param_names)
  x <- as_outputs(given$x, fit, "simulations")
  ids <- row_ids(rbind(theta, fit[["theta_reference"]]))
  if (sum(ids == ids[nrow(theta) + 1], na.rm = TRUE) == 2) {
    warn(c(
      "The fit was trained on {.arg simulations}, so it may look better than it is.",
      i = "Check it on new ones, made with another seed."
    ), "nsbi_reused_simulations")
  }

  repeats <- rle(ids[seq_len(nrow(theta))])$lengths
  rows <- which(sequence(repeats) <= rep(repeats - repeats %% n_obs, repeats))
  if (length(rows) == 0) {
    abort("{.arg simulations} must have {n_obs} consecutive rows for each set of parameters, but has
           at most {max(repeats)}. Repeat each row of {.arg theta}, or give {.arg simulator}.")
  }
  first <- rows[seq(1, length(rows), by = n_obs)]
  n_dropped <- as.integer(ceiling((nrow(x) + given$n_dropped) / n_obs)) - length(first)
  warn_lost_trials(n_dropped, length(first), "were incomplete, or held NA, NaN or Inf")
  trials <- list(
    theta = theta[first, , drop = FALSE], x = x[rows, , drop = FALSE], n_obs = n_obs,
    n_dropped = n_dropped
  )
  take_trials(trials, seq_len(min(n, length(first))))
}

#' Trials as a list like that of `simulate_for_sbi()`, which `read_trials()` reads back
#' @param trials List of trials.
#' @noRd
as_simulations <- function(trials) {
  theta <- trials$theta[rep(seq_len(nrow(trials$theta)), each = trials$n_obs), , drop = FALSE]
  list(theta = theta, x = trials$x, n_dropped = 0L, failed_theta = theta[0, , drop = FALSE])
}
