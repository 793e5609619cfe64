# Chunks are sized by measured time. Short ones lose little to a crash and share out uneven runs,
# and long ones hide the cost of reaching a worker. No result depends on their size.

#' Start measuring a run's pace
#' @param workers Number of chunks that run at once.
#' @param batch_size Integer: the rows of a call.
#' @return An environment.
#' @noRd
new_pace <- function(workers, batch_size) {
  list2env(list(
    workers = workers, batch_size = batch_size, started = now(), calls = 0, per_call = NULL,
    overhead = NULL
  ), parent = emptyenv())
}

#' Learn from a chunk
#' @param pace Environment from `new_pace()`.
#' @param chunk List from `run_chunk()`.
#' @param waited Number of seconds from sending its task to having it back.
#' @noRd
record_pace <- function(pace, chunk, waited = chunk$seconds) {
  calls <- max(1, ceiling(nrow(chunk$theta) / pace$batch_size))
  pace$calls <- pace$calls + calls
  pace$per_call <- mean(c(pace$per_call, max(chunk$seconds, 1e-6) / calls))
  # The least, because a worker's first task also loads packages.
  pace$overhead <- min(pace$overhead, max(0, waited - chunk$seconds))
}

#' The size of the next chunk
#' @param pace Environment from `new_pace()`.
#' @param queue List: the run's stretches of rows.
#' @return A list of the number of `calls`, and the `seconds` after which no more should start.
#' @noRd
chunk_size <- function(pace, queue) {
  if (pace$calls == 0) {
    return(list(calls = 1, seconds = 0))
  }
  # This process serves the workers in turn, so more of them need longer chunks. A long run gets
  # longer ones too, which keeps a checkpoint to thousands of files.
  seconds <- max(
    0.1, min((30 + pace$workers) * pace$overhead, 600), min((now() - pace$started) / 1000, 30)
  )
  # Chunks shrink towards the end, so that all workers finish together.
  share <- sum(vapply(queue, diff, numeric(1)) + 1) / pace$batch_size / pace$workers
  calls <- min(seconds / pace$per_call, max(share, pace$overhead / pace$per_call), 4 * pace$calls)
  calls <- max(1, round(calls))
  list(calls = calls, seconds = 1.25 * max(calls * pace$per_call, min(seconds, 5 * pace$overhead)))
}

#' Run the queue's rows in this process
#' @param run Environment from `new_run()`.
#' @param job List from `new_job()`.
#' @param report Function of the number of rows done.
#' @noRd
run_here <- function(run, job, report) {
  pace <- new_pace(1, job$batch_size)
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

#' Say, once in a session, that a long run could use workers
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
