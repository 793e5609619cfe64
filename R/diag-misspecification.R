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
#' single deviation. It also looks at these features, one at a time:
#'
#' * **The order of a series**: its partial autocorrelations up to lag 8, its trend, its roughness,
#'   the skewness of its steps, changes in its spread, and the correlations of up to 8 columns. A
#'   series is what [embedding_cnn()] or [embedding_gru()] reads, or a row of 16 or more outputs. In
#'   such a row, `y1`, `y2`, ... are one series and `z1`, `z2`, ... another. The order of a set's
#'   rows, or of independent trials, plays no part.
#' * **The summaries that an embedding learned**, unless `simulations` trained it.
#' * **Your own `statistics`**.
#'
#' The result names the features that fail. The test treats the observation just as it does the
#' simulations, so its level is exact however many features there are.
#'
#' @inheritSection sbc Failed simulations
#' @inheritSection sbc Covariates
#' @inheritParams sbc
#' @param x_obs The [observation][data-input], as [posterior()] takes it: a numeric vector, matrix
#'   or data frame. Each simulated data set has as many rows. A sequential fit brings its own.
#' @param n_simulations Whole number of data sets to simulate, at least 20. By default all of
#'   `simulations` are used. A smaller number takes a random subset.
#' @param simulations A list like that of [simulate_for_sbi()], to use in place of new simulations.
#'   For an `x_obs` of one row, those that trained the fit will do.
#' @param statistics A function of one data set that returns named, finite numbers, or `NULL`. They
#'   are tested beside the other features. It gets a named vector if the data set is one row, and
#'   otherwise a matrix.
#' @return A list of class `nsbi_misspecification`, which [plot()][plot.nsbi_sbc] draws:
#' * `p_value`: the share of data sets as unusual as the observation, which counts as one of them.
#' * `statistic`, `null`: the squared MMD of the observation and of each simulation, at the widest
#'   bandwidth where the observation stands out about as much as at any.
#' * `quantiles`: for each output, moment and feature, the share of the simulations below the
#'   observation.
#' * `unusual`: a character vector of those in which the observation is furthest out, each with
#'   `"(low)"` or `"(high)"`. It is empty if `p_value` is above 0.1, or if only their combination is
#'   unusual.
#' * `n_simulations`, `n_dropped`, `n_obs`: the data sets kept and dropped, and the rows in each.
#' @references Schmitt, M., Buerkner, P.-C., Koethe, U. and Radev, S. T. (2023). Detecting model
#'   misspecification in amortized Bayesian inference with neural networks. *DAGM GCPR*.
#' @examples
#' simulator <- function(mu) c(first = rnorm(1, mu, 0.2), second = rnorm(1, mu, 0.2))
#' fit <- npe(prior_normal(c(mu = 0)), simulator, density_estimator = "linear_gaussian", seed = 1)
#' misspecification_test(fit, simulator, x_obs = c(first = 1, second = -1), seed = 1)
#'
#' gap <- function(x) c(gap = x[["first"]] - x[["second"]])
#' misspecification_test(fit, simulator, x_obs = c(0.6, -0.6), statistics = gap, seed = 1)
#' @export
misspecification_test <- function(fit, simulator = NULL, x_obs = NULL, n_simulations = 1000L,
                                  sim_args = list(), seed = NULL, simulations = NULL,
                                  threads = getOption("neuralsbi.threads", 8), statistics = NULL) {
  observation <- suppressWarnings(
    checked_observation(fit, x_obs), classes = "nsbi_unusual_observation"
  )
  prior <- fit[["prior"]]
  fit <- checked_fit(fit)
  ensure_statistics(statistics, observation)
  options <- engine_options(threads)
  get_data_sets <- suppressWarnings(
    data_set_source(
      fit, simulator, sim_args, simulations, n_simulations, missing(n_simulations),
      nrow(observation), 20, prior %||% fit$prior, observation = observation
    ),
    classes = "nsbi_reused_simulations"
  )
  with_own_stream(seed, {
    compare <- predictive_test(fit, observation, statistics, options)
    compare(get_data_sets())
  })
}

