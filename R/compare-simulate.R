# The runs of several models, as one table whose parameter is the model's number.

#' Simulate every model
#' @param models List from `ensure_models()`.
#' @param source List from `simulation_spec()`.
#' @param plan List from `new_plan()`.
#' @inheritParams compare_models
#' @return A list like the `runs` of `learn_comparison()`.
#' @noRd
simulate_models <- function(models, source, x_obs, plan, seed) {
  names <- names(models)
  n <- stats::setNames(ensure_budget(source$n, plan, c(1L, length(names))), names(source$n))
  n <- per_parameter(n, "n_simulations", length(names), names, "model")
  ensure_count(min(n), 20, arg = "n_simulations")
  if (!is.null(x_obs) && (!is.null(source$covariates) || !is.null(plan$method$missing))) {
    abort("{.arg x_obs} cannot be combined with {.arg covariates} or {.arg missing}. Put the
           observed design in the simulators, and have them leave out the values that it lacks.")
  }
  if (!is.null(source$checkpoint)) ensure_path(source$checkpoint, "checkpoint")
  simulate <- if (is.null(x_obs)) simulate_whole_prior else simulate_near
  # A checkpoint with no seed keeps the one that it began with.
  keys <- if (!is.null(seed)) replicate(length(names), draw_key())
  found <- list()
  earlier <- last_simulations()
  on.exit(rescue_models(found, if (!identical(earlier, last_simulations())) last_simulations()))
  for (k in seq_along(models)) {
    own <- replace(source, c("n", "checkpoint"), list(
      n[k], if (!is.null(source$checkpoint)) file.path(source$checkpoint, paste0("model", k))
    ))
    own$x_obs <- x_obs
    first <- if (k > 1) found[[1]]$runs
    if (k == 2 && !are_sequences(first$x)) plan$ensure_width <- same_width(first)
    found[[k]] <- in_model(names[k], {
      one <- simulate(models[[k]], own, plan, keys[k])
      replace(one, "runs", list(label_runs(one$runs, k, first)))
    })
  }
  on.exit()
  list(
    simulations = pool_simulations(lapply(found, `[[`, "runs")), x_obs = x_obs,
    prior_mass = vapply(found, `[[`, 0, "prior_mass")
  )
}

#' Keep the runs of the models that finished, with those of one that stopped if they are alike
#' @param found List of the former.
#' @param partial The simulations of the latter, or `NULL`.
#' @noRd
rescue_models <- function(found, partial) {
  runs <- lapply(found, `[[`, "runs")
  if (length(runs) == 0) {
    return()
  }
  partial <- if (!is.null(partial)) {
    partial$x <- held_data(partial$x)
    tryCatch(label_runs(partial, length(runs) + 1, runs[[1]]), nsbi_error = function(error) NULL)
  }
  inform(c(
    i = rescue(pool_simulations(c(runs, list(partial)))),
    i = "Their {.code theta} numbers the models, and serves as {.arg model}."
  ))
}

#' A function that refuses another number of outputs than some runs have
#' @param runs List like that of `simulate_for_sbi()`.
#' @noRd
same_width <- function(runs) {
  expected <- data_columns(runs$x)$width - length(attr(runs, "covariates"))
  function(width) {
    if (width != expected) {
      abort("{.arg simulator} gives {width} output{?s}, where the first model's gives {expected}.
             All must give the same.")
    }
  }
}

#' Simulate one model from its prior
#' @param model List of a `prior`, a `simulator` and `sim_args`.
#' @param key Whole number or `NULL`: its seed.
#' @inheritParams simulate_models
#' @return A list of the `runs`, and the `prior_mass` that they were drawn from.
#' @noRd
simulate_whole_prior <- function(model, source, plan, key) {
  source$simulator <- limit_time(model$simulator, source$timeout)
  source["sim_args"] <- model["sim_args"]
  plan$prior <- model$prior
  runs <- run_plan(plan, source, key, function(plan, simulations, online) simulations)
  list(runs = runs, prior_mass = 1)
}

#' Simulate one model, mostly from the part of its prior that could have given the observation
#' @inherit simulate_whole_prior params return
#' @noRd
simulate_near <- function(model, source, plan, key) {
  prior <- model$prior
  first <- max(source$n %/% 5, min(source$n, 200))
  pilot <- new_plan(
    prior, posterior_method(FALSE), plan$net, c(training_spec(), effort = 0.5), plan$session
  )
  simulator <- expect_form(limit_time(model$simulator, source$timeout), form_read_by(plan$net))
  run <- function(draw, n, round) {
    runs <- simulate_round(
      structure(simulator, x_obs = source$x_obs), prior, draw, n, model$sim_args, source$on_error,
      source$checkpoint, round, plan$ensure_width, pilot$net
    )
    make_up_missing(in_form(runs, plan), plan)
  }
  with_checkpoint(source$checkpoint, key, prior, model$sim_args, {
    rounds <- list(run(prior$sample, first, 1L))
    region <- keeping(rounds[[1]], likely_region(pilot, rounds[[1]], source$x_obs))
    if (source$n > first) rounds[[2]] <- run(region$draw, source$n - first, 2L)
    list(runs = pool_simulations(rounds, region$contains), prior_mass = region$acceptance)
  }, list(x_obs = source$x_obs, method = "comparison"))
}

#' The part of a prior that holds nearly all of the posterior, as `truncated_prior()` gives it
#' @param pilot List from `new_plan()`.
#' @param runs List like that of `simulate_for_sbi()`.
#' @inheritParams compare_models
#' @noRd
likely_region <- function(pilot, runs, x_obs) {
  whole <- list(
    draw = pilot$prior$sample, contains = function(theta) rep(TRUE, nrow(theta)), acceptance = 1
  )
  if (nrow(runs$theta) < 100 || all(apply(runs$theta, 2, is_constant))) {
    return(whole)
  }
  fit <- suppressWarnings(learn(pilot, runs, has_replicas = FALSE), "nsbi_constant_columns")
  x <- read_data(fit$form, x_obs, "x_obs")
  # A posterior that had to extrapolate could cut away the part that matters.
  if (!is.null(rlang::catch_cnd(warn_if_unusual(fit, x, "x_obs"), "nsbi_unusual_observation"))) {
    return(whole)
  }
  truncation <- list(epsilon = 1e-3, n_draws = 20000L, max_batches = 200L)
  truncated_prior(replace(fit, "x_obs", list(as_given(x))), truncation, pilot$session)
}

#' A model's runs with its number as their parameter, and their columns matched to another's
#' @param runs,like Lists like that of `simulate_for_sbi()`. The second may be `NULL`.
#' @param number Integer.
#' @noRd
label_runs <- function(runs, number, like) {
  if (!is.null(like)) {
    form <- new_form(like$x, attr(like, "covariates"), carried = colnames(runs$theta))
    same_width(like)(data_columns(runs$x)$width - length(attr(runs, "covariates")))
    runs$x <- conform_data(form, runs$x, "simulator")
  }
  # Arithmetic carries the names of a model's own parameters into its data.
  if (!are_sequences(runs$x) && all(colnames(runs$x) %in% colnames(runs$theta)) && is.null(like)) {
    colnames(runs$x) <- NULL
  }
  labels <- function(theta) cbind(model = rep(as.double(number), nrow(theta)))
  runs[c("theta", "failed_theta")] <- lapply(runs[c("theta", "failed_theta")], labels)
  structure(runs, sim_args = NULL)
}
