# New data sets for a check, from a simulator whose runs may fail.

#' Simulate a data set from each row of parameters, with `NA` where a run fails
#' @param theta Matrix.
#' @param retry Flag: repeat the failed runs, up to 50 times?
#' @inheritParams data_set_source
#' @noRd
simulate_data_sets <- function(fit, simulator, sim_args, theta, n_obs, retry, observation = NULL) {
  runs <- theta[rep(seq_len(nrow(theta)), each = n_obs), , drop = FALSE]
  known <- if (is.null(observation)) {
    draw_covariates(fit$form$covariates, nrow(runs))
  } else {
    observed_design(fit, observation)[rep_len(seq_len(n_obs), nrow(runs)), , drop = FALSE]
  }
  x <- simulate_rows(fit, simulator, sim_args, runs, known, retry)
  list(theta = name_columns(theta, fit$param_names), x = x, n_obs = n_obs, n_dropped = 0L)
}

#' Run a simulator once for each row of parameters and covariates, with `NA` where it fails
#' @param runs Matrix of parameters.
#' @param known Matrix of covariates with as many rows, or `NULL`.
#' @inheritParams simulate_data_sets
#' @noRd
simulate_rows <- function(fit, simulator, sim_args, runs, known, retry) {
  runs <- name_columns(runs, fit$prior$param_names %||% colnames(runs))
  simulate <- function(rows) {
    simulations <- suppressWarnings(
      resimulate(fit, simulator, runs[rows, , drop = FALSE], sim_args, known[rows, , drop = FALSE]),
      classes = "nsbi_dropped_simulations"
    )
    x <- keeping(simulations, conform_data(fit$form, simulations$x, "simulator"))
    succeeded <- cbind(simulations$theta, covariates_of(x, colnames(known)))
    spread_outputs(x, succeeded, cbind(runs, known)[rows, , drop = FALSE])
  }
  x <- simulate(seq_len(nrow(runs)))
  for (attempt in seq_len(if (retry) 50 else 0)) {
    failed <- which(!finite_rows(x))
    if (length(failed) == 0) break
    # An error with no parent is not the simulator's own: it says that all these runs failed again.
    x[failed, ] <- tryCatch(simulate(failed), nsbi_sim_error = function(error) {
      if (is.null(error$parent)) NA else stop(error)
    })
  }
  x
}

#' Give each run its output, and `NA` if it failed
#'
#' Outputs are matched to runs by their inputs. Runs with equal inputs cannot be told apart, so
#' their outputs are dealt out among them at random.
#' @param x,succeeded Matrices: the outputs and the inputs of the runs that succeeded.
#' @param runs Matrix: the inputs of all runs, which are their parameters and covariates.
#' @noRd
spread_outputs <- function(x, succeeded, runs) {
  if (nrow(x) == nrow(runs)) {
    return(x)
  }
  ids <- row_ids(rbind(runs, succeeded))
  own <- seq_len(nrow(runs))
  slots <- order(ids[own], stats::runif(nrow(runs)))
  sorted <- ids[slots]
  is_filled <- own - match(sorted, sorted) < tabulate(ids[-own], nrow(runs))[sorted]
  spread <- x[rep(NA_integer_, nrow(runs)), , drop = FALSE]
  spread[slots[is_filled], ] <- x[order(ids[-own]), ]
  spread
}

#' Draw parameters given that every run of their data set succeeds, for when that is rare
#'
#' Their density is the prior's times the product of the runs' chances of success. Dropping each
#' data set with a failure gives the same, but may leave next to none. So the chance is learned from
#' the runs of those data sets, and draws from the prior are resampled with that product as weight.
#' @param data_sets List of data sets, with `NA` where a run failed.
#' @param pool Matrix of draws from the prior.
#' @param design Matrix from `observed_design()`, or `NULL`.
#' @return A matrix with as many rows as there are data sets.
#' @noRd
draw_survivors <- function(data_sets, pool, design) {
  design <- design %||% matrix(0, data_sets$n_obs, 0)
  rows <- thin_rows(cbind(seq_len(nrow(data_sets$x))), 20000)
  inputs <- cbind(
    data_sets$theta[ceiling(rows / data_sets$n_obs), , drop = FALSE],
    design[(rows - 1) %% data_sets$n_obs + 1, , drop = FALSE]
  )
  runs <- new_simulations(inputs, data_sets$x[rows, , drop = FALSE])
  session <- session_spec(1, "native", "cpu", FALSE)
  success <- fit_success(runs, session)
  repeats <- tabulate(row_ids(cbind(0, design)))
  log_chance <- numeric(nrow(pool))
  for (row in which(repeats > 0 & !is.null(success))) {
    inputs <- cbind(pool, design[rep(row, nrow(pool)), , drop = FALSE])
    log_chance <- log_chance + repeats[row] * log_success(success, inputs, session$options)
  }
  weights <- exp(log_chance - max(log_chance))
  pool[sample.int(nrow(pool), nrow(data_sets$theta), TRUE, weights), , drop = FALSE]
}
