# Chunks go to the user's future plan, one for each free worker. Only this process touches the
# checkpoint, so workers need no shared disk.

#' Whether the user has set a plan with workers. Without one, future is never loaded.
#' @noRd
has_workers <- function() {
  may_have_plan <- isNamespaceLoaded("future") || !is.null(getOption("future.plan")) ||
    nzchar(Sys.getenv("R_FUTURE_PLAN"))
  may_have_plan && !inherits(future::plan(), "sequential")
}

#' Run the queue's rows on workers
#' @param run Environment from `new_run()`.
#' @param job List from `new_job()`.
#' @param report Function of the number of rows done.
#' @noRd
run_on_workers <- function(run, job, report) {
  pool <- new_pool(job)
  # A forked worker finds the job here, so pointers to compiled code, which cannot be sent, work.
  the$held <- list(id = pool$id, job = job)
  on.exit(the$held <- NULL)
  withCallingHandlers(
    while (has_work(pool, run)) {
      while (length(run$queue) > 0 && length(pool$sent) < pool$pace$workers && !is_halted(pool)) {
        send_task(pool, run)
      }
      if (collect_chunk(pool, run)) report(run$n_done) else Sys.sleep(pool_nap(pool))
    },
    # Leaving halfway through a message would spoil a worker's connection for good. So a first
    # Ctrl-C only stops new tasks from being sent.
    interrupt = function(interrupt) if (halt_pool(pool)) tryInvokeRestart("resume")
  )
  if (!is.null(pool$give_up_at)) rlang::interrupt()
  if (!is.null(pool$error)) abort_workers(pool$error, run)
}

#' A pool: the state of the futures that simulate one job
#' @param job List from `new_job()`.
#' @return An environment. `sent` has the `task`, `future` and `time` of each chunk under way.
#'   The `parcel` is what a worker needs once, and `is_held` says whether workers have it.
#' @noRd
new_pool <- function(job) {
  workers <- future::nbrOfWorkers()
  needs <- worker_needs(c(list(job$simulator), job$sim_args))
  id <- paste(Sys.getpid(), now(), basename(tempfile()))
  list2env(list(
    id = id, parcel = list(id = id, job = job, globals = needs$globals), packages = needs$packages,
    pace = new_pace(if (is.finite(workers)) workers else 100, job$batch_size), sent = list(),
    is_cluster = inherits(future::plan(), "cluster"), is_held = FALSE, error = NULL,
    give_up_at = NULL
  ), parent = emptyenv())
}

#' Whether to send no more tasks
#' @param pool Environment from `new_pool()`.
#' @noRd
is_halted <- function(pool) {
  !is.null(pool$error) || !is.null(pool$give_up_at)
}

#' After Ctrl-C, allow the chunks under way their time and a little more
#' @param pool Environment from `new_pool()`.
#' @return Whether this is the first time.
#' @noRd
halt_pool <- function(pool) {
  is_first <- is.null(pool$give_up_at)
  if (is_first) {
    due <- vapply(pool$sent, function(sent) sent$time + sent$task$seconds, numeric(1))
    pool$give_up_at <- max(now(), due) + 5
  }
  is_first
}

#' Whether there is anything to send or to wait for
#' @param pool Environment from `new_pool()`.
#' @param run Environment from `new_run()`.
#' @noRd
has_work <- function(pool, run) {
  if (length(pool$sent) == 0) {
    return(length(run$queue) > 0 && !is_halted(pool))
  }
  if (is_halted(pool) || !is.null(run$failure)) {
    pool$tell_at <- pool$tell_at %||% (now() + 2)
    if (now() > pool$tell_at) {
      pool$tell_at <- Inf
      inform(c(i = if (is_halted(pool)) {
        "Stopping once the runs under way have finished. Ctrl-C gives them up."
      } else {
        "Simulation {big(run$failure$rows[1])} failed. Stopping once those before it and those under
         way have finished, or on Ctrl-C."
      }))
    }
  }
  now() < (pool$give_up_at %||% Inf)
}

