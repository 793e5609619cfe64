# What all forms share: their fields, and the reading of users' data.

#' The form of some simulated data
#' @param x Matrix of data sets.
#' @param covariates Character vector: the names of its last columns that are covariates, or `NULL`.
#' @param missing Number or `NULL`: the largest share of values to hide in training.
#' @param has_trials Flag: may an observation be several rows, which are independent?
#' @param carried Character vector or `NULL`: the parameters' names, which arithmetic carries along.
#' @inheritParams complete_form
#' @return A list of class `nsbi_form`. docs/format.md lists its fields.
#' @noRd
new_form <- function(x, covariates = NULL, missing = NULL, has_trials = FALSE, embedding = NULL,
                     carried = NULL) {
  known <- covariates_of(x, covariates)
  form <- structure(class = class(form_of(x)), list(
    dim_x = data_columns(x)$width, x_names = complete_names(data_columns(x)$names),
    x_lengths = NULL, x_lags = NULL, covariates = if (!is.null(known)) thin_rows(known, 10000),
    missing = NULL, has_trials = has_trials, is_ordered = FALSE, carried = carried
  ))
  complete_form(cover_lengths(form, x), x, missing, embedding)
}

#' Widen a form's range of lengths to hold those of any sequences
#' @param form A form.
#' @param x Matrix of data sets, or `NULL`.
#' @noRd
cover_lengths <- function(form, x) {
  if (are_sequences(x) && !are_sources(x)) {
    form$x_lengths <- range(form$x_lengths, sequence_lengths(x))
  }
  form
}

#' Read a table with a form's columns, in which only outputs that may be missing are not finite
#' @inheritParams read_data
#' @noRd
read_columns <- function(form, value, arg) {
  x <- as_table(
    label_outputs(value, form, arg), arg, form$dim_x, form$x_names, FALSE, "the fit was trained on",
    form$carried
  )
  if (is.null(form$missing)) {
    hint <- "To use data with gaps, train {.fn npe} with {.code missing = TRUE}."
    ensure_finite(x, arg, if (anyNA(x) && !form$has_trials) hint)
  } else {
    ensure_finite(replace(x, is.na(x) & col(x) %in% output_columns(form), 0), arg)
  }
  name_columns(x, form$x_names)
}

#' Read several data sets, with the `sizes` and any `labels` of each as attributes
#' @param value A table with one a row, or a list of observations.
#' @inheritParams read_data
#' @noRd
read_data_sets <- function(form, value, arg) {
  if (missing(value)) as_table(value, arg)
  is_list <- rlang::is_bare_list(value) && length(value) > 0 && !is_one_data_set(form, value)
  sets <- if (is_list) read_list_of_sets(form, value, arg) else read_table_of_sets(form, value, arg)
  sizes <- attr(sets, "sizes") %||% rep(1L, nrow(sets))
  labels <- if (is_list) names(value) else row_labels(value)
  structure(sets, sizes = sizes, labels = if (length(labels) == length(sizes)) labels)
}

#' The same for a list of observations, without the names
#' @inheritParams read_data
#' @noRd
read_list_of_sets <- function(form, value, arg) {
  args <- sprintf("%s[[%d]]", arg, seq_along(value))
  sets <- unname(noting_names_once(Map(read_data, list(form), value, args)))
  structure(do.call(rbind, sets), sizes = vapply(sets, nrow, 0L))
}

#' One data set as a simulator gives it: a vector if it is one row, or an image of one channel a
#' matrix
#' @param x Matrix that holds the data set.
#' @noRd
as_given <- function(x) {
  if (!is.list(x)) {
    return(if (nrow(x) == 1) x[1, ] else x)
  }
  flat <- function(values) if (isTRUE(dim(values)[3] == 1)) matrix(values, nrow(values)) else values
  set <- plain_data(x)[[1]]
  if (is.list(set)) lapply(set, flat) else flat(set)
}
