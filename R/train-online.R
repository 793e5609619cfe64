# Online training runs the simulator for every epoch, so no simulation is learned from twice.

#' Check the argument `online`
#' @param arguments Environment of a fitting function.
#' @param model List from `model_settings()`.
#' @noRd
ensure_online <- function(arguments, model) {
  if (!ensure_flag(arguments$online, "online")) {
    return(FALSE)
  }
  obstacle <- if (is.null(arguments$simulator)) {
    "there is no {.arg simulator}. Give one."
  } else if (is_closed_form(model)) {
    "{.val {model$type}} has no training. Use another estimator."
  } else if (!is.null(arguments$checkpoint)) {
    "its simulations are not kept, so it takes no {.arg checkpoint}. Use {.fn continue_training} to
     train in stages that you can save."
  }
  if (!is.null(obstacle)) abort(paste("{.arg online} is TRUE, but", obstacle))
  TRUE
}

#' A supply of new simulations
#' @param simulate Function of a number.
#' @param first List like that of `simulate_for_sbi()`, whose form they must have.
#' @return An environment with `draw(n)`, and the numbers `kept` and `dropped` so far.
#' @noRd
online_source <- function(simulate, first) {
  source <- list2env(list(kept = 0, dropped = 0))
  shape <- data_shape(first)
  source$draw <- function(n) {
    # The first simulations have shown what it warns of, and training has its own progress bar.
    simulations <- rlang::with_options(
      suppressWarnings(simulate(n), c("nsbi_dropped_simulations", "nsbi_simulator_warning")),
      neuralsbi.progress = FALSE
    )
    source$kept <- source$kept + nrow(simulations$x)
    source$dropped <- source$dropped + simulations$n_dropped
    if (is.list(simulations$x)) {
      source$lengths <- range(source$lengths, sequence_lengths(simulations$x))
    }
    list(theta = simulations$theta, x = as_outputs(simulations$x, shape, "simulator"))
  }
  source
}

#' Add the online simulations to a fit's counts
#' @param fit A fit.
#' @param source Environment from `online_source()`, or `NULL`.
#' @noRd
count_online <- function(fit, source) {
  if (!is.null(source)) {
    fit$n_simulations <- fit$n_simulations + source$kept
    fit$n_dropped <- fit$n_dropped + source$dropped
    if (reads_sequences(fit)) fit$x_lengths <- range(fit$x_lengths, source$lengths)
  }
  fit
}
