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
#' row][data-input]. The names of the first result label the outputs. For [a set or a
#' series][data-forms] it returns a matrix or data frame, with any number of rows.
#'
#' * A result with any `NA`, `NaN` or `Inf`, or a bare `NA`, is a failed run. It is counted and
#'   dropped, with one warning.
#' * An error, or a result of another length, stops all runs, with class `nsbi_sim_error`.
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
#' @param on_error String: when the simulator throws an error, `"stop"` all runs, or `"drop"` that
#'   one as failed. A [vectorized()] batch that throws one is then run again row by row, so
#'   that only the bad rows are dropped. Output of the wrong form always stops all runs.
#' @param checkpoint String: a folder in which runs are saved as they finish, or `NULL` for none.
#'   The same call [resumes from it][large-simulations], and one for more runs adds to it.
#' @param covariates Known quantities that the simulator takes by name, and a fit conditions on: a
#'   [prior][priors] to draw them from, a data frame whose rows are drawn, or a list of the values
#'   of each. See [data-forms].
#' @param timeout Number of seconds that one run may take. One that takes longer is stopped, and
#'   counts as [missing, not failed][large-simulations].
#' @return A list, which fitting functions take as `simulations`. Its class `nsbi_simulations` only
#'   makes it print in brief.
#' * `theta`: a matrix of the parameters of the runs that succeeded.
#' * `x`: a matrix of their outputs, or a list of matrices. Covariates are its last columns.
#' * `n_dropped`: the number of runs that failed.
#' * `failed_theta`: a matrix of their parameters, which [plot_failures()] shows.
#' * `failed_covariates`: a matrix of their covariates, if there are any.
#' * `missing_theta`, `missing_covariates`: the same of any runs that timed out or killed their
#'   worker.
#'
#' If the data are [too large for memory][large-simulations], they stay in the `checkpoint`. The
#' list then has the class `nsbi_stored_simulations` and no `x`, and serves as `simulations` all the
#' same.
#' @examples
#' prior <- prior_normal(c(mu = 0), sd = 2)
#' simulator <- function(mu, n) c(mean = mean(rnorm(n, mu)))
#' str(simulate_for_sbi(simulator, prior, 100, sim_args = list(n = 10), seed = 1))
#' @export
simulate_for_sbi <- function(simulator, prior, n, sim_args = list(), seed = NULL,
                             verbose = FALSE, on_error = c("stop", "drop"), checkpoint = NULL,
                             covariates = NULL, timeout = Inf) {
  if (!missing(simulator) && inherits(simulator, "nsbi_prior")) {
    abort(c(
      "{.arg simulator} must be a function of the parameters, not a prior.",
      i = "Here the simulator comes first, and {.arg prior} second."
    ))
  }
  ensure_simulator(simulator, sim_args)
  ensure_prior(prior)
  if (missing(n)) abort("{.arg n} is missing. Give the number of runs.")
  n <- ensure_count(n)
  ensure_size(n, prior$dim, "n")
  ensure_flag(verbose)
  on_error <- ensure_on_error(on_error)
  simulator <- limit_time(simulator, timeout)
  covariates <- ensure_covariates(covariates, prior, simulator)
  simulations <- with_checkpoint(
    checkpoint, seed, prior, sim_args,
    simulate_prior(
      simulator, prior, n, sim_args, on_error, checkpoint, covariates, room = memory_room(Inf)
    ),
    covariate_identity(covariates)
  )
  if (verbose) report_kept(n, simulations)
  plain_simulations(simulations)
}

#' Simulate from a prior, within `with_checkpoint()`
#' @param covariates A prior, a matrix of the rows to choose from, or `NULL`.
#' @param ensure_width Function or `NULL`, as for `run_simulator()`.
#' @inheritParams simulate_for_sbi
#' @inheritParams new_journal
#' @noRd
simulate_prior <- function(simulator, prior, n, sim_args, on_error, checkpoint, covariates,
                           ensure_width = NULL, room = NULL) {
  simulator <- expect_labels(simulator, prior)
  design <- draw_design(prior, n)
  # From a seed of their own, so that they do not depend on how many parameters were drawn first.
  known <- if (!is.null(covariates)) with_seed(design$key, draw_covariates(covariates, n))
  journal <- new_journal(checkpoint, 1L, simulator, sim_args, room)
  run_simulator(
    simulator, design$theta, sim_args, on_error, design$key, journal, known, ensure_width
  )
}

#' Say how many runs were kept
#' @param n Integer.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @noRd
report_kept <- function(n, simulations) {
  inform("Ran {big(n)} simulations, and kept {big(nrow(simulations$theta))}.")
}

#' Run the simulator on each row of parameters
#' @param simulator Function.
#' @param theta Matrix.
#' @param sim_args Named list.
#' @param on_error String: `"stop"` or `"drop"`.
#' @param key Integer: the seed of the calls' random streams.
#' @param journal Environment from `new_journal()`, or `NULL`.
#' @param covariates Matrix with a row for each, or `NULL`.
#' @param ensure_width Function of the number of outputs, whose error stops all runs, or `NULL`.
#' @return A list like that of `simulate_for_sbi()`.
#' @noRd
run_simulator <- function(simulator, theta, sim_args, on_error = "stop", key = draw_key(),
                          journal = NULL, covariates = NULL, ensure_width = NULL) {
  job <- new_job(simulator, theta, colnames(covariates), sim_args, on_error, force(key))
  run <- new_run(if (is.null(covariates)) theta else cbind(theta, covariates), job)
  run$ensure_width <- ensure_width
  if (!is.null(journal)) resume_run(run, journal)
  probe_batch(run)
  if (!is.null(run$refusal)) run$queue <- list()

  runner <- if (has_workers()) {
    run_on_workers
  } else if (is.finite(job$timeout) && future::supportsMulticore()) {
    run_in_fork
  } else {
    run_here
  }
  work <- function(report) runner(run, job, report)
  on.exit(if (is.null(run$is_rescued)) inform(rescue_run(run) %||% c(i = "Stopped.")))
  if (length(run$queue) > 0) {
    # Neither future nor a progress handler may move the caller's stream.
    with_random_state(random_state(), with_progress_bar(nrow(theta), "Simulating", work))
  }
  if (!is.null(run$failure)) abort_simulation(run)
  simulations <- if (run$is_stored) stored_result(run) else run_result(run)
  on.exit()

  if (!is.null(run$refusal)) keeping(simulations, stop(run$refusal))
  if (nrow(simulations$theta) == 0) abort_all_failed(run)
  keeping(simulations, report_run(run, simulations))
  simulations
}

#' Run a simulator as it ran for a fit
#' @param fit A fit.
#' @param simulator Function.
#' @param theta Matrix.
#' @param sim_args Named list.
#' @param covariates Matrix with a row for each, or `NULL`.
#' @noRd
resimulate <- function(fit, simulator, theta, sim_args, covariates) {
  simulator <- expect_labels(simulator, fit$prior)
  run_simulator(
    expect_form(simulator, form_name(fit$form)), theta,
    inherit_sim_args(sim_args, fit, simulator), covariates = covariates
  )
}
