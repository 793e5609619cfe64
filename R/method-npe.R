#' Neural posterior estimation
#'
#' Learns the posterior for all data that the model can produce, from simulated pairs of parameters
#' and data (Papamakarios and Murray, 2016). [posterior()] then conditions the fit on any
#' observation, with no more training.
#'
#' Parameters are modelled without their constraints, so no draw leaves the prior's support. Each
#' column is made roughly Gaussian, in whatever units it comes, and training starts from the best
#' linear-Gaussian posterior. The fit keeps a running average of the weights, from the last epoch
#' whose validation loss is within noise of the best.
#'
#' @section What the held-out simulations choose:
#' Unless you set `max_epochs`, a fit tries several candidates, and keeps the one that predicts the
#' held-out simulations best. `fit$de$choices` lists those that were trained in full.
#'
#' * **Which outputs to read.** Outputs that show no sign of depending on the parameters may be left
#'   out. For [npe()], a row of over 17 values may be read through its mean, sd, quantiles and
#'   partial autocorrelations, or through its principal components. A row is read as it is if you
#'   give `embedding_net`, `missing` or `consistency`, or turn off `standardize`.
#' * **Whether to emulate**, for [npe()] and [nre()]. A second network learns to imitate the
#'   simulator, and draws `1500 * sqrt(n)` more pairs from `n` simulations. The main network learns
#'   from all of them, and then from the real ones alone.
#' * **The width**, for [nle()] and [nje()] if you give no `hidden`. A network of two fifths the
#'   usual width is kept if it does as well, within noise.
#'
#' A network whose loss stalls or spikes is trained once more, at a third of the rate.
#'
#' @section Calibration:
#' The network's density `q` is then reweighted by
#' `(prior * likelihood / q)^blend * (prior / q)^widening`. The likelihood is the emulator's, with
#' the chance of success, and `blend` is what predicts the held-out parameters best. The `widening`
#' makes regions hold them as often as they should. Draws are independent and distinct, and
#' [sample()], [log_prob()] and the checks all use this one posterior. A draw costs up to 20 times
#' the network's own. Flow and score matching are not reweighted, because their densities cost too
#' much.
#'
#' If fewer than 400 simulations are held out, up to three replicas of a single network each hold
#' out others. The powers are chosen on all those rows, and the posterior is the mixture of all.
#'
#' From 400 simulations on, one in twenty, up to 500, is used for none of this. `print()` shows how
#' often the finished fit's 90% intervals hold the truth in those.
#'
#' @inheritSection simulate_for_sbi The simulator
#' @section Limits:
#' A fit takes up to 200 parameters, 20,000 outputs (4,000 for `"linear_gaussian"`) and 50 million
#' weights. A discrete parameter with over 256 values is modelled as ordered: see
#' [prior_categorical()].
#'
#' @inheritParams simulate_for_sbi
#' @param prior A [prior][priors]. With a table of simulations it may be `NULL`, which means
#'   [prior_from_draws()] of the table's parameters.
#' @param proposal The distribution that the simulations' parameters come from, if it is not
#'   `prior`: another prior, or `"learn"` to learn it from the table. The fit learns under it, and
#'   its [posteriors][posterior] are reweighted to `prior`, which must lie within the simulations.
#' @param n_simulations Whole number of simulations to run.
#' @param theta,x Numeric matrices or [data frames][data-input] of simulations made earlier, one a
#'   row, to use without running `simulator`. `theta` must be drawn from `prior` or `proposal`. Rows
#'   that are not finite are dropped.
#' @param density_estimator String:
#' * `"maf"`: a masked autoregressive flow, with two splines, so that it can split modes.
#' * `"mdn"`: a mixture of Gaussians with full covariances. It is the quickest network.
#' * `"nsf"`: an autoregressive flow with splines in every step, for intricate shapes.
#' * `"linear_gaussian"`: least squares, with no network. It is exact when the unconstrained
#'   parameters and the data are jointly Gaussian.
#' * `"coupling"`: a flow in which the halves of the columns transform each other in turn.
#' * `"flow_matching"`, `"score"`: a velocity field, trained on straight paths or by denoising score
#'   matching. A draw or a density solves an ODE, and costs tens to hundreds of times a flow's.
#'   Their losses are those of a regression, and do not compare with the others'.
#' * `"auto"`: trains up to five flows and mixtures, and mixes those that predict the held-out
#'   simulations best. It takes up to ten times as long, and is the most accurate.
#' @param n_components Whole number of mixture components, for `"mdn"`.
#' @param n_transforms Whole number of steps in a flow, or of blocks in a field.
#' @param hidden Whole numbers: the widths of the hidden layers. `NULL` means two layers of 40
#'   units, or of 3 for each continuous column modelled if that is more.
#' @param n_bins Whole number of bins in a spline.
#' @param tail_bound Positive number: splines act within this many standard deviations.
#' @param embedding_net `NULL`, or a network that summarises the data: [embedding_mlp()], or for
#'   [npe()] and [nre()] one of [sets or series][embedding_deepset], of
#'   [irregular data][embedding_attention] or of [images][embedding_image]. For
#'   [several sources][data-forms], a named list of those.
#' @param max_epochs Whole number: the most passes over the data. The learning rate falls to zero
#'   over them. `NULL` allows about `60 * sqrt(n)` batches for `n` simulations up to 10,000,
#'   rising to `150 * sqrt(n)` from 62,500, and three times that for a field or with `missing`.
#'   With a number, one network is trained, with no candidates, replicas or retries.
#' @param batch_size Whole number: the most simulations in a batch.
#' @param lr Positive number: the highest learning rate.
#' @param validation_fraction Number between 0 and 1: the share of simulations held out.
#' @param patience Whole number of epochs without a better validation loss before training stops.
#'   The learning rate falls over them. `NULL` means about an eighth of the default `max_epochs`.
#' @param n_restarts Whole number of networks to train. The one that validates best is kept.
#' @param clip_grad_norm Positive number: the largest norm of a gradient. `Inf` turns clipping off.
#' @param standardize Flag: rescale the columns? Turn it off only for data near unit scale.
#' @param device String: `"cpu"`, `"cuda"`, `"mps"`, `"gpu"` or `"auto"`. The last two fall back to
#'   the CPU. See [backends].
#' @param backend String: `"native"` or `"torch"`. `NULL` means native on the CPU, and LibTorch on
#'   a GPU.
#' @param simulations List from [simulate_for_sbi()], or the name of a [checkpoint's
#'   folder][large-simulations], in place of `theta` and `x`.
#' @param threads Whole number of threads, capped at the cores that this process may use. The result
#'   does not depend on it.
#' @param emulate Flag: use an emulator? `NULL` lets the held-out simulations decide, or uses none
#'   if you set `max_epochs`, which with `TRUE` bounds each stage. None is used for over 200
#'   columns, for sets or series, `online`, or if `theta` does not follow the prior.
#' @param n_ensemble Whole number of networks to train side by side from different starts. Densities
#'   are mixed in equal shares, and log-ratios averaged.
#' @param coupling String: whether the steps of `"coupling"` are `"spline"`s or `"affine"`.
#' @param covariates Known quantities that the simulator takes by name, and the fit conditions on: a
#'   [prior][priors] to draw them from, a data frame whose rows are drawn, or a list of the values
#'   of each. With `x`, the names of its columns that hold them. See [data-forms].
#' @param online Flag: run the simulator afresh for every epoch, so that no batch is seen twice?
#'   `n_simulations` is then the size of an epoch. It suits a simulator that takes microseconds.
#' @param missing Flag or number: the largest share of an observation's values that may be `NA`.
#'   `TRUE` means half. See [data-forms].
#' @param consistency `NULL`, or a [self_consistency()] term, to learn from unlabelled data too.
#' @return A list of classes `nsbi_npe` and `nsbi_fit`. It holds no pointer, so [saveRDS()] keeps it
#'   whole.
#' * `prior`, `sim_args`, `density_estimator`, `backend`, `device`: as used.
#' * `dim_theta`, `dim_x`, `param_names`, `x_names`: the numbers of parameters and outputs, and
#'   their names or `NULL`.
#' * `n_simulations`, `n_dropped`: the numbers of simulations kept and failed.
#' * `de`: the estimator. For a network, `de$history` is a data frame of `epoch`, `train_loss` and
#'   `val_loss`, and `de$best_val_loss` is that of the weights kept. Losses are mean negative
#'   log-densities in the parameters' own units. `de$n_emulated` counts the emulated pairs.
#'   Several networks are listed in `de$members`, each with its `share`, and then the history is the
#'   first one's, and the loss their mixture's.
#'   `de$candidates` is a data frame of what `"auto"` tried.
#' * `recalibration`: the `blend` and the `widening`, or `NULL` if both are 0.
#' * `coverage`: each parameter's `share` of `n` unseen simulations, or `NULL`.
#' * `emulator`, `replicas`, `rotation`: further estimators that the posterior needs, or `NULL`.
#' * `proposal`: as used, or `NULL`.
#' * `x_lengths`, `covariates`, `missing`: the range of the lengths of sets or series, a sample of
#'   the covariates, and a list with the `share` of gaps trained for. Each is `NULL` if it does not
#'   apply.
#' * `simulations`: those that it learned from, for [continue_training()], or `NULL` if they are
#'   over five million numbers.
#' * `likelihood`: one that [self_consistency()] trained alongside, or `NULL`.
#' * `x_range`: where the simulated data lie, against which observations are checked.
#' * `theta_range`, `theta_reference`: the range of the simulated parameters, and one set of them.
#' * `spec`, `form`, `format_version`: the method and settings, the form of the data, and the
#'   version of this layout.
#' @references Papamakarios, G. and Murray, I. (2016). Fast epsilon-free inference of simulation
#'   models with Bayesian conditional density estimation. *NeurIPS* 29.
#' @examples
#' prior <- prior_independent(mu = prior_normal(0, 2), sigma = prior_lognormal(0, 0.5))
#' simulator <- function(mu, sigma) {
#'   y <- rnorm(20, mu, sigma)
#'   c(mean = mean(y), sd = sd(y))
#' }
#' fit <- npe(prior, simulator, n_simulations = 4000, seed = 1)
#' summary(posterior(fit, x_obs = c(mean = 1, sd = 0.8)))
#' @export
npe <- function(prior = NULL, simulator = NULL, n_simulations = 1000, sim_args = list(),
                theta = NULL, x = NULL, density_estimator = "maf",
                n_components = 10L, n_transforms = 3L, hidden = NULL, n_bins = 8L,
                tail_bound = 4, embedding_net = NULL, max_epochs = NULL, batch_size = 200L,
                lr = 6e-3, validation_fraction = 0.1, patience = NULL, n_restarts = 1L,
                clip_grad_norm = 5, standardize = TRUE,
                device = getOption("neuralsbi.device", "cpu"), seed = NULL,
                verbose = FALSE, simulations = NULL,
                threads = getOption("neuralsbi.threads", 8), emulate = NULL,
                n_ensemble = 1L, coupling = c("spline", "affine"),
                on_error = c("stop", "drop"), checkpoint = NULL, covariates = NULL,
                online = FALSE, missing = FALSE, consistency = NULL,
                backend = getOption("neuralsbi.backend"), proposal = NULL,
                timeout = Inf) {
  fit_method(
    prior, proposal, seed, posterior_method(emulate, missing),
    network_spec(
      density_estimator, n_components, n_transforms, hidden, n_bins, tail_bound, embedding_net,
      n_ensemble, coupling
    ),
    training_spec(
      max_epochs, batch_size, lr, validation_fraction, patience, n_restarts, clip_grad_norm,
      standardize
    ),
    session_spec(threads, backend, device, verbose),
    simulation_spec(
      simulator, n_simulations, sim_args, theta, x, simulations, covariates, on_error, checkpoint,
      online, timeout
    ),
    consistency
  )
}

