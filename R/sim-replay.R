# Saved runs are used only if today's simulator would give them. Each call has its own random
# stream, so it can be made again and compared: a replay. Where replays cannot tell, the hashes of
# the simulator's code and variables decide. Messages call those hashes its fingerprints.

#' Refuse saved runs that the simulator would not give
#' @param run Environment from `new_run()`, which holds them.
#' @param chunks List from `read_chunks()`.
#' @param sources Integer vector from `restore_chunks()`.
#' @param changes List with `simulator_changes()` of each chunk.
#' @param path String: the checkpoint.
#' @return A sentence that says how they were verified.
#' @noRd
ensure_saved_runs <- function(run, chunks, sources, changes, path) {
  if (isFALSE(getOption("neuralsbi.check_simulator"))) {
    return("They were not checked against the simulator.")
  }
  # If any chunk came from today's simulator, an earlier resume has already accepted the change.
  changed <- if (all(lengths(changes) > 0)) describe_changes(changes[[length(changes)]])
  is_suspect <- lengths(changes) > 0 | vapply(chunks, function(chunk) is.null(chunk$hashes), NA)
  rows <- rows_to_replay(run, sources, is_suspect)
  replays <- replay_rows(run$job, chunks[sources[rows]], rows, any(is_suspect), !is.null(changed))
  if (replays$outcome == "same") {
    return(paste0(
      if (!is.null(changed)) paste0("Since they were saved, ", changed, ". "),
      "The simulator gave the same results in ", big(replays$count), " of them that were replayed."
    ))
  }
  reason <- switch(replays$outcome,
    differs = paste("Replayed, simulation", replays$row, "gives another result."),
    slow = "Its runs are too slow to replay.",
    varies = "Two replays of one run differ, so it has randomness of its own.",
    fails = paste0("Replayed, simulation ", replays$row, " fails (", replays$error, ").")
  )
  if (replays$outcome != "differs" && is.null(changed)) {
    return(paste("The simulator's fingerprints (its code and the variables that it reads) are",
                 "unchanged, and had to decide.", reason))
  }
  refuse_checkpoint(path, "holds runs that today's `simulator` may not give", paste(c(
    reason, if (!is.null(changed)) paste0("By its fingerprints, ", changed, "."), recoverable,
    "If you know that they are right, set `options(neuralsbi.check_simulator = FALSE)`."
  ), collapse = " "))
}

#' A clause that says what has changed
#' @param names Character vector from `simulator_changes()`.
#' @noRd
describe_changes <- function(names) {
  labels <- ifelse(names == ".code", "the code of `simulator`", paste0("`", names, "`"))
  paste(toString(utils::head(labels, 5)), if (length(names) > 1) "have changed" else "has changed")
}

#' The rows to replay, the most telling first, and no two from one batch
#'
#' Three serve if nothing seems to have changed. A change may touch only some runs, often the
#' extreme ones. So then they are two failed runs, those with the least and greatest of up to ten
#' parameters and ten outputs, and a tenth of the rest.
#' @param is_suspect Logical for each chunk: might another simulator have made it?
#' @inheritParams ensure_saved_runs
#' @noRd
rows_to_replay <- function(run, sources, is_suspect) {
  batch <- function(rows) batch_end(rows, run$job$batch_size)
  spread <- function(rows, count) {
    rows <- rows[!duplicated(batch(rows))]
    # Steps of the golden ratio cover the rows evenly, wherever they are cut short.
    steps <- seq_len(count(length(rows))) - 1
    rows[1 + floor(length(rows) * (steps * (sqrt(5) - 1) / 2) %% 1)]
  }
  rows <- which(sources %in% which(is_suspect))
  chosen <- if (length(rows) == 0) {
    spread(which(sources > 0), function(n) 3)
  } else {
    ends <- function(table) {
      columns <- unique(round(seq(1, ncol(table), length.out = 10)))
      unlist(lapply(columns, function(j) c(which.min(table[rows, j]), which.max(table[rows, j]))))
    }
    x <- run$x %||% matrix(NA_real_, max(rows))
    failed <- which(!finite_rows(x)[rows])
    size <- function(set) sum(abs(c(0, unlist(set))), na.rm = TRUE)
    if (are_sequences(x)) x <- cbind(c(lengths(x)), vapply(x, size, 0))
    picks <- c(utils::head(failed, 2), ends(run$theta), ends(x))
    c(rows[picks], spread(rows, function(n) max(16, n / 10)))
  }
  chosen[!duplicated(batch(chosen))]
}

