# What npe(), nle(), nje() and nre() share. They pass their arguments as their own environment.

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

#' Check the prior of a fitting function
#' @param arguments Environment.
#' @noRd
check_fitted_prior <- function(arguments) {
  prior <- call_with(check_prior, arguments, arg = "prior")
  if (prior$dim > max_parameters) {
    abort("{.arg prior} has {prior$dim} parameters, over the limit of {max_parameters}. Draw the
           ones that you do not need inside the simulator.")
  }
  prior
}

#' Check the remaining arguments, get the simulations and learn from them
#' @param arguments Environment.
#' @param model List from `model_settings()`.
#' @param learn Function of the simulations, the training settings and the session.
#' @noRd
run_fit <- function(arguments, model, learn) {
  prior <- arguments$prior
  training <- call_with(training_settings, arguments)
  check_device(arguments$device)
  session <- call_with(fit_session, arguments)
  simulations <- call_with(given_simulations, arguments)
  if (!is.null(simulations)) {
    return(with_seed(arguments$seed, learn(simulations, training, session)))
  }

  n <- check_count(arguments$n_simulations, arg = "n_simulations")
  check_size(n, prior$dim, "n_simulations")
  check_data_size(model, n, prior$dim, 1)
  with_seed(arguments$seed, {
    simulations <- simulate_for_sbi(
      arguments$simulator, prior, n, arguments$sim_args, verbose = session$verbose
    )
    keeping(simulations, learn(simulations, training, session))
  })
}