#' The emulator that a posterior for data with gaps may blend with, or `NULL`
#' @param de The posterior's estimator.
#' @inheritParams method_task
#' @noRd
emulator_of_gaps <- function(plan, simulations, form, de) {
  is_wanted <- plan$method$emulate %||% is_open_ended(plan$training)
  if (is_wanted && can_emulate(simulations) && has_density(plan$prior)) {
    held_out <- recorded_split(de, nrow(simulations$x))
    fit_gap_emulator(simulations, function(x) hide_for_training(form, x), held_out, plan$session)
  }
}

#' Simulations as the cases of a posterior, with new gaps if it is for data with gaps
#' @param form A form.
#' @param runs List of `theta` and `x`.
#' @noRd
posterior_cases <- function(form, runs) {
  x <- if (!is.null(form$missing)) hide_for_training(form, runs$x) else runs$x
  # Only APT's rounds have a `prior`, which its loss needs.
  list(
    targets = runs$theta, context = fixed_context(form, x), sequences = sequences_in(x),
    prior = runs[["prior"]]
  )
}

#' The method of `npe()`: the targets are the parameters, and the context is the data
#' @inheritParams npe
#' @noRd
posterior_method <- function(emulate = NULL, missing = FALSE) {
  new_method("npe", "posterior", emulate, missing = ensure_missing(missing))
}

