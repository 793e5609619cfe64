# Covariates are known quantities that the simulator takes and the fit conditions on. They are the
# last columns of the data, and constant within a sequence. Simulations name them in an attribute.

#' Check how covariates are to be drawn
#' @param covariates The argument's value, of any type.
#' @param prior A prior.
#' @param simulator Function.
#' @return `NULL`, a prior or a matrix of the rows to choose from.
#' @noRd
ensure_covariates <- function(covariates, prior, simulator) {
  if (is.null(covariates)) {
    return(NULL)
  }
  if (rlang::is_bare_list(covariates) && rlang::is_named(covariates)) {
    ensure_size(prod(lengths(covariates)), length(covariates), "covariates")
    covariates <- expand.grid(covariates, stringsAsFactors = FALSE)
  }
  if (is.data.frame(covariates) || is.matrix(covariates)) {
    covariates <- as_table(covariates, "covariates")
  }
  names <- complete_names(covariate_names(covariates))
  if (length(names) == 0 || anyDuplicated(names) || is.character(covariates)) {
    abort_argument(
      covariates, "a prior, a data frame or a list of values, with a name for each", "covariates"
    )
  }
  shared <- intersect(names, prior$param_names)
  if (length(shared) > 0) abort("{.code {shared}} is in both {.arg prior} and {.arg covariates}.")
  unknown <- setdiff(names, formal_names(simulator))
  if (length(unknown) > 0 && !"..." %in% formal_names(simulator)) {
    abort("{.arg simulator} needs an argument for the covariate{?s} {.code {unknown}}.")
  }
  covariates
}

#' The names of some covariates
#' @param covariates A prior, a matrix, the names themselves, or `NULL`.
#' @noRd
covariate_names <- function(covariates) {
  if (inherits(covariates, "nsbi_prior")) {
    return(covariates$param_names)
  }
  if (is.character(covariates) && is.null(dim(covariates))) covariates else colnames(covariates)
}

#' The columns of the data that are not covariates
#' @param shape List from `data_shape()`, or a fit.
#' @noRd
output_columns <- function(shape) {
  seq_len(shape$dim_x - length(covariate_names(shape[["covariates"]])))
}

#' Draw covariates, so that more draws extend fewer
#' @param covariates A prior, a matrix of the rows to choose from, or `NULL`.
#' @param n Integer.
#' @noRd
draw_covariates <- function(covariates, n) {
  if (inherits(covariates, "nsbi_prior")) {
    return(draw_design(covariates, n)$theta)
  }
  if (!is.null(covariates)) covariates[sample.int(nrow(covariates), n, TRUE), , drop = FALSE]
}

#' Append covariates to data
#' @param x Matrix of rows or of sequences.
#' @param covariates Matrix with a row for each, or `NULL`.
#' @noRd
bind_covariates <- function(x, covariates) {
  if (is.null(covariates)) {
    return(x)
  }
  labels <- c(filled_names(data_example(x), "x"), colnames(covariates))
  if (!is.list(x)) {
    return(name_columns(cbind(x, covariates), labels))
  }
  for (i in which(lengths(x) > 0)) {
    x[[i]] <- name_columns(cbind(x[[i]], covariates[rep(i, nrow(x[[i]])), , drop = FALSE]), labels)
  }
  x
}

#' The covariates of each row or sequence, or `NULL` if there are none
#' @param x Matrix of rows or of sequences.
#' @param names Character vector or `NULL`.
#' @noRd
covariates_of <- function(x, names) {
  if (length(names) == 0) {
    return(NULL)
  }
  if (!is.list(x)) {
    return(x[, names, drop = FALSE])
  }
  first <- function(table) if (is.null(table)) rep(NA_real_, length(names)) else table[1, names]
  name_columns(matrix(vapply(x, first, numeric(length(names))), nrow(x), byrow = TRUE), names)
}

#' Data without their covariates
#' @inheritParams covariates_of
#' @noRd
drop_covariates <- function(x, names) {
  if (length(names) == 0) {
    return(x)
  }
  outputs <- function(table) {
    is_known <- colnames(table) %in% names
    if (any(is_known)) table[, !is_known, drop = FALSE] else table
  }
  if (is.list(x)) new_sequences(lapply(x, outputs)) else outputs(x)
}

