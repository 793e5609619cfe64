# A journal writes finished chunks to a checkpoint, and reads them back when a call resumes.

#' The journal of one round. A call that is not sequential has only round 1.
#' @param checkpoint String: a folder that `with_checkpoint()` has opened, or `NULL`.
#' @param round Integer.
#' @param simulator Function.
#' @param sim_args Named list.
#' @param room Number: outputs with more values stay in the checkpoint. With `NULL` none do.
#' @return An environment, or `NULL` if there is no checkpoint.
#' @noRd
new_journal <- function(checkpoint, round, simulator, sim_args, room = NULL) {
  if (is.null(checkpoint)) {
    return(NULL)
  }
  # In full, because a simulator may change the working directory.
  list2env(list(
    path = normalizePath(checkpoint), round = round, room = room, unsaved = list(), error = NULL,
    hashes = simulator_hashes(simulator, sim_args),
    rehash = function() simulator_hashes(simulator, sim_args)
  ), parent = emptyenv())
}

#' Save a chunk. If that fails, the simulation goes on and the chunk waits for the next try.
#' @param journal Environment from `new_journal()`.
#' @param chunk List from `run_chunk()`.
#' @noRd
write_chunk <- function(journal, chunk) {
  if (!is.null(journal$rehash)) {
    # A variable that changed during the first chunk, such as a cache, is no sign of an edit.
    journal$hashes[!is_same_hash(journal$hashes, journal$rehash())] <- NA
    journal$rehash <- NULL
  }
  journal$unsaved[[length(journal$unsaved) + 1]] <- chunk_record(chunk_header(journal), chunk)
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
    file <- file.path(journal$path, chunk_file(journal$round, record))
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
  chunks <- read_chunks(chunk_files(journal$path, journal$round, n), journal$path, journal$room)
  run$is_stored <- are_condensed(chunks)
  changes <- lapply(chunks, simulator_changes, journal$hashes)
  if (shows_broken_simulator(chunks, n, any(lengths(changes) > 0))) {
    unlink(names(chunks))
    return()
  }
  # A changed simulator may have been mended, so it gets another try at the errors. Missing runs
  # always get one.
  sources <- restore_chunks(run, chunks, Map(function(chunk, changes) {
    if (run$job$drop && length(changes) == 0) chunk$errors$row
  }, chunks, changes))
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
  count(function(chunk) any(chunk_successes(chunk))) == 0 &&
    (is_changed || count(function(chunk) length(unanswered_rows(chunk))) > 0 ||
       count(function(chunk) nrow(chunk$theta)) >= n)
}
