# A trial is a parameter vector with a data set simulated from it. A set of trials is a list of
# `theta`, of `x` with `n_obs` consecutive rows for each, and of `n_dropped`. Only this file,
# trial_input.R and data_summaries.R know how the data are laid out.

#' Check where the trials of a check come from, before any is simulated
#' @param fit A fit.
#' @param simulator Function or `NULL`.
#' @param sim_args Named list.
#' @param simulations List like that of `simulate_for_sbi()`, or `NULL`.
#' @param n Whole number of trials, or `NULL` for all of `simulations`.
#' @param n_obs Whole number of rows in each.
#' @param least Integer: the fewest trials that will do.
#' @param arg String: the name of the argument that gave `n`.
#' @param prior A prior.
#' @param figures Number: about how many values the check keeps for each trial.
#' @param observation Matrix or `NULL`: data whose covariates and gaps the trials are to share.
#' @return A function of no arguments that gives the trials.
#' @noRd
trial_source <- function(fit, simulator, sim_args, simulations, n, n_obs, least, arg,
                         prior = fit$prior, figures = 10 * fit$dim_theta, observation = NULL) {
  if (!is.null(n) || is.null(simulations)) n <- check_count(n, least, 1e6, arg = arg)
  n_obs <- check_count(n_obs)
  if (n_obs > 1 && inherits(fit, "nsbi_npe")) {
    abort(c(
      "{.arg n_obs} must be 1 for an {.fn npe} fit, whose one row is a whole data set.",
      i = "For repeated trials use {.fn nle} or {.fn nre}."
    ))
  }
  if (!is.null(simulator) || is.null(simulations)) check_simulator(simulator, sim_args)
  if (!is.null(simulations)) {
    trials <- enough_trials(read_trials(fit, prior, simulations, n_obs, observation), least)
    available <- nrow(trials$theta)
    check_size(min(n, available), figures, "simulations")
    return(function() {
      # At random, because a table may be sorted.
      chosen <- if (isTRUE(n < available)) sort(sample.int(available, n)) else seq_len(available)
      share_gaps(take_trials(trials, chosen), observation, fit)
    })
  }
  check_size(as.double(n) * n_obs, max(fit$dim_theta, fit$dim_x), arg)
  check_size(n, figures, arg)
  function() {
    draw <- function(n) as_parameters(sample_prior(prior, n), prior, fit$param_names)
    simulate <- function(theta, retry) {
      simulate_trials(fit, simulator, sim_args, theta, n_obs, retry, observation)
    }
    trials <- simulate(draw(n), repeats_failures(fit))
    is_scarce <- sum(is_whole(trials)) < max(least, min(100, n / 4))
    if (is_scarce && NROW(observation) > 1 && !repeats_failures(fit)) {
      theta <- draw_survivors(trials, draw(20 * n), observed_design(fit, observation))
      trials <- simulate(theta, retry = TRUE)
    }
    enough_trials(whole_trials(trials, observation, fit), least)
  }
}

#' The covariates of each row of an observation, or `NULL` if it has none or there is none
#' @inheritParams trial_source
#' @noRd
observed_design <- function(fit, observation) {
  if (!is.null(observation)) observed_covariates(fit, observation)
}

#' Parameters given that every run of a data set succeeds, where that is rare
#'
#' Their density is the prior's times the product of the runs' chances of success. Dropping each
#' data set with a failure gives the same, but may leave next to none. So the chance is learned from
#' the runs of those data sets, and draws from the prior are resampled with that product as weight.
#' @param trials List of trials, with `NA` where a run failed.
#' @param pool Matrix of draws from the prior.
#' @param design Matrix from `observed_design()`, or `NULL`.
#' @return A matrix with as many rows as there are trials.
#' @noRd
draw_survivors <- function(trials, pool, design) {
  design <- design %||% matrix(0, trials$n_obs, 0)
  rows <- thin_rows(cbind(seq_len(nrow(trials$x))), 20000)
  inputs <- cbind(
    trials$theta[ceiling(rows / trials$n_obs), , drop = FALSE],
    design[(rows - 1) %% trials$n_obs + 1, , drop = FALSE]
  )
  runs <- new_simulations(inputs, trials$x[rows, , drop = FALSE])
  session <- fit_session(1, "native", "cpu", FALSE)
  success <- fit_success(runs, session)
  repeats <- tabulate(row_ids(cbind(0, design)))
  log_chance <- numeric(nrow(pool))
  for (row in which(repeats > 0 & !is.null(success))) {
    inputs <- cbind(pool, design[rep(row, nrow(pool)), , drop = FALSE])
    log_chance <- log_chance + repeats[row] * log_success(success, inputs, session$options)
  }
  weights <- exp(log_chance - max(log_chance))
  pool[sample.int(nrow(pool), nrow(trials$theta), TRUE, weights), , drop = FALSE]
}

#' Whether a fit takes it that the experiment repeated its failures, and did not count them
#' @param fit A fit.
#' @noRd
repeats_failures <- function(fit) {
  inherits(fit, c("nsbi_nle", "nsbi_nre")) && fit$n_dropped > 0 && is.null(fit[["success"]])
}

