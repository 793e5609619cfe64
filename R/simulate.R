#' Run a simulator on draws from a prior
#'
#' @section The simulator:
#' It is called once for each set of parameters, unless it is [vectorized()]. If every parameter's
#' name is one of its arguments, each arrives by name as a single number. Otherwise its first
#' argument receives them all as a vector, with the prior's names.
#'
#' It returns the same number of values each time, in any form that is [read as one
#' row][data-input]. The names of the first result label the outputs.
#'
#' * A result with any `NA`, `NaN` or `Inf`, or a bare `NA`, is a failed run. It is counted and
#'   dropped, with one warning.
#' * An error, or a result of another length, stops the run with class `nsbi_sim_error`.
#'   [last_simulations()] then holds the finished runs, as it does after Ctrl-C.
#' * Warnings are gathered into one.
#' * Each call has its own random stream, seeded from R's generator. Do not call [set.seed()] in
#'   the simulator.
#'
#' @param simulator Function of the parameters that returns simulated data.
#' @param prior A [prior][priors].
#' @param n Whole number of runs.
#' @param sim_args Named list of further arguments for every call of the simulator.
#' @param seed Whole number that makes the result reproducible and leaves your own random stream
#'   untouched. With `NULL`, [set.seed()] governs it.
#' @param verbose Flag: report what is done?
#' @return A list, which fitting functions take as `simulations`:
#' * `theta`: a matrix of the parameters of the runs that succeeded.
#' * `x`: a matrix of their outputs.
#' * `n_dropped`: the number of runs that failed.
#' * `failed_theta`: a matrix of their parameters.
#' @examples
#' prior <- prior_normal(c(mu = 0), sd = 2)
#' simulator <- function(mu, n) c(mean = mean(rnorm(n, mu)))
#' str(simulate_for_sbi(simulator, prior, 100, sim_args = list(n = 10), seed = 1))
#' @export
simulate_for_sbi <- function(simulator, prior, n, sim_args = list(), seed = NULL,
                             verbose = FALSE) {
  check_simulator(simulator, sim_args)
  check_prior(prior)
  check_flag(verbose)
  simulations <- with_seed(seed, run_simulator(simulator, sample_prior(prior, n), sim_args))
  if (verbose) inform("Ran {big(n)} simulations, and kept {big(nrow(simulations$x))}.")
  simulations
}

#' Recover the simulations of a call that did not finish
#'
#' When an error or Ctrl-C stops a simulation, or the training that follows it, the runs that had
#' finished are kept until the next such stop or the end of the R session.
#'
#' @return A list like that of [simulate_for_sbi()], or `NULL` if there is none.
#' @examples
#' fragile <- function(theta) if (theta > 2) stop("too large") else rnorm(1, theta)
#' try(simulate_for_sbi(fragile, prior_normal(0), 1000, seed = 1))
#' nrow(last_simulations()$x)
#' @export
last_simulations <- function() {
  the$simulations
}

#' Keep simulations that would otherwise be lost
#' @param simulations List like that of `simulate_for_sbi()`.
#' @return A sentence that tells the user so, or `NULL` if there were none.
#' @noRd
rescue <- function(simulations) {
  if (nrow(simulations$x) == 0) {
    return(NULL)
  }
  the$simulations <- simulations
  paste0("`last_simulations()` returns the runs that finished (", big(nrow(simulations$x)), ").")
}