# nolint start: object_name_linter, object_length_linter.
#' @export
prepare_plan.nsbi_method_npe <- function(method, plan) {
  net <- plan$net
  ensure_consistency(plan$consistency, plan$prior, net)
  plan$support <- prior_domain(plan$prior)
  # Self-consistency draws parameters within the engine, which knows of no rotation.
  if (!is_closed_form(net) && is.null(plan$consistency)) plan$kinds <- parameter_kinds(plan$prior)
  if (is_closed_form(net) && any(level_counts(plan$support) > 1)) {
    abort(c(
      "{.arg prior} has a discrete parameter, which {.val {net$type}} cannot model.",
      i = "Use another {.arg density_estimator}."
    ))
  }
  if (is_closed_form(net) && !is.null(method$missing)) {
    abort("{.arg missing} needs a network, which {.val {net$type}} lacks. Use another estimator.")
  }
  plan
}

#' @export
method_task.nsbi_method_npe <- function(method, plan, simulations, form, start, views) {
  has_gaps <- !is.null(form$missing)
  term <- if (!is.null(plan$consistency)) consistency_term(plan, simulations, form, views[[1]])
  rotation <- if (is.null(start)) {
    fit_rotation(posterior_cases(form, view_simulations(views[[1]], simulations)), plan)
  } else {
    start[["rotation"]]
  }
  if (!is.null(rotation) && !is.null(term)) {
    abort("{.arg consistency} cannot be added to a fit with a periodic parameter. Give it to
           {.fn npe} from the start.")
  }
  list(
    domain = start$de$transforms$domain %||% confirm_order(
      cover_parameters(plan$support, simulations$theta), simulations$theta,
      data_features(simulations$x)
    ),
    as_cases = function(runs) {
      cases <- posterior_cases(form, runs)
      turn <- turner(rotation, cases$context, cases$sequences, plan$session$options)
      replace(cases, "targets", list(turn(cases$targets, TRUE, 1)))
    },
    fields = function(de) {
      c(
        list(density_estimator = de$model$type, likelihood = trained_likelihood(term, de)),
        if (!is.null(rotation)) list(rotation = rotation),
        if (has_gaps) list(emulator = emulator_of_gaps(plan, simulations, form, de))
      )
    },
    views = if (is.null(rotation)) views else views[1],
    blends = !has_gaps && has_density(plan$prior),
    varies = has_gaps && is.null(form$missing$like), term = term
  )
}

#' @export
method_splits.nsbi_method_npe <- function(method) cross_splits

#' @export
method_views.nsbi_method_npe <- function(method, plan, simulations, held_out) {
  race_views(c(screened_views, summary_views), plan$prior, simulations, held_out, plan$session)
}

#' @export
method_widths.nsbi_method_npe <- function(method, dim, form, columns) {
  c(list(targets = dim), input_widths(form))
}

# A posterior over its prior is the likelihood of a whole data set, up to a constant.
#' @export
trial_factors.nsbi_method_npe <- function(method, fit, x) {
  context <- as_context(x, fit, prior_options())
  reference <- fit[["theta_reference"]] %||% with_fixed_stream(sample_prior(fit$prior, 1))
  list(
    learned_factor(fit$de, "posterior", context, reference),
    repeated_factor(as_factor(fit$prior), -1)
  )
}

#' @export
embed_rows.nsbi_method_npe <- function(method, fit, x, options) {
  engine_embed_rows(fit$de, fixed_context(fit$form, x), FALSE, options)
}

#' @export
calibrate.nsbi_method_npe <- function(method, fit, simulations, options) {
  fit["recalibration"] <- list(choose_recalibration(fit, simulations, options))
  if (!isTRUE(fit$recalibration[["blend"]] > 0)) fit <- without_emulators(fit)
  fit["coverage"] <- list(measure_coverage(fit, simulations, options))
  fit
}
# nolint end
