# A mailbox is a folder through which workers report while they work: the chunks that they have
# finished, and which run they are at. Within a checkpoint, its chunks outlive the process that sent
# the tasks. A worker that cannot see one reports only when its task ends.

# What a worker reports in place of a row.
between_runs <- 0L
task_ended <- -1L

#' Make a mailbox within each of some folders, as far as they allow it
#' @param folders Character vector, the preferred one first.
#' @return The paths of those that were made.
#' @noRd
open_mailboxes <- function(folders) {
  paths <- file.path(folders, basename(tempfile(mailbox_prefix)))
  normalizePath(Filter(function(path) dir.create(path, FALSE, TRUE), paths))
}

#' The file in which the worker of a task says where it is
#' @param mailboxes Character vector.
#' @param task List from `take_task()`, with its `number`.
#' @noRd
mark_path <- function(mailboxes, task) file.path(mailboxes, paste0("at-", task$number))

#' Start to report where a task's worker is
#' @param mailbox String, or `NULL` if there is none.
#' @inheritParams mark_path
#' @return A list of the functions `mark(row)` and `close()`, or `NULL`.
#' @noRd
new_marker <- function(mailbox, task) {
  if (is.null(mailbox) || !task$is_watched) {
    return(NULL)
  }
  connection <- file(mark_path(mailbox, task), "wb")
  mark <- function(row) {
    seek(connection, 0, rw = "write")
    writeBin(as.integer(row), connection)
    flush(connection)
  }
  mark(between_runs)
  list(mark = mark, close = function() {
    mark(task_ended)
    close(connection)
  })
}

#' The first row of the call that a task's worker is in, one of the two signs above, or `NA`
#' @inheritParams mark_path
#' @noRd
read_mark <- function(mailboxes, task) {
  paths <- mark_path(mailboxes, task)
  c(unlist(lapply(paths[file.exists(paths)], readBin, "integer")), NA_integer_)[1]
}

#' Leave a finished chunk in a mailbox
#' @param mailbox String.
#' @param header List from `chunk_header()`.
#' @param chunk List from `run_chunk()`.
#' @return The file, or `NULL` if it could not be written.
#' @noRd
post_chunk <- function(mailbox, header, chunk) {
  path <- file.path(mailbox, chunk_file(header$round, chunk))
  record <- chunk_record(header, chunk)
  if (is.null(rlang::catch_cnd(save_whole(record, path), c("warning", "error")))) path
}

#' The files of the chunks in some mailboxes, in the order of their rows
#' @inheritParams mark_path
#' @noRd
posted_files <- function(mailboxes) {
  files <- list.files(mailboxes, "-runs-", full.names = TRUE)
  files[order(basename(files), method = "radix")]
}
