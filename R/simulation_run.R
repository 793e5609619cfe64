#' The loop over a simulator's calls, with its state open to condition handlers
#' @param simulator Function.
#' @param theta Matrix.
#' @param sim_args Named list.
#' @return A list of functions. `execute(report)` needs the L'Ecuyer-CMRG generator to be set.
#' @noRd
new_run <- function(simulator, theta, sim_args) {
  invoke <- simulator_caller(simulator, theta, sim_args)
  n <- nrow(theta)
  vectorized <- inherits(simulator, "nsbi_vectorized")
  block <- if (vectorized) 10000L else 1L
  rows <- 1L # of the call in progress
  done <- 0L
  x <- NULL
  layout <- list(width = -1L)
  warnings <- list(count = 0)
  end_states <- list()

  store <- function(value) {
    output <- read_output(value, length(rows), vectorized, layout, colnames(theta))
    if (is.null(output)) {
      return()
    }
    layout <<- output$layout
    if (is.null(x)) {
      check_size(n, layout$width, "n")
      x <<- matrix(NA_real_, n, layout$width)
    }
    x[rows, ] <<- output$values
  }

  execute <- function(report) {
    global <- globalenv()
    stream <- global$.Random.seed
    next_stream <- parallel::nextRNGStream
    for (first in seq.int(1L, n, by = block)) {
      rows <<- if (vectorized) first:min(n, first + block - 1L) else first
      stream <- next_stream(stream)
      global[[".Random.seed"]] <- stream
      value <- invoke(rows)
      # Nearly every result is a plain vector like the first, and needs no more reading.
      is_routine <- !vectorized && is.numeric(value) && length(value) == layout$width &&
        identical(attributes(value), layout$attributes)
      if (is_routine) x[first, ] <<- value else store(value)
      done <<- rows[length(rows)]
      if (first <= 100L * block) end_states[[length(end_states) + 1L]] <<- global$.Random.seed
      if (first < 100L || first %% 16L == 1L) report(done)
    }
  }

  list(
    execute = execute,
    rows = function() rows,
    note = function(warning) {
      if (warnings$count == 0) {
        warnings[c("first", "index")] <<- list(conditionMessage(warning), rows[1])
      }
      warnings$count <<- warnings$count + 1
    },
    warnings = function() warnings,
    # Calls start from different streams, so they can end alike only by setting a seed.
    reseeds = function() anyDuplicated(end_states) > 0,
    result = function() {
      finished <- function(table) if (done == n) table else table[seq_len(done), , drop = FALSE]
      x <<- name_columns(x %||% matrix(NA_real_, n, 1), layout$labels)
      new_simulations(finished(theta), finished(x), sim_args)
    }
  )
}

#' Read one call's result
#' @param value What the simulator returned.
#' @param n Integer: the rows of parameters that it was given.
#' @param vectorized Flag.
#' @param layout List of the `width`, `labels` and `attributes` of the results so far. The width is
#'   negative before the first.
#' @param param_names Character vector or `NULL`.
#' @return A list of the `values` and the new `layout`, or `NULL` if the call failed outright.
#' @noRd
read_output <- function(value, n, vectorized, layout, param_names) {
  if (is.atomic(value) && length(value) > 0 && all(is.na(value))) {
    return(NULL)
  }
  is_first <- layout$width < 0
  width <- if (!is_first) layout$width else if (n == 1) output_width(value)
  if (shuffles_parameter_names(value, layout$labels, param_names)) layout$labels <- NULL
  values <- suppressMessages(as_table(value, "simulator()", width, layout$labels, finite = FALSE))
  if (nrow(values) != n || (!is_first && length(unlist(value)) != n * width)) {
    abort(c(
      "{.arg simulator} returned {describe(value)}.",
      i = if (vectorized) "It must return one row for each of the {n} row{?s} of parameters.",
      i = if (!vectorized) "It must return one row of data. Summarise or flatten several.",
      i = if (!is_first) "Earlier runs had {width} output{?s}."
    ))
  }
  if (is_first) {
    layout <- list(
      width = ncol(values),
      labels = complete_names(colnames(values) %||% if (length(value) == 1) names(value)),
      attributes = attributes(value)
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
