#' Test whether the model could have produced the observation
#'
#' A fit knows only the data that the prior and the simulator give. This test measures the maximum
#' mean discrepancy (MMD) between the observation and such data (Schmitt et al., 2023), and compares
#' it with that of each simulation in turn. A small p-value means that the prior or the simulator is
#' wrong, and that more training will not help.
#'
#' The outputs are first whitened, so their units do not matter and an unusual combination stands
#' out. A data set of several rows is reduced to its moments and correlations. The test takes the
#' most extreme result of four bandwidths, with and without taming heavy tails, and of the largest
#' single deviation. It treats the observation just as it does the simulations, so its level is
#' exact.
#'
#' @inheritParams sbc
#' @param x_obs The [observation][data-input], as [posterior()] takes it: a numeric vector, matrix
#'   or data frame. Each simulated data set has as many rows. A sequential fit brings its own.
#' @param n_simulations Whole number of data sets to simulate, at least 20. By default all of
#'   `simulations` are used.
#' @param simulations A list like that of [simulate_for_sbi()], to use in place of new simulations.
#'   For an `x_obs` of one row, those that trained the fit will do.
#' @return A list of class `nsbi_misspecification`, which [plot()][plot.nsbi_sbc] draws:
#' * `p_value`: the share of data sets as unusual as the observation, which counts as one of them.
#' * `statistic`, `null`: the squared MMD of the observation and of each simulation, at the widest
#'   bandwidth where the observation stands out about as much as at any.
#' * `quantiles`: for each output or moment, the share of the simulations below the observation.
#' * `n_simulations`, `n_dropped`, `n_obs`: the data sets kept and dropped, and the rows in each.
#' @references Schmitt, M., Buerkner, P.-C., Koethe, U. and Radev, S. T. (2023). Detecting model
#'   misspecification in amortized Bayesian inference with neural networks. *DAGM GCPR*.
#' @examples
#' simulator <- function(mu) c(first = rnorm(1, mu, 0.2), second = rnorm(1, mu, 0.2))
#' fit <- npe(prior_normal(c(mu = 0)), simulator, density_estimator = "linear_gaussian", seed = 1)
#' misspecification_test(fit, simulator, x_obs = c(first = 1, second = -1), seed = 1)
#' @export
misspecification_test <- function(fit, simulator = NULL, x_obs = NULL, n_simulations = 1000L,
                                  sim_args = list(), seed = NULL, simulations = NULL,
                                  threads = getOption("neuralsbi.threads", 2)) {
  observation <- suppressWarnings(
    checked_observation(check_fit(fit), x_obs),
    classes = "nsbi_unusual_observation"
  )
  options <- engine_options(threads)
  if (missing(n_simulations) && !is.null(simulations)) n_simulations <- NULL
  get_trials <- suppressWarnings(
    trial_source(
      fit, simulator, sim_args, simulations, n_simulations, nrow(observation), 20, "n_simulations",
      observation = observation
    ),
    classes = "nsbi_reused_simulations"
  )
  with_own_stream(seed, test_observation(get_trials(), observation, options))
}

#' Compare an observation with simulated data sets
#' @param trials List of trials.
#' @param observation Matrix.
#' @param options List from `engine_options()`.
#' @noRd
test_observation <- function(trials, observation, options) {
  summaries <- summarise_data(trials, options, observation)
  own <- nrow(summaries)
  # A warp tames heavy tails, but may close a gap or bend a linear relation.
  unwarped <- summarise_data(trials, options, observation, standardise_columns)
  mmd <- cbind(
    engine_mmd(principal_scores(summaries), options),
    engine_mmd(principal_scores(unwarped), options)
  )
  ranks <- apply(-cbind(mmd, row_maxima(abs(summaries))), 2, rank, ties.method = "max")
  # The best rank decides, and the others break its ties.
  standing <- rowMeans(ranks) / (own + 1) - row_maxima(-ranks)
  by_bandwidth <- ranks[own, seq_len(ncol(mmd))]
  shown <- which(by_bandwidth <= 3 * min(by_bandwidth))[1]
  structure(
    list(
      p_value = mean(standing <= standing[own]), statistic = mmd[own, shown],
      null = mmd[-own, shown],
      quantiles = mid_quantiles(summaries[-own, , drop = FALSE], summaries[own, ]),
      n_simulations = own - 1L, n_dropped = trials$n_dropped, n_obs = trials$n_obs
    ),
    class = "nsbi_misspecification"
  )
}

#' The share of each column below a value, with ties counting half
#' @param table Matrix.
#' @param values Numeric vector.
#' @noRd
mid_quantiles <- function(table, values) {
  rowMeans(sign(unname(values) - t(table)) + 1) / 2
}

#' The outputs in which an observation is far out, in words
#' @param test The result of `test_observation()`.
#' @noRd
unusual_outputs <- function(test) {
  tails <- pmin(test$quantiles, 1 - test$quantiles)
  far <- utils::head(order(tails), min(5, sum(tails < 0.01)))
  if (length(far) == 0) {
    return("the combination of its values")
  }
  toString(paste0(names(tails)[far], ifelse(test$quantiles[far] < 0.5, " (low)", " (high)")))
}

#' @export
print.nsbi_misspecification <- function(x, ...) {
  print_fields("<nsbi_misspecification> Could the model have produced the observation?", c(
    simulations = format_trials(x$n_simulations, x$n_dropped, x$n_obs),
    `squared MMD` = format(x$statistic, digits = 3), `p-value` = format_p(x$p_value),
    `unusual in` = if (x$p_value <= 0.05) unusual_outputs(x)
  ))
  invisible(x)
}
