# Covariates are known quantities that the simulator takes and the fit conditions on. They are the
# last columns of the data, and constant within a sequence. Simulations name them in an attribute.

#' The columns of the data that are not covariates
#' @param form A form.
#' @noRd
output_columns <- function(form) seq_len(form$dim_x - length(colnames(form$covariates)))

#' The covariates of simulations that were made earlier, which must have them
#' @inheritParams covariates_of
#' @noRd
given_covariates <- function(x, names) {
  labels <- data_columns(x)$names
  if (length(names) > 0 && (!all(names %in% labels) || length(labels) == length(names))) {
    abort("{.arg x} must have the outputs, and a column for each covariate: {.code {names}}.")
  }
  covariates_of(x, names)
}

#' An observation with covariates that are given apart from it
#' @param x_obs,covariates Anything that `as_table()` reads, or `NULL`.
#' @param form A form.
#' @noRd
with_covariates <- function(x_obs, covariates, form) {
  if (is.null(covariates)) {
    return(x_obs)
  }
  names <- colnames(form$covariates)
  if (is.null(names)) abort("{.arg covariates} is given, but the fit was trained without any.")
  if (is.null(x_obs)) abort("{.arg covariates} is given without {.arg x_obs}. Give both.")
  outputs <- form$x_names[output_columns(form)]
  x <- if (inherits(form, "nsbi_sources")) {
    hold_table(form, read_source_list(x_obs, "x_obs"))
  } else if (inherits(form, "nsbi_sequences") && NROW(x_obs) == 0) {
    hold_table(form, empty_sequence(NULL, length(outputs), outputs))
  } else {
    as_table(x_obs, "x_obs", length(outputs), outputs, finite = FALSE)
  }
  if (rlang::is_bare_list(covariates) && rlang::is_named(covariates)) {
    sizes <- lengths(covariates)
    is_table <- all(sizes %in% c(1, max(sizes)))
    if (is_table) covariates <- list2DF(lapply(covariates, rep, length.out = max(sizes)))
  }
  known <- as_table(covariates, "covariates", length(names), names)
  if (!nrow(known) %in% c(1, nrow(x))) {
    abort("{.arg covariates} must have 1 row or the {nrow(x)} of {.arg x_obs}, not {nrow(known)}.")
  }
  known <- known[rep_len(seq_len(nrow(known)), nrow(x)), , drop = FALSE]
  x <- append_columns(x, name_columns(known, names))
  if (is.list(x)) x[[1]] else name_columns(x, form$x_names)
}

#' Name the outputs beside an observation's covariates by position, if they have other names
#' @param value Anything that `as_table()` reads.
#' @param form A form.
#' @param arg String: the argument's name.
#' @noRd
label_outputs <- function(value, form, arg) {
  names <- colnames(form$covariates)
  if (is.null(names)) {
    return(value)
  }
  outputs <- form$x_names[output_columns(form)]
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
    note_ignored_names(labels[others], outputs, arg, form$carried)
    if (is.matrix(value)) colnames(value)[others] <- outputs else names(value)[others] <- outputs
  }
  value
}

#' The covariates of each data set, or `NULL` if there are none
#' @param x Matrix of data sets.
#' @param names Character vector or `NULL`.
#' @noRd
covariates_of <- function(x, names) if (length(names) > 0) constant_columns(x, names)

#' Append covariates to data
#' @param covariates Matrix with a row for each data set, or `NULL`.
#' @inheritParams covariates_of
#' @noRd
bind_covariates <- function(x, covariates) {
  if (is.null(covariates)) x else append_columns(x, covariates)
}

#' Data without their covariates
#' @inheritParams covariates_of
#' @noRd
drop_covariates <- function(x, names) {
  if (any(names %in% data_columns(x)$names)) drop_columns(x, names) else x
}
