#' Train a fit further
#'
#' Goes on from a fit's weights, with more epochs, more simulations or another loss. The fit may
#' come from a file. Its networks and transforms stay as they are, and it is left unchanged unless
#' an epoch validates about as well as it does now.
#'
#' A fit keeps its simulations, and which of them were held out, if they are at most five million
#' numbers. Any new ones are added to those. A larger fit needs its simulations given again, or new
#' ones.
#'
#' @param fit A fit from [npe()], [nle()], [nje()] or [nre()] that has a network.
#' @param simulator Function of the parameters, to run `n_simulations` more times or `online`.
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
  ensure_continued(fit)
  kept <- fit[["simulations"]]
  method <- switch(fit_class(fit),
    nsbi_npe = list(npe, posterior_learner),
    nsbi_nle = list(nle, likelihood_learner),
    nsbi_nje = list(nje, function(arguments) likelihood_learner(arguments, joint = TRUE)),
    nsbi_nre = list(nre, ratio_learner)
  )
  arguments <- arguments_of(method[[1]], fit$prior, list(...), c(
    "simulations", "theta", "x", "online", "max_epochs", "batch_size", "validation_fraction",
    "patience", "clip_grad_norm", "emulate", "on_error", "checkpoint", "verbose", "threads",
    "backend", "device", "consistency", "loss", "num_atoms"
  ))
  if (!is.null(simulator)) {
    ensure_simulator(simulator, sim_args)
    sim_args <- inherit_sim_args(sim_args, fit, simulator)
  } else if (!is.null(n_simulations)) {
    abort("{.arg n_simulations} is given without a {.arg simulator} to run.")
  }
  start <- fit
  start$de$model <- continued_model(fit, list(...))
  list2env(envir = arguments, list(
    start = start, simulator = simulator, sim_args = sim_args, lr = lr,
    n_simulations = n_simulations %||% nrow(kept$theta) %||% 1000,
    covariates = fit[["covariates"]],
    correct_failures = !inherits(fit, "nsbi_nje") && !repeats_failures(fit),
    # The seed that made the fit would repeat its simulations.
    seed = if (!is.null(seed)) with_seed(seed, draw_key() %/% 2L + nrow(fit$de$history))
  ))
  plan <- plan_fit(arguments, method[[2]])

  learn <- function(new, online) {
    if (!is.null(new)) new$x <- as_outputs(new$x, fit, if (is.null(simulator)) "x" else "simulator")
    simulations <- pool_simulations(list(kept, new))
    attr(simulations, "sim_args") <- attr(new, "sim_args") %||% fit$sim_args
    held_out <- if (!is.null(kept)) seq_len(nrow(kept$theta)) %in% fit$de$held_out
    extras <- list(start = start, held_out = held_out, online = online$draw)
    trained <- suppressWarnings(
      plan$learn(simulations, plan$training, plan$session, extras), "nsbi_constant_columns"
    )
    trained[c("param_names", "x_names")] <- fit[c("param_names", "x_names")]
    trained$n_simulations <- fit$n_simulations + NROW(new$x)
    trained$n_dropped <- fit$n_dropped + (new$n_dropped %||% 0L)
    count_online(trained, online)
  }
  has_new <- !is.null(simulator) || any(c("simulations", "theta", "x") %in% ...names())
  if (has_new || is.null(kept) || isTRUE(arguments$online)) {
    simulation_source(arguments, plan)(learn)
  } else {
    with_seed(arguments$seed, learn(NULL, NULL))
  }
}

#' Check that a fit can be trained further
#' @param fit The argument's value, of any type.
#' @noRd
ensure_continued <- function(fit) {
  ensure_fit(fit)
  if (is_closed_form(fit$de$model)) {
    abort(
      "{.arg fit} is {.val {fit$de$model$type}}, which has no training to go on with. Fit it again."
    )
  }
  if (is_sequential(fit)) {
    abort("{.arg fit} is sequential. Run it again with more rounds; a {.arg checkpoint} keeps the
           simulations of the earlier ones.")
  }
}

#' A fit's model, with any new loss
#' @param fit A fit.
#' @param given List of further arguments.
#' @noRd
continued_model <- function(fit, given) {
  model <- fit$de$model
  if (!inherits(fit, "nsbi_nre")) {
    return(model)
  }
  atoms <- given$num_atoms %||% if (model$loss == "atomic") model$num_atoms else 10L
  utils::modifyList(model, contrast_settings(given$loss %||% model$loss, atoms))
}
