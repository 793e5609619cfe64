# A task is lost when its worker dies, or is stopped for taking too long. Its rows go out again,
# until the blame has narrowed to one run, which is then missing.

# The workers that one call may kill before it is taken to be the cause.
max_strikes <- 3L
killed_worker <- "killed its worker"

#' Deal with a lost task
#' @param pool Environment from `new_pool()`.
#' @param run Environment from `new_run()`.
#' @param ticket Environment from `send_task()`.
#' @param error The condition that future threw, or `NULL` if the task was overdue.
#' @noRd
lose_task <- function(pool, run, ticket, error) {
  take_posted(pool, run, posted_files(pool$parcel$mailboxes))
  note_mark(pool, ticket)
  drop_ticket(pool, ticket)
  pool$is_held <- FALSE
  pool$is_watched <- TRUE
  if (!is.null(error)) count_loss(pool, error)
  batch_size <- pool$pace$batch_size
  rows <- suspect_rows(run, ticket, batch_size)
  if (length(rows) == 0) {
    return(return_rows(run, ticket$task))
  }
  name <- paste(range(rows), collapse = " ")
  pool$strikes[name] <- sum(pool$strikes[name], 1L, na.rm = TRUE)
  is_blamed <- is.null(error) || pool$strikes[name] >= max_strikes
  if (is_blamed && length(rows) == 1) {
    take_chunk(run, missing_chunk(run, rows, if (is.null(error)) timed_out else killed_worker))
    # A simulator that has never given a result is at fault everywhere, and not at this run.
    if (!is.null(run$layout) && ticket$mark %in% rows) pool$losses_in_a_row <- 0
  }
  return_rows(run, ticket$task, if (is_blamed) narrower_starts(rows, batch_size))
}

#' Count a loss, and give up after many with no run between them
#' @inheritParams lose_task
#' @noRd
count_loss <- function(pool, error) {
  pool$losses_in_a_row <- pool$losses_in_a_row + 1
  # A cluster may lose all its jobs at once.
  if (pool$losses_in_a_row > 6 * max_strikes + 2 * pool$crew$size) {
    pool$error <- pool$error %||% error
  }
}

#' The rows that may have cost a task its worker: one call's, if the worker said where it was
#' @param batch_size Integer.
#' @inheritParams lose_task
#' @noRd
suspect_rows <- function(run, ticket, batch_size) {
  rows <- chunk_rows(ticket$task)
  rows <- rows[!run$done[rows] & !ticket$mark %in% task_ended]
  if (!ticket$mark %in% rows) {
    return(rows)
  }
  rows[rows >= ticket$mark & rows <= batch_end(ticket$mark, batch_size)]
}

#' The rows at which to cut some suspect ones into eight tasks, and off from those around them
#'
#' A batch's random numbers depend on its size, so it is cut only if it is the sole suspect.
#' @param rows Integer vector.
#' @inheritParams suspect_rows
#' @noRd
narrower_starts <- function(rows, batch_size) {
  starts <- rows[!duplicated(batch_end(rows, batch_size))]
  if (length(starts) == 1) starts <- rows
  c(starts[!duplicated(ceiling(8 * seq_along(starts) / length(starts)))], max(rows) + 1L)
}

#' A chunk that records one run as missing
#' @param row Integer.
#' @param cause String.
#' @inheritParams lose_task
#' @noRd
missing_chunk <- function(run, row, cause) {
  chunk <- plain_chunk(row, run$theta[row, , drop = FALSE], NULL)
  replace(chunk, "missing", list(missing_log(row, cause)))
}

#' Whether a task's worker is in a call that has outlasted its `timeout`, and has not ended it
#' @inheritParams lose_task
#' @noRd
is_overdue <- function(pool, ticket) {
  task <- ticket$task
  limit <- pool$parcel$job$timeout * min(pool$pace$batch_size, nrow(task$theta))
  # A worker with no mailbox may be anywhere in its task, or still loading packages.
  slack <- if (is.na(ticket$mark)) task$seconds + 60 else if (ticket$mark > 0) 0 else Inf
  pool$crew$now() > ticket$marked_at + limit + pool$pace$grace + slack
}
