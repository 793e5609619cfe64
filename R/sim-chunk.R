# Each row of parameters gets one run of the simulator. A task is a stretch of consecutive rows for
# one process to simulate, and a chunk is what comes back: the rows that it finished. This is the
# only loop over a simulator's calls, in the user's process and on workers alike.

#' Simulate the rows of a task, until they or its time run out
#' @param job List from `new_job()`.
#' @param task List from `take_task()`.
#' @param deliver Function of the chunk. It is called however this one ends, even by Ctrl-C. The
#'   chunk has the task's `first` row, the `theta` and `x` of the rows done, the `labels` of its
#'   first output, logs of `warnings`, dropped `errors` and `missing` runs, the generator's
#'   `end_states` after any of the first 100 calls, its `seconds`, and perhaps a `failure`: the
#'   `error` that stopped it and its `rows`.
#' @param mark Function that is told the first row of each call before it starts, or `NULL`.
#' @noRd
run_chunk <- function(job, task, deliver, mark = NULL) {
  started <- now()
  calls <- new_calls(job, task, deadline = started + task$seconds, mark)
  failure <- NULL
  on.exit(suspendInterrupts(deliver(c(calls$outputs$read(calls$done), list(
    first = task$first, theta = head_rows(task$theta, calls$done), warnings = calls$warnings$read(),
    errors = calls$errors$read(), missing = calls$missing$read(), end_states = calls$end_states,
    seconds = now() - started, failure = failure
  )))))
  note_warning <- function(warning) {
    if (job$strict) stop("(converted from warning) ", conditionMessage(warning), call. = FALSE)
    calls$warnings$add(calls$offset + calls$rows[1], warning)
    tryInvokeRestart("muffleWarning")
  }
  tryCatch(
    with_random_state(job$stream, withCallingHandlers(
      if (job$batch_size > 1) call_batches(calls) else call_each(calls, 1L, nrow(task$theta)),
      warning = note_warning
    )),
    error = function(error) failure <<- list(error = error, rows = calls$offset + range(calls$rows))
  )
}

#' A chunk of runs that have nothing to report
#' @param first Integer: its first row.
#' @param theta Matrix of parameters, and then any covariates.
#' @param x Matrix of outputs, or `NULL`.
#' @noRd
plain_chunk <- function(first, theta, x) {
  none <- new_log()$read()
  list(
    first = first, theta = theta, x = x, labels = if (!is.list(x)) colnames(x), warnings = none,
    errors = none, missing = none, end_states = list(), seconds = 0
  )
}

#' The state of a chunk while it is simulated. Its rows count from 1, and `offset` rows precede it.
#' @param deadline Number: the time after which no call should start.
#' @inheritParams run_chunk
#' @return An environment. Its `make(rows, stream)` calls the simulator and stores the result.
#' @noRd
new_calls <- function(job, task, deadline, mark) {
  calls <- list2env(list(
    job = job, task = task, deadline = deadline, offset = task$first - 1L, done = 0L, rows = 1L,
    is_calling = FALSE, warnings = new_log(), errors = new_log(), missing = new_log(),
    end_states = list(), outputs = new_outputs(nrow(task$theta), task$layout, job)
  ))
  invoke <- timed(simulator_caller(job, task$theta), job$timeout)
  store <- calls$outputs$store
  watched <- 100 * job$batch_size - calls$offset
  calls$make <- function(rows, stream) {
    global <- globalenv()
    global$.Random.seed <- stream
    calls$rows <- rows
    calls$is_calling <- TRUE
    if (!is.null(mark)) mark(calls$offset + rows[1L])
    value <- invoke(rows)
    calls$is_calling <- FALSE
    if (rows[1L] <= watched) calls$end_states <- c(calls$end_states, list(global$.Random.seed))
    store(value, rows)
  }
  calls
}

#' Evaluate code that calls the simulator, and catch timeouts and errors that are to be dropped
#' @param calls Environment from `new_calls()`.
#' @param code An expression.
#' @return The simulator's error, or `NULL` if there was none. Any other error is thrown again.
#' @noRd
dropping <- function(calls, code) {
  error <- rlang::catch_cnd(code, "error")
  is_allowed <- is.null(error) || inherits(error, "nsbi_timeout") ||
    calls$job$drop && calls$is_calling
  if (!is_allowed) stop(error)
  error
}

#' Call the simulator on one row at a time
#' @param calls Environment from `new_calls()`.
#' @param first,last Integers.
#' @param is_retry Flag: are these the rows of a batch that threw an error? Then the deadline does
#'   not apply, because a batch counts as done only as a whole.
#' @noRd
call_each <- function(calls, first, last, is_retry = FALSE) {
  stream <- skip_streams(calls$job$stream, calls$offset + first - 1L)
  next_stream <- parallel::nextRNGStream
  make <- calls$make
  stride <- calls$task$stride
  row <- first - 1L
  go_on <- function() {
    while (row < last) {
      row <<- row + 1L
      stream <<- next_stream(stream)
      make(row, stream)
      if (is_retry) next
      calls$done <- row
      if (row %% stride == 0L && now() > calls$deadline) break
    }
  }
  # Setting up an error handler takes longer than a quick simulator, so one serves all rows up to
  # the next error.
  while (!is.null(error <- dropping(calls, go_on()))) {
    log <- if (inherits(error, "nsbi_timeout")) calls$missing else calls$errors
    log$add(calls$offset + row, error)
    if (is_retry) next
    calls$done <- row
    if (now() > calls$deadline) break
  }
}

#' Call a vectorized simulator on one batch at a time
#' @param calls Environment from `new_calls()`.
#' @noRd
call_batches <- function(calls) {
  n <- nrow(calls$task$theta)
  repeat {
    first <- calls$done + 1L
    last <- as.integer(min(n, batch_end(calls$offset + first, calls$job$batch_size) - calls$offset))
    stream <- skip_streams(calls$job$stream, calls$offset + first)
    error <- dropping(calls, calls$make(first:last, stream))
    # One bad row must not mark its whole batch as failed.
    if (!is.null(error)) call_each(calls, first, last, is_retry = TRUE)
    calls$done <- last
    if (last == n || now() > calls$deadline) break
  }
}

#' The last row of the batch that holds a row
#' @param row,batch_size Numbers.
#' @noRd
batch_end <- function(row, batch_size) {
  ceiling(row / batch_size) * batch_size
}

#' A record of conditions: for each call that gave any, its `row`, their `count` and the first
#' `message`
#' @return A list of the functions `add(row, condition)` and `read()`.
#' @noRd
new_log <- function() {
  rows <- counts <- integer()
  messages <- character()
  list(
    add = function(row, condition) {
      size <- length(rows)
      if (size > 0 && rows[size] == row) {
        counts[size] <<- counts[size] + 1L
      } else {
        messages[size + 1] <<- paste(conditionMessage(condition), collapse = "\n")
        counts[size + 1] <<- 1L
        rows[size + 1] <<- row
      }
    },
    read = function() list(row = rows, count = counts, message = messages)
  )
}

#' A log of missing runs, as `new_log()` would give it
#' @param rows Integer vector.
#' @param cause String.
#' @noRd
missing_log <- function(rows, cause) {
  list(row = rows, count = rep(1L, length(rows)), message = rep(cause, length(rows)))
}
