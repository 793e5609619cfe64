#' Validate a number of bins
#' @param bins The argument's value, of any type.
#' @noRd
ensure_bins <- function(bins) {
  ensure_count(bins, max = 1000)
}

#' The range to show of some values, less any far tail that would squash the rest
#' @param values Numeric vector.
#' @param shown Numeric vector of values that must be within it.
#' @noRd
plot_range <- function(values, shown = NULL) {
  bulk <- stats::quantile(values, c(0.025, 0.975), names = FALSE)
  reach <- if (bulk[1] < bulk[2]) bulk[2] - bulk[1] else Inf
  ends <- range(values[values >= bulk[1] - reach & values <= bulk[2] + reach], shown)
  if (is_constant(ends)) ends + c(-0.5, 0.5) * max(abs(ends[1]) / 10, ends[1] == 0) else ends
}

#' The bars of a histogram, which hold equally many whole numbers if the values are whole
#' @param values Numeric vector.
#' @param ends Numeric vector: the range to show.
#' @param bins Integer: the most bars.
#' @return A data frame of `left`, `right` and `count`.
#' @noRd
histogram_bars <- function(values, ends, bins) {
  edges <- if (all(values == round(values)) && diff(ends) >= 1 && max(abs(ends)) < 1e12) {
    step <- ceiling((floor(ends[2]) - ceiling(ends[1]) + 1) / bins)
    seq(ceiling(ends[1]) - 0.5, floor(ends[2]) + step, by = step)
  } else {
    seq(ends[1], ends[2], length.out = bins + 1)
  }
  n <- length(edges)
  count <- tabulate(findInterval(values, edges, rightmost.closed = TRUE), n - 1)
  data.frame(left = edges[-n], right = edges[-1], count = count)
}

#' A layer of the bars of `histogram_bars()`
#' @noRd
bar_layer <- function() {
  ggplot2::geom_rect(
    ggplot2::aes(xmin = .data$left, xmax = .data$right, ymin = 0, ymax = .data$count),
    fill = colours$estimate, alpha = 0.6, colour = "white", linewidth = 0.15
  )
}

#' Histograms of simulated values, each with the observed one
#' @param values Matrix with a column for each panel.
#' @param observed Matrix of as many columns.
#' @param labels Character vector.
#' @param bins Integer.
#' @noRd
observed_plot <- function(values, observed, labels, bins) {
  facets <- panels(labels, "free")
  bars <- do.call(rbind, lapply(seq_along(labels), function(j) {
    ends <- plot_range(values[, j], observed[, j])
    data.frame(panel = panel_column(labels)[j], histogram_bars(values[, j], ends, bins))
  }))
  marks <- stack_panels(labels, value = observed)
  mark <- if (nrow(observed) == 1) {
    ggplot2::geom_vline(
      ggplot2::aes(xintercept = .data$value), marks, colour = colours$truth, linewidth = 0.8
    )
  } else {
    ggplot2::geom_rug(
      ggplot2::aes(.data$value), marks,
      colour = colours$truth, alpha = 0.7, length = ggplot2::unit(0.12, "npc")
    )
  }
  new_plot(bars) + bar_layer() + mark + facets +
    ggplot2::scale_x_continuous(NULL, breaks = few_breaks) +
    ggplot2::labs(y = "Count")
}
