max_models <- 100

#' Compare models
#'
#' Trains a classifier to tell which model gave a data set. [model_probabilities()] and
#' [bayes_factors()] then answer for any observation, and [diagnose()][diagnose.nsbi_comparison]
#' says how often the answer is wrong. The models need no likelihood, and may have different
#' parameters. Their data must have the same columns.
#'
#' Four small networks each hold out a quarter of the runs. Their predictions for those correct the
#' odds, above all the large ones, which a classifier understates. Held-out runs also choose whether
#' to read a row as it is, without its idle outputs, through its summaries, or on its principal
#' axes. With `max_epochs`, one network reads the row as it is.
#'
#' The numbers of runs need not be equal, and do not act as prior probabilities. A failed run, which
#' in a table is a row with `NA`, counts against its model, because the observation did not fail.
#'
#' @section Near one observation:
#' With `x_obs`, the first fifth of each model's runs trains [npe()]. The rest are drawn from the
#' part of its prior that holds all but a thousandth of that posterior, and its evidence is
#' multiplied by that part's mass. A model whose first runs are unlike the observation keeps its
#' whole prior. The fit then holds at `x_obs` only.
#'
#' @param models Named list of 2 to 100 models. Each is a list of its `prior`, its `simulator` and
#'   perhaps `sim_args`. One with no `prior` has no parameters, and its simulator takes none.
#' @param n_simulations Whole number of runs of each model, or one for each.
#' @param model,x A reference table, in place of `models`: a vector or factor that labels each run
#'   with its model, and their data, as [npe()] takes `x`. The order does not matter.
#' @param x_obs An [observation][data-input] to spend the runs near, or `NULL`. It needs `models`.
#' @param checkpoint String: a folder in which each model's runs are saved as they finish, or
#'   `NULL`.
#' @param ... Further arguments of [npe()]: `hidden`, `n_ensemble`, `max_epochs`, `batch_size`,
#'   `lr`, `patience`, `n_restarts`, `clip_grad_norm`, `standardize`, `threads`, `backend`, `device`
#'   and `verbose`.
#' @inheritParams npe
#' @return A fit of class `nsbi_comparison`, which [save_npe()] saves. Beside the fields that
#'   describe the data, as in [npe()], it has:
#' * `models`: a data frame with each `model`'s number of `runs`, how many `failed`, the
#'   `prior_mass` that they were drawn from, and the log of that times the share that succeeded, as
#'   `log_share`.
#' * `performance`: the `confusion` matrix and the `calibration` on held-out runs.
#' @examples
#' summaries <- function(counts) c(mean = mean(counts), sd = sd(counts))
#' prior <- prior_exponential(0.5)
#' fit <- compare_models(n_simulations = 2000, seed = 1, list(
#'   poisson = list(prior = prior, simulator = function(mu) summaries(rpois(20, mu))),
#'   geometric = list(prior = prior, simulator = function(mu) summaries(rnbinom(20, 1, mu = mu)))
#' ))
#' bayes_factors(fit, c(mean = 2, sd = 2.1))
#' diagnose(fit)
#' @export
compare_models <- function(models = NULL, n_simulations = 10000, model = NULL, x = NULL,
                           x_obs = NULL, embedding_net = NULL, covariates = NULL, missing = FALSE,
                           on_error = c("stop", "drop"), checkpoint = NULL, seed = NULL, ...,
                           timeout = Inf) {
  given <- list(...)
  ensure_argument_names(given, c(
    "hidden", "n_ensemble", formal_names(session_spec),
    setdiff(formal_names(training_spec), "validation_fraction")
  ))
  if (is.null(models) == (is.null(model) && is.null(x))) {
    abort("Give either {.arg models}, or a table as {.arg model} and {.arg x}.")
  }
  x <- mark_images(x, list(summary = ensure_embedding(embedding_net)))
  table <- if (is.null(models)) read_model_table(model, x, covariates, x_obs)
  names <- table$names %||% names(models <- ensure_models(models, covariates))
  given$hidden <- given[["hidden"]] %||% rep(max(24L, 2L * length(names)), 2)
  plan <- new_plan(
    prior_independent(model = prior_categorical(names)), comparison_method(missing),
    spec_from(network_spec, c(given, list(embedding_net = embedding_net))),
    spec_from(training_spec, given), spec_from(session_spec, given)
  )
  source <- simulation_spec(
    n_simulations = n_simulations, covariates = covariates, on_error = on_error,
    checkpoint = checkpoint, timeout = timeout
  )
  with_seed(seed, {
    if (!is.null(table)) table$simulations <- drop_repeats(table$simulations, plan$prior)
    runs <- table %||% simulate_models(models, source, x_obs, plan, seed)
    keeping(runs$simulations, learn_comparison(plan, runs))
  })
}