# Each group of features ranks the data sets, and a set's standing is its best rank times that
# group's handicap. So a group's share of the test's level is in proportion to 1 / handicap, however
# many features it has.
handicaps <- c(statistics = 1, order = 2, values = 1, learned = 4)

#' The test of an observation against simulated data sets
#'
#' It applies `statistics` to the observation at once, so that a faulty one costs no simulation.
#' @param fit A fit.
#' @param observation Matrix.
#' @param statistics Function or `NULL`.
#' @param options List from `engine_options()`.
#' @return A function of a list of data sets, which gives the result of `misspecification_test()`.
#' @noRd
predictive_test <- function(fit, observation, statistics, options) {
  observed <- if (!is.null(statistics)) evaluate_statistics(statistics, observation)
  function(data_sets) {
    data_sets <- load_block(data_sets)
    x <- rbind(data_sets$x, observation)
    features <- list(
      statistics = if (!is.null(statistics)) {
        gaussianise(statistics_table(statistics, data_sets, observed), options)
      },
      order = order_features(x, data_sets$n_obs, fit, options),
      values = summarise_data(data_sets, options, observation),
      # The observation is not exchangeable with data sets that the embedding was trained on.
      learned = if (!isTRUE(data_sets$is_reused)) learned_features(x, data_sets$n_obs, fit, options)
    )
    # `gaussianise()` tames heavy tails, but may close a gap or bend a linear relation. So the data
    # are also compared after a plain scaling.
    unwarped <- summarise_data(data_sets, options, observation, standardise_columns)
    mmd <- cbind(
      engine_mmd(principal_scores(cbind(features$values, features$statistics)), options),
      engine_mmd(principal_scores(unwarped), options)
    )
    new_misspecification(Filter(length, features), mmd, data_sets)
  }
}

#' Assemble the result of `misspecification_test()`
#' @param features Named list of standardised matrices, one for each group of features.
#' @param mmd Matrix with a column for each bandwidth. In all of these the observation is last.
#' @param data_sets List of data sets.
#' @noRd
new_misspecification <- function(features, mmd, data_sets) {
  own <- nrow(mmd)
  ranks <- vapply(names(features), function(group) {
    table <- features[[group]]
    ranks <- if (group == "values") joint_log_ranks(table, mmd) else single_log_ranks(table)
    ranks + log(handicaps[[group]])
  }, numeric(own))
  standing <- -row_maxima(-ranks)
  p_value <- mean(standing <= standing[own])
  # The group that decided, and any other that would have rejected at the 5% level by itself.
  failing <- p_value <= 0.1 & ranks[own, ] <= max(standing[own], stats::quantile(standing, 0.05))
  unusual <- lapply(names(features)[failing], function(group) {
    unusual_features(features[[group]], if (group == "values") 0 else 1)
  })
  quantiles <- lapply(features[union("values", names(features))], function(table) {
    last_quantiles(table)[!duplicated(colnames(table))]
  })
  by_bandwidth <- colSums(t(t(mmd) >= mmd[own, ]))
  shown <- which(by_bandwidth <= 3 * min(by_bandwidth))[1]
  structure(
    list(
      p_value = p_value, statistic = mmd[own, shown], null = mmd[-own, shown],
      quantiles = unlist(unname(quantiles)), unusual = unique(as.character(unlist(unusual))),
      n_simulations = own - 1L, n_dropped = data_sets$n_dropped, n_obs = data_sets$n_obs
    ),
    class = "nsbi_misspecification"
  )
}

#' The features in which an observation is far out, in words
#' @param test The result of `misspecification_test()`.
#' @noRd
describe_unusual <- function(test) {
  if (length(test$unusual) == 0) "the combination of its values" else toString(test$unusual)
}

#' @export
print.nsbi_misspecification <- function(x, ...) {
  print_fields("<nsbi_misspecification> Could the model have produced the observation?", c(
    simulations = format_kept(x$n_simulations, x$n_dropped, x$n_obs),
    `squared MMD` = format(x$statistic, digits = 3), `p-value` = format_p(x$p_value),
    `unusual in` = if (x$p_value <= 0.05) describe_unusual(x)
  ))
  invisible(x)
}
