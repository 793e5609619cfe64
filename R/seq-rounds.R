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
  call_with(ensure_simulator, call)
  n_rounds <- ensure_count(call$n_rounds, max = 1000, arg = "n_rounds")
  budget <- rep_len(ensure_budget(call$n_simulations, plan, unique(c(1L, n_rounds))), n_rounds)
  ensure_size(sum(as.double(budget)), plan$prior$dim, "n_simulations")
  simulator <- expect_sequences(call$simulator, !is.null(plan$model[["summary"]]))
  table <- eval(quote(suppressMessages(as_table(x_obs, "x_obs"))), call)
  is_one_row <- method %in% c("tsnpe", "apt") && is.null(plan$model[["summary"]])
  if (is_one_row && ncol(table) > 1) ensure_one_row(table, "x_obs")
  attr(simulator, "x_obs") <- call$x_obs
  identity <- list(x_obs = call$x_obs, method = method)
  settings <- if (!is.null(arguments$checkpoint)) proposal_settings(call, arguments, method)

  rounds <- list()
  fit <- NULL
  earlier <- last_simulations()
  on.exit(
    rescue_rounds(fit, rounds, if (!identical(earlier, last_simulations())) last_simulations())
  )
  with_checkpoint(arguments$checkpoint, arguments$seed, plan$prior, call$sim_args, {
    ensure_same_proposals(arguments$checkpoint, n_rounds, settings)
    for (round in seq_len(n_rounds)) {
      proposal <- if (round == 1) list(draw = plan$prior$sample) else strategy$focus(fit)
      rounds[[round]] <- suppressWarnings(classes = "nsbi_dropped_simulations", simulate_round(
        simulator, plan$prior, proposal$draw, budget[round], call$sim_args, plan$on_error,
        arguments$checkpoint, round, plan$ensure_width, settings
      ))
      earlier <- last_simulations()
      if (round == 1) {
        shape <- data_shape(rounds[[1]])
        x_obs <- read_data(call$x_obs, shape, "x_obs")
        if (is_one_row) ensure_one_row(x_obs, "x_obs")
        learned <- plan$learn(rounds[[1]], plan$training, plan$session)
      } else {
        # Near one observation an output may well be constant.
        learned <- suppressWarnings(
          classes = "nsbi_constant_columns", strategy$learn(fit, rounds, proposal)
        )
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

#' The arguments that shape the fits and regions from which later rounds are proposed
#' @inheritParams run_rounds
#' @noRd
proposal_settings <- function(call, arguments, method) {
  others <- c(
    "prior", "simulator", "n_simulations", "sim_args", "seed", "verbose", "threads", "backend",
    "device", "checkpoint", "on_error"
  )
  settings <- env_values(arguments)
  c(
    settings[setdiff(names(settings), others)],
    if (method == "tsnpe") mget(c("epsilon", "n_truncation_samples"), call)
  )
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
