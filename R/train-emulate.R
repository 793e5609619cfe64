# A simulation says more about how data depend on parameters than about the reverse, and that
# direction is usually the simpler one. So an emulator learns it first, and makes many more pairs
# for the network of a posterior or a ratio to learn from.

# The weights of an emulator that gets the usual effort. A larger one trains for fewer steps.
emulator_weights <- 1e5

#' Whether some simulations can be emulated
#' @param simulations List like that of `simulate_for_sbi()`.
#' @noRd
can_emulate <- function(simulations) {
  x <- simulations$x
  # Emulated parameters come from the prior, so the real ones must too.
  !are_sequences(x) && ncol(x) <= max_parameters && !isTRUE(attr(simulations, "off_prior")) &&
    !all(apply(x, 2, is_constant))
}

#' Train emulators of the simulator, side by side
#' @param runs List with the simulations of each, for which `can_emulate()`.
#' @param splits List with the split of each.
#' @param learner List from `network_spec()`: the estimator that they are for.
#' @inheritParams fit_estimator
#' @return A list of emulators. Each has the description of its `columns`, the `fillers` that stand
#'   for their absent values, the density `de` of the data given the parameters, the chance of
#'   `success` or `NULL`, and any `trend` that was taken out of the data.
#' @noRd
fit_emulators <- function(runs, splits, learner, training, session) {
  training$n_restarts <- 1L
  emulators <- list()
  jobs <- list()
  for (k in seq_along(runs)) {
    x <- runs[[k]]$x
    if (k == 1 || !identical(x, runs[[k - 1]]$x)) {
      types <- rep(NA_character_, ncol(x))
      columns <- describe_columns(x, runs[[k]]$theta, types, length(attr(runs[[k]], "covariates")))
      domain <- encoded_domain(columns)
      targets <- smooth_targets(encode_columns(x, columns)$x, domain)
      cases <- list(targets = targets, context = runs[[k]]$theta)
      success <- fit_success(runs[[k]], session)
    }
    fillers <- apply(targets, 2, stats::median)
    own <- list(cases = cases, domain = lapply(domain, drawable_margin))
    if (isTRUE(training$is_local)) own <- remove_trend(cases, own$domain, splits[[k]])
    emulators[[k]] <- list(columns = columns, fillers = fillers, success = success)
    emulators[[k]]$trend <- own$trend
    jobs[[k]] <- emulator_job(own$domain, own$cases, splits[[k]], learner, training)
  }
  Map(function(emulator, de) {
    c(emulator, list(de = de[names(de) != "device"]))
  }, emulators, fit_estimators(jobs, session, "Emulating"))
}

#' The job of training an emulator
#' @inheritParams training_job
#' @inheritParams fit_emulators
#' @noRd
emulator_job <- function(domain, cases, held_out, learner, training) {
  thorough <- learner$type == "auto"
  n_reals <- count_reals(domain)
  net <- network_spec(n_transforms = 2, hidden = rep(min(max(40, 3 * n_reals), 64), 2))
  training$effort <- emulator_effort(net, domain, if (thorough) 0.8 else 0.6)
  if (thorough && n_reals > 0) net$type <- "auto"
  training_job(domain, cases, net, training, held_out)
}

#' The length of an emulator's training, within a fixed amount of arithmetic
#' @param most Number: that of a small one.
#' @inheritParams training_job
#' @noRd
emulator_effort <- function(net, domain, most) {
  most * min(1, emulator_weights / count_weights(size_network(net, 0), domain))
}

#' Draw pairs of parameters and data from an emulator
#' @param emulator List from `fit_emulators()`.
#' @param theta Matrix of parameters. Failures thin them, as they thinned the real ones.
#' @param options List from `engine_options()`.
#' @return A list of `theta` and `x`.
#' @noRd
emulate_simulations <- function(emulator, theta, options) {
  if (!is.null(emulator$success)) {
    theta <- theta[engine_draw(emulator$success, theta, 1L, options) == 1, , drop = FALSE]
  }
  drawn <- shift_by_trend(emulator$trend, engine_draw(emulator$de, theta, 1L, options), theta, 1)
  domain <- encoded_domain(emulator$columns)
  for (k in which(vapply(domain, `[[`, logical(1), "whole"))) {
    drawn[, k] <- pmin(pmax(round(drawn[, k]), domain[[k]]$lower), domain[[k]]$upper)
  }
  new_simulations(theta, decode_columns(drawn, emulator$columns))
}

#' An emulator's log-likelihood of some data sets, with the chance of success, up to a constant
#' @param x Matrix of data sets.
#' @inheritParams emulate_simulations
#' @return A function of a matrix of parameters, and of the number of the data set for each row.
#' @noRd
emulated_log_lik <- function(emulator, x, options) {
  as_cases <- gap_cases
  if (!is.null(emulator$columns)) {
    x <- encode_columns(x, emulator$columns)$x
    x[is.nan(x)] <- emulator$fillers[col(x)[is.nan(x)]]
    as_cases <- function(theta, x) {
      list(targets = shift_by_trend(emulator$trend, x, theta, -1), context = theta)
    }
  }
  function(theta, sets) {
    cases <- as_cases(theta, x[sets, , drop = FALSE])
    engine_log_density(emulator$de, cases$targets, cases$context, options) +
      if (is.null(emulator$success)) 0 else log_success(emulator$success, theta, options)
  }
}

#' A margin that a flow can draw from: with no absent values, and with counts as real numbers
#'
#' @param margin List from `new_margin()`.
#' @noRd
drawable_margin <- function(margin) {
  if (margin$whole) new_margin() else replace(margin, "optional", FALSE)
}

#' Targets for those margins
#'
#' A count is spread evenly over the numbers that round to it. An absent value is filled with one
#' from another row, and is thrown away again in the emulator's draws.
#'
#' @param targets Matrix of the engine's columns.
#' @param domain List of their margins.
#' @noRd
smooth_targets <- function(targets, domain) {
  for (k in seq_along(domain)) {
    present <- which(!is.nan(targets[, k]))
    n_absent <- nrow(targets) - length(present)
    targets[-present, k] <- targets[present[sample.int(length(present), n_absent, TRUE)], k]
    if (domain[[k]]$whole) targets[, k] <- targets[, k] + stats::runif(nrow(targets), -0.5, 0.5)
  }
  targets
}
