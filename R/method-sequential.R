# A sequential fit holds at one observation only.

#' Mark a fit as that of a round
#' @param fit A fit.
#' @param x_obs Matrix.
#' @param method String.
#' @param rounds List of each round's simulations.
#' @param records List: the `rounds` of the fit before, or `NULL`.
#' @param proposal List that the round drew from.
#' @noRd
as_sequential <- function(fit, x_obs, method, rounds, records, proposal) {
  kept <- vapply(rounds, function(round) nrow(round$x), integer(1))
  record <- list(
    n_new = kept[length(kept)], acceptance = proposal$acceptance %||% 1,
    threshold = proposal$threshold %||% -Inf
  )
  fit[c("x_obs", "method", "rounds", "n_simulations", "n_dropped")] <- list(
    if (nrow(x_obs) == 1 && !reads_sequences(fit)) x_obs[1, ] else x_obs, method,
    c(records, list(record)), sum(kept),
    sum(vapply(rounds, `[[`, integer(1), "n_dropped"))
  )
  fit$simulations <- NULL
  structure(fit, class = c(sub("_", "_s", fit_class(fit)), fit_class(fit)))
}

#' Whether a fit holds at one observation only
#' @param fit A fit.
#' @noRd
is_sequential <- function(fit) {
  !is.null(fit[["x_obs"]])
}

#' The observation of a sequential fit as a matrix, or `NULL` for any other fit
#' @param fit A fit.
#' @noRd
own_observation <- function(fit) {
  if (is_sequential(fit)) {
    hold_observation(name_columns(matrix(fit$x_obs, ncol = fit$dim_x), fit$x_names), fit)
  }
}

#' Refuse an observation that a sequential fit was not made for
#' @param x Matrix.
#' @param fit A fit.
#' @param arg String: how messages name the observation.
#' @noRd
ensure_own_observation <- function(x, fit, arg) {
  # The order of trials does not matter, and nor does the rounding of a file.
  values <- function(data) {
    table <- if (is.list(data)) do.call(rbind, data) else data
    if (reads_series(fit)) table else table[do.call(order, asplit(table, 2)), ]
  }
  is_close <- function(a, b) length(a) == length(b) && all(abs(a - b) <= 1e-6 * abs(b))
  if (!is_sequential(fit) || is_close(values(x), values(own_observation(fit)))) {
    return(invisible())
  }
  abort(c(
    "{.arg {arg}} is not the observation that this sequential fit was trained for.",
    i = "The fit holds only at {.code fit$x_obs}, which {.fn posterior} uses by default.",
    i = "For other data, run the rounds again, or use {.fn npe}, {.fn nle} or {.fn nre}."
  ))
}
