#' Bands of simulated values at each step, with the observed ones on top
#' @param values List with a matrix for each panel: a row for each simulation, and a column for each
#'   step. `NA` is left out.
#' @param observed List of matrices with those columns, and a row for each line.
#' @param labels Character vector: the text of each panel.
#' @noRd
bands_plot <- function(values, observed, labels) {
  facets <- panels(labels, "free_y")
  steps <- seq_len(ncol(values[[1]]))
  if (length(steps) < 2) {
    abort("{.arg view} is {.val bands}, but the data have one step. Use {.val histograms}.")
  }
  stack <- function(tables, rows) {
    do.call(rbind, lapply(seq_along(labels), function(j) {
      data.frame(panel = panel_column(labels)[j], step = steps, rows(tables[[j]]))
    }))
  }
  bands <- stack(values, function(table) {
    ends <- apply(unname(table), 2, stats::quantile, c(0.05, 0.25, 0.5, 0.75, 0.95), na.rm = TRUE)
    name_columns(t(ends), c("q5", "q25", "q50", "q75", "q95"))
  })
  marks <- stack(observed, function(table) list(line = c(t(row(table))), value = c(t(table))))
  band <- function(...) {
    ggplot2::geom_ribbon(ggplot2::aes(...), fill = colours$estimate, alpha = 0.25, na.rm = TRUE)
  }
  mark <- function(geom, ...) {
    aesthetics <- ggplot2::aes(y = .data$value, group = .data$line)
    geom(aesthetics, marks, colour = colours$truth, na.rm = TRUE, ...)
  }
  new_plot(bands, .data$step) +
    band(ymin = .data$q5, ymax = .data$q95) + band(ymin = .data$q25, ymax = .data$q75) +
    ggplot2::geom_line(ggplot2::aes(y = .data$q50), colour = colours$estimate, na.rm = TRUE) +
    # A line alone would hide a value between two gaps.
    mark(ggplot2::geom_line) + mark(ggplot2::geom_point, size = 0.8) + facets +
    ggplot2::labs(
      x = "Step", y = NULL,
      caption = "Simulated median, 50% and 90% in blue, and the observation in orange."
    )
}

#' Such bands for simulated series, with a panel for each column, over the observed series' steps
#' @param series Matrix of sequences.
#' @param observed Matrix: one sequence.
#' @param labels The argument's value, of any type.
#' @noRd
series_bands <- function(series, observed, labels) {
  names <- colnames(series[[1]]) %||% colnames(observed)
  labels <- ensure_labels(labels, name_columns(observed, names), "x")
  ensure_panels(length(labels), "pred")
  steps <- seq_len(nrow(observed))
  by_column <- function(tables) {
    lapply(seq_along(labels), function(j) {
      do.call(rbind, lapply(tables, function(table) table[, j][steps]))
    })
  }
  bands_plot(by_column(series), by_column(list(observed)), labels)
}
