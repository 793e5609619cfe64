#' Sequential inference for one observation
#'
#' These spend the simulations where the posterior is. The first round draws parameters from the
#' prior, and each later round draws them near the posterior so far. With a narrow posterior that is
#' far more accurate than [npe()], [nle()] or [nre()] on as many simulations.
#'
#' The fit holds only at `x_obs`. [posterior()] uses that by default, and refuses any other.
#'
#' If an error or Ctrl-C stops a later round, [last_fit()] returns the fit of the rounds that
#' finished, and [last_simulations()] all finished runs. With a `checkpoint` the same call resumes.
#'
#' @section Methods:
#' * `"tsnpe"` (Deistler et al., 2022) draws from the prior, cut to the region that holds all but
#'   `epsilon` of the posterior. It then trains afresh on the simulations of all rounds that lie in
#'   that region, so its transforms and its emulator fit the region too. A small region is sampled
#'   through an envelope, whose cost does not grow as the region shrinks. That needs the prior's
#'   density; a [prior_custom()] without one is sampled by rejection alone.
#' * `"apt"` (Greenberg et al., 2019) draws from the posterior itself, and trains the same network
#'   further with a contrastive loss that corrects for that. A step costs ten times as much.
#' * `nle_sequential()` and `nre_sequential()` draw from the posterior by MCMC, and train afresh on
#'   all rounds. They need no correction.
#'
#' @inheritParams npe
#' @param simulator Function of the parameters that returns simulated data.
#' @param x_obs The [observation][data-input]. For `nle_sequential()` and `nre_sequential()` it may
#'   be several independent trials, one a row.
#' @param n_rounds Whole number of rounds.
#' @param n_simulations Whole number of simulations in a round, or one for each round.
#' @param density_estimator String, as for [npe()]. `"apt"` takes `"maf"`, `"mdn"`, `"nsf"` and
#'   `"coupling"`.
#' @param epsilon Number between 0 and 1: the share of the posterior that a region may leave out.
#' @param n_truncation_samples Whole number of posterior draws that set a region's edge.
#' @param max_proposal_batches Whole number: the most batches of 20,000 candidates for a round's
#'   parameters, or for each 1,000 of them in a larger round.
#' @param ... Further arguments of [npe()], [nle()] or [nre()], such as `hidden`, `threads` and
#'   `checkpoint`.
#' @param method String: `"tsnpe"` or `"apt"`.
#' @return A fit like that of [npe()], [nle()] or [nre()], with the further class `nsbi_snpe`,
#'   `nsbi_snle` or `nsbi_snre`. Its `n_simulations` and `n_dropped` count all rounds. It also has:
#' * `x_obs`: a vector, or a matrix of several trials.
#' * `method`: `"tsnpe"`, `"apt"`, `"snle"` or `"snre"`.
#' * `rounds`: a list with, for each round, `n_new`, the simulations kept; `acceptance`, the prior
#'   mass of its region; and `threshold`, the posterior log-density at that region's edge. Where no
#'   region is cut, those are 1 and `-Inf`.
#' @references Deistler, M., Goncalves, P. J. and Macke, J. H. (2022). Truncated proposals for
#'   scalable and hassle-free simulation-based inference. *NeurIPS* 35.
#'
#'   Greenberg, D., Nonnenmacher, M. and Macke, J. (2019). Automatic posterior transformation for
#'   likelihood-free inference. *ICML*, PMLR 97.
#' @examples
#' prior <- prior_uniform(c(rate = 0), c(rate = 100))
#' simulator <- function(rate) mean(rpois(50, rate))
#' fit <- npe_sequential(prior, simulator, x_obs = 4.2, n_simulations = 300, seed = 1)
#' summary(posterior(fit))
#' @export
npe_sequential <- function(prior, simulator, x_obs, n_rounds = 2L, n_simulations = 1000L,
                           sim_args = list(), density_estimator = "maf", epsilon = 1e-4,
                           n_truncation_samples = 100000L, max_proposal_batches = 200L, seed = NULL,
                           verbose = FALSE, ..., method = c("tsnpe", "apt")) {
  method <- check_choice(method, c("tsnpe", "apt"))
  truncation <- list(
    epsilon = check_positive(epsilon, below = 1),
    n_draws = check_count(n_truncation_samples, min = 100, max = 1e7),
    max_batches = check_count(max_proposal_batches)
  )
  arguments <- round_arguments(
    npe, prior, list(density_estimator = density_estimator, seed = seed, verbose = verbose, ...)
  )
  plan <- plan_fit(arguments, posterior_learner)
  strategy <- if (method == "apt") apt_rounds(plan) else truncated_rounds(plan, truncation)
  run_rounds(environment(), arguments, plan, strategy, method)
}

