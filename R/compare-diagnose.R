#' Check a comparison of models
#'
#' Reports how the comparison chose among runs that it did not train on, with equal chances for the
#' models. An error rate is no fault if the models give like data: the probabilities then say so. So
#' the check is of those probabilities, in ten bins for each model. It fails if a bin is off by more
#' than 0.02 beyond what chance allows.
#'
#' With an observation, each model also gets a [misspecification_test()] against up to 1,000 of its
#' runs. The check fails if all models are rejected.
#'
#' @param fit,x,object A fit from [compare_models()], or for `plot()` also its diagnosis.
#' @param x_obs An [observation][data-input], or `NULL`.
#' @param seed Not used, because the result is the same every time.
#' @param type String: `"confusion"` or `"calibration"`.
#' @param ... For `plot()`, arguments for `autoplot()`.
#' @inheritParams diagnose
#' @return A list of class `nsbi_comparison_diagnosis`:
#' * `passed`: whether no problem was found.
#' * `confusion`: a matrix of counts, with a row for each true model and a column for each choice.
#' * `error_rate`: the mean over the models of the share of their runs that went to another.
#' * `calibration`: a data frame with each `model`'s mean `predicted` probability in each bin, the
#'   `observed` share of the bin's `n` runs that were that model's, and its standard error `se`.
#' * `is_calibrated`: whether those agree.
#' * `misspecification`: a list of each model's test, or `NULL`.
#' @examples
#' labels <- rep(c("narrow", "wide"), 2000)
#' fit <- compare_models(model = labels, x = rnorm(4000, 0, 1:2))
#' diagnose(fit, x_obs = 4)
#' plot(fit, type = "calibration")
#' @export
diagnose.nsbi_comparison <- function(fit, ..., x_obs = NULL, alpha = 0.05, # nolint
                                     statistics = NULL, seed = NULL,
                                     threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  fit <- ensure_fit(fit)
  ensure_between(alpha, 0.001, 0.5)
  x <- if (!is.null(x_obs %||% fit[["x_obs"]])) {
    suppressWarnings(checked_observation(fit, x_obs), classes = "nsbi_unusual_observation")
  }
  ensure_statistics(statistics, x)
  tests <- if (!is.null(x)) model_fits(fit, x, statistics, engine_options(threads))
  bins <- fit$performance$calibration
  allowed <- 0.02 + bins$se * stats::qnorm(alpha / 4 / nrow(bins), lower.tail = FALSE)
  is_calibrated <- all(abs(bins$observed - bins$predicted) <= allowed)
  is_rejected <- vapply(tests, function(test) isTRUE(test$p_value <= alpha / 2), NA)
  structure(class = "nsbi_comparison_diagnosis", c(
    list(
      passed = is_calibrated && (is.null(tests) || !all(is_rejected)),
      error_rate = error_rate(fit), is_calibrated = is_calibrated, misspecification = tests,
      rejected = names(tests)[is_rejected]
    ),
    fit$performance
  ))
}

#' The mean over a comparison's models of the share of their runs that it gives to another
#' @param fit A comparison.
#' @noRd
error_rate <- function(fit) {
  1 - mean(diag(proportions(fit$performance$confusion, 1)), na.rm = TRUE)
}

#' @export
print.nsbi_comparison_diagnosis <- function(x, ...) {
  cat("<nsbi_comparison_diagnosis>", if (x$passed) "No problem found\n" else "Problems found\n")
  print(x$confusion)
  cat(sprintf("The wrong model is the most probable for %.1f%% of runs.\n", 100 * x$error_rate))
  writeLines(if (x$is_calibrated) {
    "The probabilities are calibrated."
  } else {
    "The probabilities are not calibrated. Use more simulations, or fewer and better outputs."
  })
  for (name in names(Filter(length, x$misspecification))) {
    test <- x$misspecification[[name]]
    writeLines(paste0(
      name, if (name %in% x$rejected) " is unlikely to give" else " can give",
      " the observation (p-value ", format_p(test$p_value), ")",
      if (name %in% x$rejected) paste(": it is unusual in", describe_unusual(test)), "."
    ))
  }
  invisible(x)
}

#' @export
print.nsbi_comparison <- function(x, ...) {
  fit <- ensure_fit(x, "x")
  models <- fit$models
  failed <- ifelse(models$failed > 0, paste(",", big(models$failed), "failed"), "")
  mass <- sprintf(", from %.2g%% of its prior", 100 * models$prior_mass)
  runs <- paste0(big(models$runs), " runs", failed, ifelse(models$prior_mass < 1, mass, ""))
  print_fields("<nsbi_comparison> Neural comparison of models", c(
    stats::setNames(runs, models$model),
    format_data(fit),
    reads = if (!is.null(fit$de[["view"]])) format_view(fit$de$view),
    `error rate` = sprintf("%.1f%% of held-out runs", 100 * error_rate(fit))
  ))
  invisible(x)
}

#' @export
summary.nsbi_comparison <- function(object, ...) diagnose(object, ...)

#' @rdname diagnose.nsbi_comparison
#' @export
plot.nsbi_comparison <- function(x, ...) show_plot(ggplot2::autoplot(x, ...))

#' @rdname diagnose.nsbi_comparison
#' @method autoplot nsbi_comparison
#' @rawNamespace S3method(ggplot2::autoplot, nsbi_comparison)
#' @rawNamespace S3method(ggplot2::autoplot, nsbi_comparison_diagnosis, autoplot.nsbi_comparison)
#' @rawNamespace S3method(plot, nsbi_comparison_diagnosis, plot.nsbi_comparison)
autoplot.nsbi_comparison <- function(object, type = c("confusion", "calibration"), ...) { # nolint
  ensure_dots_empty(...)
  found <- object[["performance"]] %||% object
  if (ensure_choice(type, c("confusion", "calibration")) == "confusion") {
    shares <- as.data.frame(as.table(proportions(found$confusion, 1)), responseName = "share")
    return(
      share_tiles(shares, "chosen", "true", "share") +
        ggplot2::labs(x = "Most probable model", y = "True model", fill = "Share of its runs")
    )
  }
  bins <- found$calibration
  bins$panel <- panel_column(levels(bins$model))[bins$model]
  new_plot(bins, .data$predicted, .data$observed) +
    ggplot2::geom_abline(colour = colours$reference) +
    ggplot2::geom_pointrange(
      ggplot2::aes(
        ymin = pmax(.data$observed - 2 * .data$se, 0), ymax = pmin(.data$observed + 2 * .data$se, 1)
      ),
      colour = colours$estimate, size = 0.2
    ) +
    panels(levels(bins$model)) + unit_axis(ggplot2::scale_x_continuous, "Probability given") +
    unit_axis(ggplot2::scale_y_continuous, "Share that were this model")
}
