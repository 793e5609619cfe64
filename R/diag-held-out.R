#' The simulations that a fit did not train on, as data sets
#' @inheritParams data_set_source
#' @noRd
held_out_data_sets <- function(fit, prior, n_obs, least) {
  kept <- kept_simulations(fit)
  rows <- if (!is.null(kept)) fit$de$held_out
  # Replicates at one value of a continuous parameter would not be independent data sets.
  if (length(rows) > 0 && never_repeats(fit$prior)) {
    rows <- rows[!duplicated(row_ids(kept$theta[rows, , drop = FALSE]))]
  }
  obstacle <- if (is_sequential(fit)) {
    "a sequential fit's simulations are not from the prior"
  } else if (!identical(prior, fit$prior)) {
    "the fit's simulations are from another prior"
  } else if (repeats_failures(fit) && fit$n_dropped > 0) {
    "the fit's failed simulations were not repeated"
  } else if (n_obs > 1) {
    "the fit's simulations have one trial each, and not {n_obs}"
  } else if (length(rows) < least) {
    "the fit has {length(rows)} held-out simulation{?s}, where this check needs {least}"
  }
  if (!is.null(obstacle)) {
    abort(paste0("{.arg simulator} is missing, and ", obstacle, ". Give the simulator."))
  }
  # A likelihood may be learned from any parameters, but is calibrated only over its prior.
  if (fit$form$has_trials) ensure_from_prior(prior, kept)
  inform(
    "Using the {big(length(rows))} simulations that the fit held out. They also chose when its
     training stopped, so new ones from {.arg simulator} are a stricter test.",
    class = "nsbi_held_out_simulations"
  )
  list(
    theta = name_columns(kept$theta[rows, , drop = FALSE], fit$param_names),
    x = kept$x[rows, , drop = FALSE], n_obs = 1L, n_dropped = 0L
  )
}