#' @rdname npe_sequential
#' @export
nle_sequential <- function(prior, simulator, x_obs, n_rounds = 2L, n_simulations = 1000L,
                           sim_args = list(), ...) {
  arguments <- round_arguments(nle, prior, list(...))
  plan <- plan_fit(arguments, likelihood_learner)
  run_rounds(environment(), arguments, plan, mcmc_rounds(plan), "snle")
}

#' @rdname npe_sequential
#' @export
nre_sequential <- function(prior, simulator, x_obs, n_rounds = 2L, n_simulations = 1000L,
                           sim_args = list(), ...) {
  arguments <- round_arguments(nre, prior, list(...))
  plan <- plan_fit(arguments, ratio_learner)
  run_rounds(environment(), arguments, plan, mcmc_rounds(plan), "snre")
}

#' Recover the fit of a sequential method that did not finish
#'
#' When an error or Ctrl-C stops [npe_sequential()] or its relatives, the fit of the last round that
#' finished is kept until the next such stop or the end of the R session.
#'
#' @return A fit like that of [npe_sequential()], or `NULL` if there is none.
#' @examples
#' calls <- 0
#' fragile <- function(theta) if ((calls <<- calls + 1) > 250) stop("gone") else rnorm(1, theta)
#' try(npe_sequential(prior_normal(0), fragile, 1, n_simulations = 200, max_epochs = 20))
#' last_fit()
#' @export
last_fit <- function() {
  the$fit
}

#' The arguments of a fitting function, for all of its rounds
#' @inheritParams arguments_of
#' @noRd
round_arguments <- function(f, prior, given) {
  own <- c("prior", "simulator", "n_simulations", "sim_args", "theta", "x", "simulations")
  amortised <- c("covariates", "online", "missing", "consistency")
  arguments_of(f, prior, given, setdiff(formal_names(f), c(own, amortised)))
}

#' Simulate and learn, round after round
#' @param call Environment of the sequential function.
#' @param arguments Environment from `arguments_of()`.
#' @param plan List from `plan_fit()`.
#' @param strategy List of two functions for the rounds after the first. `focus(fit)` gives a list
#'   with `draw(n)`, and perhaps an `acceptance` and a `threshold`. `learn(fit, rounds, proposal)`
#'   gives the next fit from that and each round's simulations.
#' @param method String.
#' @noRd
run_rounds <- function(call, arguments, plan, strategy, method) {
  call_with(check_simulator, call)
  n_rounds <- check_count(call$n_rounds, max = 1000, arg = "n_rounds")
  budget <- rep_len(check_budget(call$n_simulations, plan, unique(c(1L, n_rounds))), n_rounds)
  simulator <- expect_sequences(call$simulator, !is.null(plan$model[["summary"]]))
  eval(quote(as_table(x_obs, "x_obs")), call)
  identity <- list(x_obs = call$x_obs, method = method)

  rounds <- list()
  fit <- NULL
  earlier <- last_simulations()
  on.exit(rescue_rounds(fit, rounds, if (!identical(earlier, last_simulations())) last_simulations()))
  with_checkpoint(arguments$checkpoint, arguments$seed, plan$prior, call$sim_args, {
    for (round in seq_len(n_rounds)) {
      proposal <- if (round == 1) list(draw = plan$prior$sample) else strategy$focus(fit)
      rounds[[round]] <- suppressWarnings(classes = "nsbi_dropped_simulations", simulate_round(
        simulator, plan$prior, proposal$draw, budget[round], call$sim_args, plan$on_error,
        arguments$checkpoint, round
      ))
      earlier <- last_simulations()
      if (round == 1) {
        shape <- data_shape(rounds[[1]])
        x_obs <- read_data(call$x_obs, shape, "x_obs")
        if (method %in% c("tsnpe", "apt") && !reads_sequences(shape)) check_one_row(x_obs, "x_obs")
        learned <- plan$learn(rounds[[1]], plan$training, plan$session)
      } else {
        # Near one observation an output may well be constant.
        learned <- suppressWarnings(classes = "nsbi_constant_columns", strategy$learn(fit, rounds, proposal))
      }
      fit <- as_sequential(learned, x_obs, method, rounds, fit$rounds, proposal)
      # Simulations far from the observation would be wasted, so this cannot wait for the end.
      if (round == 1) as_observation(x_obs, fit, "x_obs")
      if (plan$session$verbose) inform("Finished round {round} of {n_rounds}.")
    }
  }, identity)
  warn_dropped(fit$n_dropped, fit$n_simulations)
  on.exit()
  fit
}

