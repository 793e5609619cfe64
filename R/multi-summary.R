#' Summarise and plot a multilevel model
#'
#' The draws of a [multilevel()] model are [draws like any others][summary.nsbi_samples], with a
#' column for each variable. They print the variables of the population, with their R-hat and
#' effective sample size, and the number of divergent trajectories. Given the model itself, these
#' methods first draw from it.
#'
#' @param object The draws of a [multilevel()] model, or the model.
#' @param probs Numeric vector of probabilities, for the quantiles.
#' @param level Character vector: `"population"` or the names of groupings. `NULL` means all, or for
#'   a plot all groupings.
#' @param n Whole number of draws to make, if none are given.
#' @param type String: a `"forest"` plot of each level's coefficients, with 50 and 95% intervals, or
#'   the `"pairs"` or the `"trace"` of the population's variables. A level's coefficient is its
#'   effect plus any fixed one of that name, whose median the line marks.
#' @param ... For `summary()`, arguments for [sample()]. For `"pairs"`, those of [pairplot()].
#' @return `summary()` gives a data frame with a row for each variable: its name as `parameter`, its
#'   `level`, `mean`, `sd`, quantiles, `rhat` and `ess_bulk`. `autoplot()` gives a ggplot, which
#'   `plot()` draws.
#' @examples
#' simulator <- function(mu) c(extra = rnorm(1, mu))
#' fit <- nle(prior_normal(c(mu = 0), 3), simulator, density_estimator = "linear_gaussian")
#' draws <- sample(multilevel(fit, sleep, mu ~ group + (1 | ID)), seed = 1)
#' summary(draws, probs = c(0.05, 0.95), level = "ID")
#' plot(draws)
#' @export
summary.nsbi_multilevel <- function(object, probs = c(0.025, 0.25, 0.5, 0.75, 0.975), ...,
                                    level = NULL, n = 1000L) {
  ensure_probabilities(probs, least = 0)
  levels <- variable_levels(model_of(object))
  ensure_known_names(level, unique(levels), "level", "level")
  draws <- multilevel_draws(object, n, ...)
  kept <- levels %in% (level %||% levels)
  figures <- summary(new_samples(draws[, kept, drop = FALSE], colnames(draws)[kept]), probs)
  mixing <- attr(draws, "diagnostics")[kept, c("rhat", "ess_bulk")]
  data.frame(figures[1], level = levels[kept], figures[-1], mixing, row.names = NULL,
             check.names = FALSE)
}

#' For each of a model's variables, `"population"` or its grouping
#' @param model A multilevel posterior.
#' @noRd
variable_levels <- function(model) {
  groups <- lapply(model$parts, function(part) rep(part$group, length(part$variables)))
  c(rep("population", length(population_names(model))), unlist(groups))
}

#' @export
print.nsbi_multilevel_samples <- function(x, ...) {
  model <- attr(x, "model")
  mixing <- attr(x, "diagnostics")
  levels <- variable_levels(model)
  writeLines(
    cli::pluralize("<nsbi_multilevel_samples> {nrow(x)} draw{?s} of {ncol(x)} variable{?s}")
  )
  figures <- summary(x, c(0.025, 0.975), level = "population")[-2]
  figures$rhat <- sprintf("%.2f", figures$rhat)
  figures$ess_bulk <- round(figures$ess_bulk)
  print(data.frame(figures[-1], row.names = figures$parameter), digits = 3)
  sizes <- group_sizes(model)
  writeLines(c(
    vapply(names(sizes), function(group) {
      own <- mixing[levels == group, ]
      sprintf(
        "%s: %s levels, with R-hat up to %.2f and ESS down to %.0f", group, big(sizes[[group]]),
        max(own$rhat), min(own$ess_bulk)
      )
    }, ""),
    paste("Divergent trajectories:", big(attr(mixing, "n_divergent")))
  ))
  invisible(x)
}

#' @rdname summary.nsbi_multilevel
#' @method autoplot nsbi_multilevel
#' @rawNamespace S3method(ggplot2::autoplot, nsbi_multilevel)
#' @rawNamespace S3method(plot, nsbi_multilevel, plot.nsbi_sbc)
autoplot.nsbi_multilevel <- function(object, type = c("forest", "pairs", "trace"), ..., # nolint
                                     level = NULL, n = 1000L) {
  model <- model_of(object)
  groups <- names(group_sizes(model))
  type <- if (missing(type) && length(groups) == 0) "pairs" else type
  type <- ensure_choice(type, c("forest", "pairs", "trace"))
  ensure_known_names(level, groups, "level", "grouping")
  if (type == "forest" && length(groups) == 0) {
    abort("The model has no grouping, so it has no forest plot. Use {.code type = \"pairs\"}.")
  }
  draws <- multilevel_draws(object, n)
  if (type == "forest") {
    ensure_dots_empty(...)
    return(forest_plot(model, draws, level %||% groups))
  }
  names <- population_names(model)
  population <- new_samples(draws[, names, drop = FALSE], names)
  ggplot2::autoplot(structure(population, n_chains = attr(draws, "n_chains")), type, ...)
}

#' Each level's coefficients, in a panel for each
#' @param draws Matrix.
#' @param groups Character vector.
#' @inheritParams variable_levels
#' @noRd
forest_plot <- function(model, draws, groups) {
  names <- parameter_labels(model$fit$param_names, model$fit$dim_theta)
  parts <- Filter(function(part) isTRUE(part$group %in% groups), model$parts)
  tables <- lapply(parts, function(part) {
    do.call(rbind, lapply(seq_along(part$coefs), function(j) {
      name <- paste0(names[part$parameter], "_", part$coefs[j])
      fixed <- rowSums(draws[, colnames(draws) == paste0("b_", name), drop = FALSE])
      data.frame(
        panel = paste(name, "by", part$group), level = part$levels,
        reference = stats::median(fixed),
        interval_ends(draws[, part$variables[, j], drop = FALSE] + fixed)
      )
    }))
  })
  interval_plot(do.call(rbind, tables), "Coefficient, on the scale of its link") +
    ggplot2::geom_vline(ggplot2::aes(xintercept = .data$reference), colour = colours$reference)
}

#' The median and the central 50 and 95% intervals of each column, as the rows of a data frame
#' @param values Matrix.
#' @noRd
interval_ends <- function(values) {
  probs <- c(0.025, 0.25, 0.5, 0.75, 0.975)
  ends <- t(apply(unname(values), 2, stats::quantile, probs, names = FALSE, na.rm = TRUE))
  data.frame(name_columns(ends, summary_names(probs)[-(1:2)]))
}

#' Intervals, one above the other
#' @param table Data frame of `panel`, `level` and the columns of `interval_ends()`.
#' @param label String: that of the horizontal axis.
#' @noRd
interval_plot <- function(table, label) {
  labels <- unique(table$panel)
  is_crowded <- max(table(table$panel)) > 40
  table$panel <- factor(table$panel, labels)
  table$level <- factor(table$level, rev(unique(table$level)))
  interval <- function(from, to, width) {
    ggplot2::geom_linerange(
      ggplot2::aes(xmin = .data[[from]], xmax = .data[[to]]), colour = colours$estimate,
      linewidth = width
    )
  }
  new_plot(table, .data$q50, .data$level) + interval("q2.5", "q97.5", 0.3) +
    interval("q25", "q75", 1) + ggplot2::geom_point(colour = colours$estimate, size = 1.2) +
    panels(labels, "free")[[1]] + ggplot2::labs(x = label, y = NULL) +
    (if (is_crowded) ggplot2::scale_y_discrete(breaks = NULL))
}
