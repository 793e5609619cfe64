# A plan is all that a fitting function was asked for, apart from its simulations.

#' Put together a method and its specifications
#' @param prior The argument's value, of any type.
#' @param method A method.
#' @param net,training,session Lists from train-specs.R.
#' @param consistency The argument's value, of any type.
#' @return A list of those, with `ensure_width(width)`, which refuses too many outputs.
#' @noRd
new_plan <- function(prior, method, net, training, session, consistency = NULL) {
  if (ensure_prior(prior)$dim > max_parameters) {
    abort("{.arg prior} has {prior$dim} parameters, over the limit of {max_parameters}. Draw the
           ones that you do not need inside the simulator.")
  }
  loss <- intersect(c("loss", "num_atoms"), names(method))
  if (!is_closed_form(net)) net[loss] <- method[loss]
  ensure_width <- function(width) {
    widths <- method_widths(method, prior$dim, new_form(matrix(0, 1, width)), NULL)
    ensure_network_size(net, training$n_restarts, widths$targets, widths$context)
  }
  ensure_width(1)
  prepare_plan(method, list(
    prior = prior, method = method, net = net, training = training, session = session,
    consistency = consistency, ensure_width = ensure_width
  ))
}

#' All that a fitting function does, once it has sorted its arguments
#' @param prior,proposal The arguments' values, of any type.
#' @inheritParams new_plan
#' @inheritParams run_plan
#' @noRd
fit_method <- function(prior, proposal, seed, method, net, training, session, source,
                       consistency = NULL) {
  # Their faults come first, because it takes a while to learn a prior.
  list(method, net, training, session, source)
  drawn <- if (is.null(proposal)) prior else read_proposal(proposal, prior, source)
  plan <- new_plan(drawn %||% table_prior(source, "prior"), method, net, training, session,
                   consistency)
  run_plan(plan, source, seed, function(plan, simulations, online) {
    target <- if (!is.null(proposal)) align_prior(prior, drawn, drawn$param_names, "prior")
    if (!is.null(target)) {
      theta <- simulations$theta
      ensure_simulated(target, drawn, apply(theta, 2, range), nrow(theta), "prior")
    }
    aim_at(learn(plan, simulations, online), target)
  })
}

#' Make a specification from those of some further arguments that it takes
#' @param spec Function: one that makes a method or a specification.
#' @param given Named list.
#' @noRd
spec_from <- function(spec, given) {
  do.call(spec, given[names(given) %in% formal_names(spec)], quote = TRUE)
}

#' Where a fit's simulations are to come from
#' @inheritParams npe
#' @noRd
simulation_spec <- function(simulator = NULL, n_simulations = 1000, sim_args = list(), theta = NULL,
                            x = NULL, simulations = NULL, covariates = NULL, on_error = "stop",
                            checkpoint = NULL, online = FALSE, timeout = Inf) {
  list(
    simulator = limit_time(simulator, timeout), n = n_simulations, sim_args = sim_args,
    theta = theta, x = x, simulations = if (!is.null(simulations)) open_simulations(simulations),
    covariates = covariates, on_error = ensure_on_error(on_error), timeout = timeout,
    checkpoint = checkpoint, online = ensure_flag(online)
  )
}

#' Get a plan's simulations, and learn from them
#' @param plan List from `new_plan()`.
#' @param source List from `simulation_spec()`.
#' @param seed The argument's value, of any type.
#' @param use Function of the plan, the simulations and `online`, as `learn()` is.
#' @noRd
run_plan <- function(plan, source, seed, use) {
  prior <- plan$prior
  source["x"] <- list(mark_images(source[["x"]], plan$net))
  given <- given_simulations(prior, source)
  if (source$online) ensure_online(source, plan$net)
  if (!is.null(given) && !source$online) {
    return(with_seed(seed, use_runs(plan, given, use)))
  }
  n <- ensure_budget(source$n, plan)
  covariates <- covariates_of(given$x, attr(given, "covariates")) %||%
    ensure_covariates(source$covariates, prior, source$simulator)
  simulate <- function(n, checkpoint = NULL) {
    with_places(simulate_prior(
      expect_form(source$simulator, form_read_by(plan$net)), prior, n, source$sim_args,
      source$on_error, checkpoint, covariates, plan$ensure_width, memory_room()
    ))
  }
  with_checkpoint(source$checkpoint, seed, prior, source$sim_args, {
    runs <- given %||% simulate(n, source$checkpoint)
    if (plan$session$verbose && is.null(given)) report_kept(n, runs)
    more <- if (source$online) function(n) make_up_missing(in_form(simulate(n), plan), plan)
    keeping(if (is.null(attr(runs, "store"))) runs, use_runs(plan, runs, use, more))
  }, covariate_identity(covariates))
}

#' Simulations in the form that a plan's network reads
#' @param runs List like that of `simulate_for_sbi()`.
#' @inheritParams run_plan
#' @noRd
in_form <- function(runs, plan) {
  replace(runs, "x", list(as_form_of(plan$net, runs$x, attr(runs, "covariates"))))
}

#' Learn from simulations, wherever their data are
#' @param runs List like that of `simulate_for_sbi()`, or from `with_places()`.
#' @param more Function of a number, which gives new simulations for online training, or `NULL`.
#' @inheritParams run_plan
#' @noRd
use_runs <- function(plan, runs, use, more = NULL) {
  store <- attr(runs, "store")
  runs <- structure(make_up_missing(runs, plan), store = NULL)
  if (!is.null(store) && can_stream(plan) && is.null(more)) {
    stream <- stored_source(runs, store, function(block) in_form(block, plan))
    return(use(plan, stream$first, stream))
  }
  runs <- in_form(if (is.null(store)) runs else load_stored(runs, store), plan)
  use(plan, runs, if (!is.null(more)) online_source(more, runs))
}

#' Refuse online training where it cannot work
#' @param net List from `network_spec()`.
#' @inheritParams run_plan
#' @noRd
ensure_online <- function(source, net) {
  obstacle <- if (is.null(source$simulator)) {
    "there is no {.arg simulator}. Give one."
  } else if (is_closed_form(net)) {
    "{.val {net$type}} has no training. Use another estimator."
  } else if (!is.null(source$checkpoint)) {
    "its simulations are not kept, so it takes no {.arg checkpoint}. Use {.fn continue_training} to
     train in stages that you can save."
  }
  if (!is.null(obstacle)) abort(paste("{.arg online} is TRUE, but", obstacle))
}

#' Validate the numbers of simulations to run
#' @param n The argument's value, of any type.
#' @param plan List from `new_plan()`.
#' @param lengths Integer vector of the lengths allowed.
#' @noRd
ensure_budget <- function(n, plan, lengths = 1L) {
  n <- ensure_count(n, lengths = lengths, arg = "n_simulations")
  ensure_size(sum(as.double(n)), plan$prior$dim, "n_simulations")
  ensure_data_size(plan$net, n[1], plan$prior$dim, 1)
  n
}