#' Mark a fit as that of a round
#' @param fit A fit.
#' @param x_obs Matrix.
#' @param method String.
#' @param rounds List of each round's simulations.
#' @param records List: the `rounds` of the fit before, or `NULL`.
#' @param proposal List that the round drew from.
#' @noRd
as_sequential <- function(fit, x_obs, method, rounds, records, proposal) {
  kept <- vapply(rounds, function(round) nrow(round$x), integer(1))
  record <- list(
    n_new = kept[length(kept)], acceptance = proposal$acceptance %||% 1,
    threshold = proposal$threshold %||% -Inf
  )
  fit[c("x_obs", "method", "rounds", "n_simulations", "n_dropped")] <- list(
    if (nrow(x_obs) == 1 && !reads_sequences(fit)) x_obs[1, ] else x_obs, method, c(records, list(record)), sum(kept),
    sum(vapply(rounds, `[[`, integer(1), "n_dropped"))
  )
  fit$simulations <- NULL
  structure(fit, class = c(sub("_", "_s", fit_class(fit)), fit_class(fit)))
}

#' Keep what the finished rounds have made, and say so
#' @param fit A fit or `NULL`.
#' @param rounds List of each finished round's simulations.
#' @param partial The simulations of a round that stopped, or `NULL`.
#' @noRd
rescue_rounds <- function(fit, rounds, partial) {
  if (length(rounds) == 0) {
    return()
  }
  if (!is.null(fit)) the$fit <- fit
  inform(c(
    i = if (!is.null(fit)) "{.code last_fit()} returns the fit after round {length(fit$rounds)}.",
    i = rescue(pool_simulations(c(rounds, list(partial))))
  ))
}

#' Whether a fit holds at one observation only
#' @param fit A fit.
#' @noRd
is_sequential <- function(fit) {
  !is.null(fit[["x_obs"]])
}

#' The observation of a sequential fit as a matrix, or `NULL` for any other fit
#' @param fit A fit.
#' @noRd
own_observation <- function(fit) {
  if (is_sequential(fit)) {
    hold_observation(name_columns(matrix(fit$x_obs, ncol = fit$dim_x), fit$x_names), fit)
  }
}

#' Refuse an observation that a sequential fit was not made for
#' @param x Matrix.
#' @param fit A fit.
#' @param arg String: how messages name the observation.
#' @noRd
check_own_observation <- function(x, fit, arg) {
  # The order of trials does not matter, and nor does the rounding of a file.
  is_series <- isTRUE(fit$de$transforms$elements$is_ordered)
  values <- function(data) {
    table <- if (is.list(data)) do.call(rbind, data) else data
    if (is_series) table else table[do.call(order, asplit(table, 2)), ]
  }
  is_close <- function(a, b) length(a) == length(b) && all(abs(a - b) <= 1e-6 * abs(b))
  if (!is_sequential(fit) || is_close(values(x), values(own_observation(fit)))) {
    return(invisible())
  }
  abort(c(
    "{.arg {arg}} is not the observation that this sequential fit was trained for.",
    i = "The fit holds only at {.code fit$x_obs}, which {.fn posterior} uses by default.",
    i = "For other data, run the rounds again, or use {.fn npe}, {.fn nle} or {.fn nre}."
  ))
}
