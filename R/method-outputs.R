# The outputs of a fit that is a density of them.

#' Describe the outputs of simulations, and find those that follow from others
#'
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param is_gaussian Flag: does the estimator model real values only?
#' @inheritParams describe_columns
#' @noRd
describe_outputs <- function(simulations, types, n_covariates, is_gaussian) {
  x <- simulations$x
  types[which(are_derived(x, ncol(x) - n_covariates))] <- "derived"
  derived <- which(types == "derived")
  if (length(derived) == length(types)) abort("{.arg x_types} leaves no output to model.")
  columns <- describe_columns(x, simulations$theta, types, n_covariates)
  for (j in derived) columns[[j]]$rule <- flag_rule(x, j, setdiff(seq_len(ncol(x)), derived))
  if (is_gaussian) gaussian_columns(columns, types, colnames(x)) else columns
}

#' The descriptions of a fit's outputs, if it is a density of them, and otherwise `NULL`
#'
#' @param fit A fit or `NULL`.
#' @noRd
described_outputs <- function(fit) {
  if (is.null(fit[["x_types"]])) {
    return(NULL)
  }
  # Before format 3 the engine modelled each column as it is. A joint density's come last.
  fit[["x_columns"]] %||%
    unname(Map(new_column, fit$x_types, utils::tail(fit$de$transforms$domain, length(fit$x_types))))
}

#' Trials as a fit's estimator takes them, with any covariates last
#'
#' @param x Matrix of trials.
#' @param fit A fit from `nle()`, `nje()` or `nre()`.
#' @return A list of the matrix `x` and each row's `log_jacobian`, which no parameter changes.
#' @noRd
encode_trials <- function(x, fit) {
  columns <- described_outputs(fit)
  if (is.null(columns)) {
    return(list(x = x, log_jacobian = numeric(nrow(x))))
  }
  encoded <- encode_columns(x, columns)
  encoded$x <- cbind(encoded$x, x[, -seq_along(columns), drop = FALSE])
  encoded
}