#' Learn a comparison from labelled runs
#' @param plan List from `new_plan()`.
#' @param runs List of the `simulations`, whose one parameter is the model's number, and perhaps the
#'   `prior_mass` that each model's were drawn from, and the observation that they are near.
#' @noRd
learn_comparison <- function(plan, runs) {
  simulations <- runs$simulations
  simulations$x <- as_form_of(plan$net, simulations$x, attr(simulations, "covariates"))
  names <- model_names(plan)
  kept <- tabulate(simulations$theta, length(names))
  failed <- tabulate(finite_failures(simulations), length(names))
  if (any(kept < 20)) {
    abort("Model {.val {names[which.min(kept)]}} has {min(kept)} run{?s} that succeeded, and needs
           at least 20. Check how it is spelt, simulate it more, or leave it out.")
  }
  fit <- learn(plan, simulations)
  mass <- runs$prior_mass %||% 1
  fit$models <- data.frame(
    model = names, runs = kept + failed, failed = failed, prior_mass = mass,
    log_share = log(mass * kept / (kept + failed))
  )
  if (!is.null(runs$x_obs)) {
    fit$x_obs <- as_given(read_data(fit$form, runs$x_obs, "x_obs"))
    class(fit) <- c("nsbi_scomparison", class(fit))
  }
  fit
}

#' Read a reference table
#' @inheritParams compare_models
#' @return A list like the `runs` of `learn_comparison()`, with the models' `names`.
#' @noRd
read_model_table <- function(model, x, covariates, x_obs) {
  if (is.null(model) || is.null(x)) {
    abort("Only one of {.arg model} and {.arg x} is given. Give both.")
  }
  if (!is.null(x_obs)) {
    abort("{.arg x_obs} needs {.arg models} to simulate. With a table, give it to
           {.fn model_probabilities}.")
  }
  if (NCOL(model) == 1 && !is.null(dim(model))) model <- model[, 1, drop = TRUE]
  if (!is.atomic(model) || !is.null(dim(model))) {
    abort_argument(model, "a vector or a factor with a label for each run", "model")
  }
  choices <- as_choices(model)
  if (!nlevels(choices) %in% 2:max_models) {
    abort("{.arg model} has {nlevels(choices)} different label{?s}, and must have 2 to
           {max_models}. The first is {.val {as.character(choices[1])}}.")
  }
  n <- if (is_list_of_tables(x)) length(x) else NROW(x)
  if (length(model) != n) {
    abort("{.arg model} has {length(model)} label{?s} and {.arg x} has {n} row{?s}. Each needs one
           for every run.")
  }
  given <- list(theta = cbind(model = as.integer(choices)), x = x)
  attr(given, "covariates") <- covariate_names(covariates)
  copies <- which(vapply(if (is.data.frame(x)) x, identical, NA, model))
  if (length(copies) > 0) {
    abort("{.arg x} has the labels too, in column {column_labels(names(x), copies)}. Remove it.")
  }
  list(names = levels(choices), simulations = read_tables(given, warns = TRUE))
}

#' Validate a list of models, before any is run
#' @inheritParams compare_models
#' @return The list, in which each has a `prior` and `sim_args`.
#' @noRd
ensure_models <- function(models, covariates) {
  names <- complete_names(rlang::names2(models))
  is_valid <- rlang::is_bare_list(models) && length(names) %in% 2:max_models &&
    !anyDuplicated(names)
  if (!is_valid) {
    abort_argument(models, paste("a list of 2 to", max_models, "with different names"), "models")
  }
  Map(function(model, name) {
    fields <- c("prior", "simulator", "sim_args")
    if (!rlang::is_bare_list(model) || !all(rlang::names2(model) %in% fields)) {
      abort("Model {.val {name}} must be a list with the names {.code {fields}}, not
             {describe(model)} with {toString(names(model) %||% 'none')}.")
    }
    in_model(name, {
      model$sim_args <- model[["sim_args"]] %||% list()
      ensure_simulator(model[["simulator"]], model$sim_args)
      if (is.null(model[["prior"]])) model <- without_parameters(model)
      ensure_prior(model$prior)
      ensure_covariates(covariates, model$prior, model$simulator)
      model
    })
  }, models, names)
}

#' A model that has no parameters, as one that ignores a constant
#' @param model List of a `simulator` and its `sim_args`.
#' @noRd
without_parameters <- function(model) {
  simulator <- model$simulator
  if (inherits(simulator, "nsbi_vectorized")) {
    abort("A {.fn vectorized} simulator needs a {.arg prior}, whose draws tell it how many to run.")
  }
  model$prior <- prior_categorical(0)
  model$simulator <- function(.constant, ...) simulator(...)
  model
}

#' Say which model an error concerns
#' @param name String.
#' @param code An expression.
#' @noRd
in_model <- function(name, code) {
  tryCatch(code, nsbi_error = function(error) {
    kinds <- setdiff(grep("^nsbi_", class(error), value = TRUE), "nsbi_error")
    abort("In model {.val {name}}:", kinds, parent = error)
  })
}
