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
  # A "routine" result has the length and attributes of the first, as nearly all do. It is stored as
  # it comes, without the cost of `read_output()`.
  routine_length <- -1L
  routine_attributes <- NULL
  routine_is_list <- FALSE
  sequences <- NULL # takes over at the first set, series, image or list of sources

  begin <- function(value) {
    # Only a huge chunk is refused here. A smaller one is finished first, so that its runs are kept.
    if (as.double(n) * layout$width > max_values / 10) ensure_size(job$n_runs, layout$width, "n")
    x <<- matrix(NA_real_, n, layout$width)
    labels <<- layout$labels
    if (vectorized) {
      return()
    }
    labels <<- read_output(value, 1, FALSE, NULL, param_names)$layout$labels
    if (is_routine(value, labels, layout)) {
      routine_length <<- layout$width
      routine_attributes <<- attributes(value)
      routine_is_list <<- is.list(value)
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
    sequences <<- sequences %||% listed_outputs(value, n, x, layout, job)
    if (!is.null(sequences)) {
      routine_length <<- -1L
      return(sequences$store(value, rows))
    }
    output <- read_output(value, length(rows), vectorized, layout, param_names)
    if (!is.null(output)) {
      layout <<- output$layout
      if (is.null(x)) begin(value)
      x[rows, ] <<- output$values
    }
  }

  read <- function(done) {
    if (!is.null(sequences)) {
      return(sequences$read(done))
    }
    list(x = if (!is.null(x)) name_columns(head_rows(x, done), layout$labels), labels = labels)
  }
  list(store = store, read = read)
}

#' A place for the outputs of a chunk whose data sets are not rows, or `NULL` if they are
#' @param value What the simulator returned.
#' @inheritParams new_sequence_outputs
#' @noRd
listed_outputs <- function(value, n, rows, layout, job) {
  if (isTRUE(layout$has_sources) || gives_sources(value, job)) {
    new_source_outputs(n, rows, job)
  } else if (gives_sequences(value, job, layout)) {
    new_sequence_outputs(n, rows, layout, job)
  }
}

#' Whether results in the form of this one can be stored as they come
#' @param labels Character vector or `NULL`: the names of this result's values.
#' @inheritParams read_output
#' @noRd
is_routine <- function(value, labels, layout) {
  # A class such as integer64 may hold something other than the number that it stands for.
  is_plain <- !is.object(value) || inherits(value, c("data.frame", "table", "ts"))
  is_plain && (is.null(layout$labels) || identical(labels, layout$labels))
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
  if (is_all_na(value)) {
    return(NULL)
  }
  value <- without_sources(value, vectorized)
  is_first <- is.null(layout)
  width <- if (!is_first) layout$width else if (n == 1) output_width(value)
  if (!is_first && shuffles_parameter_names(value, layout$labels, param_names)) {
    layout$labels <- NULL
  }
  is_bare <- !vectorized && is.numeric(value) && is.null(attributes(value))
  if (is_bare && !length(value) %in% c(0, width)) abort_output(value, n, FALSE, width, FALSE)
  values <- suppressMessages(as_table(value, "simulator()", width, layout$labels, finite = FALSE))
  if (nrow(values) != n || (!is_first && length(unlist(value)) != n * width)) {
    abort_output(value, n, vectorized, layout$width, min(dim(values)) > 1)
  }
  if (is_first) {
    layout <- list(
      width = ncol(values),
      labels = complete_names(colnames(values) %||% if (length(value) == 1) names(value))
    )
  }
  list(values = values, layout = layout)
}

#' A result that must be rows, with any list of vectors joined into one
#' @inheritParams read_output
#' @noRd
without_sources <- function(value, vectorized) {
  if (!gives_sources(value, list(form = NA, vectorized = vectorized))) {
    return(value)
  }
  if (vectorized || !is_list_of_vectors(value)) {
    abort_no_embedding("{.arg simulator} returned {describe(value)}.")
  }
  unlist(value)
}

#' Stop at a result of the wrong size
#' @param width Integer or `NULL`: that of earlier results.
#' @param is_table Flag: does it have several rows and columns?
#' @inheritParams read_output
#' @noRd
abort_output <- function(value, n, vectorized, width, is_table) {
  found <- "{.arg simulator} returned {describe(value)}."
  if (is_table && !vectorized) abort_no_embedding(found)
  abort(c(
    found,
    i = if (vectorized) "It must return one row for each of the {n} row{?s} of parameters.",
    i = if (!is.null(width)) "Earlier runs had {width} output{?s}.",
    i = if (!vectorized) {
      "It must return one row of data, always as long. A set or a series may vary in length: return
       it as a matrix, and give {.fn npe} an {.arg embedding_net}."
    }
  ))
}

#' Whether a result's names are only the parameters', in a new order
#'
#' A simulator such as `sort(theta + noise)` returns the parameters' names in a varying order.
#' Matching its outputs by those would undo the sort.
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
