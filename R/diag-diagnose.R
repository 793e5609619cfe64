#' Check a fit in one call
#'
#' Runs the checks below on one set of simulations, and gives each parameter a verdict in plain
#' words, with what to try next. The checks divide `alpha` among them, so that is the greatest
#' chance that an exact posterior fails at least one.
#'
#' | Check | Finds |
#' |---|---|
#' | bias, width, shape | [sbc()] ranks that are off centre, too spread or bunched, or uneven |
#' | use of the data | ranks that can be predicted from the data, as when a fit returns the prior |
#' | dependence | wrong correlations, from the ranks of each pair's sum and difference |
#' | joint coverage, TARP | other joint errors: see [expected_coverage()] and [tarp()] |
#' | local fit | errors at `x_obs`: see [lc2st()] |
#' | prior predictive | an `x_obs` that the model cannot give: see [misspecification_test()] |
#' | posterior predictive | an `x_obs` unlike 200 data sets simulated from its own posterior |
#'
#' The last three need `x_obs`. The prior predictive check also needs `5 / alpha` data sets, and the
#' last needs `simulator`. A sequential fit holds at its own observation only, so it gets just those
#' two. Both predictive checks see the order of a series, the summaries that an embedding learned
#' and your own `statistics`, and the advice names the features that fail.
#'
#' A parameter *learns nothing* if its posterior is the same whatever the data. That is a fault only
#' if the data do inform it, and then the check "use of the data" fails. A fit in which no parameter
#' learns anything does not pass either.
#'
#' With 500 data sets a bias of about 0.2 posterior standard deviations shows, or a width 15% off.
#' More data sets find smaller errors, so read the sizes as well as the verdicts.
#'
#' @inheritSection sbc MCMC
#' @inheritSection sbc Failed simulations
#' @inheritSection sbc Covariates
#' @inheritParams sbc
#' @inheritParams misspecification_test
#' @param x_obs The [observation][data-input], as [posterior()] takes it, or `NULL`.
#' @param n_simulations Whole number of data sets, at least 20. By default all of `simulations` are
#'   used. A smaller number takes a random subset.
#' @param n_posterior_samples Whole number of posterior draws for each data set, at least 20.
#' @param n_obs Whole number of rows in each data set, for fits that take independent trials. `NULL`
#'   means as many as `x_obs` has, or else 1.
#' @param alpha Number from 0.001 to 0.5: the greatest chance of a false alarm.
#' @return A list of class `nsbi_diagnosis`, which prints the verdicts and which
#'   [plot()][plot.nsbi_sbc] draws:
#' * `passed`: whether no problem was found.
#' * `parameters`: a data frame with each `parameter`'s `verdict`, and:
#'   * `bias`: how far the posterior lies above the truth, in its standard deviations.
#'   * `width`: its spread divided by the right one. These two come from the ranks, and understate
#'     gross errors.
#'   * `contraction`: the share of the prior's variance that the data remove.
#'   * `recovery`: the rank correlation of the posterior median with the truth.
#' * `checks`: a data frame with each `check`'s `p_value`, its `level` and whether it `passed`.
#' * `advice`: a character vector of what to try. If joint coverage or TARP fails, it also says how
#'   often the regions hold the truth.
#' * `sbc`, `tarp`, `lc2st`, `misspecification`, `predictive`: the results behind the checks, or
#'   `NULL` for those not run. The last is like that of [misspecification_test()].
#' @seealso [diagnose.nsbi_comparison()] for a fit from [compare_models()].
#' @examples
#' simulator <- function(a, b) c(y = rnorm(1, a, 0.5))
#' prior <- prior_normal(c(a = 0, b = 0))
#' fit <- npe(prior, simulator, 5000, density_estimator = "linear_gaussian", seed = 1)
#' diagnose(fit, simulator, seed = 1)
#'
#' # The same fit is overconfident about noisier data
#' diagnose(fit, function(a, b) c(y = rnorm(1, a, 0.8)), seed = 1)
#'
#' # A network can be checked on the simulations that it held out
#' diagnose(npe(prior, simulator, 2000, seed = 1), seed = 1)
#' @export
diagnose <- function(fit, simulator = NULL, x_obs = NULL, n_simulations = 500L,
                     n_posterior_samples = 200L, sim_args = list(), seed = NULL, ..., n_obs = NULL,
                     alpha = 0.05, simulations = NULL,
                     threads = getOption("neuralsbi.threads", 8), statistics = NULL) {
  if (missing(fit)) ensure_fit(fit)
  UseMethod("diagnose")
}

