# A simulation says more about how data depend on parameters than about the reverse, and that
# direction is usually the simpler one. So an emulator learns it first, and makes many more pairs
# for the network of a posterior or a ratio to learn from.

#' Whether to use an emulator
#' @param emulate Flag, or `NULL` to use one where it repays its time.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param net List from `network_spec()`.
#' @param training List from `training_spec()`.
#' @noRd
should_emulate <- function(emulate, simulations, net, training) {
  if (is_closed_form(net) || are_sequences(simulations$x)) {
    return(FALSE)
  }
  x <- simulations$x
  if (isTRUE(emulate) && ncol(x) > max_parameters) {
    abort("{.arg emulate} takes up to {max_parameters} outputs, not {ncol(x)}. Leave it as NULL.")
  }
  # Where the real simulations already fill the space, an emulator adds only its own error.
  enough <- min(1000 * 2^(ncol(simulations$theta) + ncol(x)), 1e5)
  # A choice is cheap to emulate beside a continuous output, though not free.
  is_narrow <- function() {
    most <- if (net$type == "auto") max_parameters else 32
    ncol(x) <= 32 || (ncol(x) <= most && sum(!apply(x, 2, function(v) is_closed(tally(v)))) <= 32)
  }
  wanted <- emulate %||% (is.null(training$max_epochs) && nrow(x) < enough && is_narrow())
  # Emulated parameters come from the prior, so the real ones must too.
  wanted && !isTRUE(attr(simulations, "off_prior")) && !all(apply(x, 2, is_constant))
}

#' Draw pairs of parameters and data from an emulator of the simulator
#' @param held_out Logical vector: the rows that no network may train on.
#' @param learner List from `network_spec()`: the estimator that the pairs are for.
#' @param propose Function of a number, which draws that many sets of parameters.
#' @inheritParams fit_simulations
#' @return A list of `theta` and `x`.
#' @noRd
emulate_simulations <- function(propose, simulations, held_out, learner, training, session) {
  x <- simulations$x
  thorough <- learner$type == "auto"
  n <- ceiling(1500 * sqrt(nrow(x)) * if (thorough) 3 else 1)
  columns <- describe_columns(
    x, simulations$theta, rep(NA_character_, ncol(x)), length(attr(simulations, "covariates"))
  )
  domain <- encoded_domain(columns)
  drawable <- lapply(domain, drawable_margin)
  training$n_restarts <- 1L
  training$effort <- if (thorough) 0.8 else 0.6
  n_reals <- count_reals(drawable)
  net <- network_spec(
    if (thorough && n_reals > 0) "auto" else "maf", n_transforms = 2,
    hidden = rep(min(max(40, 3 * n_reals), 64), 2)
  )
  cases <- list(
    targets = smooth_targets(encode_columns(x, columns)$x, domain), context = simulations$theta
  )
  emulator <- fit_estimator(drawable, cases, net, training, session, "Emulating", held_out)

  theta <- propose(n)
  # Failures must thin these parameters as they thinned the real ones.
  success <- fit_success(simulations, session)
  if (!is.null(success)) {
    theta <- theta[engine_draw(success, theta, 1L, session$options) == 1, , drop = FALSE]
  }
  drawn <- engine_draw(emulator, theta, 1L, session$options)
  for (k in which(vapply(domain, `[[`, logical(1), "whole"))) {
    drawn[, k] <- pmin(pmax(round(drawn[, k]), domain[[k]]$lower), domain[[k]]$upper)
  }
  new_simulations(theta, name_columns(decode_columns(drawn, columns), colnames(x)))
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