#' Run the simulator on each row of parameters
#' @param simulator Function.
#' @param theta Matrix.
#' @param sim_args Named list.
#' @return A list like that of `simulate_for_sbi()`.
#' @noRd
run_simulator <- function(simulator, theta, sim_args) {
  run <- new_run(simulator, theta, sim_args)
  with_progress_bar(nrow(theta), "Simulating", function(report) {
    with_seed(
      sample.int(.Machine$integer.max, 1),
      kind = "L'Ecuyer-CMRG", normal.kind = "Inversion",
      withCallingHandlers(
        run$execute(report),
        warning = function(warning) {
          if (getOption("warn") >= 2) {
            return()
          }
          run$note(warning)
          tryInvokeRestart("muffleWarning")
        },
        error = function(error) abort_simulation(error, run, theta),
        interrupt = function(interrupt) inform(c(i = rescue(run$result()) %||% "Stopped."))
      )
    )
  })
  simulations <- run$result()
  if (nrow(simulations$x) == 0) {
    abort(c(
      "All {big(nrow(theta))} simulations returned NA, NaN or Inf.",
      i = if (run$warnings()$count > 0) "The first warning was: {run$warnings()$first}",
      i = "Call {.arg simulator} on a row of {.fn sample_prior} to see why."
    ), "nsbi_sim_error")
  }
  keeping(simulations, report_run(run, simulations))
  simulations
}

#' Evaluate code, and keep the simulations within reach if it does not return
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param code An expression.
#' @noRd
keeping <- function(simulations, code) {
  on.exit(inform(c(i = rescue(simulations))))
  force(code)
  on.exit()
  code
}

#' Stop because of a simulation, and keep those before it
#' @param error The condition that the simulator, or the check of its result, threw.
#' @param run List from `new_run()`.
#' @param theta Matrix of all the parameters.
#' @noRd
abort_simulation <- function(error, run, theta) {
  rows <- run$rows()
  where <- if (length(rows) == 1) {
    "Simulation {rows} failed, at {format_parameters(theta[rows, ])}."
  } else {
    "Simulations {rows[1]} to {rows[length(rows)]} failed."
  }
  simulations <- run$result()
  own_classes <- setdiff(class(error), c("rlang_error", "nsbi_error", "error", "condition"))
  abort(
    c(where, i = rescue(simulations)), c("nsbi_sim_error", own_classes),
    parent = error, index = rows[1], theta = theta[rows[1], ], simulations = simulations
  )
}

#' Warn of what went wrong in a run that finished
#' @param run List from `new_run()`.
#' @param simulations Its result.
#' @noRd
report_run <- function(run, simulations) {
  warnings <- run$warnings()
  if (warnings$count > 0) {
    warn(
      "{.arg simulator} gave {warnings$count} warning{?s}. The first, in simulation
       {warnings$index}: {warnings$first}",
      "nsbi_simulator_warning"
    )
  }
  if (run$reseeds()) {
    warn(c(
      "{.arg simulator} resets the random seed, so its runs share their noise and a posterior
       would be too narrow.",
      i = "Remove {.fn set.seed} from it, and use the {.arg seed} argument."
    ), "nsbi_simulator_warning")
  }
  warn_dropped(simulations$n_dropped, nrow(simulations$x))
}

#' Warn of failed simulations, if there are any
#' @param dropped,kept Numbers of simulations.
#' @noRd
warn_dropped <- function(dropped, kept) {
  if (dropped > 0) {
    warn(
      "Dropped {big(dropped)} of {big(dropped + kept)} simulations
       ({signif(100 * dropped / (dropped + kept), 3)}%) that held NA, NaN or Inf.",
      "nsbi_dropped_simulations"
    )
  }
}

#' The parameters of the failed runs, where they are known
#' @param simulations List like that of `simulate_for_sbi()`.
#' @noRd
finite_failures <- function(simulations) {
  simulations$failed_theta[finite_rows(simulations$failed_theta), , drop = FALSE]
}

#' Set the failed runs aside
#' @param theta,x Matrices of one height.
#' @param sim_args Named list, which a fit to these simulations will remember.
#' @noRd
new_simulations <- function(theta, x, sim_args = list()) {
  kept <- finite_rows(x) & finite_rows(theta)
  keep <- function(table) if (all(kept)) table else table[kept, , drop = FALSE]
  structure(
    list(
      theta = keep(theta), x = keep(x), n_dropped = sum(!kept),
      failed_theta = theta[!kept, , drop = FALSE]
    ),
    sim_args = if (length(sim_args) > 0) sim_args
  )
}
