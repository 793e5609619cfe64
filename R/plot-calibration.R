#' Plot calibration
#'
#' Each function draws its plot at once. For a figure to extend, use [autoplot()][plot.nsbi_sbc].
#'
#' A calibrated fit stays wholly within the grey band of a panel 95% of the time. Bands are for the
#' data sets that were kept, and a histogram's allows for bins that hold unequal numbers of ranks.
#' [sbc()] says how to read the shapes. Coverage below the diagonal is overconfidence.
#'
#' `plot_recovery()` shows each posterior's median and 90% interval against the truth. A level cloud
#' means that the data do not locate the parameter.
#'
#' @inheritParams expected_coverage
#' @param param Names or whole numbers of the parameters or quantities to show, or `NULL` for all.
#' @param bins Whole number: the most bins of a histogram.
#' @param type String. For `plot_sbc()`:
#' * `"histogram"`: the ranks, as a multiple of the count expected.
#' * `"ecdf"`: their distribution function, with the simultaneous band of Sailynoja et al. (2022).
#' * `"ecdf_diff"`: the same less the diagonal, which shows the most detail.
#' * `"data_averaged"`: the quantiles of the data-averaged posterior against those of the truths.
#'
#' For `plot_coverage()`, `"marginal"` or `"joint"`.
#' @param tarp_result The result of [tarp()] or [diagnose()].
#' @return Invisibly:
#' * `plot_sbc()`: the ranks, as a vector for one parameter and a matrix for several.
#' * `plot_coverage()`: the data frame of [expected_coverage()].
#' * `plot_tarp()`: a data frame of `nominal` and `ecp`.
#' * `plot_recovery()`: the plot.
#' @references Sailynoja, T., Buerkner, P.-C. and Vehtari, A. (2022). Graphical test for discrete
#'   uniformity and its applications in goodness-of-fit evaluation and multiple sample comparison.
#'   *Statistics and Computing* 32, 32.
#' @examples
#' task <- task_gaussian_linear(dim = 2)
#' fit <- npe(task$prior, task$simulator, density_estimator = "linear_gaussian", seed = 1)
#' result <- sbc(fit, task$simulator, seed = 1)
#' plot_sbc(result, param = NULL, type = "ecdf_diff")
#' plot_coverage(result, type = "joint")
#' plot_recovery(result)
#' plot_tarp(tarp(fit, task$simulator, seed = 1))
#' @export
plot_sbc <- function(sbc_result, param = 1L, bins = 20L,
                     type = c("histogram", "ecdf", "ecdf_diff", "data_averaged")) {
  result <- as_result(sbc_result, "sbc")
  type <- ensure_choice(type, c("histogram", "ecdf", "ecdf_diff", "data_averaged"))
  plot <- autoplot.nsbi_sbc(result, type, param, bins)
  table <- if (type == "data_averaged") result$theta else result$ranks
  show_plot(plot, result$ranks[, pick_columns(param, table)])
}

#' @rdname plot_sbc
#' @export
plot_coverage <- function(sbc_result, levels = seq(0.05, 0.95, by = 0.05),
                          type = c("marginal", "joint")) {
  result <- as_result(sbc_result, "sbc")
  coverage <- expected_coverage(result, levels, type)
  is_joint <- ensure_choice(type, c("marginal", "joint")) == "joint"
  labels <- if (is_joint) "All parameters" else filled_names(result$ranks)
  show_plot(coverage_plot(coverage, labels, result$n_sbc), coverage)
}

#' @rdname plot_sbc
#' @export
plot_tarp <- function(tarp_result) {
  result <- as_result(tarp_result, "tarp")
  show_plot(autoplot.nsbi_tarp(result), tarp_curve(result))
}

#' @rdname plot_sbc
#' @export
plot_recovery <- function(sbc_result, param = NULL) {
  show_plot(autoplot.nsbi_sbc(as_result(sbc_result, "sbc"), "recovery", param))
}

#' The curve of a TARP test
#' @param result The result of `tarp()`.
#' @noRd
tarp_curve <- function(result) {
  data.frame(nominal = result$levels, ecp = result$ecp)
}

band_caption <- "A calibrated fit stays within the grey band 95% of the time."

#' Histograms of ranks
#' @param ranks Matrix.
#' @param labels Character vector.
#' @param n_draws,bins Integers.
#' @noRd
rank_histogram <- function(ranks, labels, n_draws, bins) {
  n <- nrow(ranks)
  edges <- rank_edges(bins, n_draws)
  share <- diff(edges) / (n_draws + 1)
  relative <- function(count) count / (n * share)
  bars <- stack_panels(
    labels,
    count = relative(apply(ranks, 2, function(r) tabulate(findInterval(r, edges), length(share)))),
    left = utils::head(edges, -1) - 0.5, right = edges[-1] - 0.5,
    lower = relative(stats::qbinom(0.025 / length(share), n, share)),
    upper = relative(stats::qbinom(1 - 0.025 / length(share), n, share))
  )
  band <- ggplot2::aes(
    xmin = .data$left, xmax = .data$right, ymin = .data$lower, ymax = .data$upper
  )
  new_plot(bars) + ggplot2::geom_rect(band, fill = colours$band) + bar_layer() +
    ggplot2::geom_hline(yintercept = 1, colour = colours$reference, linetype = "dashed") +
    panels(labels) + ggplot2::scale_x_continuous("Rank of the truth", breaks = few_breaks) +
    ggplot2::labs(y = "Count / expected count", caption = band_caption)
}

