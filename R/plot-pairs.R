#' Plot draws, singly and in pairs
#'
#' Each parameter's histogram is on the diagonal, and each pair's scatter plot below it. A far tail
#' that would squash the rest is left out unless `limits` include it, and the scatter plots show up
#' to 5,000 draws.
#'
#' @section Labels:
#' Greek letters and formulas such as `"beta[1]"` or `"sigma^2"` are drawn as [plotmath]. All else,
#' such as `"k-on"` or `"my rate"`, stays text. No label is ever evaluated.
#'
#' @param samples Draws from [sample()], or a numeric matrix or [data frame][data-input] of them, of
#'   up to 30 columns. A named list of up to eight such, or of priors and posteriors, is overlaid.
#' @param truth Numeric vector of values to mark, [matched by name][data-input], or `NULL`.
#' @param labels Character vector with a label for each column. `NULL` means their names.
#' @param limits The range of each column: a list of numeric pairs, or a matrix with a pair in each
#'   row. Names are matched. With `NULL` they follow the draws.
#' @param col Character vector: the colour, or one for each element of a list. `NULL` chooses them.
#' @param alpha Number from 0 to 1: the opacity of the points.
#' @param ... Arguments for [ggplot2::geom_point()], such as `size`.
#' @return The plot, invisibly, after drawing it. Add ggplot2 layers to change it.
#' @examples
#' draws <- sample_prior(prior_mvnormal(c(alpha = 0, beta = 1), diag(2) + 1), 1000)
#' pairplot(draws, truth = c(beta = 1, alpha = 0))
#' pairplot(list(prior = prior_normal(c(alpha = 0, beta = 0), 4), posterior = draws))
#' @export
pairplot <- function(samples, truth = NULL, labels = NULL, limits = NULL, col = NULL,
                     alpha = 0.4, ...) {
  show_plot(pairs_plot(samples, truth, labels, limits, col, alpha, ...))
}

# The top row holds only a histogram, which needs no vertical axis. It is given this tiny height, by
# which `pairs_layout()` knows to draw none.
no_axis <- 1e-200

#' Build the plot of `pairplot()`
#' @inheritParams pairplot
#' @noRd
pairs_plot <- function(samples, truth = NULL, labels = NULL, limits = NULL, col = NULL,
                       alpha = 0.4, ...) {
  layers <- read_layers(samples)
  draws <- layers[[1]]
  d <- ncol(draws)
  names <- complete_names(colnames(draws))
  labels <- ensure_labels(labels %||% attr(layers, "labels"), draws, "theta")
  if (!is.null(truth)) truth <- as_table(truth, "truth", d, names)
  if (NROW(truth) > 1) abort("{.arg truth} must be one set of parameters, not {nrow(truth)}.")
  limits <- ensure_limits(limits, d, names) %||% vapply(seq_len(d), function(j) {
    range(vapply(layers, function(draws) plot_range(draws[, j], truth[, j]), numeric(2)))
  }, numeric(2))
  col <- ensure_colours(col, length(layers))
  style <- point_style(alpha, d, list(...))

  keys <- panel_column(labels)
  cell <- function(row, column, ...) data.frame(row = keys[row], column = keys[column], ...)
  pairs <- column_pairs(d)
  used <- rbind(pairs, cbind(seq_len(d), seq_len(d)))
  box <- ggplot2::aes(xmin = .data$left, xmax = .data$right, ymin = .data$bottom, ymax = .data$top)
  frames <- cell(used[, 2], used[, 1], left = -Inf, right = Inf, bottom = -Inf, top = Inf)
  stack <- function(make) {
    tables <- lapply(layers, make, limits, cell)
    layer <- factor(rep(seq_along(layers), vapply(tables, nrow, 0L)), seq_along(layers))
    cbind(do.call(rbind, unname(tables)), layer = layer)
  }
  by_layer <- function(mapping, aesthetic) {
    if (length(layers) > 1) mapping[[aesthetic]] <- ggplot2::aes(.data$layer)[[1]]
    mapping
  }
  fixed <- function(aesthetic) if (length(layers) == 1) stats::setNames(list(col), aesthetic)
  bars <- list(by_layer(box, "fill"), stack(pair_bars), alpha = 0.75 / sqrt(length(layers)))
  new_plot(stack(pair_points)) +
    ggplot2::geom_rect(box, frames, fill = NA, colour = "grey75") +
    do.call(ggplot2::geom_rect, c(bars, fixed("fill"))) +
    do.call(ggplot2::geom_point, c(
      list(by_layer(ggplot2::aes(.data$x, .data$y), "colour")), fixed("colour"), style
    )) +
    (if (length(layers) > 1) {
      ggplot2::scale_colour_manual(
        NULL, values = col, labels = names(layers), aesthetics = c("colour", "fill"), drop = FALSE
      )
    }) +
    truth_lines(truth, limits, used, cell) + pairs_layout(labels)
}

