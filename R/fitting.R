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
#'   and `learn(simulations, training, session)`, which gives a fit.
#' @return That list, with the `prior`, the `training`, the `session` and `on_error`.
#' @noRd
plan_fit <- function(arguments, learner) {
  prior <- call_with(check_prior, arguments, arg = "prior")
  if (prior$dim > max_parameters) {
    abort("{.arg prior} has {prior$dim} parameters, over the limit of {max_parameters}. Draw the
           ones that you do not need inside the simulator.")
  }
  plan <- learner(arguments)
  check_device(arguments$device)
  c(plan, list(
    prior = prior, training = call_with(training_settings, arguments),
    session = call_with(fit_session, arguments), on_error = call_with(check_on_error, arguments)
  ))
}

#' Check the numbers of simulations to run
#' @param n The argument's value, of any type.
#' @param plan List from `plan_fit()`.
#' @param lengths Integer vector of the lengths allowed.
#' @noRd
check_budget <- function(n, plan, lengths = 1L) {
  n <- check_count(n, lengths = lengths, arg = "n_simulations")
  check_size(sum(as.double(n)), plan$prior$dim, "n_simulations")
  check_data_size(plan$model, n[1], plan$prior$dim, 1)
  n
}

#' Get the simulations and learn from them
#' @inheritParams plan_fit
#' @noRd
run_fit <- function(arguments, learner) {
  plan <- plan_fit(arguments, learner)
  learn <- function(simulations) plan$learn(simulations, plan$training, plan$session)
  simulations <- call_with(given_simulations, arguments)
  if (!is.null(simulations)) {
    return(with_seed(arguments$seed, learn(simulations)))
  }
  n <- check_budget(arguments$n_simulations, plan)
  with_checkpoint(arguments$checkpoint, arguments$seed, plan$prior, arguments$sim_args, {
    simulations <- simulate_for_sbi(
      arguments$simulator, plan$prior, n, arguments$sim_args,
      verbose = plan$session$verbose, on_error = plan$on_error, checkpoint = arguments$checkpoint
    )
    keeping(simulations, learn(simulations))
  })
}
