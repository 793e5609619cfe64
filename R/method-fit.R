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
  x_range <- data_range(x, unlabelled, colnames(shape[["covariates"]]))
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
