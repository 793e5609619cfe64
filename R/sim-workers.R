# Tasks go to the user's future plan, one for each free worker. A ticket is the record of a task
# that is under way.

#' Run the queue's rows on workers
#' @param run Environment from `new_run()`.
#' @param job List from `new_job()`.
#' @param report Function of the number of rows done.
#' @param crew List from `future_crew()`.
#' @noRd
run_on_workers <- function(run, job, report, crew = future_crew()) {
  pool <- new_pool(run, job, crew)
  # A forked worker finds the job here, so pointers to compiled code, which cannot be sent, work.
  the$held <- replace(pool$parcel, "globals", NULL)
  on.exit(suspendInterrupts(close_pool(pool, run)))
  withCallingHandlers(
    while (has_work(pool, run)) {
      before <- run$n_done
      is_busy <- send_task(pool, run)
      watch_workers(pool, run)
      # Submitting to a queue is slow, and an early reply may show that fewer jobs will do.
      if (!is_busy || crew$is_queued) is_busy <- collect_task(pool, run) || is_busy
      if (run$n_done > before) report(run$n_done)
      if (!is_busy) crew$sleep(nap_length(pool$pace, pool$tickets))
    },
    # Leaving halfway through a message would spoil a worker's connection for good. So a first
    # Ctrl-C only stops new tasks from being sent.
    interrupt = function(interrupt) if (halt_pool(pool)) tryInvokeRestart("resume")
  )
  on.exit()
  suspendInterrupts(close_pool(pool, run))
  if (!is.null(pool$give_up_at)) rlang::interrupt()
  if (!is.null(pool$error)) abort_workers(pool$error, run)
}

#' A pool: the state of the workers that simulate one job
#' @inheritParams run_on_workers
#' @return An environment, with the `tickets` under way. The `parcel` is what a worker needs once,
#'   and `is_held` says whether workers have it. They say where they are if it `is_watched`, which
#'   costs the quickest simulators much of their speed.
#' @noRd
new_pool <- function(run, job, crew) {
  needs <- worker_needs(c(list(job$simulator), job$sim_args))
  parcel <- list(
    id = paste(Sys.getpid(), now(), basename(tempfile())), job = job, globals = needs$globals,
    mailboxes = open_mailboxes(c(run$journal$path, crew$folder)), header = chunk_header(run$journal)
  )
  list2env(list(
    crew = crew, parcel = parcel, packages = needs$packages, tickets = list(), n_sent = 0L,
    pace = (if (crew$is_queued) new_queue_pace else new_pace)(crew$size, job$batch_size, crew$now),
    is_held = FALSE, is_watched = crew$is_queued || is.finite(job$timeout), watch_at = -Inf,
    strikes = integer(), losses_in_a_row = 0, error = NULL, give_up_at = NULL
  ), parent = emptyenv())
}

#' Cancel the tasks under way, keep what they have finished, and remove the mailboxes
#' @param pool Environment from `new_pool()`.
#' @param run Environment from `new_run()`.
#' @noRd
close_pool <- function(pool, run) {
  the$held <- NULL
  # The latest first, so that no job starts in the place of one that has just been cancelled.
  for (ticket in rev(pool$tickets)) pool$crew$cancel(ticket$handle)
  take_posted(pool, run, posted_files(pool$parcel$mailboxes))
  unlink(pool$parcel$mailboxes, recursive = TRUE)
}

#' Whether to send no more tasks
#' @inheritParams close_pool
#' @noRd
is_halted <- function(pool) {
  !is.null(pool$error) || !is.null(pool$give_up_at)
}

#' After Ctrl-C, allow the tasks under way their time and a little more
#' @inheritParams close_pool
#' @return Whether this is the first time.
#' @noRd
halt_pool <- function(pool) {
  is_first <- is.null(pool$give_up_at)
  if (is_first) {
    due <- vapply(pool$tickets, function(ticket) ticket$time + ticket$task$seconds, numeric(1))
    pool$give_up_at <- max(pool$crew$now(), due) + 5
  }
  is_first
}

#' Whether there is anything to send or to wait for
#' @inheritParams close_pool
#' @noRd
has_work <- function(pool, run) {
  is_stopping <- is_halted(pool) || !is.null(run$failure) || !is.null(run$refusal)
  # A queue's jobs may take hours, and have saved their runs as they went.
  if (is_stopping && pool$crew$is_queued) {
    return(FALSE)
  }
  if (length(pool$tickets) == 0) {
    return(length(run$queue) > 0 && !is_halted(pool))
  }
  if (is_stopping && is.null(run$refusal)) tell_of_stop(pool, run)
  pool$crew$now() < (pool$give_up_at %||% Inf)
}

