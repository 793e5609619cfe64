#' Plot a result
#'
#' [ggplot2::autoplot()] builds a figure, to which you can add layers, scales and themes. `plot()`
#' draws the same figure, and returns it invisibly.
#'
#' | Object | Figure |
#' |---|---|
#' | a fit | the training and validation loss in each epoch |
#' | draws, or a [posterior()] | a [pairplot()], or the traces of the chains |
#' | [sbc()], [diagnose()] | those of [plot_sbc()], for all parameters |
#' | [tarp()] | that of [plot_tarp()] |
#' | [lc2st()], [misspecification_test()] | the statistic against its null distribution |
#'
#' @inheritSection pairplot Labels
#' @param x,object One of the objects above.
#' @param type String. For calibration: `"ecdf_diff"`, `"ecdf"`, `"histogram"`, `"coverage"`,
#'   `"joint_coverage"`, `"recovery"` or `"data_averaged"`. For draws: `"pairs"` or `"trace"`.
#' @param n Whole number of draws.
#' @param ... For `plot()`, arguments for `autoplot()`. For draws, those of [pairplot()]. With any
#'   other argument, `plot()` treats draws as a plain matrix.
#' @inheritParams plot_sbc
#' @return A ggplot.
#' @examples
#' simulator <- function(mu) rnorm(1, mu)
#' fit <- npe(prior_normal(c(mu = 0)), simulator, max_epochs = 20, seed = 1)
#' plot(fit)
#' ggplot2::autoplot(sbc(fit, simulator, seed = 1), type = "histogram") + ggplot2::ggtitle("Ranks")
#' @export
plot.nsbi_sbc <- function(x, ...) {
  show_plot(ggplot2::autoplot(x, ...))
}

#' @rdname plot.nsbi_sbc
#' @method autoplot nsbi_sbc
#' @rawNamespace S3method(ggplot2::autoplot, nsbi_sbc)
autoplot.nsbi_sbc <- function(object, type = "ecdf_diff", param = NULL, bins = 20L, ...) { # nolint
  ensure_dots_empty(...)
  result <- as_result(object, "sbc")
  type <- ensure_choice(type, c(
    "ecdf_diff", "ecdf", "histogram", "coverage", "joint_coverage", "recovery", "data_averaged"
  ))
  bins <- ensure_bins(bins)
  if (type %in% c("recovery", "data_averaged")) {
    return(recovery_plot(result, pick_columns(param, result$theta), type == "data_averaged"))
  }
  columns <- pick_columns(param, result$ranks)
  ranks <- result$ranks[, columns, drop = FALSE]
  labels <- filled_names(result$ranks)[columns]
  switch(type,
    histogram = rank_histogram(ranks, labels, result$n_posterior_samples, bins),
    coverage = coverage_plot(expected_coverage(result)[c(1, 1 + columns)], labels, result$n_sbc),
    joint_coverage = coverage_plot(
      expected_coverage(result, type = "joint"), "All parameters", result$n_sbc
    ),
    rank_ecdf(ranks, labels, result$n_posterior_samples, type == "ecdf_diff")
  )
}

#' @rawNamespace S3method(ggplot2::autoplot, nsbi_diagnosis)
autoplot.nsbi_diagnosis <- function(object, ...) { # nolint
  ggplot2::autoplot(object$sbc %||% object$predictive %||% object$misspecification, ...)
}

#' @rawNamespace S3method(ggplot2::autoplot, nsbi_tarp)
autoplot.nsbi_tarp <- function(object, ...) { # nolint
  ensure_dots_empty(...)
  coverage_plot(tarp_curve(object), "TARP", object$n_tarp)
}

#' @rawNamespace S3method(ggplot2::autoplot, nsbi_lc2st)
#' @rawNamespace S3method(ggplot2::autoplot, nsbi_misspecification, autoplot.nsbi_lc2st)
autoplot.nsbi_lc2st <- function(object, ...) { # nolint
  ensure_dots_empty(...)
  statistic <- if (inherits(object, "nsbi_lc2st")) "Local C2ST statistic" else "Squared MMD"
  label <- paste0(statistic, ", with p-value ", format_p(object$p_value))
  observed_plot(cbind(object$null), cbind(object$statistic), label, 30) +
    ggplot2::labs(caption = paste(collapse = "\n", c(
      "The null distribution in blue, and the observed value in orange.",
      if (object$p_value <= 0.05) sprintf("Unusual in %s", object$unusual)
    )))
}

