# What a worker does with a task.

#' Run a task on a worker, which keeps the job for its next task
#' @param id String that identifies the job.
#' @param task List from `take_task()`.
#' @param parcel List of that `id`, the `job`, its `globals`, the `mailboxes` and the `header` of
#'   saved chunks, or `NULL`.
#' @return A list of whether the job `was_held` already. Unless there was no job, it has the last
#'   `chunk`, the files of those `posted` before it, and whether it was `interrupted`.
#' @noRd
work_on <- function(id, task, parcel = NULL) {
  reply <- list(was_held = identical(the$held$id, id))
  if (!reply$was_held) the$held <- parcel
  held <- the$held
  if (is.null(held)) {
    return(reply)
  }
  if (parallelly::isForkedChild()) spare_parent_files()
  # As future does with the globals that it sends.
  list2env(as.list(held$globals), globalenv())
  on.exit(rm(list = as.character(names(held$globals)), envir = globalenv()))
  # A terminal's Ctrl-C reaches local workers too.
  tryCatch(
    run_in_pieces(
      held, task, function(chunk) reply$chunk <<- chunk,
      function(file) reply$posted <<- c(reply$posted, file)
    ),
    interrupt = function(interrupt) reply$interrupted <<- TRUE
  )
  reply
}

#' Keep a fork that crashes or quits from deleting its parent's `tempdir()`, and all that is in it
#' @noRd
spare_parent_files <- function() {
  engine_crash_plainly()
  # `quit()` runs the newest of these first.
  reg.finalizer(the, function(...) tools::pskill(Sys.getpid(), tools::SIGKILL), onexit = TRUE)
}

#' Simulate a task as several chunks, and leave all but the last in a mailbox
#' @param deliver Function of each chunk.
#' @param note_posted Function of the file of each chunk that is left there.
#' @inheritParams work_on
#' @noRd
run_in_pieces <- function(parcel, task, deliver, note_posted) {
  mailbox <- Find(dir.exists, parcel$mailboxes)
  if (is.null(mailbox)) {
    return(run_chunk(parcel$job, task, deliver))
  }
  marker <- new_marker(mailbox, task)
  on.exit(if (!is.null(marker)) marker$close())
  started <- now()
  batch_size <- parcel$job$batch_size
  piece <- task
  calls <- ceiling(1000 / batch_size)
  n_done <- 0L
  repeat {
    spent <- now() - started
    # Longer as the task goes on, which keeps the files few.
    piece$seconds <- min(task$seconds - spent, max(task$save_every, min(spent / 10, 60)))
    # A task of no set length has not been cut to a size that fits in memory.
    last <- min(nrow(task$theta), if (is.infinite(task$seconds)) {
      batch_end(task$first + n_done, batch_size) + (calls - 1) * batch_size - task$first + 1
    })
    piece$first <- task$first + n_done
    piece$theta <- task$theta[(n_done + 1):last, , drop = FALSE]
    chunk <- NULL
    run_chunk(parcel$job, piece, function(done) deliver(chunk <<- done), marker$mark)
    if (!is.null(marker)) marker$mark(between_runs)
    n_done <- n_done + nrow(chunk$theta)
    is_last <- n_done == nrow(task$theta) || !is.null(chunk$failure) ||
      now() - started > task$seconds
    file <- if (!is_last) post_chunk(mailbox, parcel$header, chunk)
    if (is.null(file)) break
    note_posted(file)
    calls <- most_calls(chunk, batch_size)
  }
}
