# The simulated data sets on which a check runs. They are held as a list of:
# * `theta`: a matrix with the true parameters of each.
# * `x`: their data, with `n_obs` consecutive rows for each. A set or a series counts as one row.
# * `n_obs`: the trials in each for a fit that takes independent trials, and otherwise 1.
# * `n_dropped`: how many others were lost to failed runs.
# * `is_reused`: TRUE if the fit was trained on them.
# * `store`: where the data are, if `x` has only their places. See sim-stored.R.
# * `is_held_out`: TRUE if they are those that the fit's own estimator held out.

#' Validate the arguments that say where a check's data sets come from, before any is simulated
#' @param fit A fit.
#' @param simulator Function or `NULL`.
#' @param sim_args Named list.
#' @param simulations List like that of `simulate_for_sbi()`, or `NULL`. With no simulator either,
#'   those that the fit held out are used.
#' @param n Whole number of data sets, or `NULL` for all of `simulations`.
#' @param is_default Flag: did the user leave `n` out? Then all of `simulations` are used too.
#' @param n_obs Whole number of rows in each data set.
#' @param least Integer: the fewest data sets that will do.
#' @param prior A prior.
#' @param figures Number: about how many values the check keeps for each data set, to limit memory.
#' @param observation Matrix or `NULL`: data whose covariates and gaps the data sets are to share.
#' @return A function of no arguments that gives the data sets.
#' @noRd
data_set_source <- function(fit, simulator, sim_args, simulations, n, is_default, n_obs, least,
                            prior = fit$prior, figures = 10 * fit$dim_theta, observation = NULL) {
  arg <- rlang::caller_arg(n)
  uses_all <- (is.null(simulator) || !is.null(simulations)) && (is_default || is.null(n))
  n <- if (!uses_all) ensure_count(n, least, 1e6, arg = arg)
  n_obs <- ensure_count(n_obs)
  if (n_obs > 1 && !fit$form$has_trials) {
    abort(c(
      "{.arg n_obs} must be 1 for this fit, which reads a whole data set at once.",
      i = "For repeated trials use {.fn nle} or {.fn nre}."
    ))
  }
  if (!is.null(simulator)) ensure_simulator(simulator, sim_args)
  if (is.null(simulator) || !is.null(simulations)) {
    data_sets <- if (is.null(simulations)) {
      held_out_data_sets(fit, prior, n_obs, least)
    } else {
      given_data_sets(fit, prior, simulations, n_obs, observation)
    }
    available <- nrow(enough_data_sets(data_sets, least)$theta)
    ensure_size(min(n, available), figures, "simulations")
    return(function() {
      # At random, because a table may be sorted.
      chosen <- if (isTRUE(n < available)) sort(sample.int(available, n)) else seq_len(available)
      share_gaps(take_data_sets(data_sets, chosen), observation, fit)
    })
  }
  ensure_size(as.double(n) * n_obs, max(fit$dim_theta, fit$dim_x), arg)
  ensure_size(n, figures, arg)
  function() {
    draw <- function(n) as_parameters(sample_prior(prior, n), prior, fit$param_names)
    simulate <- function(theta, retry) {
      simulate_data_sets(fit, simulator, sim_args, theta, n_obs, retry, observation)
    }
    data_sets <- simulate(draw(n), repeats_failures(fit))
    is_scarce <- sum(is_whole(data_sets)) < max(least, min(100, n / 4))
    if (is_scarce && NROW(observation) > 1 && !repeats_failures(fit)) {
      theta <- draw_survivors(data_sets, draw(20 * n), observed_design(fit, observation))
      data_sets <- simulate(theta, retry = TRUE)
    }
    enough_data_sets(whole_data_sets(data_sets, observation, fit), least)
  }
}

#' The covariates of each row of an observation, or `NULL` if it has none or there is none
#' @inheritParams data_set_source
#' @noRd
observed_design <- function(fit, observation) {
  if (!is.null(observation)) covariates_of(observation, colnames(fit$form$covariates))
}

