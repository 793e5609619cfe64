# A run is one call of the simulator for one set of parameters. In the sim- files, the variable
# `run` is the state of all the runs that were asked for together, and so is the word in the names
# of functions such as `run_result()`. It gathers chunks, which come in any order from this process,
# from workers or from a checkpoint, into the result that simulating row by row would give.

#' The state of a set of runs, none of which is done yet
#' @param theta Matrix of all their parameters, and then any covariates.
#' @param job List from `new_job()`.
#' @return An environment. Its `queue` has the first and last row of each stretch not yet taken.
#'   `labelled_at` is the first row of the earliest chunk with an output, whose `labels` name
#'   the columns. `refusal` will hold the error if the outputs are too large. If it `is_stored`,
#'   they are kept only in its checkpoint.
#' @noRd
new_run <- function(theta, job) {
  list2env(list(
    theta = theta, job = job, x = NULL, layout = NULL, done = logical(nrow(theta)),
    n_done = 0, queue = list(c(1L, nrow(theta))), labels = NULL, labelled_at = NULL,
    notes = list(), failure = NULL, journal = NULL, is_stored = FALSE
  ), parent = emptyenv())
}

#' The rows that a chunk has done
#' @param chunk List from `run_chunk()`.
#' @noRd
chunk_rows <- function(chunk) {
  seq.int(chunk$first, length.out = nrow(chunk$theta))
}

#' Add a chunk's rows to `run`
#' @param run Environment from `new_run()`.
#' @param chunk List from `run_chunk()`, of rows that are not yet done.
#' @noRd
add_chunk <- function(run, chunk) {
  rows <- chunk_rows(chunk)
  if (!is.null(chunk$x) && (run$is_stored || outgrows_memory(run, chunk$x))) {
    store_outputs(run, chunk)
  } else if (!is.null(chunk$x)) {
    if (is.null(run$layout)) ensure_observable(run$job$x_obs, chunk$x)
    x <- conform_outputs(run, chunk$x)
    # Taken out of the environment, so that it is not copied.
    outputs <- run$x
    run$x <- NULL
    missing <- max(rows) - NROW(outputs)
    if (missing > 0) outputs <- rbind(outputs, matrix(NA_real_, missing, ncol(outputs)))
    outputs[rows, ] <- x
    run$x <- outputs
    if (chunk$first < (run$labelled_at %||% Inf)) {
      run$labelled_at <- chunk$first
      run$labels <- chunk$labels
    }
  }
  run$done[rows] <- TRUE
  run$n_done <- run$n_done + length(rows)
  notes <- chunk[c("warnings", "errors", "missing", "end_states")]
  if (length(unlist(notes, use.names = FALSE)) > 0) run$notes[[length(run$notes) + 1]] <- notes
}

#' Let go of a run's outputs, once they have given it a layout to hold later runs to
#' @inheritParams add_chunk
#' @noRd
store_outputs <- function(run, chunk) {
  run$is_stored <- TRUE
  run$x <- NULL
  if (is.null(run$layout)) {
    alone <- new_run(chunk$theta, run$job)
    alone$ensure_width <- run$ensure_width
    add_chunk(alone, replace(chunk, "first", 1L))
    run$layout <- alone$layout
    run$refusal <- alone$refusal
  }
}

#' Stop at the first outputs if the observation that they are for has other columns
#' @param x_obs Anything that `as_table()` reads, or `NULL`.
#' @param x Matrix of rows or of sequences.
#' @noRd
ensure_observable <- function(x_obs, x) {
  example <- data_example(x)
  if (NROW(x_obs) > 0 && is.matrix(example) && nrow(example) > 0) {
    suppressMessages(as_table(x_obs, "x_obs", ncol(example), colnames(example), finite = FALSE))
  }
}