#' Seconds to sleep between looks at the workers: little beside a chunk's time
#' @param pool Environment from `new_pool()`.
#' @noRd
pool_nap <- function(pool) {
  latest <- max(pool$pace$started, vapply(pool$sent, `[[`, numeric(1), "time"))
  min(max((now() - latest) / 200, 0.001), 1)
}

#' Start a future for the next rows
#' @param pool Environment from `new_pool()`.
#' @param run Environment from `new_run()`.
#' @noRd
send_task <- function(pool, run) {
  pace <- pool$pace
  due <- vapply(pool$sent, function(sent) {
    calls <- nrow(sent$task$theta) / pace$batch_size
    sent$time + min(sent$task$seconds, calls * pace$per_call)
  }, numeric(1))
  task <- take_task(run, chunk_size(pace, run$queue, due), pace$batch_size)
  # The task is part of the expression, because each global costs a round trip. The parcel stays
  # behind once workers hold it.
  parcel <- if (!pool$is_held) list(.nsbi_parcel = pool$parcel)
  call <- as.call(c(list(work_on, pool$id, task), lapply(names(parcel), as.name)))
  time <- now()
  tryCatch(
    {
      future <- future::future(
        call,
        substitute = FALSE, envir = globalenv(), globals = parcel %||% FALSE,
        packages = pool$packages, seed = NULL, label = paste0("neuralsbi-", task$first)
      )
      pool$sent <- c(pool$sent, list(list(task = task, future = future, time = time)))
    },
    error = function(error) pool$error <- pool$error %||% error
  )
}

#' Take in the first chunk that has come back
#' @param pool Environment from `new_pool()`.
#' @param run Environment from `new_run()`.
#' @return Whether there was one.
#' @noRd
collect_chunk <- function(pool, run) {
  for (k in seq_along(pool$sent)) {
    sent <- pool$sent[[k]]
    reply <- tryCatch(
      if (future::resolved(sent$future)) future::value(sent$future),
      error = function(error) list(error = error)
    )
    if (!is.null(reply)) {
      pool$sent[[k]] <- NULL
      pool$error <- pool$error %||% reply$error
      # A cluster's workers keep the parcel between tasks. Other kinds get it every time, until one
      # replies that it already had it, as a fork does.
      pool$is_held <- !is.null(reply$chunk) && (reply$was_held || pool$is_cluster)
      if (isTRUE(reply$interrupted)) halt_pool(pool)
      if (!is.null(reply$chunk)) record_pace(pool$pace, reply$chunk, now() - sent$time)
      finish_task(run, sent$task, reply$chunk)
      return(TRUE)
    }
  }
  FALSE
}

#' Run a task on a worker, which keeps the job for its next task
#' @param id String that identifies the job.
#' @param task List from `take_task()`.
#' @param parcel List of that `id`, the `job` and its `globals`, or `NULL`.
#' @return A list of whether the job `was_held` already, the `chunk` unless there was no job, and
#'   whether it was `interrupted`.
#' @noRd
work_on <- function(id, task, parcel = NULL) {
  reply <- list(was_held = identical(the$held$id, id))
  if (!reply$was_held) the$held <- parcel
  held <- the$held
  if (is.null(held)) {
    return(reply)
  }
  # As future does with the globals that it sends.
  list2env(as.list(held$globals), globalenv())
  on.exit(rm(list = as.character(names(held$globals)), envir = globalenv()))
  # A terminal's Ctrl-C reaches local workers too.
  tryCatch(
    run_chunk(held$job, task, function(chunk) reply$chunk <<- chunk),
    interrupt = function(interrupt) reply$interrupted <<- TRUE
  )
  reply
}

#' Stop because a worker could not be reached or did not answer
#' @param error The condition that future threw.
#' @param run Environment from `new_run()`.
#' @noRd
abort_workers <- function(error, run) {
  abort_run(run, c(
    "A worker died, or could not run the simulator.",
    i = "Each needs neuralsbi, the simulator's packages and enough memory. To restart them, call
         {.code future::plan(\"sequential\")} and then set your plan again."
  ), parent = error)
}
