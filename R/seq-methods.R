#' Sequential inference for one observation
#'
#' These spend the simulations where the posterior is. The first round draws parameters from the
#' prior, and each later round draws them near the posterior so far. With a narrow posterior that is
#' far more accurate than [npe()], [nle()] or [nre()] on as many simulations.
#'
#' The fit holds only at `x_obs`. [posterior()] uses that by default, and refuses any other.
#'
#' Given `covariates`, every run has the observed ones: those in `x_obs`, or else the values of
#' `covariates` itself. With `missing = TRUE`, `npe_sequential()` takes an `x_obs` that holds `NA`,
#' and learns without those very values. Any `embedding_net` serves as it does in one round.
#'
#' If an error or Ctrl-C stops a later round, [last_fit()] returns the fit of the rounds that
#' finished, and [last_simulations()] all finished runs. With a `checkpoint` the same call resumes.
#'
#' @section Methods:
#' * `"tsnpe"` (Deistler et al., 2022) draws from the prior, cut to the region that holds all but
#'   `epsilon` of the posterior. It then trains afresh on the simulations of all rounds that lie in
#'   that region, so its transforms and its emulator fit the region too. A small region is sampled
#'   by sequential Monte Carlo, whose cost does not grow as the region shrinks. That needs the
#'   prior's density; a [prior_custom()] without one is sampled by rejection alone.
#' * `"apt"` (Greenberg et al., 2019) draws from the posterior itself, and trains the same network
#'   further with a contrastive loss that corrects for that. A step costs ten times as much. That
#'   loss is slow to remove stray mass, so each round also tries it after ordinary training, and
#'   keeps the fit with the lower validation loss.
#' * `nle_sequential()` and `nre_sequential()` draw from the posterior by MCMC, and train afresh on
#'   all rounds. They need no correction. Given several trials, they draw from the wider posteriors
#'   of a quarter and of a sixteenth of them, which show better how the likelihood changes.
#'
#' @inheritParams npe
#' @param simulator Function of the parameters that returns simulated data.
#' @param x_obs The [observation][data-input]. For `nle_sequential()` and `nre_sequential()` it may
#'   be several independent trials, one a row.
#' @param n_rounds Whole number of rounds.
#' @param n_simulations Whole number of simulations in a round, or one for each round.
#' @param density_estimator String, as for [npe()]. `"apt"` takes `"maf"`, `"mdn"`, `"nsf"` and
#'   `"coupling"`.
#' @param epsilon Number between 0 and 1: the share of the posterior that a region may leave out.
#' @param n_truncation_samples Whole number of posterior draws that set a region's edge.
#' @param max_proposal_batches Whole number: the most batches of 20,000 candidates for a round's
#'   parameters, or for each 1,000 of them in a larger round. Only a prior without a density has
#'   this limit.
#' @param ... Further arguments of [npe()], [nle()] or [nre()], such as `hidden`, `threads` and
#'   `checkpoint`.
#' @param method String: `"tsnpe"` or `"apt"`.
#' @return A fit like that of [npe()], [nle()] or [nre()], with the further class `nsbi_snpe`,
#'   `nsbi_snle` or `nsbi_snre`. Its `n_simulations` and `n_dropped` count all rounds. It also has:
#' * `x_obs`: a vector, or a matrix of several trials.
#' * `method`: `"tsnpe"`, `"apt"`, `"snle"` or `"snre"`.
#' * `rounds`: a list with, for each round, `n_new`, the simulations kept; `acceptance`, the prior
#'   mass of its region; and `threshold`, the posterior log-density at that region's edge. Where no
#'   region is cut, those are 1 and `-Inf`.
#' @references Deistler, M., Goncalves, P. J. and Macke, J. H. (2022). Truncated proposals for
#'   scalable and hassle-free simulation-based inference. *NeurIPS* 35.
#'
#'   Greenberg, D., Nonnenmacher, M. and Macke, J. (2019). Automatic posterior transformation for
#'   likelihood-free inference. *ICML*, PMLR 97.
#' @examples
#' prior <- prior_uniform(c(rate = 0), c(rate = 100))
#' simulator <- function(rate) mean(rpois(50, rate))
#' fit <- npe_sequential(prior, simulator, x_obs = 4.2, n_simulations = 300, seed = 1)
#' summary(posterior(fit))
#'
#' # The other two take repeated trials.
#' trials <- cbind(c(4.2, 3.9, 4.5))
#' nle_sequential(prior, simulator, trials, n_simulations = 300, max_epochs = 30, seed = 1)
#' nre_sequential(prior, simulator, trials, n_simulations = 300, max_epochs = 30, seed = 1)
#' @export
npe_sequential <- function(prior, simulator, x_obs, n_rounds = 2L, n_simulations = 1000L,
                           sim_args = list(), density_estimator = "maf", epsilon = 1e-4,
                           n_truncation_samples = 100000L, max_proposal_batches = 200L, seed = NULL,
                           verbose = FALSE, ..., method = c("tsnpe", "apt")) {
  method <- ensure_choice(method, c("tsnpe", "apt"))
  truncation <- list(
    epsilon = ensure_positive(epsilon, below = 1),
    n_draws = ensure_count(n_truncation_samples, min = 100, max = 1e7),
    max_batches = ensure_count(max_proposal_batches)
  )
  given <- list(density_estimator = density_estimator, seed = seed, verbose = verbose, ...)
  plan <- round_plan(prior, posterior_method, network_spec, given)
  ensure_size(n_truncation_samples, prior$dim, "n_truncation_samples")
  # APT compares each data set with the parameters of others, which a rotation would turn apart.
  if (method == "apt") plan$kinds <- NULL
  strategy <- if (method == "apt") apt_rounds(plan) else truncated_rounds(plan, truncation)
  run_rounds(plan, strategy, simulator, x_obs, n_rounds, n_simulations, sim_args, given)
}