#' Put a chunk's outputs in the columns of `run$layout`, which the first chunk to arrive sets
#' @param run Environment from `new_run()`.
#' @param x Matrix.
#' @noRd
conform_outputs <- function(run, x) {
  if (!are_sequences(run$x) && isTRUE(run$layout$width > 1)) x <- flatten_columns(x)
  run$refusal <- run$refusal %||% size_refusal(run, x)
  if (are_sources(x) || isTRUE(run$layout$has_sources)) {
    return(conform_sources(run, x))
  }
  if (are_sequences(x) || are_sequences(run$x)) {
    return(conform_sequences(run, x))
  }
  if (is.null(run$layout)) {
    # If the outputs are too large, room is made only for the rows that get done.
    run$x <- matrix(NA_real_, if (is.null(run$refusal)) nrow(run$theta) else 0, ncol(x))
    run$layout <- list(width = ncol(x), labels = colnames(x))
  }
  if (ncol(x) != run$layout$width) {
    abort("{.arg simulator} returned {ncol(x)} output{?s} in some runs, and {run$layout$width} in
           others. It must always return as many.")
  }
  labels <- run$layout$labels
  if (identical(colnames(x), labels)) {
    return(x)
  }
  if (all(c(colnames(x), labels) %in% colnames(run$theta))) run$layout$labels <- NULL
  x[, match_names(colnames(x), run$layout$labels, "simulator()") %||% TRUE, drop = FALSE]
}

#' The same for sets and series. Among those, an output of one row is a sequence of length 1.
#' @inheritParams conform_outputs
#' @noRd
conform_sequences <- function(run, x) {
  if (!are_sequences(x)) x <- rows_as_sequences(x)
  if (!are_sequences(run$x)) {
    rows <- match(seq_len(nrow(run$theta)), seq_len(NROW(run$x)))
    earlier <- name_columns((run$x %||% matrix(0))[rows, , drop = FALSE], run$layout$labels)
    run$x <- rows_as_sequences(earlier)
  }
  run$sizes <- tally_sizes(x, run$sizes)
  example <- data_example(x)
  # An empty set may have come without its columns.
  if (NROW(example) == 0) {
    return(x)
  }
  layout <- run$layout %||% list(width = ncol(example), labels = colnames(example))
  if (ncol(example) != layout$width) {
    abort(c(
      "{.arg simulator} returned {ncol(example)} column{?s} in some runs, and {layout$width} in
       others. It must always return as many.",
      i = "An image that varies in size must be an array of height, width and channels."
    ))
  }
  run$layout <- layout
  if (identical(colnames(example), layout$labels)) {
    return(x)
  }
  read_sequences(x, "simulator()", layout$width, layout$labels, finite = FALSE)
}

#' Take the next rows from the queue
#' @param run Environment from `new_run()`.
#' @param size List from `chunk_size()`.
#' @param batch_size Integer: the rows of a call.
#' @return A list of the `first` row, their `theta`, the `layout`, and the size's `seconds` and
#'   `stride`.
#' @noRd
take_task <- function(run, size, batch_size) {
  stretch <- run$queue[[1]]
  last <- min(stretch[2], batch_end(stretch[1], batch_size) + (size$calls - 1) * batch_size)
  run$queue <- c(if (last < stretch[2]) list(c(last + 1, stretch[2])), run$queue[-1])
  # Only the earliest output sets the layout that others are held to.
  is_settled <- all(run$done[seq_len((run$labelled_at %||% 1L) - 1L)])
  list(
    first = as.integer(stretch[1]), theta = run$theta[stretch[1]:last, , drop = FALSE],
    layout = if (is_settled) run$layout, seconds = size$seconds, stride = size$stride
  )
}

#' Take in what came of a task, save it, and queue its remaining rows
#' @param run Environment from `new_run()`.
#' @param task List from `take_task()`.
#' @param chunk List from `run_chunk()`.
#' @noRd
finish_task <- function(run, task, chunk) {
  take_chunk(run, chunk)
  return_rows(run, task)
}

#' Take in a chunk, and save it
#' @inheritParams finish_task
#' @noRd
take_chunk <- function(run, chunk) {
  is_added <- nrow(chunk$theta) > 0 && admit_chunk(run, chunk)
  if (is_added && !is.null(run$journal)) write_chunk(run$journal, chunk)
  fail_run(run, chunk$failure)
}

#' Queue the rows of a task that are not done
#' @param cuts Integer vector of rows that are to start a task, or `NULL`.
#' @inheritParams finish_task
#' @noRd
return_rows <- function(run, task, cuts = NULL) {
  rows <- chunk_rows(task)
  rows <- rows[!run$done[rows]]
  if (length(rows) > 0) {
    queue <- c(stretches(rows, cuts), run$queue)
    run$queue <- queue[order(vapply(queue, `[`, numeric(1), 1))]
    fail_run(run, NULL)
  }
  # The rows that showed the size are in `run` and its checkpoint, so none is lost.
  if (!is.null(run$refusal)) run$queue <- list()
}

#' The first and last of each stretch of consecutive rows
#' @param rows Increasing integer vector.
#' @inheritParams return_rows
#' @return A list of pairs.
#' @noRd
stretches <- function(rows, cuts = NULL) {
  if (length(rows) == 0) {
    return(list())
  }
  breaks <- which(diff(rows) != 1L | rows[-1] %in% cuts)
  Map(c, rows[c(1L, breaks + 1L)], rows[c(breaks, length(rows))])
}

#' Add a chunk to `run`. If their outputs disagree, the later rows fail, whichever came first.
#' @inheritParams add_chunk
#' @return Whether the chunk was added.
#' @noRd
admit_chunk <- function(run, chunk) {
  error <- rlang::catch_cnd(add_chunk(run, chunk), "nsbi_error")
  if (is.null(error)) {
    return(TRUE)
  }
  first_output <- function(x) which.max(rowSums(!is.na(x) & lengths(x) > 0) > 0)
  is_earlier <- isTRUE(chunk$first < run$labelled_at)
  row <- if (is_earlier) first_output(run$x) else chunk$first - 1L + first_output(chunk$x)
  fail_run(run, list(error = error, rows = c(row, row)))
  if (is_earlier) {
    run$done[row:length(run$done)] <- FALSE
    run$n_done <- sum(run$done)
    run$layout <- run$labelled_at <- NULL
  }
  is_earlier && admit_chunk(run, chunk)
}

#' Record a failure, and keep in the queue only the rows before the earliest
#'
#' Those still run, so that every plan reports the same failure.
#' @param run Environment from `new_run()`.
#' @param failure List of an `error` and the first and last of its `rows`, or `NULL`.
#' @noRd
fail_run <- function(run, failure) {
  if (!is.null(failure) && failure$rows[1] < (run$failure$rows[1] %||% Inf)) run$failure <- failure
  if (!is.null(run$failure)) {
    before <- lapply(run$queue, function(rows) c(rows[1], min(rows[2], run$failure$rows[1] - 1)))
    run$queue <- Filter(function(rows) rows[1] <= rows[2], before)
  }
}

#' Outputs with their columns named as in the earliest
#' @inheritParams conform_outputs
#' @noRd
settle_outputs <- function(run, x) {
  if (are_sources(x)) {
    return(x)
  }
  if (are_sequences(x)) {
    x <- shape_empty_sets(x)
    return(if (is.na(run$job$form)) flatten_columns(x) else x)
  }
  labels <- run$labels
  if (is.null(run$layout$labels) && all(labels %in% colnames(run$theta))) labels <- NULL
  columns <- match_names(run$layout$labels, labels, "simulator()")
  name_columns(if (is.unsorted(columns)) x[, columns, drop = FALSE] else x, labels)
}

#' The outputs of several chunks as one table
#' @param parts List of matrices.
#' @param names Character vector or `NULL`: those of the parameters.
#' @noRd
join_outputs <- function(parts, names) {
  sizes <- vapply(parts, nrow, 0L)
  run <- new_run(name_columns(matrix(0, sum(sizes), length(names)), names), list(form = NA))
  for (k in seq_along(parts)) {
    add_chunk(run, plain_chunk(run$n_done + 1, matrix(0, sizes[k], 0), parts[[k]]))
  }
  settle_outputs(run, run$x)
}

#' The finished runs
#' @param run Environment from `new_run()`.
#' @return A list like that of `simulate_for_sbi()`.
#' @noRd
run_result <- function(run) {
  job <- run$job
  x <- run$x %||% matrix(NA_real_, if (run$is_stored) 0 else nrow(run$theta), 1)
  # If the outputs were too large, `x` ends at the last output.
  done <- run$done & seq_along(run$done) <= nrow(x)
  missing <- run_log(run, "missing")$row
  done[missing] <- FALSE
  x <- settle_outputs(run, keep_rows(x, done[seq_len(nrow(x))]))
  own <- seq_len(job$n_parameters)
  inputs <- function(table) {
    if (is.null(job$covariates)) {
      return(list(theta = table))
    }
    list(
      theta = name_columns(table[, own, drop = FALSE], job$param_names),
      covariates = table[, -own, drop = FALSE]
    )
  }
  ran <- inputs(keep_rows(run$theta, done))
  with_missing(
    new_simulations(ran$theta, drop_covariates(x, job$covariates), job$sim_args, ran$covariates),
    inputs(run$theta[missing, , drop = FALSE])
  )
}

#' The warnings, the dropped errors or the missing runs, in the order of the rows
#' @param run Environment from `new_run()`.
#' @param name String: `"warnings"`, `"errors"` or `"missing"`.
#' @return A list like that of `new_log()`.
#' @noRd
run_log <- function(run, name) {
  log <- do.call(Map, c(list(c, new_log()$read()), lapply(run$notes, `[[`, name)))
  lapply(log, `[`, order(log$row))
}

#' Make room for a chunk's sources. Their shapes are settled later, by what is to read them.
#' @inheritParams conform_outputs
#' @noRd
conform_sources <- function(run, x) {
  had_others <- !is.null(run$layout) && !isTRUE(run$layout$has_sources)
  if (had_others || !are_sources(x)) abort_mixed_forms()
  if (is.null(run$layout)) {
    run$x <- new_sequences(vector("list", nrow(run$theta)))
    run$layout <- list(labels = names(data_example(x)), has_sources = TRUE)
  }
  for (found in unique(lapply(x[are_present(x)], names))) {
    if (!setequal(found, run$layout$labels)) {
      abort("{.arg simulator} returned {.code {found}} in some runs, and {.code {run$layout$labels}}
             in others. It must always return the same sources.")
    }
  }
  run$sizes <- tally_sizes(x, run$sizes)
  x
}
