# Observed data, as a fit reads them. Several data sets are the rows of a matrix, or sequences.

#' The fields of a fit that say what form its data have
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param missing Number or `NULL`: the largest share of values to hide.
#' @noRd
data_shape <- function(simulations, missing = NULL) {
  x <- simulations$x
  covariates <- covariates_of(x, attr(simulations, "covariates"))
  list(
    dim_x = ncol(data_example(x)), x_names = complete_names(colnames(data_example(x))),
    x_lengths = if (is.list(x)) range(sequence_lengths(x)),
    covariates = if (!is.null(covariates)) thin_rows(covariates, 10000),
    missing = plan_gaps(x, missing)
  )
}

#' Whether a data set is a set or a series
#' @param shape List from `data_shape()`, or a fit.
#' @noRd
reads_sequences <- function(shape) {
  !is.null(shape[["x_lengths"]])
}

#' Whether a fit reads the rows of a data set in order
#' @param fit A fit.
#' @noRd
reads_series <- function(fit) {
  isTRUE(fit$de$transforms$elements$is_ordered)
}

#' Read rows of data, or one sequence
#' @param value Anything that `as_table()` reads.
#' @param shape List from `data_shape()`, or a fit.
#' @param arg String: the argument's name.
#' @noRd
read_data <- function(value, shape, arg) {
  if (missing(value)) as_table(value, arg)
  if (is_series_by_row(value, shape) && nrow(value) == 1) value <- c(value)
  x <- as_table(
    label_outputs(value, shape, arg), arg, shape$dim_x, shape$x_names, FALSE,
    "the fit was trained on", shape[["param_names"]]
  )
  ensure_gaps(x, shape, arg)
  x <- name_columns(x, shape$x_names)
  if (reads_sequences(shape)) {
    ensure_sequence_length(x, arg)
    known <- covariates_of(x, covariate_names(shape[["covariates"]]))
    if (!is.null(known) && nrow(unique(known)) > 1) {
      abort("The covariates of {.arg {arg}} must be the same in every row. Have the simulator return
             those that vary, as columns of its data.")
    }
  }
  x
}

#' Whether a value is a matrix with a sequence of single numbers in each row
#' @inheritParams read_data
#' @noRd
is_series_by_row <- function(value, shape) {
  reads_sequences(shape) && shape$dim_x == 1 && is.matrix(value) && ncol(value) > 1 &&
    !any(shape$x_names %in% colnames(value))
}

#' Read several data sets, as named rows
#' @param value A table with one a row, or a list of observations.
#' @inheritParams read_data
#' @noRd
read_data_sets <- function(value, shape, arg) {
  if (missing(value)) as_table(value, arg)
  if (is_series_by_row(value, shape)) {
    value <- lapply(asplit(as_double_matrix(value, arg), 1), as.vector)
  }
  is_list <- rlang::is_bare_list(value) && length(value) > 0 &&
    !(all(lengths(value) == 1) && (shape$dim_x > 1 || any(names(value) %in% shape$x_names)))
  if (!is_list) {
    sets <- read_data(value, shape, arg)
    if (reads_sequences(shape)) {
      return(new_sequences(list(sets)))
    }
    labels <- row_labels(value)
  } else {
    args <- sprintf("%s[[%d]]", arg, seq_along(value))
    tables <- unname(noting_names_once(Map(read_data, value, list(shape), args)))
    if (!reads_sequences(shape)) Map(ensure_one_row, tables, args)
    sets <- if (reads_sequences(shape)) new_sequences(tables) else do.call(rbind, tables)
    labels <- names(value)
  }
  if (length(labels) == nrow(sets)) rownames(sets) <- labels
  sets
}

#' Read one observation for a fit
#' @param value Anything that `as_table()` reads.
#' @param fit A fit.
#' @param arg String: the argument's name.
#' @noRd
as_observation <- function(value, fit, arg) {
  x <- read_data(value, fit, arg)
  ensure_covered(hold_observation(x, fit), fit, arg)
  ensure_possible(x, fit, arg)
  if (inherits(fit, "nsbi_npe") && !reads_sequences(fit)) ensure_one_row(x, arg)
  x <- hold_observation(x, fit)
  ensure_own_observation(x, fit, arg)
  warn_if_unusual(fit, x, arg, jointly = TRUE)
  x
}

#' A table as the data of a fit: its rows, or one sequence
#' @param table Matrix.
#' @param fit A fit.
#' @noRd
hold_observation <- function(table, fit) {
  if (reads_sequences(fit)) new_sequences(list(table)) else table
}

#' The observation for a posterior to keep: as given, or a sequential fit's own, or `NULL`
#' @param x_obs,covariates Anything that `as_table()` reads, or `NULL`.
#' @param fit A fit.
#' @noRd
stored_observation <- function(x_obs, fit, covariates = NULL) {
  x_obs <- with_covariates(x_obs, covariates, fit) %||% fit[["x_obs"]]
  if (!is.null(x_obs)) data_example(as_observation(x_obs, fit, "x_obs"))
}

#' Refuse several rows where one is a whole data set
#' @param x Matrix.
#' @param arg String: the argument's name.
#' @noRd
ensure_one_row <- function(x, arg) {
  if (nrow(x) > 1) {
    abort(c(
      "{.arg {arg}} has {nrow(x)} rows, but an {.fn npe} posterior takes one row of {ncol(x)}
       value{?s}: a whole data set, as the simulator returns it.",
      i = "For a posterior from each row, use {.fn sample_batch}.",
      i = "For rows that are repeated trials, use {.fn nle}, or train {.fn npe} with
           {.fn embedding_deepset}."
    ))
  }
}

#' Refuse trials that a fit gives no probability
#' @param x Matrix.
#' @inheritParams as_observation
#' @noRd
ensure_possible <- function(x, fit, arg) {
  columns <- described_outputs(fit)
  labels <- filled_names(x, "x")
  for (j in seq_along(columns)) {
    row <- which(!is_possible_value(x, j, columns[[j]]))[1]
    if (!is.na(row)) {
      abort(c(
        "{.arg {arg}} holds {x[row, j]} in row {row} of column {column_labels(fit$x_names, j)},
         which no simulation could have given.",
        i = "In the simulations that column is: {format_column(columns[[j]], labels)}.",
        i = "Check how the data are coded, and that the simulator can give such a row."
      ))
    }
  }
}

#' The observation that a call should use
#' @param post A posterior.
#' @param ... Named: the caller's arguments for an observation, each a table or `NULL`.
#' @noRd
observation_of <- function(post, ...) {
  given <- Filter(Negate(is.null), list(...))
  if (length(given) > 1) abort("{.arg {names(given)}} both give the observation. Use one.")
  if (length(given) == 1) {
    return(as_observation(given[[1]], post$fit, names(given)))
  }
  if (is.null(post$x_obs)) {
    abort("There is no observation. Give {.arg x_obs} here or to {.fn posterior}.")
  }
  hold_observation(post$x_obs, post$fit)
}

#' Read simulated data as a fit's outputs
#' @param x Matrix.
#' @param fit A fit, or a list from `data_shape()`.
#' @param arg String: where they came from.
#' @noRd
as_outputs <- function(x, fit, arg) {
  x <- as_form(x, reads_sequences(fit), colnames(fit[["covariates"]]))
  if (is.list(x)) {
    example <- data_example(x)
    is_alike <- ncol(example) == fit$dim_x && identical(colnames(example), fit$x_names)
    if (is_alike) {
      return(x)
    }
    return(noting_names_once(read_sequences(x, arg, fit$dim_x, fit$x_names, finite = FALSE)))
  }
  if (ncol(x) != fit$dim_x && !(length(fit$x_names) > 0 && all(fit$x_names %in% colnames(x)))) {
    abort(c(
      "{.arg {arg}} gives {ncol(x)} output{?s}, but the fit was trained on {fit$dim_x}.",
      i = "Use the simulator that made the fit, with the same {.arg sim_args}."
    ))
  }
  x <- as_table(x, arg, fit$dim_x, fit$x_names, carried = fit[["param_names"]])
  name_columns(x, fit$x_names)
}

#' The observation at which a fit is checked
#' @param fit A fit.
#' @param x_obs The argument's value, of any type.
#' @noRd
checked_observation <- function(fit, x_obs) {
  x_obs <- x_obs %||% fit[["x_obs"]] %||% abort("{.arg x_obs} is missing. Give the observed data.")
  as_observation(x_obs, fit, "x_obs")
}
