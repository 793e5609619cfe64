#' Predict from a multilevel model
#'
#' `predict()` gives the parameters of each row, in their own units, and `posterior_predictive()`
#' simulates its data. A level that the model has seen has its own effects. A new level gets effects
#' drawn from the population, which all its rows share. A level of `NA` gets none, and so stands for
#' the typical group.
#'
#' @param object,post The draws of a [multilevel()] model, or the model.
#' @param newdata,x,x_obs Data frame of predictors, groupings and any covariates, under any of these
#'   names. `NULL` means the rows that the model was given.
#' @param probs Numeric vector of probabilities, for the quantiles.
#' @param n Whole number of draws. `predict()` makes that many if none are given, and
#'   `posterior_predictive()` simulates all rows at that many.
#' @param ... Not used.
#' @inheritParams posterior_predictive
#' @return Data frames:
#' * `predict()`: a row for each row, with columns such as `drift_mean`, `drift_sd` and `drift_q50`.
#' * `posterior_predictive()`: the `.draw`, the `.row`, and the simulated outputs. A set or a series
#'   takes several rows, and an image or a list of sources one row of summaries. A run that fails is
#'   repeated, and left out if it fails 50 times.
#' @seealso [predictive_check()] compares such simulations with the data.
#' @examples
#' simulator <- function(mu) c(extra = rnorm(1, mu))
#' fit <- nle(prior_normal(c(mu = 0), 3), simulator, density_estimator = "linear_gaussian")
#' draws <- sample(multilevel(fit, sleep, mu ~ group + (1 | ID)), seed = 1)
#' people <- data.frame(group = "2", ID = c("7", "someone new", NA))
#' predict(draws, people)
#' posterior_predictive(draws, simulator, n = 2, x = people)
#' @export
predict.nsbi_multilevel <- function(object, newdata = NULL, probs = c(0.025, 0.5, 0.975), ...,
                                    n = 1000L, seed = NULL,
                                    threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  ensure_probabilities(probs, least = 0)
  model <- model_of(object)
  options <- engine_options(threads)
  layout <- layout_at(model, newdata, "newdata")
  names <- parameter_labels(model$fit$param_names, model$fit$dim_theta)
  with_seed(seed, {
    values <- as.matrix(multilevel_draws(object, n, threads = threads))
    new_effects <- effects_of_new_levels(model, values, layout)
  })
  if (nrow(values) < 2) abort("{.arg object} has one draw, which has no spread. Draw more.")
  figures <- do.call(rbind, lapply(cell_batches(layout, nrow(values)), function(cells) {
    theta <- cell_parameters(model, values, layout, cells, new_effects)
    do.call(cbind, lapply(seq_along(names), function(j) {
      summarise_parameter(t(matrix(theta[, j], nrow(values))), names[j], NULL, probs, options)
    }))
  }))
  data.frame(figures[layout$cell, , drop = FALSE], check.names = FALSE)
}

#' The layout of some new rows, or of the model's own
#' @param model A multilevel posterior.
#' @param data The argument's value, of any type.
#' @param arg String: the argument's name.
#' @noRd
layout_at <- function(model, data, arg) {
  if (is.null(data)) model$layout else lay_out(model$parts, ensure_predictors(data, arg), arg)
}

#' @rdname predict.nsbi_multilevel
#' @export
posterior_predictive.nsbi_multilevel <- function(post, simulator, n = 100L, x = NULL, # nolint
                                                 sim_args = list(), x_obs = NULL, seed = NULL,
                                                 threads = getOption("neuralsbi.threads", 8)) {
  model <- model_of(post)
  ensure_simulator(simulator, sim_args)
  n <- ensure_count(n)
  if (!is.null(x) && !is.null(x_obs)) {
    abort("{.arg x} and {.arg x_obs} both give the rows. Use one.")
  }
  x <- x %||% x_obs
  layout <- layout_at(model, x, "x")
  names <- colnames(model$fit$form$covariates)
  covariates <- observed_design(model$fit, model$x)
  if (!is.null(x) && !is.null(names)) {
    covariates <- suppressMessages(as_table(x, "x", length(names), names))
  }
  rows <- length(layout$cell)
  ensure_size(as.double(n) * rows, model$fit$dim_theta + model$fit$dim_x, "n")
  simulated <- with_seed(seed, {
    values <- multilevel_draws(post, n, threads = threads)
    values <- values[rep_len(seq_len(nrow(values)), n), , drop = FALSE]
    simulate_groups(model, values, layout, covariates, simulator, sim_args, retry = TRUE)
  })
  kept <- which(finite_rows(simulated))
  warn_dropped(nrow(simulated) - length(kept), length(kept))
  table <- long_outputs(simulated[kept, , drop = FALSE], names)
  runs <- kept[table$sets] - 1L
  data.frame(
    .draw = runs %/% rows + 1L, .row = runs %% rows + 1L, table$values, check.names = FALSE
  )
}

#' Simulate every row at each draw, with `NA` where a run fails
#' @param values Matrix of draws of the model's variables.
#' @param layout List from `lay_out()`.
#' @param covariates Matrix with a row for each row, or `NULL`.
#' @inheritParams layout_at
#' @inheritParams simulate_rows
#' @return A matrix of data, with all rows of each draw in turn.
#' @noRd
simulate_groups <- function(model, values, layout, covariates, simulator, sim_args, retry) {
  n <- nrow(values)
  theta <- cell_parameters(
    model, values, layout, seq_len(max(layout$cell)), effects_of_new_levels(model, values, layout)
  )
  rows <- rep(seq_along(layout$cell), n)
  draws <- rep(seq_len(n), each = length(layout$cell))
  runs <- theta[(layout$cell[rows] - 1) * n + draws, , drop = FALSE]
  simulate_rows(model$fit, simulator, sim_args, runs, covariates[rows, , drop = FALSE], retry)
}

#' Data of any form as one table
#' @param x Matrix of data sets.
#' @param covariates Character vector or `NULL`: columns to leave out.
#' @return A list of the `values`, and the number of each row's data set as `sets`.
#' @noRd
long_outputs <- function(x, covariates) {
  values <- drop_covariates(x, covariates)
  sets <- seq_len(nrow(x))
  if (are_sources(x)) {
    values <- data_features(values)
  } else if (are_sequences(x)) {
    sets <- rep(sets, sequence_lengths(x))
    values <- do.call(rbind, values)
  }
  list(values = name_columns(values, filled_names(values, "x")), sets = sets)
}
