#' A place for the outputs of a chunk that are sets or series
#' @param n Integer: its rows.
#' @param rows Matrix of the outputs that were read as single rows before, or `NULL`.
#' @inheritParams gives_sequences
#' @return A list like that of `new_outputs()`.
#' @noRd
new_sequence_outputs <- function(n, rows, layout, job) {
  rows <- if (is.null(rows)) matrix(NA_real_, n) else name_columns(rows, layout$labels)
  x <- rows_as_sequences(rows)
  read_plain <- function(value) NULL
  read_any <- function(value) {
    table <- read_simulated_sequence(value, layout, job)
    if (NROW(table) > 0) {
      layout <<- layout %||% list(width = ncol(table), labels = colnames(table))
      read_plain <<- plain_sequence_reader(layout$width, layout$labels)
    }
    table
  }
  list(
    store = function(value, rows) {
      tables <- if (job$vectorized) read_batch_of_sequences(value, length(rows)) else list(value)
      for (k in seq_along(rows)) {
        table <- read_plain(tables[[k]]) %||% read_any(tables[[k]])
        if (!is.null(table)) x[[rows[k]]] <<- table
      }
    },
    read = function(done) {
      list(x = if (any(are_present(x)[seq_len(done)])) head_rows(x, done), labels = layout$labels)
    }
  )
}

#' Whether a call's result is to be read as sequences
#' @param value What the simulator returned.
#' @param job List from `new_job()`.
#' @param layout List or `NULL`, as for `read_output()`.
#' @noRd
gives_sequences <- function(value, job, layout) {
  if (!is.na(job$form)) {
    return(job$form == "sequences")
  }
  if (job$vectorized) {
    return(is_list_of_tables(value))
  }
  is_row_upright <- NCOL(value) == 1 && isTRUE(NROW(value) == layout$width) && layout$width > 1
  length(dim(value)) == 2 && nrow(value) != 1 && !is_row_upright
}

#' The sequences of a vectorized call
#' @param value What the simulator returned: a list, or a matrix with a series in each row.
#' @param n Integer: the rows of parameters that it was given.
#' @noRd
read_batch_of_sequences <- function(value, n) {
  if (is_all_na(value)) value <- rep(list(NA), n)
  if (is.matrix(value) && !is.list(value)) {
    value <- lapply(seq_len(nrow(value)), function(i) unname(value[i, ]))
  }
  if (!rlang::is_bare_list(value) || length(value) != n) {
    abort("{.arg simulator} must return a list of {n} set{?s} or series, not {describe(value)}.")
  }
  value
}

#' Read a simulated sequence, or give `NULL` for a bare `NA`
#' @inheritParams gives_sequences
#' @noRd
read_simulated_sequence <- function(value, layout, job) {
  if (is.null(value)) {
    abort("{.arg simulator} returned NULL. Return a table with no rows for an empty set, or NA to
           have a run dropped as failed.")
  }
  has_rows <- length(dim(value)) == 2 && nrow(value) > 0
  if (!is.null(layout) && has_rows && ncol(value) != layout$width) {
    abort(
      "{.arg simulator} returned {ncol(value)} column{?s}, and earlier runs had {layout$width}."
    )
  }
  table <- read_sequence(value, "simulator()", layout$width, layout$labels, finite = FALSE)
  # A column may yet turn out to be a row, and then its row names label the outputs.
  if (is.na(job$form) && identical(ncol(table), 1L)) {
    attr(table, "labels") <- complete_names(row_labels(value))
  }
  table
}
