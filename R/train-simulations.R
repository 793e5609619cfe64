# A method turns simulations into cases of targets and their contexts. The rest is the same for all.

#' Fit an estimator to simulations
#' @param as_cases Function of such simulations: gives their cases, as `fit_network()` takes them.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param extras List with any of:
#' * `start`: a fit to train further, and `held_out`: the flags of those first rows that it has
#'   seen.
#' * `propose`: a function of a number, which draws parameters for an emulator.
#' * `online`: a function of a number, which gives new simulations.
#' * `varies`: whether `as_cases` is random, and so should run for each epoch.
#' * `consistency`: a list from `consistency_term()`.
#' @inheritParams fit_network
#' @return The `de` of a fit.
#' @noRd
fit_simulations <- function(domain, simulations, as_cases, model, training, session, extras) {
  cases <- as_cases(simulations)
  if (is_closed_form(model)) {
    return(c(fit_density(domain, cases, model, training, session), list(n_emulated = 0L)))
  }
  n <- nrow(cases$targets)
  ensure_data_size(model, n, ncol(cases$targets), ncol(cases$context))
  held_out <- hold_out_simulations(training, simulations, extras$held_out)
  start <- extras$start$de
  if (!is.null(start)) ensure_known_targets(cases$targets, domain)

  # A new draw may hold a discrete value too rare to have been seen.
  known_cases <- function(simulations) {
    cases <- as_cases(simulations)
    take_cases(cases, which(are_possible(cases$targets, domain)))
  }
  inputs <- list(
    start = start, consistency = extras$consistency, is_online = !is.null(extras$online)
  )
  if (!is.null(extras$online)) {
    inputs$fresh <- function() draw_cases(sum(!held_out), function(n) known_cases(extras$online(n)))
  } else if (isTRUE(extras$varies)) {
    inputs$fresh <- function() as_cases(take_cases(simulations[c("theta", "x")], which(!held_out)))
  }
  if (!is.null(extras$propose) && is.null(extras$online)) {
    inputs$emulated <- known_cases(
      emulate_simulations(extras$propose, simulations, held_out, model, training, session)
    )
  }
  de <- fit_network(domain, cases, held_out, model, training, session, "Training", inputs)
  c(de, list(n_emulated = NROW(inputs$emulated$targets), held_out = which(held_out)))
}

#' Some rows of each table
#' @param cases List of matrices, and perhaps `NULL`s.
#' @param rows Integer vector.
#' @noRd
take_cases <- function(cases, rows) {
  lapply(cases, function(table) table[rows, , drop = FALSE])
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
  take_cases(cases, seq_len(n))
}

#' Which rows lie in a domain
#' @param targets Matrix.
#' @param domain List of margins.
#' @noRd
are_possible <- function(targets, domain) {
  Reduce(`&`, lapply(seq_along(domain), function(j) is_possible(targets[, j], domain[[j]])))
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
