#' Test a posterior at one observation
#'
#' [sbc()] and [tarp()] average over data sets, and errors can cancel there. The local classifier
#' two-sample test (Linhart et al., 2023) trains a classifier to tell true parameters from posterior
#' draws, given their data. It then asks how far from even odds that classifier is at `x_obs`.
#'
#' The classifier sees parameters in units of their own posterior, and several draws for each truth,
#' which gives it power from few simulations. For the null distribution, further classifiers are
#' trained with a random one of those draws, or the truth, labelled as the truth. So the level is
#' exact for a fit that is right everywhere. One that is right at `x_obs` and wrong for similar data
#' may be rejected.
#'
#' @inheritSection sbc MCMC
#' @inheritSection sbc Failed simulations
#' @inheritSection sbc Covariates
#' @inheritParams misspecification_test
#' @inheritParams sbc
#' @param x_obs The [observation][data-input], as [posterior()] takes it: a numeric vector, matrix
#'   or data frame. Each simulated data set has as many rows.
#' @param simulations A list like that of [simulate_for_sbi()], to use in place of new simulations.
#'   They must not have trained the fit.
#' @param n_posterior_samples Whole number of draws at `x_obs`, at least 20.
#' @param n_null Whole number of classifiers to train under the null hypothesis.
#' @param hidden Whole numbers: the widths of the classifier's blocks.
#' @return A list of class `nsbi_lc2st`, which [plot()][plot.nsbi_sbc] draws:
#' * `p_value`: at least `1 / (n_null + 1)`.
#' * `statistic`, `null`: the mean squared distance of the probabilities from 0.5, for the
#'   classifier and for each null classifier.
#' * `draws`, `probabilities`: the draws at `x_obs`, and the classifier's probability that each is a
#'   true parameter. Above 0.5, the fit has too little mass there.
#' * `n_simulations`, `n_dropped`, `n_obs`: the data sets kept and dropped, and the rows in each.
#' @references Linhart, J., Gramfort, A. and Rodrigues, P. L. C. (2023). L-C2ST: local diagnostics
#'   for posterior approximations in simulation-based inference. *NeurIPS* 36.
#' @examples
#' simulator <- function(mu) rnorm(1, mu)
#' fit <- npe(prior_normal(c(mu = 0)), simulator, density_estimator = "linear_gaussian", seed = 1)
#' lc2st(fit, simulator, x_obs = 1, n_simulations = 500, n_null = 19, seed = 1)
#' @export
lc2st <- function(fit, simulator = NULL, x_obs = NULL, n_simulations = 1000L,
                  n_posterior_samples = 1000L, sim_args = list(), seed = NULL, ..., n_null = 100L,
                  hidden = c(32L, 32L), simulations = NULL,
                  threads = getOption("neuralsbi.threads", 8)) {
  post <- ensure_amortised(checked_posterior(fit, ...))
  observation <- checked_observation(fit, x_obs)
  fit <- post$fit
  n_local <- ensure_draws_each(n_posterior_samples, fit, 20)
  ensure_size(n_local, lc2st_size(fit) / lc2st_points, "n_posterior_samples")
  n_null <- ensure_count(n_null, max = 1e5)
  hidden <- ensure_count(hidden, max = 1024, lengths = 1:8)
  options <- engine_options(threads)
  get_data_sets <- data_set_source(
    fit, simulator, sim_args, simulations, n_simulations, missing(n_simulations), nrow(observation),
    20, post$prior, observation = observation, figures = lc2st_size(fit)
  )
  with_own_stream(seed, {
    draws <- plain_draws(post, observation, n_local, options)
    data_sets <- reduce_data_sets(post, get_data_sets(), 100L, options, function(batch) {
      lc2st_figures(standardise_batch(batch))
    })
    test_locally(enough_data_sets(data_sets, 20), observation, draws, n_null, options, hidden)
  })
}

# The classifier sees the truth and seven draws of each data set. More would add little power.
lc2st_points <- 8L

#' About how many values the classifier's features take for each data set, with their copies
#' @param fit A fit.
#' @noRd
lc2st_size <- function(fit) {
  4 * lc2st_points * (6 * fit$dim_theta + 65)
}

#' What the classifier needs of a batch
#' @param batch A batch from `standardise_batch()`.
#' @noRd
lc2st_figures <- function(batch) {
  list(
    points = by_parameter(batch, function(values) values[, seq_len(lc2st_points), drop = FALSE]),
    moments = batch$moments
  )
}

#' Train the classifiers, and assemble the result of `lc2st()`
#' @param data_sets List of data sets, with the figures of `lc2st_figures()`.
#' @param observation,draws Matrices: the data, and posterior draws given them.
#' @param n_null Integer.
#' @param options List from `engine_options()`.
#' @param hidden Integer vector.
#' @noRd
test_locally <- function(data_sets, observation, draws, n_null, options, hidden = c(32L, 32L)) {
  n <- nrow(data_sets$theta)
  local <- standardise_batch(list(values = lapply(asplit(draws, 2), matrix, nrow = 1)))
  points <- rbind(matrix(data_sets$points, ncol = ncol(draws)), by_parameter(local, c))
  points <- point_features(points)
  data <- summarise_data(data_sets, options, observation)
  if (ncol(data) > 50) data <- principal_scores(data, 50)
  contexts <- cbind(data, gaussianise(rbind(data_sets$moments, local$moments), options))
  contexts <- pmin(pmax(contexts, -5), 5)

  simulated <- seq_len(n * lc2st_points)
  result <- engine_lc2st(
    points[simulated, , drop = FALSE], contexts[seq_len(n), , drop = FALSE],
    cbind(points[-simulated, , drop = FALSE], contexts[rep(n + 1, nrow(draws)), , drop = FALSE]),
    hidden, n_null, options
  )
  statistics <- c(result$statistics)
  structure(
    list(
      p_value = mean(statistics >= statistics[1]), statistic = statistics[1], null = statistics[-1],
      draws = draws, probabilities = c(result$probabilities), n_simulations = n,
      n_dropped = data_sets$n_dropped, n_obs = data_sets$n_obs
    ),
    class = "nsbi_lc2st"
  )
}

#' Standardised parameters with their squares and products
#'
#' A wrong mean, width or correlation then shows as a linear effect, which is quick to learn.
#' @param points Matrix.
#' @noRd
point_features <- function(points) {
  pairs <- column_pairs(if (ncol(points) <= 6) ncol(points) else 1)
  products <- points[, pairs[, 1]] * points[, pairs[, 2]]
  # The principal axes show up errors across a narrow ridge.
  if (ncol(points) > 1) points <- cbind(points, principal_scores(points, ridge = 1e-3))
  pmin(pmax(cbind(points, (points^2 - 1) / sqrt(2), products), -8), 8)
}

#' @export
print.nsbi_lc2st <- function(x, ...) {
  print_fields("<nsbi_lc2st> Local classifier two-sample test", c(
    simulations = format_kept(x$n_simulations, x$n_dropped, x$n_obs),
    statistic = format(x$statistic, digits = 3),
    `p-value` = paste0(format_p(x$p_value), ", from ", big(length(x$null)), " null classifiers")
  ))
  invisible(x)
}
