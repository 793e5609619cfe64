format_version <- 1L

#' Assemble a fit
#' @param class String.
#' @param prior A prior.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param de List from `fit_density()`.
#' @param device String.
#' @noRd
new_fit <- function(class, prior, simulations, de, device) {
  x_names <- complete_names(colnames(simulations$x))
  warps <- de$transforms$context_warps
  constant <- which(is.infinite(warps[, "scale"]))
  if (length(constant) > 0) {
    warn(
      "The simulated data are constant in column{?s} {column_labels(x_names, constant)}, which the
       fit ignores.",
      "nsbi_constant_columns"
    )
  }
  param_names <- complete_names(colnames(simulations$theta))
  if (!is.null(match_names(param_names, prior$param_names, "theta"))) param_names <- NULL
  structure(
    list(
      prior = prior, sim_args = attr(simulations, "sim_args") %||% list(),
      density_estimator = de$model$type, device = device,
      dim_theta = prior$dim, dim_x = ncol(simulations$x),
      param_names = param_names %||% prior$param_names, x_names = x_names,
      n_simulations = nrow(simulations$x), n_dropped = simulations$n_dropped,
      de = de, x_range = data_range(simulations$x, warps), format_version = format_version
    ),
    class = class
  )
}

#' Check that a fit is whole, and of a format that this release reads
#' @param fit The argument's value, of any type.
#' @param arg String: how messages name it.
#' @noRd
check_fit <- function(fit, arg = "fit") {
  check_class(fit, "nsbi_npe", "a fit from `npe()`", arg)
  version <- if (is.list(fit)) fit[["format_version"]]
  if (!rlang::is_scalar_integerish(version, finite = TRUE)) {
    abort(c(
      "{.arg {arg}} has no format version, so this package did not make it.",
      i = "A fit from the pure-R neuralsbi 0.x has to be trained again."
    ), "nsbi_fit_error")
  }
  if (version > format_version) {
    abort(c(
      "{.arg {arg}} has format version {version}, and this release reads up to {format_version}.",
      i = "Update neuralsbi."
    ), "nsbi_fit_error")
  }
  withCallingHandlers(engine_check(fit$de), error = function(error) {
    abort("{.arg {arg}} is damaged. Load another copy, or train it again.", "nsbi_fit_error",
          parent = error)
  })
  fit
}

#' Describe a fit
#'
#' @param x,object A fit from [npe()].
#' @param ... Not used.
#' @return `print()` returns the fit invisibly. `summary()` prints it, and invisibly returns a list:
#' * `density_estimator`, `dim_theta`, `dim_x`, `n_simulations`: as in the fit.
#' * `best_val_loss`, `epochs_trained`: `NA` for `"linear_gaussian"`.
#' * `n_weights`: the network's weights and biases, counting masked entries.
#' @examples
#' fit <- npe(prior_normal(0), function(theta) rnorm(1, theta), max_epochs = 20)
#' summary(fit)$n_weights
#' @export
summary.nsbi_npe <- function(object, ...) {
  check_dots_empty(...)
  print(object)
  invisible(fit_summary(object))
}

#' @rdname summary.nsbi_npe
#' @export
print.nsbi_npe <- function(x, ...) {
  about <- fit_summary(x)
  print_fields("<nsbi_npe> Neural posterior estimate", c(
    estimator = paste0(
      x$density_estimator, if (about$n_weights > 0) paste0(", ", big(about$n_weights), " weights")
    ),
    parameters = format_columns(x$dim_theta, x$param_names),
    outputs = format_columns(x$dim_x, x$x_names),
    simulations = paste0(
      big(x$n_simulations), if (x$n_dropped > 0) paste0(", and ", big(x$n_dropped), " dropped")
    ),
    emulated = if (isTRUE(x$de$n_emulated > 0)) big(x$de$n_emulated),
    training = if (about$n_weights > 0) {
      sprintf("%d epochs, best validation loss %.3f", about$epochs_trained, about$best_val_loss)
    }
  ))
  invisible(x)
}

#' The figures of `summary()`
#' @param fit A fit.
#' @noRd
fit_summary <- function(fit) {
  c(unclass(fit)[c("density_estimator", "dim_theta", "dim_x", "n_simulations")], list(
    best_val_loss = fit$de$best_val_loss %||% NA_real_,
    epochs_trained = nrow(fit$de$history) %||% NA_integer_,
    n_weights = sum(lengths(fit$de$weights))
  ))
}
