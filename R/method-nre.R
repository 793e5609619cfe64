#' Neural ratio estimation
#'
#' Trains a classifier to tell which parameters a trial was simulated from. Its output is the
#' log-likelihood, up to a term in the data alone, so [posterior()] can sample by MCMC for any
#' number of independent trials. It needs no model of the data, which may be wide and of any type.
#' With an [embedding of sets or series][embedding_deepset], a trial is a whole set or series, and
#' [multilevel()] combines those of several subjects.
#'
#' @inheritSection npe What the held-out simulations choose
#' @inheritSection nle The likelihood's own error
#' @inheritSection nle Failed simulations
#' @inheritSection simulate_for_sbi The simulator
#' @inheritParams npe
#' @inheritParams nle
#' @param classifier String:
#' * `"resnet"`: residual blocks with gates.
#' * `"mlp"`: a perceptron.
#' * `"linear"`: linear in the products of pairs of parameters and outputs.
#' * `"logistic"`: the same, by logistic regression with the binary loss, and no training settings.
#'   It is exact when parameters and data are jointly Gaussian, and takes up to 30 of them in all.
#' @param num_atoms Whole number: the candidate parameters for each trial, in the atomic loss.
#' @param hidden Whole number of units in a layer. `NULL` means 40.
#' @param n_blocks Whole number of blocks, or of layers after the first.
#' @param loss String:
#' * `"atomic"`: pick the right one of `num_atoms` parameters (Durkan et al., 2020). Most
#'   contrasts are between neighbouring parameters, so that a narrow posterior is learned too.
#' * `"binary"`: tell true pairs from shuffled ones (Hermans et al., 2020). The ratio is normalised.
#' * `"balanced"`: the binary loss with a penalty that favours wider posteriors (Delaunoy et al.,
#'   2022).
#' @return A list of class `nsbi_nre`, with the fields of an [npe()] fit but for
#'   `density_estimator`, `recalibration`, `coverage` and `emulator`. Its losses are the
#'   classifier's. It also has:
#' * `classifier`, `num_atoms`, `loss`: as used.
#' * `success`: the estimator of the chance of success, or `NULL`.
#' @examples
#' fit <- nre(prior_normal(c(mu = 0)), function(mu) rnorm(1, mu), 2000, max_epochs = 40, seed = 1)
#' summary(posterior(fit, x_obs = c(0.2, 1.4, 0.9)))
#' @export
nre <- function(prior = NULL, simulator = NULL, n_simulations = 1000, sim_args = list(),
                theta = NULL, x = NULL, classifier = c("resnet", "mlp", "linear", "logistic"),
                num_atoms = 10L, hidden = NULL, n_blocks = 2L, embedding_net = NULL,
                max_epochs = NULL,
                batch_size = 200L, lr = 6e-3, validation_fraction = 0.1, patience = NULL,
                n_restarts = 1L, clip_grad_norm = 5, standardize = TRUE,
                device = getOption("neuralsbi.device", "cpu"),
                seed = NULL, verbose = FALSE, simulations = NULL,
                threads = getOption("neuralsbi.threads", 8),
                loss = c("atomic", "binary", "balanced"), correct_failures = TRUE,
                n_ensemble = 1L, emulate = NULL,
                on_error = c("stop", "drop"), checkpoint = NULL, covariates = NULL,
                online = FALSE, backend = getOption("neuralsbi.backend"), proposal = NULL,
                timeout = Inf) {
  fit_method(
    prior, proposal, seed, ratio_method(loss, num_atoms, correct_failures, emulate),
    classifier_spec(classifier, hidden, n_blocks, embedding_net, n_ensemble),
    training_spec(
      max_epochs, batch_size, lr, validation_fraction, patience, n_restarts, clip_grad_norm,
      standardize
    ),
    session_spec(threads, backend, device, verbose),
    simulation_spec(
      simulator, n_simulations, sim_args, theta, x, simulations, covariates, on_error, checkpoint,
      online, timeout
    )
  )
}

#' The method of `nre()`: a classifier tells which parameters, its context, go with the data
#' @inheritParams nre
#' @noRd
ratio_method <- function(loss = "atomic", num_atoms = 10L, correct_failures = TRUE,
                         emulate = NULL) {
  loss <- ensure_choice(loss, c("atomic", "binary", "balanced"))
  num_atoms <- ensure_count(num_atoms, min = 2, max = 1000)
  new_method(
    "nre", "ratio", emulate, ensure_flag(correct_failures), loss = loss,
    num_atoms = if (loss == "atomic") num_atoms else 2L
  )
}

# nolint start: object_name_linter, object_length_linter.
#' @export
prepare_plan.nsbi_method_nre <- function(method, plan) {
  ensure_count(plan$training$batch_size, min = 2, arg = "batch_size")
  plan
}

#' @export
method_task.nsbi_method_nre <- function(method, plan, simulations, form, start, views) {
  list(
    domain = rep(list(new_margin()), view_width(views[[1]], input_widths(form)$context)),
    views = views[1],
    as_cases = function(runs) {
      list(
        targets = fixed_context(form, runs$x), context = runs$theta,
        sequences = sequences_in(runs$x)
      )
    },
    fields = function(de) c(list(classifier = de$model$type), de$model[c("num_atoms", "loss")])
  )
}

#' @export
method_widths.nsbi_method_nre <- function(method, dim, form, columns) {
  widths <- input_widths(form)
  list(targets = widths$context, context = dim, elements = widths$elements)
}

#' @export
trial_factors.nsbi_method_nre <- function(method, fit, x) {
  list(learned_factor(fit$de, "ratio", as_context(x, fit, prior_options()), fit$theta_reference))
}

#' @export
embed_rows.nsbi_method_nre <- function(method, fit, x, options) {
  engine_embed_rows(fit$de, fixed_context(fit$form, x), TRUE, options)
}
# nolint end
