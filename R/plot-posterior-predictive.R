#' Plot simulated data against the observation
#'
#' Draws a histogram of each output, with the observed value as a line. Several observed rows appear
#' as a rug. For sets and series, the histograms are of each column's mean and standard deviation.
#' For images they are of moments and roughness, and a list of sources has those of each.
#'
#' With `view = "bands"` it draws the median and the central 50% and 90% of the simulated values at
#' each step, and the observation on top. The steps are the columns of a matrix, or the rows of a
#' series, which has a panel for each column.
#'
#' @inheritSection pairplot Labels
#' @param pred A numeric matrix or [data frame][data-input] of simulated data, as
#'   [posterior_predictive()] gives, or its list of other data sets.
#' @param x_obs The [observation][data-input]: a numeric vector, or a table of independent trials.
#' @param bins Whole number: the most bins of a histogram.
#' @param view String: `"histograms"`, `"bands"` or `"auto"`. That means bands if `pred` comes from
#'   a fit to [series][embedding_cnn] and all are as long as `x_obs`, unless you give the
#'   histograms' `bins` or `labels`. The bands of series take a label for each column.
#' @inheritParams pairplot
#' @return Invisibly, a named vector: the share of each output's draws that are below the observed
#'   value, averaged over the observed rows. It is the same for either view.
#'   [ggplot2::last_plot()] gives the plot.
#' @examples
#' simulator <- function(mu) c(first = rnorm(1, mu), second = rnorm(1, mu))
#' fit <- npe(prior_normal(c(mu = 0)), simulator, density_estimator = "linear_gaussian", seed = 1)
#' x_obs <- c(first = 0.5, second = 1.5)
#' plot_posterior_predictive(posterior_predictive(posterior(fit, x_obs), simulator), x_obs)
#'
#' walks <- t(replicate(500, cumsum(rnorm(50))))
#' plot_posterior_predictive(walks, cumsum(rnorm(50, 0.2)), view = "bands")
#' @export
plot_posterior_predictive <- function(pred, x_obs, labels = NULL, bins = 30L,
                                      view = c("auto", "histograms", "bands")) {
  view <- ensure_choice(view, c("auto", "histograms", "bands"))
  prefers_bands <- view == "auto" && missing(bins)
  bins <- ensure_bins(bins)
  plot <- NULL
  if (!missing(pred) && is_list_of_tables(pred) && is_source_list(pred[[1]])) {
    features <- source_features(pred, x_obs)
    x_obs <- features[nrow(features), , drop = FALSE]
    pred <- features[-nrow(features), , drop = FALSE]
  }
  if (!missing(pred) && is_list_of_tables(pred)) {
    prefers_bands <- prefers_bands && isTRUE(attr(pred, "series"))
    pred <- read_sequences(pred, "pred")
    x_obs <- read_sequence(x_obs, "x_obs", ncol(pred[[1]]), colnames(pred[[1]]), finite = FALSE)
    suits_bands <- all(sequence_lengths(pred) == nrow(x_obs)) &&
      length(labels) %in% c(0, ncol(x_obs))
    if (view == "bands" || (prefers_bands && suits_bands)) {
      plot <- series_bands(pred, x_obs, labels)
      labels <- NULL
    }
    features <- data_features(rbind(pred, list(x_obs)))[, -1, drop = FALSE]
    x_obs <- features[nrow(features), , drop = FALSE]
    pred <- features[-nrow(features), , drop = FALSE]
  }
  pred <- as_table(pred, "pred")
  x_obs <- as_table(x_obs, "x_obs", ncol(pred), complete_names(colnames(pred)), finite = FALSE)
  if (view == "bands") plot <- plot %||% bands_plot(list(pred), list(x_obs), "")
  compared <- observed_outputs(pred, x_obs, labels)
  plot <- plot %||% (
    observed_plot(compared$pred, compared$x_obs, compared$labels, bins) +
      ggplot2::labs(caption = "Simulated data in blue, and the observation in orange.")
  )
  below <- vapply(seq_along(compared$labels), function(j) {
    mean(findInterval(compared$x_obs[, j], sort(compared$pred[, j]), left.open = TRUE)) / nrow(pred)
  }, numeric(1))
  show_plot(plot, stats::setNames(below, compared$labels))
}

#' The features that vary among simulated lists of sources, with the observation's in the last row
#' @inheritParams plot_posterior_predictive
#' @noRd
source_features <- function(pred, x_obs) {
  pred <- read_source_lists(pred, "pred")
  form <- new_form(pred)
  form$sources <- lapply(form$sources, replace, "has_gaps", TRUE)
  x <- rbind(conform_data(form, pred, "pred"), read_data(form, x_obs, "x_obs"))
  features <- data_features(x)
  features[, apply(features, 2, function(values) length(unique(values)) > 1), drop = FALSE]
}

#' Leave out the outputs that were not observed, which have nothing to be compared with
#' @param pred,x_obs Matrices of one width.
#' @param labels The argument's value, of any type.
#' @return A list of those three.
#' @noRd
observed_outputs <- function(pred, x_obs, labels) {
  observed <- colSums(!is.na(x_obs)) > 0 | all(is.na(x_obs))
  if (length(labels) == length(observed)) labels <- labels[observed]
  if (!all(observed)) colnames(pred) <- colnames(pred) %||% filled_names(x_obs, "x")
  pred <- pred[, observed, drop = FALSE]
  x_obs <- x_obs[, observed, drop = FALSE]
  ensure_finite(x_obs, "x_obs")
  if (is.null(colnames(pred))) pred <- name_columns(pred, colnames(x_obs))
  list(pred = pred, x_obs = x_obs, labels = ensure_labels(labels, pred, "x"))
}
