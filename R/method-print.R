#' Describe a fit
#'
#' @aliases summary.nsbi_npe print.nsbi_npe
#' @param x,object A fit from [npe()], [nle()], [nje()] or [nre()].
#' @param ... Not used.
#' @return `print()` returns the fit invisibly. `summary()` prints it, and invisibly returns a list:
#' * `density_estimator` or `classifier`, `dim_theta`, `dim_x`, `n_simulations`: as in the fit.
#' * `best_val_loss`, `epochs_trained`: `NA` for `"linear_gaussian"` and `"logistic"`.
#' * `n_weights`: the network's weights and biases, counting masked entries.
#' @examples
#' fit <- npe(prior_normal(0), function(theta) rnorm(1, theta), max_epochs = 20)
#' summary(fit)$n_weights
#' @export
summary.nsbi_fit <- function(object, ...) {
  ensure_dots_empty(...)
  print(object)
  invisible(fit_summary(object))
}

#' @rdname summary.nsbi_fit
#' @export
print.nsbi_fit <- function(x, ...) {
  fit <- ensure_fit(x, "x")
  about <- fit_summary(fit)
  print_fields(sprintf("<%s> Neural %s estimate", class(x)[1], fit$spec$method$learns), c(
    estimator = paste0(
      format_estimator(x$de),
      if (about$n_weights > 0) paste0(", ", big(about$n_weights), " weights")
    ),
    parameters = format_columns(x$dim_theta, x$param_names),
    prior = if (!is.null(fit[["proposal"]])) "reached by weights from a proposal",
    format_data(fit),
    format_outputs(fit),
    simulations = format_kept(x$n_simulations, x$n_dropped, 1),
    rounds = if (is_sequential(x)) paste(length(x$rounds), "of", x$method, "at one observation"),
    reads = if (!is.null(fit$de[["view"]])) format_view(fit$de$view),
    emulated = if (isTRUE(x$de$n_emulated > 0)) big(x$de$n_emulated),
    training = if (!is.na(about$epochs_trained)) {
      sprintf("%d epochs, best validation loss %.3f", about$epochs_trained, about$best_val_loss)
    },
    format_calibration(fit)
  ))
  invisible(x)
}

#' The lines on the data that a fit takes
#' @param fit A fit.
#' @noRd
format_data <- function(fit) {
  c(
    format(fit$form),
    covariates = if (!is.null(fit[["covariates"]])) format_items(colnames(fit$covariates)),
    missing = if (!is.null(fit[["missing"]])) sprintf("up to %.0f%%", 100 * fit$missing$share)
  )
}

#' The figures of `summary()`
#' @param fit A fit.
#' @noRd
fit_summary <- function(fit) {
  fields <- c("density_estimator", "classifier", "dim_theta", "dim_x", "n_simulations")
  c(unclass(fit)[intersect(fields, names(fit))], list(
    best_val_loss = fit$de$best_val_loss %||% NA_real_,
    epochs_trained = nrow(fit$de$history) %||% NA_integer_,
    n_weights = sum(unlist(lapply(networks_of(fit$de), function(member) lengths(member$weights))))
  ))
}

#' The types of a fit's outputs, with a line for each of which there is more to say
#'
#' @param fit A fit.
#' @noRd
format_outputs <- function(fit) {
  columns <- fit[["x_columns"]]
  labels <- fit$x_names %||% paste0("x", seq_len(fit$dim_x))
  words <- vapply(columns, format_column, "", labels)
  special <- which(words != column_types(columns))
  shown <- utils::head(special, 8)
  c(
    types = if (length(columns) > 0) format_items(fit$x_types),
    stats::setNames(words[shown], sprintf("  %s", labels[shown])),
    `  others` = if (length(special) > 8) "see `fit$x_columns`"
  )
}

#' The lines on what a fit does about its own error, and on how well that worked
#' @param fit A fit.
#' @noRd
format_calibration <- function(fit) {
  powers <- fit[["recalibration"]]
  share <- 100 * fit[["coverage"]]$share
  c(
    replicas = if (!is.null(fit[["replicas"]])) {
      paste(length(fit$replicas), if (fit$spec$method$learns != "posterior") {
        "more, on halves of the simulations, whose posteriors are pooled"
      } else {
        "more, which held out other simulations and are mixed in"
      })
    },
    recalibrated = if (!is.null(powers)) {
      sprintf("blend %.2f, widening %.2f", powers[["blend"]], powers[["widening"]])
    },
    coverage = if (length(share) > 0) {
      sprintf(
        "90%% intervals hold the truth in %.0f%% (+/- %.0f) of %s unseen simulations",
        mean(share), 30 / sqrt(fit$coverage$n), big(fit$coverage$n)
      )
    }
  )
}