#' @rdname plot.nsbi_sbc
#' @method autoplot nsbi_samples
#' @rawNamespace S3method(ggplot2::autoplot, nsbi_samples)
autoplot.nsbi_samples <- function(object, type = c("pairs", "trace"), ...) { # nolint
  build <- if (ensure_choice(type, c("pairs", "trace")) == "pairs") pairs_plot else trace_plot
  build(object, ...)
}

#' @rdname plot.nsbi_sbc
#' @method autoplot nsbi_posterior
#' @rawNamespace S3method(ggplot2::autoplot, nsbi_posterior)
autoplot.nsbi_posterior <- function(object, ..., n = 2000L) { # nolint
  ggplot2::autoplot(sample(object, n = n), ...)
}

#' @rawNamespace S3method(ggplot2::autoplot, nsbi_fit)
autoplot.nsbi_fit <- function(object, ...) { # nolint
  ensure_dots_empty(...)
  history <- ensure_fit(object, "object")$de$history
  if (NROW(history) == 0) {
    abort("This fit has a closed form, so it has no loss to plot. To check it, use {.fn diagnose}.")
  }
  losses <- data.frame(
    epoch = seq_len(nrow(history)), loss = c(history$train_loss, history$val_loss),
    rows = rep(c("Training", "Validation"), each = nrow(history))
  )
  losses <- losses[is.finite(losses$loss), ]
  # The first epochs are so far above the rest that they would hide them.
  later <- losses$loss[losses$epoch > 0.03 * nrow(history)]
  new_plot(losses, .data$epoch, .data$loss, colour = .data$rows) +
    (if (nrow(history) > 1) ggplot2::geom_line(linewidth = 0.6) else ggplot2::geom_point()) +
    ggplot2::scale_colour_manual(NULL, values = c(colours$estimate, colours$truth)) +
    ggplot2::coord_cartesian(ylim = range(later, min(losses$loss))) +
    ggplot2::labs(x = "Epoch", y = "Loss")
}

#' Each chain's draws in order
#' @inheritParams pairplot
#' @noRd
trace_plot <- function(samples, labels = NULL, ...) {
  ensure_dots_empty(...)
  chains <- attr(samples, "n_chains") %||% 1
  draws <- as_table(samples, "samples")
  labels <- ensure_labels(labels, draws, "theta")
  turn <- seq_len(nrow(draws)) - 1
  data <- stack_panels(
    labels, value = draws, iteration = turn %/% chains + 1, chain = turn %% chains + 1
  )
  geom <- if (nrow(draws) > chains) ggplot2::geom_line else ggplot2::geom_point
  new_plot(data, .data$iteration, .data$value, colour = factor(.data$chain)) +
    geom(alpha = if (chains > 4) 0.5 else 0.8) + panels(labels, "free_y") +
    ggplot2::scale_colour_viridis_d(
      "Chain", end = 0.9, guide = if (chains %in% 2:8) "legend" else "none"
    ) +
    ggplot2::scale_x_continuous("Iteration", breaks = few_breaks) + ggplot2::labs(y = NULL)
}

#' @export
plot.nsbi_samples <- function(x, ...) {
  # Scripts plot two columns with the arguments of base graphics.
  own <- c(setdiff(formal_names(pairs_plot), "..."), "type", "size", "shape")
  given <- list(...)
  is_own <- all(rlang::names2(given) %in% own) && all(nchar(given[["type"]]) > 1)
  if (is_own) plot.nsbi_sbc(x, ...) else NextMethod()
}

# Every other result is drawn in the same way, from its `autoplot()`.
#' @rawNamespace S3method(plot, nsbi_diagnosis, plot.nsbi_sbc)
#' @rawNamespace S3method(plot, nsbi_lc2st, plot.nsbi_sbc)
#' @rawNamespace S3method(plot, nsbi_misspecification, plot.nsbi_sbc)
#' @rawNamespace S3method(plot, nsbi_posterior, plot.nsbi_sbc)
#' @rawNamespace S3method(plot, nsbi_tarp, plot.nsbi_sbc)
#' @export
plot.nsbi_fit <- plot.nsbi_sbc
