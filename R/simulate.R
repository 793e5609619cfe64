#' Run a simulator on draws from a prior
#'
#' With the same seed, a larger `n` gives the same first runs and then more. For workers, clusters
#' and checkpoints, see [large-simulations].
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
#' * Calls run [on the workers][large-simulations] of your [future::plan()], if you have set one.
#'   Results do not depend on it.
#'
#' @param simulator Function of the parameters that returns simulated data.
#' @param prior A [prior][priors].
#' @param n Whole number of runs.
#' @param sim_args Named list of further arguments for every call of the simulator.
#' @param seed Whole number that makes the result reproducible and leaves your own random stream
#'   untouched. With `NULL`, [set.seed()] governs it.
#' @param verbose Flag: report what is done?
#' @param on_error String: when the simulator throws an error, `"stop"` the run, or `"drop"` that
#'   simulation as failed. A [vectorized()] batch that throws one is then run again row by row, so
#'   that only the bad rows are dropped. Output of the wrong form always stops the run.
#' @param checkpoint String: a folder in which runs are saved as they finish, or `NULL` for none.
#'   The same call [resumes from it][large-simulations], and one for more runs adds to it.
#' @return A list, which fitting functions take as `simulations`:
#' * `theta`: a matrix of the parameters of the runs that succeeded.
#' * `x`: a matrix of their outputs.
#' * `n_dropped`: the number of runs that failed.
#' * `failed_theta`: a matrix of their parameters, which [plot_failures()] shows.
#' @examples
#' prior <- prior_normal(c(mu = 0), sd = 2)
#' simulator <- function(mu, n) c(mean = mean(rnorm(n, mu)))
#' str(simulate_for_sbi(simulator, prior, 100, sim_args = list(n = 10), seed = 1))
#' @export
simulate_for_sbi <- function(simulator, prior, n, sim_args = list(), seed = NULL,
                             verbose = FALSE, on_error = c("stop", "drop"), checkpoint = NULL) {
  check_simulator(simulator, sim_args)
  check_prior(prior)
  if (missing(n)) abort("{.arg n} is missing. Give the number of runs.")
  n <- check_count(n)
  check_size(n, prior$dim, "n")
  check_flag(verbose)
  on_error <- check_on_error(on_error)
  simulations <- with_checkpoint(checkpoint, seed, prior, sim_args, {
    design <- draw_design(prior, n)
    journal <- new_journal(checkpoint, 1L, simulator)
    run_simulator(simulator, design$theta, sim_args, on_error, design$key, journal)
  })
  if (verbose) inform("Ran {big(n)} simulations, and kept {big(nrow(simulations$x))}.")
  simulations
}

#' Run the simulator on each row of parameters
#' @param simulator Function.
#' @param theta Matrix.
#' @param sim_args Named list.
#' @param on_error String: `"stop"` or `"drop"`.
#' @param key Integer: the seed of the calls' random streams.
#' @param journal Environment from `new_journal()`, or `NULL`.
#' @return A list like that of `simulate_for_sbi()`.
#' @noRd
run_simulator <- function(simulator, theta, sim_args, on_error = "stop", key = draw_key(),
                          journal = NULL) {
  run <- new_run(theta, sim_args)
  job <- new_job(simulator, colnames(theta), sim_args, on_error, force(key))
  if (!is.null(journal)) resume_run(run, journal, job$drop)

  on.exit(if (is.null(run$is_rescued)) inform(rescue_run(run) %||% c(i = "Stopped.")))
  if (length(run$queue) > 0) {
    # Neither future nor a progress handler may move the caller's stream.
    with_random_state(random_state(), with_progress_bar(nrow(
      theta
    ), "Simulating", function(report) {
      if (has_workers()) run_on_workers(run, job, report) else run_here(run, job, report)
    }))
  }
  if (!is.null(run$failure)) abort_simulation(run)
  simulations <- run_result(run)
  on.exit()

  if (nrow(simulations$x) == 0) abort_all_failed(run)
  keeping(simulations, report_run(run, simulations))
  simulations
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
  structure(
    list(
      theta = keep_rows(theta, kept), x = keep_rows(x, kept), n_dropped = sum(!kept),
      failed_theta = theta[!kept, , drop = FALSE]
    ),
    sim_args = if (length(sim_args) > 0) sim_args
  )
}
