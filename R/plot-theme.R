# The look that all plots share. The colours are Okabe and Ito's, which colour-blind readers can
# tell apart.

colours <- list(
  estimate = "#0072B2", truth = "#D55E00", band = "grey88", reference = "grey45",
  layers = c("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#F0E442", "grey45", "black")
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

#' Refuse more columns than a plot can show
#' @param n Integer.
#' @param arg String or `NULL`: the argument that has them.
#' @param in_pairs Flag: does each pair of them get a panel?
#' @noRd
ensure_panels <- function(n, arg = NULL, in_pairs = FALSE) {
  most <- if (in_pairs) 30 else 100
  if (n > most) {
    found <- if (is.null(arg)) "There are {n} panels," else "{.arg {arg}} has {n} columns,"
    abort(paste(found, "and a plot takes up to {most}. Choose some of the columns."))
  }
}

#' A panel for each value of the column `panel`
#' @param labels Character vector: the text of each.
#' @param scales String, as in `facet_wrap()`.
#' @noRd
panels <- function(labels, scales = "fixed") {
  ensure_panels(length(labels))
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

#' A grid of tiles, each shaded by a share and showing it
#' @param data Data frame.
#' @param x,y,share Strings: its columns, of which the first two are factors.
#' @noRd
share_tiles <- function(data, x, y, share) {
  new_plot(data, .data[[x]], .data[[y]], fill = .data[[share]]) + ggplot2::geom_tile() +
    (if (nlevels(data[[x]]) <= 12) {
      ggplot2::geom_text(ggplot2::aes(label = sprintf("%.2f", .data[[share]])), size = 3)
    }) +
    ggplot2::scale_fill_gradient(low = "white", high = "#56B4E9", limits = c(0, NA)) +
    ggplot2::scale_y_discrete(limits = rev) +
    ggplot2::theme(panel.grid.major = ggplot2::element_blank())
}
