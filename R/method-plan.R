# What the fitting functions share. They pass their arguments as their own environment.

#' Call a function with the arguments of the same names
#' @param f Function.
#' @param env Environment.
#' @param ... Named arguments, of any type, that the environment lacks.
#' @noRd
call_with <- function(f, env, ...) {
  names <- setdiff(formal_names(f), ...names())
  # By symbol, so that messages name an argument and not its value.
  symbols <- stats::setNames(lapply(names, as.name), names)
  do.call(f, c(symbols, list(...)), envir = env)
}

#' Check a fitting function's arguments, apart from those that give the simulations
#' @param arguments Environment.
#' @param learner Function of the arguments that checks those of one method. It returns the `model`
#'   and `learn(simulations, training, session, extras)`, which gives a fit. It may add its own
#'   `ensure_width(width)`, which refuses too many outputs.
#' @return That list, with the `prior`, the `training`, the `session` and `on_error`.
#' @noRd
plan_fit <- function(arguments, learner) {
  prior <- call_with(ensure_prior, arguments, arg = "prior")
  if (prior$dim > max_parameters) {
    abort("{.arg prior} has {prior$dim} parameters, over the limit of {max_parameters}. Draw the
           ones that you do not need inside the simulator.")
  }
  plan <- learner(arguments)
  plan$ensure_width <- plan$ensure_width %||%
    function(width) ensure_data_width(plan$model, prior$dim, width)
  c(plan, list(
    prior = prior, training = call_with(training_settings, arguments),
    session = call_with(fit_session, arguments), on_error = call_with(ensure_on_error, arguments)
  ))
}

#' Check the numbers of simulations to run
#' @param n The argument's value, of any type.
#' @param plan List from `plan_fit()`.
#' @param lengths Integer vector of the lengths allowed.
#' @noRd
ensure_budget <- function(n, plan, lengths = 1L) {
  n <- ensure_count(n, lengths = lengths, arg = "n_simulations")
  ensure_size(sum(as.double(n)), plan$prior$dim, "n_simulations")
  ensure_data_size(plan$model, n[1], plan$prior$dim, 1)
  n
}

#' Get the simulations and learn from them
#' @inheritParams plan_fit
#' @noRd
run_fit <- function(arguments, learner) {
  plan <- plan_fit(arguments, learner)
  source <- simulation_source(arguments, plan)
  source(function(simulations, online) {
    fit <- plan$learn(simulations, plan$training, plan$session, list(online = online$draw))
    count_online(fit, online)
  })
}

#' Check where a fit's simulations come from
#' @param arguments Environment.
#' @param plan List from `plan_fit()`.
#' @return A function, which gets them and calls its argument with them and with `online_source()`.
#' @noRd
simulation_source <- function(arguments, plan) {
  given <- call_with(given_simulations, arguments)
  is_online <- ensure_online(arguments, plan$model)
  if (!is.null(given)) given <- match_embedding(given, plan$model)
  if (!is.null(given) && !is_online) {
    return(function(use) with_seed(arguments$seed, use(given, NULL)))
  }
  n <- ensure_budget(arguments$n_simulations, plan)
  prior <- plan$prior
  covariates <- covariates_of(given$x, attr(given, "covariates")) %||%
    ensure_covariates(arguments$covariates, prior, arguments$simulator)
  simulator <- expect_sequences(arguments$simulator, !is.null(plan$model[["summary"]]))
  simulate <- function(n, checkpoint = NULL) {
    simulations <- simulate_prior(
      simulator, prior, n, arguments$sim_args, plan$on_error, checkpoint, covariates,
      plan$ensure_width
    )
    # A checkpoint may hold them in the form that another model read.
    keeping(simulations, match_embedding(simulations, plan$model))
  }
  function(use) {
    with_checkpoint(arguments$checkpoint, arguments$seed, prior, arguments$sim_args, {
      simulations <- given %||% simulate(n, arguments$checkpoint)
      if (plan$session$verbose && is.null(given)) report_kept(n, simulations)
      keeping(simulations, use(simulations, if (is_online) online_source(simulate, simulations)))
    }, covariate_identity(covariates))
  }
}

#' The arguments that a fitting function would have, for a function that works through it
#' @param f Function: `npe`, `nle`, `nje` or `nre`.
#' @param prior The argument's value, of any type.
#' @param given List of its further arguments.
#' @param allowed Character vector of their names.
#' @return An environment.
#' @noRd
arguments_of <- function(f, prior, given, allowed) {
  ensure_argument_names(given, intersect(allowed, formal_names(f)))
  ensure_prior(prior)
  list2env(given, rlang::new_function(formals(f), quote(environment()), topenv())(prior))
}
