# A simulation says more about how data depend on parameters than about the reverse, and that
# direction is usually the simpler one. So an emulator learns it first, and makes many more pairs
# for the network of a posterior or a ratio to learn from.

#' Check the argument `emulate`
#' @param emulate Its value, of any type.
#' @noRd
check_emulate <- function(emulate) {
  if (!is.null(emulate)) check_flag(emulate)
}

#' Whether to use an emulator
#' @param emulate Flag, or `NULL` to use one where it repays its time.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param model List from `model_settings()`.
#' @param training List from `training_settings()`.
#' @noRd
should_emulate <- function(emulate, simulations, model, training) {
  if (is_closed_form(model) || is.list(simulations$x)) {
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
    most <- if (model$type == "auto") max_parameters else 32
    ncol(x) <= 32 || (ncol(x) <= most && sum(!are_choices(x)) <= 32)
  }
  wanted <- emulate %||% (is.null(training$max_epochs) && nrow(x) < enough && is_narrow())
  # Emulated parameters come from the prior, so the real ones must too.
  wanted && !isTRUE(attr(simulations, "off_prior")) && !all(apply(x, 2, is_constant))
}

#' Draw pairs of parameters and data from an emulator of the simulator
#' @param held_out Logical vector: the rows that no network may train on.
#' @param learner List from `model_settings()`: the estimator that the pairs are for.
#' @param propose Function of a number, which draws that many sets of parameters.
#' @inheritParams fit_simulations
#' @return A list of `theta` and `x`.
#' @noRd
emulate_simulations <- function(propose, simulations, held_out, learner, training, session) {
  x <- simulations$x
  thorough <- learner$type == "auto"
  n <- ceiling(1500 * sqrt(nrow(x)) * if (thorough) 3 else 1)
  varying <- which(!apply(x, 2, is_constant))
  is_choice <- are_choices(x)[varying]
  reals <- varying[!is_choice]
  atoms <- lapply(reals, function(j) find_atoms(x[, j]))
  targets <- x
  for (k in seq_along(reals)) targets[, reals[k]] <- spread_atoms(x[, reals[k]], atoms[[k]])
  targets <- targets[, varying, drop = FALSE]

  training$n_restarts <- 1L
  training$effort <- if (thorough) 0.8 else 0.6
  model <- default_settings(
    model_settings,
    density_estimator = if (thorough && length(reals) > 0) "auto" else "maf", dim = length(reals),
    n_transforms = 2
  )
  model$hidden <- pmin(model$hidden, 64L)
  emulator <- fit_network(
    data_domain(targets, ifelse(is_choice, "choice", "real")),
    list(targets = targets, context = simulations$theta), held_out, model, training, session,
    "Emulating"
  )

  theta <- propose(n)
  # Failures must thin these parameters as they thinned the real ones.
  success <- fit_success(simulations, session)
  if (!is.null(success)) {
    theta <- theta[engine_draw(success, theta, 1L, session$options) == 1, , drop = FALSE]
  }
  emulated <- matrix(x[1, ], nrow(theta), ncol(x), byrow = TRUE)
  emulated[, varying] <- engine_draw(emulator, theta, 1L, session$options)
  for (k in seq_along(reals)) {
    emulated[, reals[k]] <- restore_atoms(emulated[, reals[k]], atoms[[k]])
  }
  new_simulations(theta, emulated)
}

#' Which columns take only a few values
#' @param x Matrix.
#' @noRd
are_choices <- function(x) {
  unname(apply(x, 2, infer_x_type) == "choice")
}

#' The values that a column takes repeatedly, such as counts or a detection limit
#'
#' A flow cannot put mass on a point, so each such atom is given an interval to stand for it: the
#' values that are nearer to it than to any other.
#' @param values Numeric vector that is not constant.
#' @return A list of the atoms' `value`, their intervals' `lower` and `upper` ends, and the
#'   `limits` that outermost atoms set.
#' @noRd
find_atoms <- function(values) {
  sorted <- sort(values)
  runs <- rle(sorted)
  distinct <- runs$values
  last <- length(distinct)
  middles <- distinct[-1] / 2 + distinct[-last] / 2
  # An outermost atom's interval is as wide as the gap to a neighbouring atom. Beside continuous
  # values that gap is tiny, so it then reaches out as far as the same mass again reaches in.
  mass <- runs$lengths[c(1, last)]
  steps <- pmin(ifelse(runs$lengths[c(2, last - 1)] > 1, mass + 1, 2 * mass), length(sorted))
  reach <- abs(c(sorted[steps[1]], rev(sorted)[steps[2]]) - distinct[c(1, last)])
  edges <- c(middles[1] - reach[1], middles, middles[last - 1] + reach[2])
  tied <- which(runs$lengths > 1)
  list(
    value = distinct[tied], lower = edges[tied], upper = edges[tied + 1],
    limits = ifelse(mass > 1, distinct[c(1, last)], c(-Inf, Inf))
  )
}

#' Spread each atom evenly over its interval
#' @param values Numeric vector.
#' @param atoms List from `find_atoms()`.
#' @noRd
spread_atoms <- function(values, atoms) {
  atom <- match(values, atoms$value)
  tied <- which(!is.na(atom))
  values[tied] <- stats::runif(length(tied), atoms$lower[atom[tied]], atoms$upper[atom[tied]])
  values
}

#' Take values within an atom's interval, or beyond an outermost one, back to the atom
#' @inheritParams spread_atoms
#' @noRd
restore_atoms <- function(values, atoms) {
  atom <- findInterval(values, atoms$lower)
  within <- which(values <= c(-Inf, atoms$upper)[atom + 1])
  values[within] <- atoms$value[atom[within]]
  pmin(pmax(values, atoms$limits[1]), atoms$limits[2])
}