#' Simulate a data set from each row of parameters, with `NA` where a run fails
#' @param theta Matrix.
#' @param retry Flag: run failures again instead, up to a limit?
#' @inheritParams trial_source
#' @noRd
simulate_trials <- function(fit, simulator, sim_args, theta, n_obs, retry, observation = NULL) {
  runs <- theta[rep(seq_len(nrow(theta)), each = n_obs), , drop = FALSE]
  known <- observed_covariates(fit, observation)
  known <- if (is.null(observation)) {
    draw_covariates(known, nrow(runs))
  } else {
    known[rep_len(seq_len(n_obs), nrow(runs)), , drop = FALSE]
  }
  x <- simulate_rows(fit, simulator, sim_args, runs, known, retry)
  list(theta = name_columns(theta, fit$param_names), x = x, n_obs = n_obs, n_dropped = 0L)
}

#' Whether every run of each trial succeeded
#' @param trials List of trials.
#' @noRd
is_whole <- function(trials) {
  colSums(matrix(!finite_rows(trials$x), trials$n_obs)) == 0
}

#' The trials in which no run failed, as a posterior knows of its data, with the observed gaps
#' @inheritParams share_gaps
#' @noRd
whole_trials <- function(trials, observation, fit) {
  share_gaps(drop_trials(trials, !is_whole(trials)), observation, fit)
}

#' Run a simulator once for each row of parameters and covariates, with `NA` where it fails
#' @param runs Matrix of parameters.
#' @param known Matrix of covariates with as many rows, or `NULL`.
#' @inheritParams simulate_trials
#' @noRd
simulate_rows <- function(fit, simulator, sim_args, runs, known, retry) {
  runs <- name_columns(runs, fit$prior$param_names %||% colnames(runs))
  simulate <- function(rows) {
    simulations <- suppressWarnings(
      resimulate(fit, simulator, runs[rows, , drop = FALSE], sim_args, known[rows, , drop = FALSE]),
      classes = "nsbi_dropped_simulations"
    )
    x <- keeping(simulations, as_outputs(simulations$x, fit, "simulator"))
    succeeded <- cbind(simulations$theta, covariates_of(x, colnames(known)))
    spread_outputs(x, succeeded, cbind(runs, known)[rows, , drop = FALSE])
  }
  x <- simulate(seq_len(nrow(runs)))
  for (attempt in seq_len(if (retry) 50 else 0)) {
    failed <- which(!finite_rows(x))
    if (length(failed) == 0) break
    # An error that the simulator did not throw says only that all of these failed again.
    x[failed, ] <- tryCatch(simulate(failed), nsbi_sim_error = function(error) {
      if (is.null(error$parent)) NA else stop(error)
    })
  }
  x
}

#' Hide from trials the outputs that an observation lacks
#' @param trials A set of trials.
#' @inheritParams trial_source
#' @noRd
share_gaps <- function(trials, observation, fit) {
  if (!anyNA(observation, recursive = TRUE)) {
    return(trials)
  }
  gaps <- is.na(data_example(observation))
  if (!is.list(observation)) {
    trials$x[, gaps] <- NA
    return(trials)
  }
  if (!reads_series(fit)) gaps <- gaps[do.call(order, unname(asplit(gaps, 2))), , drop = FALSE]
  trials$x <- new_sequences(lapply(trials$x, function(table) {
    # The pattern is stretched to each sequence's length, and leaves a value in every column.
    hidden <- gaps[ceiling(seq_len(nrow(table)) * nrow(gaps) / nrow(table)), , drop = FALSE]
    hidden[1, colSums(!hidden) == 0] <- FALSE
    replace(table, hidden, NA)
  }))
  trials
}

#' Give each run its output, and `NA` if it failed
#'
#' Runs with equal inputs are exchangeable, so their successes are dealt out among them at random.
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
  spread <- name_columns(
    matrix(if (is.list(x)) list(NULL) else NA_real_, nrow(runs), ncol(x)), colnames(x)
  )
  spread[slots[is_filled], ] <- x[order(ids[-own]), ]
  spread
}

#' Some of the trials
#' @param trials List of trials.
#' @param which Integer vector.
#' @noRd
take_trials <- function(trials, which) {
  rows <- rep((which - 1) * trials$n_obs, each = trials$n_obs) + seq_len(trials$n_obs)
  trials$theta <- trials$theta[which, , drop = FALSE]
  trials$x <- trials$x[rows, , drop = FALSE]
  trials
}

#' Drop some trials, count them and say so
#' @param trials List of trials.
#' @param lost Logical vector.
#' @param reason String that completes "trials that".
#' @noRd
drop_trials <- function(trials, lost, reason = "held NA, NaN or Inf") {
  warn_lost_trials(sum(lost), sum(!lost), reason)
  trials$n_dropped <- trials$n_dropped + sum(lost)
  take_trials(trials, which(!lost))
}

#' Warn of dropped trials, if there are any
#' @param lost,kept Numbers of trials.
#' @inheritParams drop_trials
#' @noRd
warn_lost_trials <- function(lost, kept, reason) {
  if (lost > 0) {
    warn(
      "Dropped {big(lost)} of {big(lost + kept)} trials ({signif(100 * lost / (lost + kept), 3)}%)
       that {reason}.",
      "nsbi_dropped_simulations"
    )
  }
}

#' Stop unless enough trials are left
#' @param trials List of trials.
#' @inheritParams trial_source
#' @noRd
enough_trials <- function(trials, least) {
  if (nrow(trials$theta) < least) {
    abort(c(
      "This check needs at least {least} trial{?s}, but has {nrow(trials$theta)}.",
      i = "Use more simulations.",
      i = if (trials$n_obs > 1) "One failure drops a whole trial, so a lower {.arg n_obs} helps."
    ), if (trials$n_dropped > 0) "nsbi_sim_error" else "nsbi_input_error")
  }
  trials
}
