# A chunk is a stretch of rows that one process simulates without a break. This is the only loop
# over a simulator's calls, in the user's process and on workers alike.

#' Simulate the rows of a task, until they or its time run out
#' @param job List from `new_job()`.
#' @param task List from `take_task()`.
#' @param deliver Function of the chunk. It is called however this one ends, even by Ctrl-C. The
#'   chunk has the task's `first` row, the `theta` and `x` of the rows done, the `labels` of its
#'   first output, logs of `warnings` and dropped `errors`, the `end_states` of early calls, its
#'   `seconds`, and perhaps a `failure`: the `error` that stopped it and its `rows`.
#' @noRd
run_chunk <- function(job, task, deliver) {
  n <- nrow(task$theta)
  offset <- task$first - 1L
  invoke <- simulator_caller(job, task$theta)
  outputs <- new_outputs(n, task$layout, job$vectorized, colnames(task$theta))
  store <- outputs$store
  warnings <- new_log()
  errors <- new_log()
  end_states <- list()
  failure <- NULL
  rows <- 0L # of the latest call
  done <- 0L
  is_calling <- FALSE
  global <- globalenv()
  next_stream <- parallel::nextRNGStream
  started <- now()
  deadline <- started + task$seconds
  stride <- task$stride
  watched <- 100 * job$batch_size - offset

  call_on <- function(these, stream) {
    rows <<- these
    global$.Random.seed <- stream
    is_calling <<- TRUE
    value <- invoke(these)
    is_calling <<- FALSE
    if (these[1L] <= watched) end_states[[length(end_states) + 1L]] <<- global$.Random.seed
    store(value, these)
  }

  # Gives the simulator's error if that is to be dropped, and otherwise NULL.
  dropping <- function(code) {
    error <- rlang::catch_cnd(code, "error")
    if (!is.null(error) && !(job$drop && is_calling)) stop(error)
    error
  }

  # A handler costs more than a quick simulator, so one serves all rows up to the next error.
  call_each <- function(first, last, is_retry = FALSE) {
    stream <- skip_streams(job$stream, offset + first - 1L)
    row <- first - 1L
    go_on <- function() {
      while (row < last) {
        row <<- row + 1L
        stream <<- next_stream(stream)
        call_on(row, stream)
        if (!is_retry) {
          done <<- row
          if (row %% stride == 0L && now() > deadline) break
        }
      }
    }
    while (!is.null(error <- dropping(go_on()))) {
      errors$add(offset + row, error)
      if (!is_retry) done <<- row
      if (!is_retry && now() > deadline) break
    }
  }

  call_batches <- function() {
    repeat {
      first <- done + 1L
      last <- min(n, batch_end(offset + first, job$batch_size) - offset)
      error <- dropping(call_on(first:last, skip_streams(job$stream, offset + first)))
      # One bad row must not mark its whole batch as failed.
      if (!is.null(error)) call_each(first, last, is_retry = TRUE)
      done <<- as.integer(last)
      if (done == n || now() > deadline) break
    }
  }

  note_warning <- function(warning) {
    if (job$strict) stop("(converted from warning) ", conditionMessage(warning), call. = FALSE)
    warnings$add(offset + rows[1], warning)
    tryInvokeRestart("muffleWarning")
  }

  on.exit(suspendInterrupts(deliver(c(outputs$read(done), list(
    first = task$first, theta = head_rows(task$theta, done), warnings = warnings$read(),
    errors = errors$read(), end_states = end_states, seconds = now() - started, failure = failure
  )))))
  tryCatch(
    with_random_state(job$stream, withCallingHandlers(
      if (job$batch_size > 1) call_batches() else call_each(1L, n),
      warning = note_warning
    )),
    error = function(error) failure <<- list(error = error, rows = offset + range(rows))
  )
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

#' The time in seconds
#' @noRd
now <- function() {
  unclass(Sys.time())
}
