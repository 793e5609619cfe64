# From simulations to an estimator, in the same way for every method.

#' Fit an estimator to simulations
#' @param task List from `method_task()`.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param held_out Logical vector or `NULL`: which of the first rows `start` validated on.
#' @param online Function of a number, which gives new simulations for every epoch, or `NULL`.
#' @param propose Function of a number, which draws parameters for an emulator, or `NULL` for none.
#' @inheritParams fit_estimator
#' @return The `de` of a fit.
#' @noRd
fit_simulations <- function(task, simulations, net, training, session, start, held_out, online,
                            propose) {
  cases <- task$as_cases(simulations)
  if (is_closed_form(net)) {
    return(c(fit_estimator(task$domain, cases, net, training, session), list(n_emulated = 0L)))
  }
  ensure_data_size(net, nrow(cases$targets), ncol(cases$targets), ncol(cases$context))
  held_out <- hold_out_simulations(training, simulations, held_out)
  if (!is.null(start)) ensure_known_targets(cases$targets, task$domain)
  # A new draw may hold a discrete value too rare to have been seen.
  known_cases <- function(simulations) {
    cases <- task$as_cases(simulations)
    take_rows(cases, which(are_possible(cases$targets, task$domain)))
  }
  training$is_online <- !is.null(online)
  fresh <- if (training$is_online) {
    function() draw_cases(sum(!held_out), function(n) known_cases(online(n)))
  } else if (isTRUE(task$varies)) {
    function() task$as_cases(take_rows(simulations[c("theta", "x")], which(!held_out)))
  }
  emulated <- if (!is.null(propose) && !training$is_online) {
    known_cases(emulate_simulations(propose, simulations, held_out, net, training, session))
  }
  de <- fit_estimator(
    task$domain, cases, net, training, session, "Training", held_out, start, emulated, fresh,
    task$term
  )
  c(de, list(n_emulated = NROW(emulated$targets), held_out = which(held_out)))
}

#' Exactly `n` cases
#' @param n Integer.
#' @param draw Function of a number, which gives up to that many.
#' @noRd
draw_cases <- function(n, draw) {
  cases <- draw(n)
  asked <- n
  while (nrow(cases$targets) < n) {
    found <- nrow(cases$targets)
    if (asked > 1000 * (found + 1)) {
      abort(
        "Almost no new simulation is like the first ones. Check {.arg simulator}.", "nsbi_sim_error"
      )
    }
    more <- ceiling(1.2 * (n - found) * asked / (found + 1)) + 10
    cases <- Map(rbind, cases, draw(more))
    asked <- asked + more
  }
  take_rows(cases, seq_len(n))
}

#' Refuse values that a trained network has no place for
#' @inheritParams are_possible
#' @noRd
ensure_known_targets <- function(targets, domain) {
  row <- which(!are_possible(targets, domain))[1]
  if (!is.na(row)) {
    abort(c(
      "Simulation {row} holds {format_parameters(targets[row, ])}, which the fit gives no chance.",
      i = "Its first simulations had no such value. Train a new fit on all of them."
    ))
  }
}