#' Read the draws of a pair plot
#' @inheritParams pairplot
#' @return A named list of matrices with the same columns. If any is text, its attribute `labels`
#'   says what the numbers stand for.
#' @noRd
read_layers <- function(samples) {
  is_overlay <- !missing(samples) && rlang::is_bare_list(samples) && !all(lengths(samples) == 1)
  if (missing(samples)) as_table(samples, "samples")
  layers <- if (is_overlay) samples else list(samples)
  if (length(layers) > 8) abort("{.arg samples} has {length(layers)} elements, but takes up to 8.")
  args <- if (is_overlay) sprintf("samples[[%d]]", seq_along(layers)) else "samples"
  layers <- with_fixed_stream(lapply(layers, function(layer) {
    if (inherits(layer, "nsbi_prior")) {
      return(new_samples(sample_prior(layer, 2000), layer$param_names, parameter_kinds(layer)))
    }
    if (inherits(layer, "nsbi_posterior")) sample(layer, 2000) else layer
  }))
  first <- as_table(layers[[1]], args[1])
  ensure_panels(ncol(first), "samples", in_pairs = TRUE)
  others <- Map(as_table, layers[-1], args[-1], ncol(first), list(complete_names(colnames(first))))
  labels <- filled_names(first)
  kinds <- attr(layers[[1]], "kinds")
  for (j in kinds_with(kinds, "is_text")) {
    labels[j] <- paste0(labels[j], ": ", format_items(paste(kinds[[j]]$values, kinds[[j]]$labels)))
  }
  names <- rlang::names2(layers)
  structure(
    c(list(first), others), names = ifelse(nzchar(names), names, seq_along(names)), labels = labels
  )
}

#' The bars of a pair plot's histograms, each scaled to fill the range of its row
#' @param draws Matrix.
#' @inheritParams truth_lines
#' @noRd
pair_bars <- function(draws, limits, cell) {
  heights <- cbind(c(0, no_axis), limits[, -1])
  do.call(rbind, lapply(seq_len(ncol(draws)), function(j) {
    bars <- histogram_bars(draws[, j], limits[, j], min(30, 5 + floor(sqrt(nrow(draws)))))
    top <- heights[1, j] + diff(heights[, j]) * bars$count / max(1, bars$count)
    cell(j, j, left = bars$left, right = bars$right, bottom = heights[1, j], top = top)
  }))
}

#' The points of a pair plot
#' @inheritParams pair_bars
#' @noRd
pair_points <- function(draws, limits, cell) {
  pairs <- column_pairs(ncol(draws))
  shown <- thin_rows(draws, min(5000, 1e5 / max(1, nrow(pairs))))
  shown[t(t(shown) < limits[1, ] | t(shown) > limits[2, ])] <- NA
  stats::na.omit(cell(
    rep(pairs[, 2], each = nrow(shown)), rep(pairs[, 1], each = nrow(shown)),
    x = c(shown[, pairs[, 1]]), y = c(shown[, pairs[, 2]])
  ))
}

#' Validate the colours of some layers
#' @param col The argument's value, of any type.
#' @param n Integer.
#' @noRd
ensure_colours <- function(col, n) {
  col <- col %||% if (n == 1) "steelblue" else colours$layers[seq_len(n)]
  if (length(col) != n || inherits(try(grDevices::col2rgb(col), TRUE), "try-error")) {
    abort_argument(col, if (n == 1) "one colour" else paste(n, "colours"), "col")
  }
  unname(col)
}