#' Say, once, why a stop is taking a while
#' @inheritParams close_pool
#' @noRd
tell_of_stop <- function(pool, run) {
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

#' Start a task for the next rows, if there are any and a worker is free
#' @inheritParams close_pool
#' @return Whether it tried.
#' @noRd
send_task <- function(pool, run) {
  pace <- pool$pace
  if (length(run$queue) == 0 || length(pool$tickets) >= pace$workers || is_halted(pool)) {
    return(FALSE)
  }
  due <- vapply(pool$tickets, function(ticket) {
    calls <- nrow(ticket$task$theta) / pace$batch_size
    ticket$time + min(ticket$task$seconds, calls * pace$per_call)
  }, numeric(1))
  size <- chunk_size(pace, run$queue, due)
  pool$n_sent <- pool$n_sent + 1L
  task <- c(
    take_task(run, size, pace$batch_size),
    list(number = pool$n_sent, is_watched = pool$is_watched, save_every = pace$save_every)
  )
  # The task is part of the expression, because each global costs a round trip. The parcel stays
  # behind once workers hold it.
  parcel <- if (!pool$is_held) list(.nsbi_parcel = pool$parcel)
  call <- as.call(c(list(work_on, pool$parcel$id, task), lapply(names(parcel), as.name)))
  label <- paste0("neuralsbi-", task$first)
  time <- pool$crew$now()
  ticket <- list2env(list(task = task, time = time, mark = NA, marked_at = time, asked_at = time))
  tryCatch(
    {
      ticket$handle <- pool$crew$start(call, parcel, pool$packages, label)
      pool$tickets <- c(pool$tickets, ticket)
    },
    error = function(error) {
      return_rows(run, task)
      count_loss(pool, error)
      pool$crew$sleep(nap_length(pace, pool$tickets))
    }
  )
  TRUE
}

#' Take in the first task that has ended
#' @inheritParams close_pool
#' @return Whether there was one.
#' @noRd
collect_task <- function(pool, run) {
  ended <- first_ended(pool$pace, pool$tickets, pool$crew$ask)
  if (is.null(ended)) {
    return(FALSE)
  }
  ticket <- ended$ticket
  reply <- ended$reply
  # A cluster's workers keep the parcel between tasks. Other kinds get it every time, until one
  # replies that it already had it, as a fork does.
  pool$is_held <- !is.null(reply$chunk) && (reply$was_held || pool$crew$keeps_jobs)
  if (!is.null(reply$error)) {
    lose_task(pool, run, ticket, reply$error)
    return(TRUE)
  }
  if (isTRUE(reply$interrupted)) halt_pool(pool)
  take_posted(pool, run, reply$posted)
  if (!is.null(reply$chunk)) take_from(pool, run, ticket, reply$chunk)
  drop_ticket(pool, ticket)
  return_rows(run, ticket$task)
  TRUE
}

#' Forget a task that has ended
#' @param ticket Environment from `send_task()`.
#' @inheritParams close_pool
#' @noRd
drop_ticket <- function(pool, ticket) {
  pool$tickets <- Filter(function(other) !identical(other, ticket), pool$tickets)
}

#' Take in a chunk of a task
#' @param chunk List from `run_chunk()`.
#' @inheritParams drop_ticket
#' @inheritParams close_pool
#' @noRd
take_from <- function(pool, run, ticket, chunk) {
  ticket$worked <- sum(ticket$worked, chunk$seconds)
  # All the time that the task has not spent simulating is the cost of reaching its worker.
  record_pace(pool$pace, chunk, pool$crew$now() - ticket$time - ticket$worked + chunk$seconds)
  pool$losses_in_a_row <- 0
  take_chunk(run, chunk)
}

#' Take in chunks that workers have left in a mailbox
#' @param files Character vector, of which some may have been taken in already.
#' @inheritParams close_pool
#' @noRd
take_posted <- function(pool, run, files) {
  for (file in files) {
    chunk <- read_record(file, "theta")
    if (is.null(chunk)) next
    rows <- chunk_rows(chunk)
    # A job that was given up for lost may still be sending runs that have gone out again.
    ticket <- Find(function(own) {
      chunk$first >= own$task$first && max(rows) < own$task$first + nrow(own$task$theta)
    }, pool$tickets)
    if (!is.null(ticket) && !any(run$done[rows])) take_from(pool, run, ticket, chunk)
    unlink(file)
  }
}

#' Every so often, empty the mailboxes, and stop any run that has outlasted its `timeout`
#' @inheritParams close_pool
#' @noRd
watch_workers <- function(pool, run) {
  time <- pool$crew$now()
  if (time < pool$watch_at) {
    return()
  }
  pool$watch_at <- time + pool$pace$watch_every
  take_posted(pool, run, posted_files(pool$parcel$mailboxes))
  for (ticket in pool$tickets[pool$is_watched]) {
    note_mark(pool, ticket)
    if (is_overdue(pool, ticket)) {
      pool$crew$cancel(ticket$handle)
      lose_task(pool, run, ticket, NULL)
    }
  }
}

#' Note where a task's worker is, and since when
#' @inheritParams drop_ticket
#' @noRd
note_mark <- function(pool, ticket) {
  mark <- read_mark(pool$parcel$mailboxes, ticket$task)
  if (!identical(mark, ticket$mark) && !is.na(mark)) {
    ticket$mark <- mark
    ticket$marked_at <- pool$crew$now()
  }
}

#' Stop because workers cannot be reached, or die whatever they run
#' @param error The condition that future threw.
#' @param run Environment from `new_run()`.
#' @noRd
abort_workers <- function(error, run) {
  abort_run(run, c(
    "Worker after worker died, or could not run the simulator.",
    i = "Each needs neuralsbi, the simulator's packages and enough memory. To restart them, call
         {.code future::plan(\"sequential\")} and then set your plan again."
  ), parent = error)
}

#' Run the queue's rows in a fork of this process, which can be stopped whatever it is doing
#' @inheritParams run_on_workers
#' @noRd
run_in_fork <- function(run, job, report) {
  plan <- leaving_connections(future::plan("multicore", workers = I(1)))
  on.exit(suppressWarnings(future::plan(plan)))
  run_on_workers(run, job, report)
}