#' @rdname npe_sequential
#' @export
nle_sequential <- function(prior, simulator, x_obs, n_rounds = 2L, n_simulations = 1000L,
                           sim_args = list(), ...) {
  plan <- round_plan(prior, likelihood_method, network_spec, list(...), "embedding_net")
  strategy <- mcmc_rounds(plan, "snle")
  run_rounds(plan, strategy, simulator, x_obs, n_rounds, n_simulations, sim_args, list(...))
}

#' @rdname npe_sequential
#' @export
nre_sequential <- function(prior, simulator, x_obs, n_rounds = 2L, n_simulations = 1000L,
                           sim_args = list(), ...) {
  plan <- round_plan(prior, ratio_method, classifier_spec, list(...))
  strategy <- mcmc_rounds(plan, "snre")
  run_rounds(plan, strategy, simulator, x_obs, n_rounds, n_simulations, sim_args, list(...))
}

#' Recover the fit of a sequential method that did not finish
#'
#' When an error or Ctrl-C stops [npe_sequential()] or its relatives, the fit of the last round that
#' finished is kept until the next such stop or the end of the R session.
#'
#' @return A fit like that of [npe_sequential()], or `NULL` if there is none.
#' @examples
#' calls <- 0
#' fragile <- function(theta) if ((calls <<- calls + 1) > 250) stop("gone") else rnorm(1, theta)
#' try(npe_sequential(prior_normal(0), fragile, 1, n_simulations = 200, max_epochs = 20))
#' last_fit()
#' @export
last_fit <- function() {
  the$fit
}

#' The plan of every round, from a sequential function's further arguments
#' @param prior The argument's value, of any type.
#' @param method,net Functions that make the method and the network's specification.
#' @param given Named list of the arguments.
#' @param refused Character vector: arguments of those functions that rounds do not take.
#' @noRd
round_plan <- function(prior, method, net, given, refused = NULL) {
  specs <- list(method, net, training_spec, session_spec)
  known <- c(
    unlist(lapply(specs, formal_names)), "seed", "on_error", "timeout", "checkpoint", "covariates"
  )
  ensure_argument_names(given, setdiff(known, refused))
  do.call(new_plan, c(list(ensure_prior(prior)), lapply(specs, spec_from, given)))
}
