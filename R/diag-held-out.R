#' The simulations that a fit did not train on, as data sets
#' @inheritParams data_set_source
#' @noRd
held_out_data_sets <- function(fit, prior, n_obs, least) {
  kept <- kept_simulations(fit)
  rows <- if (!is.null(kept)) c(fit$de$held_out, fit$de[["unused"]])
  # Replicates at one value of a continuous parameter would not be independent data sets.
  if (length(rows) > 0 && never_repeats(fit$prior)) {
    rows <- rows[!duplicated(row_ids(kept$theta[rows, , drop = FALSE]))]
  }
  drawn <- as_trained(fit)$prior
  is_other <- !identical(prior, drawn)
  if (length(rows) > 0 && is_other && has_density(prior) && has_density(drawn)) {
    rows <- rows[follow_prior(kept$theta[rows, , drop = FALSE], drawn, prior)]
    is_other <- length(rows) < least
  }
  obstacle <- if (is_sequential(fit)) {
    "a sequential fit's simulations are not from the prior"
  } else if (is_other) {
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
  if (fit$spec$method$learns != "posterior") ensure_from_prior(drawn, kept)
  inform(
    "Using the {big(length(rows))} simulations that the fit held out. Most of them also guided its
     training, so new ones from {.arg simulator} are a stricter test.",
    class = "nsbi_held_out_simulations"
  )
  list(
    theta = name_columns(kept$theta[rows, , drop = FALSE], fit$param_names),
    x = kept$x[rows, , drop = FALSE], n_obs = 1L, n_dropped = 0L, is_held_out = TRUE
  )
}

#' Which of some draws from one prior to keep, by rejection, so that they follow another
#' @param theta Matrix.
#' @param drawn,wanted Priors.
#' @noRd
follow_prior <- function(theta, drawn, wanted) {
  log_weights <- prior_density(wanted, theta) - prior_density(drawn, theta)
  luck <- with_fixed_stream(stats::runif(nrow(theta)))
  which(log(luck) < log_weights - max(log_weights))
}

#' A posterior without any replica that was trained on some data sets
#' @param post A posterior.
#' @param data_sets List of data sets.
#' @noRd
unseen_by <- function(post, data_sets) {
  fit <- post$fit
  if (isTRUE(data_sets$is_held_out)) {
    is_unseen <- function(replica) all(fit$de$held_out %in% replica$de$held_out)
    replicas <- Filter(is_unseen, fit[["replicas"]])
    post$fit["replicas"] <- list(if (length(replicas) > 0) replicas)
  }
  post
}