#' Replay rows until one disagrees, or the time for it is spent
#' @param job List from `new_job()`.
#' @param chunks List of the chunk of each row.
#' @param rows Integer vector.
#' @param is_suspect,is_changed Flags: might the simulator have changed, and has it?
#' @return A list of the `outcome`, and the `count` of runs that agreed or the `row` that did not.
#' @noRd
replay_rows <- function(job, chunks, rows, is_suspect, is_changed) {
  seconds <- if (is_suspect) 60 else 3
  # The first format has no times.
  pace <- vapply(chunks, function(chunk) {
    (chunk$seconds %||% 0) / ceiling(nrow(chunk$theta) / job$batch_size)
  }, numeric(1))
  if (stats::median(pace) > seconds / 3) {
    return(list(outcome = "slow"))
  }
  job$drop <- TRUE
  deadline <- now() + seconds
  count <- 0
  for (k in seq_along(rows)) {
    chunk <- chunks[[k]]
    if (are_condensed(chunks)) chunk$x <- saved_outputs(names(chunks)[k])
    saved <- saved_call(chunk, rows[k], job$batch_size)
    verdict <- replay_call(job, saved, is_changed)
    if (verdict$outcome != "same") {
      return(c(verdict, row = rows[k]))
    }
    count <- count + nrow(saved$theta)
    if (now() > deadline) break
  }
  list(outcome = "same", count = count)
}

#' The part of a chunk that one call of the simulator gave
#' @param chunk List from `read_chunks()`.
#' @param row Integer: a row of that call.
#' @param batch_size Integer.
#' @noRd
saved_call <- function(chunk, row, batch_size) {
  last <- batch_end(row, batch_size)
  rows <- max(chunk$first, last - batch_size + 1):min(last, chunk$first + nrow(chunk$theta) - 1)
  # A batch with an error was run row by row.
  if (any(unanswered_rows(chunk) %in% rows)) rows <- row
  slice_chunk(chunk, min(rows), max(rows))
}

#' Replay one call, and find out why if it disagrees
#' @param saved List from `saved_call()`.
#' @inheritParams replay_rows
#' @return A list of the `outcome`, and perhaps the message of an `error`.
#' @noRd
replay_call <- function(job, saved, is_changed) {
  replay <- function() call_aside(job, saved$first, saved$theta)
  # Without a sign of change, a small difference is more likely another processor's rounding.
  agree <- function(a, b) is_same_output(a$x, b$x, if (is_changed) 1e-10 else 1e-6)
  first <- replay()
  error <- c(first$errors$message, first$missing$message)
  if (!is.null(first$failure)) error <- conditionMessage(first$failure$error)
  if (length(error) > 0) {
    return(list(outcome = "fails", error = error[1]))
  }
  if (agree(saved, first)) {
    return(list(outcome = "same"))
  }
  # An unchanged simulator must not be refused because its own randomness repeats a whole number by
  # chance, or comes from a clock that counts seconds.
  deadline <- now() + 20
  for (attempt in seq_len(if (is_changed) 1 else 200)) {
    if (attempt == 2) Sys.sleep(1)
    if (!agree(first, replay())) {
      return(list(outcome = "varies"))
    }
    if (now() > deadline) break
  }
  list(outcome = "differs")
}

#' Whether two results of one call agree, up to rounding
#' @param a,b Matrices of rows or of sequences, or `NULL` if every run failed.
#' @param tolerance Number: the relative difference allowed.
#' @noRd
is_same_output <- function(a, b, tolerance) {
  succeeded <- function(x) if (is.null(x)) integer() else unname(which(finite_rows(x)))
  rows <- succeeded(a)
  if (!identical(rows, succeeded(b)) || length(rows) == 0) {
    return(identical(rows, succeeded(b)))
  }
  values <- function(x) unlist(c(t(x[rows, , drop = FALSE])), use.names = FALSE)
  expected <- values(a)
  # Rounding is relative to a column's usual size too, as a value may be near zero by cancellation.
  column_sizes <- function(table) {
    table <- matrix(abs(table), ncol = if (is.matrix(table)) ncol(table) else 1)
    array(colMeans(table, na.rm = TRUE)[col(table)], dim(table))
  }
  usual <- unlist(
    if (is.list(a)) rapply(a[rows], column_sizes) else t(column_sizes(a[rows, , drop = FALSE]))
  )
  is_near <- function(x) {
    x <- values(x)
    identical(is.na(x), is.na(expected)) &&
      all(abs(x - expected) <= tolerance * (abs(expected) + c(usual)), na.rm = TRUE)
  }
  # Outputs are matched by name, so their order may vary.
  order <- match(colnames(a), colnames(b))
  is_reordered <- length(order) == ncol(b) && !anyNA(order)
  is_near(b) || (is_reordered && is_near(b[, order, drop = FALSE]))
}
