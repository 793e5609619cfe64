#' Neural ratio estimation
#'
#' Trains a classifier to tell which parameters a trial was simulated from. Its output is the
#' log-likelihood, up to a term in the data alone, so [posterior()] can sample by MCMC for any
#' number of independent trials. It needs no model of the data, which may be wide and of any type.
#'
#' @inheritSection npe Emulation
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
#'   `density_estimator`. Its losses are the classifier's. It also has:
#' * `classifier`, `num_atoms`, `loss`: as used.
#' * `success`: the estimator of the chance of success, or `NULL`.
#' @examples
#' fit <- nre(prior_normal(c(mu = 0)), function(mu) rnorm(1, mu), n_simulations = 2000, seed = 1)
#' summary(posterior(fit, x_obs = c(0.2, 1.4, 0.9)))
#' @export
nre <- function(prior, simulator = NULL, n_simulations = 1000, sim_args = list(), theta = NULL,
                x = NULL, classifier = c("resnet", "mlp", "linear", "logistic"), num_atoms = 10L,
                hidden = NULL, n_blocks = 2L, embedding_net = NULL, max_epochs = NULL,
                batch_size = 200L, lr = 6e-3, validation_fraction = 0.1, patience = NULL,
                n_restarts = 1L, clip_grad_norm = 5, standardize = TRUE,
                device = getOption("neuralsbi.device", "cpu"),
                seed = NULL, verbose = FALSE, simulations = NULL,
                threads = getOption("neuralsbi.threads", 2),
                loss = c("atomic", "binary", "balanced"), correct_failures = TRUE,
                n_ensemble = 1L, emulate = NULL,
                on_error = c("stop", "drop"), checkpoint = NULL, covariates = NULL,
                online = FALSE, backend = getOption("neuralsbi.backend")) {
  run_fit(environment(), ratio_learner)
}

#' The learner of `nre()`, as `plan_fit()` takes it
#' @param arguments Environment.
#' @noRd
ratio_learner <- function(arguments) {
  prior <- arguments$prior
  model <- arguments$start$de$model %||% call_with(ratio_settings, arguments)
  if (!is.null(model[["summary"]])) {
    abort("{.arg embedding_net} reads sets or series, which {.fn nre} does not. Use {.fn npe}, or
           give {.fn nre} a simulator of one trial.")
  }
  ensure_count(arguments$batch_size, min = 2, arg = "batch_size")
  corrects <- ensure_flag(arguments$correct_failures, "correct_failures")
  emulate <- ensure_emulate(arguments$emulate)
  list(model = model, learn = function(simulations, training, session, extras = list()) {
    if (should_emulate(emulate, simulations, model, training)) extras$propose <- prior$sample
    de <- fit_simulations(
      rep(list(new_margin()), ncol(simulations$x)), simulations,
      function(pairs) list(targets = pairs$x, context = pairs$theta), model, training, session,
      extras
    )
    new_fit(
      "nsbi_nre", prior, simulations, de,
      classifier = model$type, num_atoms = model$num_atoms, loss = model$loss,
      success = if (corrects) fit_success(simulations, session)
    )
  })
}

#' Check the description of a classifier
#' @inheritParams nre
#' @noRd
ratio_settings <- function(classifier, num_atoms, hidden, n_blocks, embedding_net, loss,
                           n_ensemble) {
  type <- ensure_choice(classifier, c("resnet", "mlp", "linear", "logistic"))
  contrast <- contrast_settings(loss, num_atoms)
  model <- default_settings(
    model_settings,
    hidden = rep(
      ensure_count(hidden %||% 40, max = max_units, arg = "hidden"), ensure_count(n_blocks, max = 16)
    ),
    embedding_net = embedding_net, n_ensemble = n_ensemble, n_transforms = 1, dim = 1
  )
  if (type == "logistic") {
    return(closed_form(type, model, loss = "binary", num_atoms = 2L))
  }
  utils::modifyList(model, c(list(type = type), contrast))
}

#' Check a classifier's loss
#' @inheritParams nre
#' @noRd
contrast_settings <- function(loss, num_atoms) {
  loss <- ensure_choice(loss, c("atomic", "binary", "balanced"))
  num_atoms <- ensure_count(num_atoms, min = 2, max = 1000)
  list(loss = loss, num_atoms = if (loss == "atomic") num_atoms else 2L)
}