#' @export
diagnose.default <- function(fit, simulator = NULL, x_obs = NULL, n_simulations = 500L,
                             n_posterior_samples = 200L, sim_args = list(), seed = NULL, ...,
                             n_obs = NULL, alpha = 0.05, simulations = NULL,
                             threads = getOption("neuralsbi.threads", 8), statistics = NULL) {
  post <- checked_posterior(fit, ...)
  observation <- if (!is.null(x_obs %||% post$x_obs)) checked_observation(post, x_obs)
  fit <- post$fit
  sequential <- is_sequential(fit)
  if (!sequential) ensure_amortised(post)
  n_obs <- ensure_count(n_obs %||% nrow(observation) %||% 1, arg = "n_obs")
  if (!is.null(observation) && n_obs != nrow(observation)) {
    abort(
      "{.arg n_obs} is {n_obs}, but {.arg x_obs} has {nrow(observation)} row{?s}. Leave one out."
    )
  }
  n_draws <- ensure_draws_each(n_posterior_samples, fit, 20)
  ensure_statistics(statistics, observation)
  ensure_between(alpha, 0.001, 0.5)
  options <- engine_options(threads)
  resolution <- ceiling(1 / (local_share * alpha) - 1e-9)
  least <- if (sequential) max(20, resolution) else 20
  get_data_sets <- data_set_source(
    fit, simulator, sim_args, simulations, n_simulations, missing(n_simulations), n_obs, least,
    post$prior, observation = observation, figures = lc2st_size(fit) + 2 * max_pairs
  )

  with_own_stream(seed, {
    compare <- predictive_test(fit, observation, statistics, options)
    data_sets <- get_data_sets()
    results <- list()
    if (!sequential) {
      data_sets <- diagnose_data_sets(post, data_sets, n_draws, options)
      results <- list(
        sbc = new_sbc(data_sets, n_draws), tarp = new_tarp(data_sets, n_draws, "uniform")
      )
    }
    if (!is.null(observation)) {
      results <- c(results, check_at_observation(
        post, data_sets, observation, simulator, sim_args, compare, resolution, options
      ))
    }
    calibration <- if (!sequential) test_calibration(data_sets, results, options)
    new_diagnosis(results, calibration, alpha, fit)
  })
}

#' Draw for the data sets once, and keep what every check needs
#' @inheritParams reduce_data_sets
#' @noRd
diagnose_data_sets <- function(post, data_sets, n_draws, options) {
  distances <- tarp_figures(post$fit, post$prior, "uniform")
  data_sets <- reduce_data_sets(post, data_sets, n_draws, options, function(batch) {
    standard <- standardise_batch(batch)
    c(
      sbc_figures(post, batch, NULL, TRUE, options), distances(batch), lc2st_figures(standard),
      calibration_figures(batch, standard)
    )
  })
  enough_data_sets(data_sets, 20)
}

#' The checks that need an observation
#' @param post A posterior.
#' @param data_sets List of data sets, from `diagnose_data_sets()` unless the fit is sequential.
#' @param observation Matrix.
#' @param simulator Function or `NULL`.
#' @param sim_args Named list.
#' @param compare Function from `predictive_test()`.
#' @param resolution Number: the fewest simulations from which a p-value can fall to its level.
#' @param options List from `engine_options()`.
#' @noRd
check_at_observation <- function(post, data_sets, observation, simulator, sim_args, compare,
                                 resolution, options) {
  n_predictive <- max(200, 2 * resolution)
  draws <- plain_draws(post, observation, max(1000, n_predictive), options)
  list(
    lc2st = if (!is_sequential(post$fit)) {
      test_locally(data_sets, observation, draws, resolution - 1, options)
    },
    misspecification = if (nrow(data_sets$theta) >= resolution) compare(data_sets),
    predictive = if (!is.null(simulator)) {
      theta <- draws[seq_len(n_predictive), , drop = FALSE]
      replicates <- simulate_data_sets(
        post$fit, simulator, sim_args, theta, data_sets$n_obs, TRUE, observation
      )
      replicates <- whole_data_sets(replicates, observation, post$fit)
      if (nrow(replicates$theta) >= resolution) compare(replicates)
    }
  )
}
