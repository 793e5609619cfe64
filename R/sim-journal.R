# A journal writes finished chunks to a checkpoint, and reads them back when a call resumes.

#' The journal of one round. A call that is not sequential has only round 1.
#' @param checkpoint String: a folder that `with_checkpoint()` has opened, or `NULL`.
#' @param round Integer.
#' @param simulator Function.
#' @param sim_args Named list.
#' @return An environment, or `NULL` if there is no checkpoint.
#' @noRd
new_journal <- function(checkpoint, round, simulator, sim_args) {
  if (is.null(checkpoint)) {
    return(NULL)
  }
  # In full, because a simulator may change the working directory.
  list2env(list(
    path = normalizePath(checkpoint), round = round, unsaved = list(), error = NULL,
    hashes = simulator_hashes(simulator, sim_args),
    rehash = function() simulator_hashes(simulator, sim_args)
  ), parent = emptyenv())
}

#' Save a chunk. If that fails, the simulation goes on and the chunk waits for the next try.
#' @param journal Environment from `new_journal()`.
#' @param chunk List from `run_chunk()`.
#' @noRd
write_chunk <- function(journal, chunk) {
  fields <- c("first", "theta", "x", "labels", "warnings", "errors", "end_states", "seconds")
  if (!is.null(journal$rehash)) {
    # A variable that changed during the first chunk, such as a cache, is no sign of an edit.
    journal$hashes[!is_same_hash(journal$hashes, journal$rehash())] <- NA
    journal$rehash <- NULL
  }
  record <- c(list(format_version = checkpoint_version, hashes = journal$hashes), chunk[fields])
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
  damaged <- files[vapply(chunks, is.null, logical(1))]
  if (length(damaged) > 0) {
    inform(c(`!` = "Leaving out the runs in {length(damaged)} damaged file{?s} of {.file {path}}:
                    {.file {damaged}}."), class = "nsbi_damaged_checkpoint")
  }
  lapply(Filter(Negate(is.null), chunks), ensure_checkpoint_version, path = path)
}

#' Load a checkpoint's runs into `run`, queue the rows that remain, and say so
#' @inheritParams load_runs
#' @noRd
resume_run <- function(run, journal) {
  run$journal <- journal
  journal$covariates <- run$job$covariates
  load_runs(run, journal)
  if (run$n_done == 0) {
    return()
  }
  run$queue <- stretches(which(!run$done))
  inform(c(
    "Resuming: {big(run$n_done)} of {big(nrow(run$theta))} runs are in {.file {journal$path}}.",
    i = "{journal$verdict}"
  ))
}

#' Load a checkpoint's runs into `run`, and refuse any that today's simulator would not give
#' @param run Environment from `new_run()`.
#' @param journal Environment from `new_journal()`.
#' @noRd
load_runs <- function(run, journal) {
  n <- nrow(run$theta)
  chunks <- read_chunks(journal$path, journal$round, n)
  changes <- lapply(chunks, simulator_changes, journal$hashes)
  if (shows_broken_simulator(chunks, n, any(lengths(changes) > 0))) {
    unlink(names(chunks))
    return()
  }
  # A changed simulator may have been mended, so it gets another try at the errors.
  sources <- restore_chunks(run, chunks, keeps_errors = run$job$drop & lengths(changes) == 0)
  if (any(sources > 0) && is.null(journal$verdict)) {
    journal$verdict <- ensure_saved_runs(run, chunks, sources, changes, journal$path)
  }
}

#' The names of what a simulator read when it made a chunk, and that has changed since
#' @param chunk List from `read_chunks()`. In the first format it has only a hash of the `code`.
#' @param hashes Character vector from `simulator_hashes()`.
#' @noRd
simulator_changes <- function(chunk, hashes) {
  saved <- chunk$hashes %||% c(.code = chunk$code)
  names(saved)[!is.na(saved) & !is_same_hash(saved, hashes)]
}

#' Which of some hashes are among others, under the same name
#' @param hashes,others Named character vectors.
#' @noRd
is_same_hash <- function(hashes, others) {
  (hashes == others[names(hashes)]) %in% TRUE
}

#' Whether saved runs are only a broken simulator's failures, which are then deleted
#'
#' None succeeded, and they threw errors, cover all `n` rows, or come from another simulator.
#' @param chunks List from `read_chunks()`.
#' @param n Integer: the number of runs asked for.
#' @param is_changed Flag: has the simulator changed?
#' @noRd
shows_broken_simulator <- function(chunks, n, is_changed) {
  count <- function(f) sum(vapply(chunks, f, numeric(1)))
  count(function(chunk) !is.null(chunk$x) && any(finite_rows(chunk$x))) == 0 &&
    (is_changed || count(function(chunk) length(chunk$errors$row)) > 0 ||
       count(function(chunk) nrow(chunk$theta)) >= n)
}

#' Add saved chunks to `run`, with the parameters that they ran on
#'
#' Processes that shared the folder may have saved a row twice, and the first copy counts.
#' @param run Environment from `new_run()`.
#' @param chunks List from `read_chunks()`.
#' @param keeps_errors Logical for each chunk: do the rows whose errors were dropped count as done?
#' @return For each row, the position of the chunk that gave it, or 0 for none or for an error.
#' @noRd
restore_chunks <- function(run, chunks, keeps_errors = rep(TRUE, length(chunks))) {
  sources <- integer(nrow(run$theta))
  # Rows with errors are added last, so that another chunk's success at the same row wins.
  for (wants_errors in c(FALSE, TRUE)) {
    for (k in which(keeps_errors | !wants_errors)) {
      chunk <- chunks[[k]]
      rows <- chunk_rows(chunk)
      rows <- if (wants_errors) chunk$errors$row else rows[!rows %in% chunk$errors$row]
      rows <- rows[rows <= nrow(run$theta)]
      for (stretch in stretches(rows[!run$done[rows]])) {
        part <- slice_chunk(chunk, stretch[1], stretch[2])
        # Outputs that disagree with earlier ones stopped the call that saved them, and are redone.
        if (is.null(rlang::catch_cnd(add_chunk(run, part), "nsbi_error"))) {
          run$theta[chunk_rows(part), ] <- part$theta
          if (!wants_errors) sources[chunk_rows(part)] <- k
        }
      }
    }
  }
  sources
}

#' Part of a chunk
#' @param chunk List from `run_chunk()`.
#' @param first,last Integers: its first and last row, counted among all the runs.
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
