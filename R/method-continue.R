#' Train a fit further
#'
#' Goes on from a fit's weights, with more epochs, more simulations or another loss. The fit may
#' come from a file. Its networks and transforms stay as they are, and it is left unchanged unless
#' an epoch validates about as well as it does now.
#'
#' Its replicas go on too, unless the training is `online` or has a `consistency` term, which leaves
#' one network. A posterior is then recalibrated.
#'
#' A fit keeps its simulations, and which of them were held out, if they are at most five million
#' numbers. Any new ones are added to those. A larger fit needs its simulations given again, or new
#' ones.
#'
#' @param fit A fit from [npe()], [nle()], [nje()] or [nre()] that has a network.
#' @param simulator Function of the parameters, to run `n_simulations` more times or `online`. They
#'   are drawn from the fit's `proposal`, if it has one.
#' @param n_simulations Whole number of simulations to add. With a `simulator`, `NULL` means as many
#'   as the fit has kept, or else 1,000.
#' @param sim_args Named list of further arguments for the simulator. The fit's own fill in any that
#'   are not given here.
#' @param ... Further arguments of the function that made the fit, which give simulations or govern
#'   training: `simulations`, `theta`, `x`, `online`, `max_epochs`, `batch_size`,
#'   `validation_fraction`, `patience`, `clip_grad_norm`, `emulate`, `on_error`, `checkpoint`,
#'   `verbose`, `threads`, `backend` and `device`. A new loss is `consistency` for [npe()], and
#'   `loss` or `num_atoms` for [nre()]. They have that function's defaults.
#' @param lr Positive number: the highest learning rate.
#' @inheritParams npe
#' @return A fit of the same class. Its `de$history` goes on from the earlier epochs.
#' @examples
#' simulator <- function(theta) rnorm(1, theta)
#' fit <- npe(prior_normal(0), simulator, 500, max_epochs = 5, seed = 1)
#' continue_training(fit, simulator, n_simulations = 500, max_epochs = 20, seed = 1)
#' @export
continue_training <- function(fit, simulator = NULL, n_simulations = NULL, sim_args = list(), ...,
                              lr = 3e-3, seed = NULL) {
  fit <- ensure_continued(fit)
  target <- if (!is.null(fit[["proposal"]])) fit$prior
  fit <- as_trained(fit)
  given <- list(...)
  plan <- continued_plan(fit, c(given, list(lr = lr)))
  if (!is.null(simulator)) {
    ensure_simulator(simulator, sim_args)
    sim_args <- inherit_sim_args(sim_args, fit, simulator)
  } else if (!is.null(n_simulations)) {
    abort("{.arg n_simulations} is given without a {.arg simulator} to run.")
  }
  kept <- kept_simulations(fit)
  source <- spec_from(simulation_spec, c(given, list(
    simulator = simulator, n_simulations = n_simulations %||% nrow(kept$theta) %||% 1000,
    sim_args = sim_args, covariates = fit$form$covariates
  )))
  # The seed that made the fit would repeat its simulations.
  if (!is.null(seed)) seed <- with_seed(seed, draw_key() %/% 2L + nrow(fit$de$history))

  go_on <- function(plan, new, online) {
    origin <- if (is.null(simulator)) "x" else "simulator"
    if (!is.null(new)) new$x <- conform_data(fit$form, new$x, origin)
    runs <- drop_repeats(pool_simulations(list(kept, new)), fit$prior, NROW(kept$theta))
    attr(runs, "sim_args") <- attr(new, "sim_args") %||% fit$sim_args
    # These call R at every step, for one network.
    parts <- parts_of(fit)[if (is.null(online) && is.null(plan$consistency)) TRUE else 1]
    earlier <- lapply(parts, function(part) recorded_split(part$de, NROW(kept$theta)))
    trained <- suppressWarnings(learn(plan, runs, online, fit, earlier), "nsbi_constant_columns")
    trained["param_names"] <- fit["param_names"]
    # Runs that the fit has learned from, but did not keep, still count.
    trained$n_simulations <- trained$n_simulations + fit$n_simulations - NROW(kept$theta)
    trained$n_dropped <- trained$n_dropped + fit$n_dropped - (kept$n_dropped %||% 0L)
    aim_at(trained, target)
  }
  has_new <- !is.null(simulator) || any(c("simulations", "theta", "x") %in% names(given))
  if (has_new || is.null(kept) || source$online) {
    run_plan(plan, source, seed, go_on)
  } else {
    with_seed(seed, go_on(plan, NULL, NULL))
  }
}

#' Ensure that a fit can be trained further
#' @param fit The argument's value, of any type.
#' @noRd
ensure_continued <- function(fit) {
  fit <- ensure_fit(fit)
  if (inherits(fit, "nsbi_comparison")) {
    abort("{.arg fit} compares models, and cannot be trained further. Run {.fn compare_models}
           again; a {.arg checkpoint} keeps the simulations.")
  }
  if (is_closed_form(fit$de$model)) {
    abort(
      "{.arg fit} is {.val {fit$de$model$type}}, which has no training to go on with. Fit it again."
    )
  }
  if (is_sequential(fit)) {
    abort("{.arg fit} is sequential. Run it again with more rounds; a {.arg checkpoint} keeps the
           simulations of the earlier ones.")
  }
  fit
}

#' The plan that made a fit, with new settings of its training
#' @param fit A fit.
#' @param given Named list of further arguments.
#' @noRd
continued_plan <- function(fit, given) {
  method <- fit$spec$method
  own <- switch(method$name,
    npe = c("emulate", "consistency"), nre = c("emulate", "loss", "num_atoms")
  )
  ensure_argument_names(given, c(
    "simulations", "theta", "x", "online", "on_error", "checkpoint", "timeout",
    formal_names(session_spec),
    setdiff(formal_names(training_spec), c("n_restarts", "standardize")), own
  ))
  if (method$name == "npe") method <- posterior_method(given[["emulate"]])
  if (method$name == "nre") {
    atoms <- if (method$loss == "atomic") method$num_atoms else 10L
    method <- ratio_method(
      given[["loss"]] %||% method$loss, given[["num_atoms"]] %||% atoms, method$correct_failures,
      given[["emulate"]]
    )
  }
  new_plan(
    fit$prior, method, fit$de$model, spec_from(training_spec, given),
    spec_from(session_spec, given), given[["consistency"]]
  )
}
