#' Neural likelihood and joint estimation
#'
#' `nle()` learns the likelihood of one trial (Papamakarios et al., 2019). One fit then serves any
#' number of independent trials: [posterior()] samples by MCMC, [log_lik()] evaluates it, and
#' [stan_code()] carries it into a Stan model. Have the simulator return one trial: if it
#' returns 20 or more values that look like repeated trials, a message of class
#' `nsbi_exchangeable_outputs` says so.
#'
#' `nje()` learns the joint density of parameters and data instead, and conditions on the data by
#' MCMC. It takes no discrete parameter, and its posterior ends where the simulated parameters do.
#' Its own density of the parameters is learned from its draws and divided out of each trial, unless
#' runs failed or the prior fits those draws as well. For many trials `nle()` is the more accurate.
#'
#' @section The likelihood's own error:
#' A learned likelihood errs in the same way for every trial, so its errors add up. To allow for
#' that, six replicas learn from halves of the simulations, and [posterior()] pools their posteriors
#' with the fit's own. Many trials then give a wider answer, and not a wrong one. If that widens a
#' posterior by over a fifth, [sample()] says how many simulations would cure it, in a message of
#' class `nsbi_likelihood_error`.
#'
#' [log_lik()] and [stan_code()] give the likelihood that learned from all the simulations, or one
#' `member`. A fit with `max_epochs` or `online`, or with no network, has no replicas.
#'
#' @inheritSection npe What the held-out simulations choose
#' @section Types of output:
#' No probability falls on values that an output cannot take. Each output is described from the
#' simulations, and `print()` shows what was found.
#'
#' | Type | Values | Inferred for |
#' |---|---|---|
#' | `"choice"` | those simulated | two values, or up to 12 that each occur ten times |
#' | `"count"` | 0, 1, 2, ... steps | other whole or coarsely rounded numbers, never negative |
#' | `"integer"` | whole steps | other such numbers |
#' | `"proportion"` | 0 to 1 | values in that range that come close to 1 |
#' | `"positive"` | 0 and above | values that are never negative, and not far above 0 |
#' | `"real"` | any | the rest |
#' | `"derived"` | not modelled | a function of other outputs or of covariates, or noise |
#'
#' * **Point masses.** A value that occurs far more often than its neighbours, at least three times,
#'   gets a probability of its own, and the other values a density. That serves for zeros,
#'   deadlines, detection limits and codes such as -99, up to 64 in a column. [log_lik()] gives the
#'   log-probability at such a value.
#' * **Limits.** Values end at a point mass that they run up to, and at a round number where they
#'   stop abruptly, as a score does at 100. A count ends at an extreme that is too common for a
#'   tail.
#' * **Order and ties.** An output that an earlier output or a covariate bounds, or often equals, is
#'   measured from it. So sorted values work, and times censored at each subject's own follow-up.
#' * **Derived outputs** are counted once. They are found if they are linear in other columns (to
#'   within rounding), a product of their powers, their largest or smallest, or any function of one.
#'   Among up to 20 columns so is a variance or an sd, among up to 12 a smooth function of two, and
#'   among up to 7 one of three. Name any other in `x_types`.
#' * **Noise** is left out where the fit is clearly better without it. To keep an output in
#'   [log_lik()], give it a type.
#'
#' An observation that breaks a limit, an order or a derived flag is refused. The type `"real"`
#' turns all of this off for a column, apart from the search for derived ones.
#' `"linear_gaussian"` takes no discrete output or point mass, and infers `"real"` for the others.
#'
#' @section Failed simulations:
#' If some simulations fail, the rest give the likelihood of a trial that succeeded. So the chance
#' of success is learned too, and its logarithm is added for each trial. That is right when the
#' observed trials were not selected. If your experiment also discarded its failures without
#' counting them, set `correct_failures = FALSE`. A joint density always holds this factor.
#'
#' @inheritSection simulate_for_sbi The simulator
#' @inheritParams npe
#' @param x_types Character vector of types, or `NULL` to infer them all. Give one for all outputs,
#'   one for each, or some by name.
#' @param correct_failures Flag: correct for simulations that failed?
#' @return A list of class `nsbi_nle` or `nsbi_nje`, with the fields of an [npe()] fit but for
#'   `recalibration`, `coverage` and `emulator`. Its losses are of
#'   the data, or of parameters and data. It also has:
#' * `x_types`, `x_columns`: the type of each output, and its whole description.
#' * `success`: the estimator of the chance of success, or `NULL`.
#' @references Papamakarios, G., Sterratt, D. and Murray, I. (2019). Sequential neural likelihood.
#'   *AISTATS*, PMLR 89.
#' @examples
#' simulator <- function(drift) c(choice = rnorm(1, drift) > 0, time = rlnorm(1, -abs(drift) / 2))
#' fit <- nle(prior_normal(c(drift = 0)), simulator, n_simulations = 2000, seed = 1)
#' trials <- t(replicate(50, simulator(0.7)))
#' summary(posterior(fit, trials))
#'
#' joint <- nje(prior_normal(c(drift = 0)), simulator, max_epochs = 50, seed = 1)
#' summary(posterior(joint, trials[1:3, ]))
#' @export
nle <- function(prior = NULL, simulator = NULL, n_simulations = 1000, sim_args = list(),
                theta = NULL, x = NULL, density_estimator = "maf",
                n_components = 10L, n_transforms = 3L, hidden = NULL, n_bins = 8L,
                tail_bound = 4, max_epochs = NULL, batch_size = 200L, lr = 6e-3,
                validation_fraction = 0.1, patience = NULL, n_restarts = 1L, clip_grad_norm = 5,
                standardize = TRUE, device = getOption("neuralsbi.device", "cpu"),
                seed = NULL, verbose = FALSE,
                simulations = NULL, threads = getOption("neuralsbi.threads", 8), x_types = NULL,
                correct_failures = TRUE, n_ensemble = 1L, coupling = c("spline", "affine"),
                on_error = c("stop", "drop"), checkpoint = NULL, covariates = NULL,
                online = FALSE, backend = getOption("neuralsbi.backend"), proposal = NULL,
                timeout = Inf) {
  fit_method(
    prior, proposal, seed, likelihood_method(x_types, correct_failures),
    network_spec(
      density_estimator, n_components, n_transforms, hidden, n_bins, tail_bound, NULL,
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
    )
  )
}

#' @rdname nle
#' @export
nje <- function(prior = NULL, simulator = NULL, n_simulations = 1000, sim_args = list(),
                theta = NULL, x = NULL, density_estimator = "maf",
                n_components = 10L, n_transforms = 3L, hidden = NULL, n_bins = 8L,
                tail_bound = 4, max_epochs = NULL, batch_size = 200L, lr = 6e-3,
                validation_fraction = 0.1, patience = NULL, n_restarts = 1L, clip_grad_norm = 5,
                standardize = TRUE, device = getOption("neuralsbi.device", "cpu"),
                seed = NULL, verbose = FALSE,
                simulations = NULL, threads = getOption("neuralsbi.threads", 8), x_types = NULL,
                n_ensemble = 1L, coupling = c("spline", "affine"),
                on_error = c("stop", "drop"), checkpoint = NULL, covariates = NULL,
                online = FALSE, backend = getOption("neuralsbi.backend"), proposal = NULL,
                timeout = Inf) {
  fit_method(
    prior, proposal, seed, joint_method(x_types),
    network_spec(
      density_estimator, n_components, n_transforms, hidden, n_bins, tail_bound, NULL,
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
    )
  )
}