#' The covariates of simulations that were made earlier, which must have them
#' @inheritParams covariates_of
#' @noRd
given_covariates <- function(x, names) {
  labels <- colnames(data_example(x))
  if (length(names) > 0 && (!all(names %in% labels) || length(labels) == length(names))) {
    abort("{.arg x} must have the outputs, and a column for each covariate: {.code {names}}.")
  }
  covariates_of(x, names)
}

#' An observation with covariates that are given apart from it
#' @param x_obs,covariates Anything that `as_table()` reads, or `NULL`.
#' @param fit A fit.
#' @noRd
with_covariates <- function(x_obs, covariates, fit) {
  if (is.null(covariates)) {
    return(x_obs)
  }
  names <- covariate_names(fit[["covariates"]])
  if (is.null(names)) abort("{.arg covariates} is given, but the fit was trained without any.")
  if (is.null(x_obs)) abort("{.arg covariates} is given without {.arg x_obs}. Give both.")
  outputs <- fit$x_names[output_columns(fit)]
  x <- as_table(x_obs, "x_obs", length(outputs), outputs, finite = FALSE)
  if (rlang::is_bare_list(covariates) && rlang::is_named(covariates)) {
    sizes <- lengths(covariates)
    is_table <- all(sizes %in% c(1, max(sizes)))
    if (is_table) covariates <- list2DF(lapply(covariates, rep, length.out = max(sizes)))
  }
  known <- as_table(covariates, "covariates", length(names), names)
  if (!nrow(known) %in% c(1, nrow(x))) {
    abort("{.arg covariates} must have 1 row or the {nrow(x)} of {.arg x_obs}, not {nrow(known)}.")
  }
  name_columns(cbind(x, known[rep_len(seq_len(nrow(known)), nrow(x)), , drop = FALSE]), fit$x_names)
}

#' Trials with their outputs named, if the simulations cover any covariates that they have
#' @inheritParams label_outputs
#' @noRd
name_outputs <- function(value, fit, arg) {
  if (is.null(fit[["covariates"]])) {
    return(value)
  }
  x <- as_table(label_outputs(value, fit, arg), arg, fit$dim_x, fit$x_names)
  ensure_covered(name_columns(x, fit$x_names), fit, arg)
}

#' Name the outputs beside an observation's covariates by position, if they have other names
#' @param value Anything that `as_table()` reads.
#' @param fit A fit.
#' @param arg String: the argument's name.
#' @noRd
label_outputs <- function(value, fit, arg) {
  names <- covariate_names(fit[["covariates"]])
  if (is.null(names)) {
    return(value)
  }
  outputs <- fit$x_names[output_columns(fit)]
  labels <- colnames(value) %||% names(value)
  others <- !labels %in% names
  if (all(others) && (NCOL(value) == length(outputs) || length(value) == length(outputs))) {
    abort(c(
      "{.arg {arg}} lacks the covariate{?s} {.code {names}}.",
      i = "Add {cli::qty(length(names))}{?it/them} as {?a column/columns}, or give {.arg covariates}
           to {.fn posterior}."
    ))
  }
  # Names that differ only as a file changes them still match.
  is_unrelated <- function() is.null(match_names(labels[others], outputs, arg))
  if (sum(others) == length(outputs) && is_unrelated()) {
    note_ignored_names(labels[others], outputs, arg, fit[["param_names"]])
    if (is.matrix(value)) colnames(value)[others] <- outputs else names(value)[others] <- outputs
  }
  value
}

#' What a checkpoint must share of how covariates are drawn
#' @param covariates A prior, a matrix or `NULL`.
#' @noRd
covariate_identity <- function(covariates) {
  if (inherits(covariates, "nsbi_prior")) covariates <- prior_fingerprint(covariates)
  if (is.null(covariates)) list() else list(covariates = covariates)
}

#' The covariates of an observation, or those of a fit's simulations if there is none
#' @param fit A fit.
#' @param observation Matrix or `NULL`.
#' @noRd
observed_covariates <- function(fit, observation) {
  known <- fit[["covariates"]]
  if (is.null(observation)) known else covariates_of(observation, colnames(known))
}
