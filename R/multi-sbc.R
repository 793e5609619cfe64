#' Simulation-based calibration of a multilevel model
#'
#' Draws all variables from the model's priors, simulates a study with the same rows, samples its
#' posterior, and [ranks][sbc] the population's variables among those draws. So it checks the
#' likelihood, the pooling and the sampler together, at your number of groups and trials. Each study
#' costs a run of the sampler.
#'
#' A study in which any run fails is dropped, with a warning, as [sbc()] explains. Priors that send
#' parameters beyond the fit's simulations will show as poor calibration.
#'
#' @param fit A [multilevel()] model, or its draws.
#' @param simulator The [simulator][simulate_for_sbi]: a function.
#' @param n_sbc Whole number of studies.
#' @param ... Not used.
#' @inheritParams sbc
#' @return A list of class `nsbi_sbc`, as from [sbc()], with no joint ranks.
#' @examples
#' simulator <- function(mu) c(extra = rnorm(1, mu))
#' fit <- nle(prior_normal(c(mu = 0), 3), simulator, density_estimator = "linear_gaussian")
#' sbc(multilevel(fit, sleep, mu ~ group + (1 | ID)), simulator, n_sbc = 20, seed = 1)
#' @export
sbc.nsbi_multilevel <- function(fit, simulator, ..., n_sbc = 100L, # nolint: object_name_linter.
                                n_posterior_samples = 200L, sim_args = list(), seed = NULL,
                                threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  model <- model_of(fit)
  ensure_simulator(simulator, sim_args)
  n_sbc <- ensure_count(n_sbc, max = 1e6)
  n_draws <- ensure_count(n_posterior_samples, max = 1e5)
  options <- engine_options(threads)
  rows <- nrow(model$x)
  ensure_size(as.double(n_sbc) * rows, model$fit$dim_theta + model$fit$dim_x, "n_sbc")
  # Every second draw is kept, which leaves them nearly independent.
  control <- chain_control(model, 2 * n_draws)
  ensure_size(2 * n_draws, length(variable_levels(model)), "n_posterior_samples")
  with_own_stream(seed, {
    truths <- draw_variables(model, n_sbc)
    x <- simulate_groups(
      model, truths, model$layout, observed_design(model$fit, model$x), simulator, sim_args,
      repeats_failures(model$fit)
    )
    theta <- truths[, population_names(model), drop = FALSE]
    studies <- whole_data_sets(
      list(theta = theta, x = x, n_obs = rows, n_dropped = 0L), NULL, model$fit
    )
    rank_studies(model, enough_data_sets(studies, 1), control, n_draws, options)
  })
}

#' Draw all of a model's variables from its priors
#' @param model A multilevel posterior.
#' @param n Integer.
#' @noRd
draw_variables <- function(model, n) {
  parts <- model$parts[are_varying(model$parts)]
  widths <- lengths(lapply(parts, `[[`, "coefs"))
  spreads <- Map(draw_spreads, model$priors$spreads, widths, n)
  effects <- Map(draw_effects, spreads, widths, lengths(lapply(parts, `[[`, "levels")))
  name_columns(
    do.call(cbind, c(list(sample_prior(model$priors$fixed, n)), spreads, effects)),
    c(population_names(model), effect_names(model))
  )
}

#' Sample each simulated study, and rank its truth
#' @param studies List of data sets: see diag-data-sets.R.
#' @param n_draws Integer.
#' @inheritParams run_multilevel
#' @noRd
rank_studies <- function(model, studies, control, n_draws, options) {
  design <- engine_design(model)
  columns <- seq_len(ncol(studies$theta))
  rank_one <- function(k) {
    study <- take_data_sets(studies, k)
    runs <- run_multilevel(replace(model, "x", list(study$x)), design, control, options)
    draws <- do.call(rbind, lapply(runs, function(run) run$theta[, columns, drop = FALSE]))
    draws <- draws[round(seq(1, nrow(draws), length.out = n_draws)), , drop = FALSE]
    study$values <- lapply(columns, function(j) rbind(c(study$theta[, j], draws[, j])))
    sbc_figures(NULL, study, list(), FALSE, options)
  }
  n <- nrow(studies$theta)
  figures <- with_progress_bar(n, "Checking", function(report) {
    rlang::local_options(neuralsbi.progress = FALSE)
    lapply(seq_len(n), function(k) {
      report(k - 1)
      tryCatch(rank_one(k), nsbi_sampling_error = function(error) NULL)
    })
  })
  studies <- drop_data_sets(studies, lengths(figures) == 0, "have no likelihood under the fit")
  enough_data_sets(studies, 1)
  new_sbc(c(studies, do.call(Map, c(list(rbind), Filter(length, figures)))), n_draws)
}
