#' Plot simulated data against the observation
#'
#' Draws a histogram of each output, with the observed value as a line. Several observed rows appear
#' as a rug.
#'
#' @inheritSection pairplot Labels
#' @param pred A numeric matrix or [data frame][data-input] of simulated data, as
#'   [posterior_predictive()] gives.
#' @param x_obs The [observation][data-input]: a numeric vector, or a table of independent trials.
#' @param bins Whole number: the most bins of a histogram.
#' @inheritParams pairplot
#' @return Invisibly, a named vector: the share of each output's draws that are below the observed
#'   value, averaged over the observed rows. [ggplot2::last_plot()] gives the plot.
#' @examples
#' simulator <- function(mu) c(first = rnorm(1, mu), second = rnorm(1, mu))
#' fit <- npe(prior_normal(c(mu = 0)), simulator, density_estimator = "linear_gaussian", seed = 1)
#' x_obs <- c(first = 0.5, second = 1.5)
#' plot_posterior_predictive(posterior_predictive(posterior(fit, x_obs), simulator), x_obs)
#' @export
plot_posterior_predictive <- function(pred, x_obs, labels = NULL, bins = 30L) {
  if (!missing(pred) && is_list_of_tables(pred)) {
    pred <- read_sequences(pred, "pred")
    x_obs <- as_table(x_obs, "x_obs", ncol(pred[[1]]), colnames(pred[[1]]), finite = FALSE)
    features <- data_features(rbind(pred, list(x_obs)))[, -1, drop = FALSE]
    x_obs <- features[nrow(features), , drop = FALSE]
    pred <- features[-nrow(features), , drop = FALSE]
  }
  pred <- as_table(pred, "pred")
  x_obs <- as_table(x_obs, "x_obs", ncol(pred), complete_names(colnames(pred)), finite = FALSE)
  # An output that was not observed has nothing to be compared with.
  observed <- colSums(!is.na(x_obs)) > 0 | all(is.na(x_obs))
  if (length(labels) == length(observed)) labels <- labels[observed]
  if (!all(observed)) colnames(pred) <- colnames(pred) %||% filled_names(x_obs, "x")
  pred <- pred[, observed, drop = FALSE]
  x_obs <- x_obs[, observed, drop = FALSE]
  check_finite(x_obs, "x_obs")
  if (is.null(colnames(pred))) pred <- name_columns(pred, colnames(x_obs))
  labels <- check_labels(labels, pred, "x")
  plot <- observed_plot(pred, x_obs, labels, check_bins(bins))
  below <- vapply(seq_along(labels), function(j) {
    mean(findInterval(x_obs[, j], sort(pred[, j]), left.open = TRUE)) / nrow(pred)
  }, numeric(1))
  show_plot(
    plot + ggplot2::labs(caption = "Simulated data in blue, and the observation in orange."),
    stats::setNames(below, labels)
  )
}