#' Whether every run of each data set succeeded
#' @param data_sets List of data sets.
#' @noRd
is_whole <- function(data_sets) {
  colSums(matrix(!finite_rows(data_sets$x), data_sets$n_obs)) == 0
}

#' The data sets in which no run failed, with the observation's gaps
#'
#' A posterior is conditioned on all of its runs having succeeded, so it is tested on such data.
#' @inheritParams share_gaps
#' @noRd
whole_data_sets <- function(data_sets, observation, fit) {
  share_gaps(drop_data_sets(data_sets, !is_whole(data_sets)), observation, fit)
}

#' Some of the data sets
#' @param data_sets List of data sets.
#' @param which Integer vector.
#' @noRd
take_data_sets <- function(data_sets, which) {
  rows <- rep((which - 1) * data_sets$n_obs, each = data_sets$n_obs) + seq_len(data_sets$n_obs)
  data_sets$theta <- data_sets$theta[which, , drop = FALSE]
  data_sets$x <- data_sets$x[rows, , drop = FALSE]
  data_sets
}

#' Data sets with their data in memory
#' @inheritParams take_data_sets
#' @noRd
load_data_sets <- function(data_sets) {
  if (!is.null(data_sets$store)) data_sets$x <- data_sets$store$read(data_sets$x)
  replace(data_sets, "store", NULL)
}

#' The same of a random block of them, for a check that needs all its data at once
#' @inheritParams take_data_sets
#' @noRd
load_block <- function(data_sets) {
  n <- nrow(data_sets$theta)
  most <- max(1000, (data_sets$store$block %||% Inf) %/% data_sets$n_obs)
  load_data_sets(if (n > most) take_data_sets(data_sets, sort(sample.int(n, most))) else data_sets)
}

#' Drop some data sets, count them and say so
#' @param data_sets List of data sets.
#' @param lost Logical vector.
#' @param reason String that completes "data sets that".
#' @noRd
drop_data_sets <- function(data_sets, lost, reason = "held NA, NaN or Inf") {
  warn_lost_data_sets(sum(lost), sum(!lost), reason)
  data_sets$n_dropped <- data_sets$n_dropped + sum(lost)
  take_data_sets(data_sets, which(!lost))
}

#' Warn of dropped data sets, if there are any
#' @param lost,kept Numbers of data sets.
#' @inheritParams drop_data_sets
#' @noRd
warn_lost_data_sets <- function(lost, kept, reason) {
  if (lost > 0) {
    warn(
      "Dropped {big(lost)} of {big(lost + kept)} data sets
       ({signif(100 * lost / (lost + kept), 3)}%) that {reason}.",
      "nsbi_dropped_simulations"
    )
  }
}

#' Stop unless enough data sets are left
#' @param data_sets List of data sets.
#' @inheritParams data_set_source
#' @noRd
enough_data_sets <- function(data_sets, least) {
  if (nrow(data_sets$theta) < least) {
    abort(c(
      "This check needs at least {least} data set{?s}, but has {nrow(data_sets$theta)}.",
      i = "Use more simulations.",
      i = if (data_sets$n_obs > 1) "One failed run drops a data set, so a lower {.arg n_obs} helps."
    ), if (data_sets$n_dropped > 0) "nsbi_sim_error" else "nsbi_input_error")
  }
  data_sets
}

#' Hide from data sets the outputs that an observation lacks
#' @param data_sets List of data sets.
#' @inheritParams data_set_source
#' @noRd
share_gaps <- function(data_sets, observation, fit) {
  if (!is.null(fit$form$missing) && anyNA(observation, recursive = TRUE)) {
    hide <- function(x) hide_like(fit$form, x, data_example(observation))
    read <- data_sets$store$read
    if (is.null(read)) data_sets$x <- hide(data_sets$x)
    if (!is.null(read)) data_sets$store$read <- function(places) hide(read(places))
  }
  data_sets
}
