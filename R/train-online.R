# Online training runs the simulator for every epoch, so no simulation is learned from twice.

#' A supply of new simulations
#' @param simulate Function of a number.
#' @param first List like that of `simulate_for_sbi()`, whose form they must have.
#' @return An environment with `draw(n)`. It also has the numbers `kept` and `dropped` so far, their
#'   `form`, and the first 30,000 or so `runs`, from which the chance of success is learned.
#' @noRd
online_source <- function(simulate, first) {
  covariates <- attr(first, "covariates")
  source <- list2env(list(kept = 0, dropped = 0, form = new_form(first$x, covariates)))
  source$draw <- function(n) {
    # The first simulations have shown what it warns of, and training has its own progress bar.
    new <- rlang::with_options(
      suppressWarnings(simulate(n), c("nsbi_dropped_simulations", "nsbi_simulator_warning")),
      neuralsbi.progress = FALSE
    )
    x <- conform_data(source$form, new$x, "simulator")
    if (source$kept + source$dropped < 30000) source$runs <- c(source$runs, list(run_inputs(new)))
    source$kept <- source$kept + nrow(x)
    source$dropped <- source$dropped + new$n_dropped
    source$form <- cover_lengths(source$form, x)
    list(theta = new$theta, x = x)
  }
  source
}


#' Simulations with only their covariates as data, which is all that their chance of success needs
#' @param simulations List like that of `simulate_for_sbi()`.
#' @noRd
run_inputs <- function(simulations) {
  simulations$x <- covariates_of(simulations$x, attr(simulations, "covariates")) %||%
    matrix(0, nrow(simulations$theta), 0)
  simulations
}
