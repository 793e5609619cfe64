#' A place for the outputs of a chunk
#' @param n Integer: its rows.
#' @param job List from `new_job()`.
#' @inheritParams read_output
#' @return A list of functions. `store(value, rows)` takes a call's result. `read(done)` returns
#'   the first rows as `x`, and the first output's own `labels`.
#' @noRd
new_outputs <- function(n, layout, job) {
  vectorized <- job$vectorized
  param_names <- job$param_names
  x <- NULL
  labels <- NULL
  # Nearly every result has the form of the first, and needs no more reading.
  routine_length <- -1L
  routine_attributes <- NULL
  routine_is_list <- FALSE
  read_plain <- function(value) NULL

  begin <- function(value) {
    check_size(n, layout$width, "n")
    x <<- matrix(NA_real_, n, layout$width)
    labels <<- layout$labels
    if (vectorized) {
      return()
    }
    labels <<- read_output(value, 1, FALSE, NULL, param_names)$layout$labels
    if (is.null(layout$labels) || identical(labels, layout$labels)) {
      routine_length <<- layout$width
      routine_attributes <<- attributes(value)
      routine_is_list <<- is.list(value)
    }
  }

  store_sequences <- function(value, rows) {
    if (!is.list(x)) {
      x <<- rows_as_sequences(if (is.null(x)) matrix(NA_real_, n) else name_columns(x, layout$labels))
      routine_length <<- -1L
    }
    tables <- if (vectorized) read_batch_of_sequences(value, length(rows)) else list(value)
    for (k in seq_along(rows)) {
      table <- read_plain(tables[[k]])
      if (is.null(table)) {
        table <- read_simulated_sequence(tables[[k]], layout, job)
        if (is.null(table)) next
        if (is.null(layout)) layout <<- list(width = ncol(table), labels = colnames(table))
        labels <<- layout$labels
        read_plain <<- plain_sequence_reader(layout$width, labels)
      }
      x[[rows[k]]] <<- table
    }
  }

  store <- function(value, rows) {
    if (length(value) == routine_length && identical(attributes(value), routine_attributes)) {
      numbers <- if (routine_is_list) plain_scalars(value) else value
      if (is.numeric(numbers) || is.logical(numbers)) {
        x[rows, ] <<- numbers
        return()
      }
    }
    if (is.list(x) || gives_sequences(value, job, layout)) {
      return(store_sequences(value, rows))
    }
    output <- read_output(value, length(rows), vectorized, layout, param_names)
    if (!is.null(output)) {
      layout <<- output$layout
      if (is.null(x)) begin(value)
      x[rows, ] <<- output$values
    }
  }

  read <- function(done) {
    if (is.list(x)) {
      return(list(x = if (any(lengths(x)[seq_len(done)] > 0)) head_rows(x, done), labels = labels))
    }
    list(x = if (!is.null(x)) name_columns(head_rows(x, done), layout$labels), labels = labels)
  }
  list(store = store, read = read)
}

#' A list's elements as a vector, or `NULL` unless each is one value with no class
#' @param value List.
#' @noRd
plain_scalars <- function(value) {
  for (element in value) {
    if (length(element) != 1L || is.object(element) || !is.atomic(element)) {
      return(NULL)
    }
  }
  unlist(value, use.names = FALSE)
}

