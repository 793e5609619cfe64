# Chunks are sized by measured time. Short ones lose little to a crash and share out uneven runs,
# and long ones hide the cost of reaching a worker. No result depends on their size.

#' Start measuring how long the simulator's calls take
#' @param workers Number of chunks that run at once.
#' @param batch_size Integer: the rows of a call.
#' @param clock Function that gives the time in seconds.
#' @param growth Number: a chunk has at most this many times the calls so far.
#' @return An environment. It will hold the seconds `per_call`, the `overhead` in seconds of a trip
#'   to a worker, and a `window`: the most calls that the next chunk may have. Three more numbers of
#'   seconds say how often a worker saves and is watched, and the `grace` for it to end a late run.
#' @noRd
new_pace <- function(workers, batch_size, clock = now, growth = 1000) {
  structure(class = "nsbi_pace", list2env(list(
    workers = workers, batch_size = batch_size, clock = clock, growth = growth, started = clock(),
    calls = 0, window = Inf, most = Inf, recent = c(0, 0), per_call = NULL, overhead = NULL,
    save_every = 30, watch_every = 0.2, grace = 1
  ), parent = emptyenv()))
}

#' Update the pace with a finished chunk's time
#' @param pace Environment from `new_pace()`.
#' @param chunk List from `run_chunk()`.
#' @param waited Number of seconds from sending its task to having it back.
#' @noRd
record_pace <- function(pace, chunk, waited = chunk$seconds) {
  calls <- max(1, ceiling(nrow(chunk$theta) / pace$batch_size))
  pace$calls <- pace$calls + calls
  # Slow runs may lie together, so after a chunk that was three times as slow as expected, the next
  # ones start small.
  is_surprise <- chunk$seconds > 0.1 && isTRUE(chunk$seconds / calls > 3 * pace$per_call)
  pace$window <- if (is_surprise) calls else 4 * pace$window
  pace$most <- most_calls(chunk, pace$batch_size)
  # Recent chunks count most, and long ones more than short.
  pace$recent <- 0.7 * pace$recent + c(max(chunk$seconds, 1e-6), calls)
  pace$per_call <- pace$recent[1] / pace$recent[2]
  # The least, because a worker's first task also loads packages.
  pace$overhead <- min(pace$overhead, max(0, waited - chunk$seconds))
}

#' The most calls that a chunk like this one should have, for the sake of memory
#' @inheritParams record_pace
#' @inheritParams new_pace
#' @noRd
most_calls <- function(chunk, batch_size) {
  max(1, floor(max_chunk_values * nrow(chunk$theta) / max(1, total_values(chunk$x)) / batch_size))
}

#' The size of the next chunk
#' @param pace Environment from `new_pace()`.
#' @param queue List of the stretches of rows that remain.
#' @param due Numeric vector: the times at which the chunks under way should end.
#' @return A list of the number of `calls`, the `seconds` after which no more should start, and the
#'   `stride` of calls between looks at the clock.
#' @noRd
chunk_size <- function(pace, queue, due = numeric()) UseMethod("chunk_size")

#' Seconds to sleep when no task has ended
#' @param tickets List of the tasks under way, from `send_task()`.
#' @inheritParams chunk_size
#' @noRd
nap_length <- function(pace, tickets) UseMethod("nap_length")

#' A list of the `ticket` and the `reply` of a task that has ended, or `NULL`
#' @param ask Function of a ticket's handle, which gives its reply or `NULL`.
#' @inheritParams nap_length
#' @noRd
first_ended <- function(pace, tickets, ask) UseMethod("first_ended")

# nolint start: object_name_linter.

# Little beside a chunk's time.
#' @export
nap_length.nsbi_pace <- function(pace, tickets) {
  latest <- max(pace$started, vapply(tickets, `[[`, numeric(1), "time"))
  min(max((pace$clock() - latest) / 200, 0.001), 1)
}

#' @export
first_ended.nsbi_pace <- function(pace, tickets, ask) {
  for (ticket in tickets) {
    reply <- ask(ticket$handle)
    if (!is.null(reply)) {
      return(list(ticket = ticket, reply = reply))
    }
  }
}

#' @export
chunk_size.nsbi_pace <- function(pace, queue, due = numeric()) {
  left <- calls_left(pace, queue)
  most <- pace$growth * max(1, pace$calls)
  if (pace$calls == 0) {
    calls <- min(most, 1000 / pace$batch_size, left / (pace$workers - length(due)))
    return(list(calls = ceiling(calls), seconds = if (pace$workers > 1) 0.25 else 0.1, stride = 1L))
  }
  # This process serves the workers in turn, so more of them need longer chunks. They also grow
  # with the time so far, which keeps a checkpoint to thousands of files.
  age <- pace$clock() - pace$started
  seconds <- max(0.1, min((50 + pace$workers) * pace$overhead, 8 * age, 600), min(age / 1000, 30))
  # Towards the end a chunk is a share of what is left, so that all workers finish together. Some is
  # held back, in case runs are uneven, until another trip would cost more than it could save.
  share <- (left * pace$per_call + sum(pmax(due - pace$clock(), 0))) / pace$workers
  if (pace$workers > 1 && share > 20 * pace$overhead) share <- 0.75 * share
  calls <- max(1, min(floor(seconds / pace$per_call), ceiling(share / pace$per_call), most))
  if ((left - calls) * pace$per_call < pace$overhead) calls <- left
  calls <- min(calls, pace$window, pace$most)
  planned <- max(calls * pace$per_call, min(seconds, 5 * pace$overhead))
  list(
    calls = calls, seconds = 1.25 * min(planned, 600),
    # Reading the clock takes as long as the quickest simulators, so they read it every eighth call.
    stride = if (pace$per_call < 3e-5 && pace$calls >= 1000) 8L else 1L
  )
}
# nolint end

#' The number of calls that some rows take
#' @inheritParams chunk_size
#' @noRd
calls_left <- function(pace, queue) {
  sum(ceiling((vapply(queue, diff, numeric(1)) + 1) / pace$batch_size))
}

#' Run the queue's rows in this process
#' @param run Environment from `new_run()`.
#' @param job List from `new_job()`.
#' @param report Function of the number of rows done.
#' @noRd
run_here <- function(run, job, report) {
  # A checkpoint gets its first runs at once, however quick they are.
  pace <- new_pace(1, job$batch_size, growth = if (is.null(run$journal)) 1000 else 2)
  if (is.null(run$journal)) run_first_rows(run, job)
  while (length(run$queue) > 0) {
    task <- take_task(run, chunk_size(pace, run$queue), job$batch_size)
    run_chunk(job, task, function(chunk) {
      finish_task(run, task, chunk)
      record_pace(pace, chunk)
    })
    report(run$n_done)
    hint_at_workers(pace, nrow(run$theta) - run$n_done)
  }
}

#' Say, once in a session, that a long simulation could use workers
#' @param pace Environment from `new_pace()`.
#' @param left Number of rows not yet done.
#' @noRd
hint_at_workers <- function(pace, left) {
  spent <- now() - pace$started
  minutes <- spent / pace$calls * left / pace$batch_size / 60
  is_wanted <- is.null(the$hinted) && !isFALSE(getOption("neuralsbi.parallel_hint"))
  if (is_wanted && spent > 10 && minutes > 2) {
    the$hinted <- TRUE
    inform(c(i = "About {big(round(minutes))} minutes of simulation remain. After
                  {.code future::plan(\"multisession\")}, runs use all cores. See
                  {.code ?`large-simulations`}."))
  }
}
