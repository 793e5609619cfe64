#' Simulate and learn, round after round
#' @param plan List from `new_plan()`.
#' @param strategy List from seq-strategies.R.
#' @param given Named list of further arguments, with any `seed`, `on_error` and `checkpoint`.
#' @inheritParams npe_sequential
#' @noRd
run_rounds <- function(plan, strategy, simulator, x_obs, n_rounds, n_simulations, sim_args, given) {
  ensure_simulator(simulator, sim_args)
  n_rounds <- ensure_count(n_rounds, max = 1000)
  budget <- rep_len(ensure_budget(n_simulations, plan, unique(c(1L, n_rounds))), n_rounds)
  ensure_size(sum(as.double(budget)), plan$prior$dim, "n_simulations")
  source <- spec_from(simulation_spec, given)
  if (missing(x_obs)) as_table(x_obs, "x_obs")
  target <- read_target(plan, simulator, x_obs, given[["covariates"]])
  simulator <- expect_form(limit_time(simulator, source$timeout), form_read_by(plan$net))
  attr(simulator, "x_obs") <- target$outputs
  # These shape the fits and regions from which later rounds are proposed.
  settings <- c(plan$method, plan$net, plan$training, strategy$settings)
  names(settings)[names(settings) == "type"] <- "estimator"

  rounds <- list()
  fit <- NULL
  earlier <- last_simulations()
  on.exit(
    rescue_rounds(fit, rounds, if (!identical(earlier, last_simulations())) last_simulations())
  )
  with_checkpoint(source$checkpoint, given[["seed"]], plan$prior, sim_args, {
    ensure_same_proposals(source$checkpoint, n_rounds, settings)
    for (round in seq_len(n_rounds)) {
      proposal <- if (round == 1) list(draw = plan$prior$sample) else strategy$focus(fit)
      rounds[[round]] <- suppressWarnings(classes = "nsbi_dropped_simulations", simulate_round(
        simulator, plan$prior, proposal$draw, budget[round], sim_args, source$on_error,
        source$checkpoint, round, plan$ensure_width, settings, target$design
      ))
      rounds[[round]] <- make_up_missing(in_form(rounds[[round]], plan), plan)
      earlier <- last_simulations()
      if (round == 1) observed <- target$read(rounds[[1]]$x)
      # Near one observation an output may well be constant, and so are its covariates.
      is_quiet <- round > 1 || !is.null(target$design)
      unsaid <- if (is_quiet) "nsbi_constant_columns" else character()
      learned <- suppressWarnings(classes = unsaid, {
        if (round == 1) {
          if (!is.null(plan$method$missing)) plan$method$gaps_like <- data_example(observed)
          learn(plan, rounds[[1]], has_replicas = n_rounds == 1)
        } else {
          strategy$learn(fit, rounds, proposal, round == n_rounds)
        }
      })
      fit <- as_sequential(learned, observed, strategy$name, rounds, fit$rounds, proposal)
      # Simulations far from the observation would be wasted, so this cannot wait for the end.
      if (round == 1) as_observation(fit$x_obs, fit, "x_obs")
      if (plan$session$verbose) inform("Finished round {round} of {n_rounds}.")
    }
  }, c(list(x_obs = x_obs, method = strategy$name), covariate_identity(target$design)))
  warn_dropped(fit$n_dropped, fit$n_simulations)
  on.exit()
  fit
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
    as_given(x_obs), method,
    c(records, list(record)), sum(kept),
    sum(vapply(rounds, `[[`, integer(1), "n_dropped"))
  )
  fit$simulations <- NULL
  structure(fit, class = c(sub("_", "_s", class(fit)[1]), class(fit)))
}