#' Curves that should follow the diagonal, within their band
#' @param at Numeric vector of fractions.
#' @param curves Matrix with a row for each, and a column for each panel.
#' @param labels Character vector.
#' @param n Integer: the number of data sets.
#' @param slope Number: 1, or 0 to take the diagonal away.
#' @noRd
diagonal_plot <- function(at, curves, labels, n, slope = 1) {
  band <- ecdf_band(sort(at), n)[rank(at, ties.method = "first"), ]
  offset <- (1 - slope) * at
  data <- stack_panels(
    labels,
    value = curves - offset, at = at, lower = band$lower - offset, upper = band$upper - offset
  )
  ribbon <- ggplot2::aes(ymin = .data$lower, ymax = .data$upper)
  is_curve <- length(at) > 1
  new_plot(data, .data$at, .data$value) +
    (if (is_curve) ggplot2::geom_ribbon(ribbon, fill = colours$band)) +
    (if (!is_curve) ggplot2::geom_linerange(ribbon, colour = colours$band, linewidth = 4)) +
    ggplot2::geom_abline(slope = slope, colour = colours$reference, linetype = "dashed") +
    (if (is_curve) ggplot2::geom_line(colour = colours$estimate, linewidth = 0.7)) +
    (if (length(at) < 10) ggplot2::geom_point(colour = colours$estimate)) +
    panels(labels) + ggplot2::expand_limits(x = 0:1, y = c(0, slope)) +
    ggplot2::labs(caption = band_caption)
}

#' The distribution functions of ranks
#' @param difference Flag: take the diagonal away?
#' @inheritParams rank_histogram
#' @noRd
rank_ecdf <- function(ranks, labels, n_draws, difference) {
  at <- rank_edges(100, n_draws) / (n_draws + 1)
  diagonal_plot(at, share_below(ranks, n_draws, at), labels, nrow(ranks), 1 - difference) +
    unit_axis(ggplot2::scale_x_continuous, "Fractional rank of the truth") +
    ggplot2::labs(y = if (difference) "ECDF less the diagonal" else "ECDF")
}

#' Coverage against its nominal level
#' @param coverage Data frame of the levels, and then a column for each panel.
#' @inheritParams diagonal_plot
#' @noRd
coverage_plot <- function(coverage, labels, n) {
  diagonal_plot(coverage[[1]], as.matrix(coverage[-1]), labels, n) +
    unit_axis(ggplot2::scale_x_continuous, "Credibility level") +
    unit_axis(ggplot2::scale_y_continuous, "Coverage")
}

#' Estimates against truths, about the line on which they are equal
#' @param data Data frame of `panel`, `truth` and `estimate`, and perhaps `lower` and `upper`.
#' @param labels Character vector.
#' @param x,y Strings: the axes' names.
#' @noRd
equality_plot <- function(data, labels, x, y) {
  opacity <- min(0.8, max(0.1, 8 / sqrt(nrow(data) / length(labels))))
  intervals <- if (!is.null(data$lower)) {
    ggplot2::geom_linerange(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper),
      colour = colours$estimate, alpha = opacity / 3, linewidth = 0.3
    )
  }
  new_plot(data, .data$truth, .data$estimate) + intervals +
    ggplot2::geom_point(colour = colours$estimate, alpha = opacity, size = 0.8) +
    ggplot2::geom_abline(colour = colours$truth) + panels(labels, "free") +
    ggplot2::scale_x_continuous(x, breaks = few_breaks) +
    ggplot2::scale_y_continuous(y, breaks = few_breaks)
}

#' Posterior estimates against the truths
#' @param result The result of `sbc()`.
#' @param columns Integer vector.
#' @param averaged Flag: show the quantiles of the data-averaged posterior instead?
#' @noRd
recovery_plot <- function(result, columns, averaged) {
  labels <- filled_names(result$theta)[columns]
  pick <- function(table) table[, columns, drop = FALSE]
  if (averaged) {
    sorted <- function(table) rbind(apply(pick(table), 2, sort))
    data <- stack_panels(
      labels, truth = sorted(result$theta), estimate = sorted(result$data_averaged)
    )
    return(equality_plot(data, labels, "Quantiles of the truths", "Data-averaged posterior"))
  }
  data <- stack_panels(
    labels,
    truth = pick(result$theta), estimate = pick(result$estimates$q50),
    lower = pick(result$estimates$q5), upper = pick(result$estimates$q95)
  )
  equality_plot(data, labels, "Truth", "Posterior median and 90% interval")
}
