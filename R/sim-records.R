# The files of a checkpoint's chunks. docs/checkpoints.md gives their format.

#' What the chunks of a round have in common
#' @param journal Environment from `new_journal()`, or `NULL`.
#' @noRd
chunk_header <- function(journal) {
  list(round = journal$round %||% 1L, hashes = journal$hashes, covariates = journal$covariates)
}

#' A chunk as its file holds it
#' @param header List from `chunk_header()`.
#' @param chunk List from `run_chunk()`.
#' @noRd
chunk_record <- function(header, chunk) {
  fields <- c(
    "first", "theta", "x", "labels", "warnings", "errors", "missing", "end_states", "seconds"
  )
  c(list(format_version = checkpoint_version), header[c("hashes", "covariates")], chunk[fields])
}

#' The name of a chunk's file
#' @param round Integer.
#' @inheritParams chunk_record
#' @noRd
chunk_file <- function(round, chunk) {
  sprintf("round%d-runs-%010d-%010d.rds", round, chunk$first, max(chunk_rows(chunk)))
}

#' The files of a round's chunks, in order
#'
#' They include those in mailboxes, where workers may have gone on saving after their sender ended.
#' @param path String: the checkpoint.
#' @param round Integer.
#' @param n Number: chunks that start after this row are left out.
#' @noRd
chunk_files <- function(path, round, n = Inf) {
  pattern <- sprintf("^round%d-runs-([0-9]+)-[0-9]+\\.rds$", round)
  folders <- c(path, list.files(path, paste0("^", mailbox_prefix), full.names = TRUE))
  files <- list.files(folders, pattern, full.names = TRUE)
  files <- files[order(basename(files), method = "radix")]
  files[as.double(sub(pattern, "\\1", basename(files))) <= n]
}

#' The chunks in those of some files that are whole, named by them
#' @param files Character vector.
#' @param room Number or `NULL`: if the files hold more values, the chunks are condensed.
#' @inheritParams chunk_files
#' @noRd
read_chunks <- function(files, path, room = NULL) {
  is_large <- isTRUE(sum(file.size(files), na.rm = TRUE) / 8 > room)
  chunks <- lapply(rlang::set_names(files), function(file) {
    chunk <- read_record(file, "format_version")
    if (!is.null(chunk)) ensure_checkpoint_version(path, chunk)
    if (is_large && !is.null(chunk)) condense_chunk(chunk) else chunk
  })
  damaged <- basename(files[vapply(chunks, is.null, logical(1)) & file.exists(files)])
  if (length(damaged) > 0) {
    inform(c(`!` = "Leaving out the runs in {length(damaged)} damaged file{?s} of {.file {path}}:
                    {.file {damaged}}."), class = "nsbi_damaged_checkpoint")
  }
  Filter(Negate(is.null), chunks)
}

#' A saved chunk without its outputs
#' @param chunk List from `read_chunks()`.
#' @return The chunk, with which runs `succeeded`, and the number of `values` that it had.
#' @noRd
condense_chunk <- function(chunk) {
  succeeded <- chunk_successes(chunk)
  replace(chunk, c("x", "succeeded", "values"), list(NULL, succeeded, total_values(chunk$x)))
}

#' Which of a chunk's runs succeeded, whether or not it has been condensed
#' @inheritParams condense_chunk
#' @noRd
chunk_successes <- function(chunk) {
  chunk$succeeded %||% if (is.null(chunk$x)) logical(nrow(chunk$theta)) else finite_rows(chunk$x)
}

#' The outputs in a chunk's file, which was found whole when it was listed
#' @param file String.
#' @noRd
saved_outputs <- function(file) {
  # Quicker than readRDS(), which reads through a decompressor.
  connection <- with_file_errors("read", file, file(file, "rb"), "checkpoint")
  on.exit(close(connection))
  with_file_errors("read", file, unserialize(connection), "checkpoint")$x
}

#' Whether chunks were read without their outputs
#' @param chunks List from `read_chunks()`.
#' @noRd
are_condensed <- function(chunks) length(chunks) > 0 && !is.null(chunks[[1]]$succeeded)

#' The last row of some chunks, or 0
#' @inheritParams are_condensed
#' @noRd
last_row <- function(chunks) max(0, vapply(chunks, function(chunk) max(chunk_rows(chunk)), 0))

#' The simulations in some chunks
#' @param n Number: later rows are left out.
#' @inheritParams are_condensed
#' @noRd
gather_chunks <- function(chunks, n = last_row(chunks)) {
  theta <- chunks[[1]]$theta
  covariates <- chunks[[1]]$covariates
  own <- seq_len(ncol(theta) - length(covariates))
  run <- new_run(name_columns(matrix(0, n, ncol(theta)), colnames(theta)), list(
    n_parameters = length(own), param_names = complete_names(colnames(theta)[own]),
    covariates = covariates, form = NA
  ))
  restore_chunks(run, chunks)
  run_result(run)
}

#' Add saved chunks to `run`, with the parameters that they ran on
#'
#' Processes that shared the folder may have saved a row twice, and the first copy counts.
#' @param run Environment from `new_run()`.
#' @param chunks List from `read_chunks()`.
#' @param kept List with, for each chunk, those of its `unanswered_rows()` that count as done.
#' @return For each row, the position of the chunk that gave it, or 0 if none gave it an output.
#' @noRd
restore_chunks <- function(run, chunks, kept = lapply(chunks, unanswered_rows)) {
  sources <- integer(nrow(run$theta))
  # Those are added last, so that another chunk's success at the same row wins.
  for (wants_errors in c(FALSE, TRUE)) {
    for (k in which(lengths(kept) > 0 | !wants_errors)) {
      chunk <- chunks[[k]]
      rows <- if (wants_errors) kept[[k]] else setdiff(chunk_rows(chunk), unanswered_rows(chunk))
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

#' The rows of a chunk that threw an error or are missing
#' @param chunk List from `run_chunk()`.
#' @noRd
unanswered_rows <- function(chunk) sort(c(chunk$errors$row, chunk$missing$row))

#' Part of a chunk
#' @param chunk List from `run_chunk()`.
#' @param first,last Integers: its first and last row, counted among all the runs.
#' @noRd
slice_chunk <- function(chunk, first, last) {
  rows <- (first:last) - chunk$first + 1L
  within <- function(log) lapply(log %||% new_log()$read(), `[`, log$row >= first & log$row <= last)
  list(
    first = first, theta = chunk$theta[rows, , drop = FALSE], x = chunk$x[rows, , drop = FALSE],
    labels = chunk$labels, warnings = within(chunk$warnings), errors = within(chunk$errors),
    missing = within(chunk$missing), end_states = if (first == chunk$first) chunk$end_states
  )
}
