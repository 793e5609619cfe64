#' The writer of one round's runs
#' @param checkpoint String: a folder that `with_checkpoint()` has opened, or `NULL`.
#' @param round Integer.
#' @param simulator Function.
#' @return An environment, or `NULL` if there is no checkpoint.
#' @noRd
new_journal <- function(checkpoint, round, simulator) {
  if (is.null(checkpoint)) {
    return(NULL)
  }
  # In full, because a simulator may change the working directory.
  list2env(list(
    path = normalizePath(checkpoint), round = round, code = cli::hash_md5(code_text(simulator)),
    unsaved = list(), error = NULL
  ), parent = emptyenv())
}

#' Save a chunk. If that fails, the run goes on and the chunk waits for the next try.
#' @param journal Environment from `new_journal()`.
#' @param chunk List from `run_chunk()`.
#' @noRd
write_chunk <- function(journal, chunk) {
  fields <- c("first", "theta", "x", "labels", "warnings", "errors", "end_states")
  record <- c(list(format_version = checkpoint_version, code = journal$code), chunk[fields])
  record$covariates <- journal$covariates
  journal$unsaved[[length(journal$unsaved) + 1]] <- record
  is_first_failure <- is.null(journal$error)
  if (!flush_journal(journal) && is_first_failure) {
    inform(c(
      `!` = "Cannot write to {.arg checkpoint}: {conditionMessage(journal$error)}",
      i = "The runs go on, and are saved as soon as {.file {journal$path}} takes them."
    ))
  }
}

#' Try to save the chunks that wait
#' @param journal Environment from `new_journal()`.
#' @return Whether all are saved.
#' @noRd
flush_journal <- function(journal) {
  for (record in journal$unsaved) {
    name <- sprintf(
      "round%d-runs-%010d-%010d.rds", journal$round, record$first, max(chunk_rows(record))
    )
    file <- file.path(journal$path, name)
    error <- rlang::catch_cnd(save_whole(record, file), c("warning", "error"))
    if (!is.null(error)) {
      journal$error <- error
      return(FALSE)
    }
    journal$unsaved[[1]] <- NULL
  }
  TRUE
}

#' Try once more to save what waits, and warn if it cannot be
#' @param journal Environment from `new_journal()`.
#' @noRd
close_journal <- function(journal) {
  if (!flush_journal(journal)) {
    warn(c(
      "{.arg checkpoint}, {.file {journal$path}}, lacks
       {big(sum(lengths(lapply(journal$unsaved, chunk_rows))))} of the runs, because writing
       failed: {conditionMessage(journal$error)}",
      i = "This call still has them all. Save its result elsewhere, with {.fn saveRDS}."
    ), "nsbi_checkpoint_warning")
  }
}

#' The chunks of a round whose files are whole, in order and named by those files
#' @param path String: the checkpoint.
#' @param round Integer.
#' @param n Number: chunks that start after this row are not read.
#' @noRd
read_chunks <- function(path, round, n = Inf) {
  pattern <- sprintf("^round%d-runs-([0-9]+)-[0-9]+\\.rds$", round)
  files <- sort(list.files(path, pattern), method = "radix")
  files <- files[as.double(sub(pattern, "\\1", files)) <= n]
  chunks <- lapply(rlang::set_names(file.path(path, files)), read_record, "format_version")
  lapply(Filter(Negate(is.null), chunks), check_checkpoint_version, path = path)
}

#' Fill a run from its checkpoint, queue the rows that remain, and say so
#' @param run Environment from `new_run()`.
#' @param journal Environment from `new_journal()`.
#' @param drop Flag: does this call drop the simulator's errors?
#' @noRd
resume_run <- function(run, journal, drop) {
  n <- nrow(run$theta)
  run$journal <- journal
  journal$covariates <- run$job$covariates
  chunks <- read_chunks(journal$path, journal$round, n)
  is_changed <- any(vapply(chunks, `[[`, character(1), "code") != journal$code)
  if (shows_broken_simulator(chunks, n, is_changed)) {
    unlink(names(chunks))
    chunks <- list()
  }
  restore_chunks(run, chunks, keeps_errors = drop)
  if (run$n_done == 0) {
    return()
  }
  run$queue <- stretches(which(!run$done))
  inform(c(
    "Resuming: {big(run$n_done)} of {big(n)} runs are in {.file {journal$path}}.",
    `!` = if (is_changed) {
      "The code of {.arg simulator} has changed since. If its results have too, use a new folder."
    }
  ))
}

#' Whether saved runs are only a broken simulator's failures, which must not outlive its repair
#' @param chunks List from `read_chunks()`.
#' @param n Integer: the rows of the run.
#' @param is_changed Flag: has the simulator's code changed?
#' @noRd
shows_broken_simulator <- function(chunks, n, is_changed) {
  count <- function(f) sum(vapply(chunks, f, numeric(1)))
  count(function(chunk) !is.null(chunk$x) && any(finite_rows(chunk$x))) == 0 &&
    (is_changed || count(function(chunk) length(chunk$errors$row)) > 0 ||
       count(function(chunk) nrow(chunk$theta)) >= n)
}

#' Add saved chunks to a run, with the parameters that they ran on
#'
#' Processes that shared the folder may have saved a row twice, and the first copy counts.
#' @param run Environment from `new_run()`.
#' @param chunks List from `read_chunks()`.
#' @param keeps_errors Flag: do the rows whose errors were dropped count as done?
#' @noRd
restore_chunks <- function(run, chunks, keeps_errors = TRUE) {
  # An error that was dropped gives way to a later success.
  for (wants_errors in c(FALSE, if (keeps_errors) TRUE)) {
    for (chunk in chunks) {
      rows <- chunk_rows(chunk)
      rows <- if (wants_errors) chunk$errors$row else rows[!rows %in% chunk$errors$row]
      rows <- rows[rows <= nrow(run$theta)]
      for (stretch in stretches(rows[!run$done[rows]])) {
        part <- slice_chunk(chunk, stretch[1], stretch[2])
        # Outputs that disagree with earlier ones stopped the run that saved them, and are redone.
        if (is.null(rlang::catch_cnd(add_chunk(run, part), "nsbi_error"))) {
          run$theta[chunk_rows(part), ] <- part$theta
        }
      }
    }
  }
}

#' Part of a chunk
#' @param chunk List from `run_chunk()`.
#' @param first,last Integers: rows of the run.
#' @noRd
slice_chunk <- function(chunk, first, last) {
  rows <- (first:last) - chunk$first + 1L
  within <- function(log) lapply(log, `[`, log$row >= first & log$row <= last)
  list(
    first = first, theta = chunk$theta[rows, , drop = FALSE], x = chunk$x[rows, , drop = FALSE],
    labels = chunk$labels, warnings = within(chunk$warnings), errors = within(chunk$errors),
    end_states = if (first == chunk$first) chunk$end_states
  )
}

#' The first and last of each stretch of consecutive rows
#' @param rows Increasing integer vector.
#' @return A list of pairs.
#' @noRd
stretches <- function(rows) {
  if (length(rows) == 0) {
    return(list())
  }
  breaks <- which(diff(rows) != 1L)
  Map(c, rows[c(1L, breaks + 1L)], rows[c(breaks, length(rows))])
}
