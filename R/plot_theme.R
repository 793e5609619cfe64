# The look that all plots share. The colours are Okabe and Ito's, which colour-blind readers can
# tell apart.

colours <- list(
  estimate = "#0072B2", truth = "#D55E00", band = "grey88", reference = "grey45"
)

#' Start a plot in the package's theme
#' @param data Data frame.
#' @param ... Expressions: the aesthetics.
#' @importFrom rlang .data
#' @noRd
new_plot <- function(data, ...) {
  ggplot2::ggplot(data, ggplot2::aes(...)) +
    ggplot2::theme_minimal() +
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(),
      panel.grid.major = ggplot2::element_line(colour = "grey94"),
      panel.spacing = ggplot2::unit(0.9, "lines"),
      plot.background = ggplot2::element_rect(fill = "white", colour = NA),
      plot.caption = ggplot2::element_text(colour = colours$reference),
      strip.text = ggplot2::element_text(size = ggplot2::rel(0.95)), strip.clip = "off",
      legend.position = "bottom"
    ) +
    ggplot2::guides(x = ggplot2::guide_axis(check.overlap = TRUE))
}

#' Draw a plot, and return a value invisibly
#' @param plot A ggplot.
#' @param value Any object.
#' @noRd
show_plot <- function(plot, value = plot) {
  print(plot)
  invisible(value)
}

#' A panel for each value of the column `panel`
#' @param labels Character vector: the text of each.
#' @param scales String, as in `facet_wrap()`.
#' @noRd
panels <- function(labels, scales = "fixed") {
  if (length(labels) > 100) {
    abort("A plot takes up to 100 panels, not {length(labels)}. Choose some of the columns.")
  }
  columns <- if (length(labels) <= 3) length(labels) else ceiling(sqrt(length(labels)))
  list(
    ggplot2::facet_wrap(
      "panel", ncol = columns, scales = scales, labeller = panel_labeller(labels, 68 / columns)
    ),
    ggplot2::theme(aspect.ratio = if (length(labels) %in% 2:3) 1)
  )
}

#' The values of the column `panel`, which stay apart even if labels are equal
#' @param labels Character vector.
#' @param each Integer: the rows of each.
#' @noRd
panel_column <- function(labels, each = 1) {
  keys <- make.unique(labels)
  factor(rep(keys, each = each), keys)
}

#' Stack the columns of matrices of one size, with the `panel` of each
#' @param labels Character vector: one for each column.
#' @param ... Named matrices, and then vectors that are repeated for every column.
#' @noRd
stack_panels <- function(labels, ...) {
  data.frame(panel = panel_column(labels, NROW(..1)), lapply(list(...), as.vector))
}

#' A few round breaks, which leave room in small panels
#' @param limits Numeric vector of two.
#' @noRd
few_breaks <- function(limits) {
  inside <- function(n) {
    breaks <- pretty(limits, n)
    margin <- 0.06 * diff(limits)
    breaks[breaks >= limits[1] + margin & breaks <= limits[2] - margin]
  }
  breaks <- inside(3)
  if (length(breaks) < 2) breaks <- inside(5)
  if (length(breaks) > 3) breaks[seq(1, length(breaks), by = 2)] else breaks
}

#' An axis from 0 to 1
#' @param scale Function that makes a continuous scale.
#' @param name String.
#' @noRd
unit_axis <- function(scale, name) {
  scale(name, breaks = 0:4 / 4, labels = c("0", "", "0.5", "", "1"))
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
