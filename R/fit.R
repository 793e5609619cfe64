format_version <- 2L
max_kept_values <- 5e6
fit_classes <- c("nsbi_npe", "nsbi_nle", "nsbi_nje", "nsbi_nre")

#' Which of `fit_classes` a fit has
#' @param fit A fit.
#' @noRd
fit_class <- function(fit) {
  intersect(class(fit), fit_classes)
}

#' Assemble a fit
#' @param class String.
#' @param prior A prior.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param de List from `fit_density()`.
#' @param ... Named fields, of any type, that only this class has.
#' @param shape List from `data_shape()`.
#' @param unlabelled Matrix of other data sets that it has learned from, or `NULL`.
#' @noRd
new_fit <- function(class, prior, simulations, de, ..., shape = data_shape(simulations),
                    unlabelled = NULL) {
  x <- simulations$x
  x_range <- data_range(data_features(x), data_features(unlabelled))
  if (is.list(x)) shape$x_lengths <- range(shape$x_lengths, sequence_lengths(rbind(x, unlabelled)))
  constant <- if (!is.list(x)) {
    Filter(function(j) is_constant(x[, j]), which(is.infinite(x_range$warps[, "scale"])))
  }
  if (length(constant) > 0) {
    warn(
      "The simulated data are constant in column{?s} {column_labels(shape$x_names, constant)}, which
       the fit ignores.",
      "nsbi_constant_columns"
    )
  }
  param_names <- complete_names(colnames(simulations$theta))
  if (!is.null(match_names(param_names, prior$param_names, "theta"))) param_names <- NULL
  values <- length(simulations$theta) + if (is.list(x)) sum(as.double(lengths(x))) else length(x)
  is_kept <- !is.null(de$held_out) && values <= max_kept_values
  fields <- list(
    prior = prior, sim_args = attr(simulations, "sim_args") %||% list(),
    ..., backend = if (is.null(de[["device"]])) "native" else "torch",
    device = de[["device"]] %||% "cpu", dim_theta = prior$dim,
    param_names = param_names %||% prior$param_names,
    n_simulations = nrow(x), n_dropped = simulations$n_dropped,
    de = de[names(de) != "device"], x_range = x_range,
    theta_reference = unname(simulations$theta[1, , drop = FALSE]),
    theta_range = vapply(seq_len(prior$dim), function(j) range(simulations$theta[, j]), c(0, 0)),
    simulations = if (is_kept) unclass(plain_simulations(simulations)),
    format_version = format_version
  )
  structure(c(fields, shape), class = class)
}

#' Check that a fit is whole, and of a format that this release reads
#' @param fit The argument's value, of any type.
#' @param arg String: how messages name it.
#' @noRd
check_fit <- function(fit, arg = "fit") {
  check_class(fit, fit_classes, "a fit from `npe()`, `nle()`, `nje()` or `nre()`", arg)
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
summary.nsbi_npe <- function(object, ...) {
  check_dots_empty(...)
  print(object)
  invisible(fit_summary(object))
}

#' @rdname summary.nsbi_npe
#' @export
print.nsbi_npe <- function(x, ...) {
  about <- fit_summary(x)
  learned <- c(
    nsbi_npe = "posterior", nsbi_nle = "likelihood", nsbi_nje = "joint", nsbi_nre = "ratio"
  )
  print_fields(sprintf("<%s> Neural %s estimate", class(x)[1], learned[[fit_class(x)]]), c(
    estimator = paste0(
      format_estimator(x$de),
      if (about$n_weights > 0) paste0(", ", big(about$n_weights), " weights")
    ),
    parameters = format_columns(x$dim_theta, x$param_names),
    outputs = paste0(
      format_columns(x$dim_x, x$x_names),
      if (reads_series(x)) " for each step" else if (reads_sequences(x)) " for each row"
    ),
    lengths = if (reads_sequences(x)) format_range(x$x_lengths),
    covariates = if (!is.null(x[["covariates"]])) format_items(colnames(x$covariates)),
    missing = if (!is.null(x[["missing"]])) sprintf("up to %.0f%%", 100 * x$missing$share),
    types = if (!is.null(x[["x_types"]])) format_items(x$x_types),
    simulations = format_trials(x$n_simulations, x$n_dropped, 1),
    rounds = if (is_sequential(x)) paste(length(x$rounds), "of", x$method, "at one observation"),
    emulated = if (isTRUE(x$de$n_emulated > 0)) big(x$de$n_emulated),
    training = if (!is.na(about$epochs_trained)) {
      sprintf("%d epochs, best validation loss %.3f", about$epochs_trained, about$best_val_loss)
    }
  ))
  invisible(x)
}

#' @export
print.nsbi_nle <- print.nsbi_npe

#' @export
print.nsbi_nje <- print.nsbi_npe

#' @export
print.nsbi_nre <- print.nsbi_npe

#' @export
summary.nsbi_nle <- summary.nsbi_npe

#' @export
summary.nsbi_nje <- summary.nsbi_npe

#' @export
summary.nsbi_nre <- summary.nsbi_npe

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