#' Read one call's result
#' @param value What the simulator returned.
#' @param n Integer: the rows of parameters that it was given.
#' @param vectorized Flag.
#' @param layout List of the `width` and `labels` of the results so far, or `NULL` before the first.
#' @param param_names Character vector or `NULL`.
#' @return A list of the `values` and the new `layout`, or `NULL` if the call failed outright.
#' @noRd
read_output <- function(value, n, vectorized, layout, param_names) {
  if (is.atomic(value) && length(value) > 0 && all(is.na(value))) {
    return(NULL)
  }
  is_first <- is.null(layout)
  width <- if (!is_first) layout$width else if (n == 1) output_width(value)
  if (!is_first && shuffles_parameter_names(value, layout$labels, param_names)) {
    layout$labels <- NULL
  }
  values <- suppressMessages(as_table(value, "simulator()", width, layout$labels, finite = FALSE))
  if (!vectorized && nrow(values) > 1 && ncol(values) > 1) {
    abort_no_embedding("{.arg simulator} returned {describe(value)}.")
  }
  if (nrow(values) != n || (!is_first && length(unlist(value)) != n * width)) {
    abort(c(
      "{.arg simulator} returned {describe(value)}.",
      i = if (vectorized) "It must return one row for each of the {n} row{?s} of parameters.",
      i = if (!vectorized) "It must return one row of data, or a matrix for a set or a series.",
      i = if (!is_first) "Earlier runs had {width} output{?s}."
    ))
  }
  if (is_first) {
    layout <- list(
      width = ncol(values),
      labels = complete_names(colnames(values) %||% if (length(value) == 1) names(value))
    )
  }
  list(values = values, layout = layout)
}

#' Whether a result's names are only the parameters', in a new order
#'
#' Arithmetic carries the parameters' names along, and matching by those would undo a `sort()`.
#' @param value What the simulator returned.
#' @param labels,param_names Character vectors or `NULL`: the outputs' and the parameters' names.
#' @noRd
shuffles_parameter_names <- function(value, labels, param_names) {
  !is.list(value) && all(c(names(value), labels) %in% param_names) &&
    !identical(names(value) %||% labels, labels)
}

#' The number of outputs in a result of one row, or one column
#' @param value What the simulator returned.
#' @noRd
output_width <- function(value) {
  if (is.data.frame(value) && nrow(value) == 1) {
    return(sum(lengths(value)))
  }
  max(1, if (length(dim(value)) == 2 && ncol(value) > 1) ncol(value) else NROW(value))
}

#' Whether a call's result is to be read as sequences
#' @param value What the simulator returned.
#' @param job List from `new_job()`.
#' @param layout List or `NULL`, as for `read_output()`.
#' @noRd
gives_sequences <- function(value, job, layout) {
  if (!is.na(job$sequences)) {
    return(job$sequences)
  }
  if (job$vectorized) {
    return(is_list_of_tables(value))
  }
  is_row_upright <- NCOL(value) == 1 && isTRUE(NROW(value) == layout$width) && layout$width > 1
  length(dim(value)) == 2 && nrow(value) > 1 && !is_row_upright
}

#' The sequences of a vectorized call
#' @param value What the simulator returned: a list, or a matrix with a series in each row.
#' @param n Integer: the rows of parameters that it was given.
#' @noRd
read_batch_of_sequences <- function(value, n) {
  if (is.atomic(value) && all(is.na(value))) value <- rep(list(NA), n)
  if (is.matrix(value) && !is.list(value)) value <- lapply(seq_len(nrow(value)), function(i) unname(value[i, ]))
  if (!rlang::is_bare_list(value) || length(value) != n) {
    abort("{.arg simulator} must return a list of {n} set{?s} or series, not {describe(value)}.")
  }
  value
}

#' Read a simulated sequence, or give `NULL` for a bare `NA`
#' @inheritParams gives_sequences
#' @noRd
read_simulated_sequence <- function(value, layout, job) {
  if (NROW(value) == 0) {
    abort("{.arg simulator} returned no rows. Return NA to have such a run dropped as failed.")
  }
  if (!is.null(layout) && length(dim(value)) == 2 && ncol(value) != layout$width) {
    abort("{.arg simulator} returned {ncol(value)} column{?s}, and earlier runs had {layout$width}.")
  }
  table <- read_sequence(value, "simulator()", layout$width, layout$labels, finite = FALSE)
  # A column may yet turn out to be a row, and then its row names label the outputs.
  if (is.na(job$sequences) && identical(ncol(table), 1L)) {
    attr(table, "labels") <- complete_names(row_labels(value))
  }
  table
}