#' Validate the ranges of a pair plot
#' @param limits The argument's value, of any type.
#' @param d Integer: the number of columns.
#' @param names Character vector or `NULL`.
#' @return A matrix with a column for each, or `NULL`.
#' @noRd
ensure_limits <- function(limits, d, names) {
  if (is.null(limits)) {
    return(NULL)
  }
  ends <- if (is.matrix(limits)) {
    t(limits)
  } else if (is.list(limits) && all(lengths(limits) == 2)) {
    do.call(cbind, as.list(limits))
  } else if (is.numeric(limits)) {
    matrix(limits)
  }
  if (is.numeric(ends) && nrow(ends) == 2) {
    ends <- ends[, match_names(colnames(ends), names, "limits") %||% TRUE, drop = FALSE]
    if (ncol(ends) == d && all(is.finite(ends) & ends[1, col(ends)] < ends[2, col(ends)])) {
      return(unname(ends))
    }
  }
  abort_argument(limits, paste("a list of", d, "increasing pairs, or a matrix of them"), "limits")
}

#' Validate how points are to be drawn
#' @param alpha The argument's value, of any type.
#' @param d Integer: the number of columns.
#' @param given List of further arguments for `geom_point()`.
#' @noRd
point_style <- function(alpha, d, given) {
  ensure_between(alpha, 0, 1)
  ensure_argument_names(given, c("size", "shape", "stroke", "fill", "position"), "The points take")
  utils::modifyList(list(alpha = alpha, size = 1.8 / sqrt(d), stroke = 0), given)
}

#' Layers that mark the truth in a pair plot
#' @param truth Matrix of one row, or `NULL`.
#' @param limits Matrix of two rows.
#' @param used Matrix of the column and the row of each panel.
#' @param cell Function that makes a data frame for some panels.
#' @noRd
truth_lines <- function(truth, limits, used, cell) {
  if (is.null(truth)) {
    return(NULL)
  }
  truth <- ifelse(c(truth) >= limits[1, ] & c(truth) <= limits[2, ], c(truth), NA)
  marks <- cell(used[, 2], used[, 1], x = truth[used[, 1]], y = truth[used[, 2]])
  across <- marks[used[, 1] != used[, 2] & !is.na(marks$y), ]
  list(
    ggplot2::geom_vline(
      ggplot2::aes(xintercept = .data$x), marks[!is.na(marks$x), ], colour = colours$truth
    ),
    ggplot2::geom_hline(ggplot2::aes(yintercept = .data$y), across, colour = colours$truth)
  )
}

#' The grid of a pair plot, with the labels where the axes' names would be
#' @param labels Character vector.
#' @noRd
pairs_layout <- function(labels) {
  crowded <- length(labels) > 4
  size <- ggplot2::rel(if (crowded) 0.65 else 0.8)
  width <- if (crowded) 18 else 60 / length(labels)
  list(
    ggplot2::facet_grid(
      ggplot2::vars(.data$row), ggplot2::vars(.data$column),
      scales = "free", switch = "both", drop = FALSE, labeller = panel_labeller(labels, width)
    ),
    ggplot2::scale_x_continuous(NULL, breaks = few_breaks),
    ggplot2::scale_y_continuous(NULL, breaks = function(limits) {
      if (diff(limits) > 2 * no_axis) few_breaks(limits) else numeric()
    }),
    ggplot2::theme(
      panel.grid.major = ggplot2::element_blank(), panel.spacing = ggplot2::unit(0.3, "lines"),
      axis.ticks = ggplot2::element_line(colour = "grey75"), strip.placement = "outside",
      axis.text = ggplot2::element_text(size = size),
      strip.text = ggplot2::element_text(size = size * 1.15)
    ),
    if (crowded) {
      turned <- max(nchar(labels, "bytes")) > 8
      ggplot2::theme(
        axis.text.x = ggplot2::element_text(angle = 90, hjust = 1, vjust = 0.5),
        strip.text.x = ggplot2::element_text(angle = 90 * turned, hjust = if (turned) 1 else 0.5),
        strip.text.y.left = ggplot2::element_text(angle = 0, hjust = 1)
      )
    },
    if (length(labels) == 1) ggplot2::theme(strip.text.y.left = ggplot2::element_blank())
  )
}
