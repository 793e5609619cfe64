#' Read the runs that a checkpoint holds
#'
#' It needs neither the simulator nor the prior, and changes nothing. So you can look at the runs
#' so far while another process is still adding to them. The runs of a damaged file are left out,
#' with a message. Those from [add_simulations()] come last.
#'
#' @param checkpoint String: a folder that was given as `checkpoint`.
#' @param round Whole number: which round of a sequential method to read. Only the first has
#'   parameters from the prior.
#' @inherit simulate_for_sbi return
#' @seealso [large-simulations]
#' @examples
#' folder <- tempfile()
#' runs <- simulate_for_sbi(function(mu) rnorm(1, mu), prior_normal(0), 100, checkpoint = folder)
#' str(read_checkpoint(folder))
#' unlink(folder, recursive = TRUE)
#' @export
read_checkpoint <- function(checkpoint, round = 1L) {
  ensure_path(checkpoint, "checkpoint", "one folder name")
  read_folder(checkpoint, ensure_count(round), memory_room(Inf), "checkpoint")
}

#' The runs in a folder, as users get them
#' @param path String.
#' @param round Integer.
#' @param room Number: if they have more values, their data stay in the folder.
#' @param arg String: the argument's name.
#' @noRd
read_folder <- function(path, round, room, arg) {
  own <- chunk_files(path, round)
  chunks <- read_chunks(c(own, if (round == 1) added_files(path)), path, room)
  if (length(chunks) == 0) {
    abort("{.arg {arg}}, {.file {path}}, holds no runs of round {round}. Check the folder's name.")
  }
  last <- last_row(chunks[names(chunks) %in% own])
  for (k in which(!names(chunks) %in% own)) {
    chunks[[k]]$first <- last + 1
    chunks[[k]]$missing$row <- last + chunks[[k]]$missing$row
    last <- last_row(chunks[k])
  }
  gather_folder(chunks)
}

#' Add simulations that were made elsewhere to a checkpoint
#'
#' Call it once for each piece of a table that is too large for memory, and then give the folder's
#' name as `simulations`. Several processes may add at once. A piece that the folder already has is
#' not added again, so a script that was stopped can be run again.
#'
#' Added runs are never replayed, and a call that simulates into the folder leaves them aside.
#'
#' @param checkpoint String: a folder that is new, or a checkpoint.
#' @param theta,x Tables with a row for each run, or for `x` a list or an array of [sets, series or
#'   images][data-forms]. They must have the columns of the runs that are there already. Keep the
#'   rows of runs that failed, with `NA` in `x`. Each piece needs one that succeeded.
#' @param simulations List from [simulate_for_sbi()], in place of `theta` and `x`.
#' @param covariates Character vector: the names of any columns of `x` that are covariates.
#' @return `checkpoint`, invisibly.
#' @seealso [large-simulations]
#' @examples
#' folder <- tempfile()
#' for (piece in 1:3) {
#'   theta <- cbind(mu = rnorm(100))
#'   add_simulations(folder, theta, cbind(y = rnorm(100, theta)))
#' }
#' npe(prior_normal(c(mu = 0)), simulations = folder, density_estimator = "linear_gaussian")
#' unlink(folder, recursive = TRUE)
#' @export
add_simulations <- function(checkpoint, theta = NULL, x = NULL, simulations = NULL,
                            covariates = NULL) {
  ensure_path(checkpoint, "checkpoint", "one folder name")
  if (is.null(simulations) == (is.null(theta) || is.null(x))) {
    abort("Give either {.arg simulations}, or both {.arg theta} and {.arg x}.")
  }
  given <- open_simulations(simulations %||% list(theta = theta, x = x))
  if (!is.null(attr(given, "store"))) given <- load_stored(given, attr(given, "store"))
  if (!is.null(covariates)) attr(given, "covariates") <- covariate_names(covariates)
  runs <- match_folder(checkpoint, read_tables(given, warns = TRUE))
  folder <- file.path(checkpoint, added_folder)
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  held <- basename(added_files(checkpoint))
  records <- added_records(runs)
  endings <- sprintf("-%s.rds", vapply(records, rlang::hash, ""))
  is_new <- !endings %in% sub("^[0-9]+", "", held)
  for (k in which(is_new)) {
    file <- file.path(folder, sprintf("%010d%s", length(held) + k, endings[k]))
    with_file_errors("write", checkpoint, save_whole(records[[k]], file), "checkpoint")
  }
  if (!any(is_new)) inform("{.file {checkpoint}} has these runs already, so none was added.")
  invisible(checkpoint)
}

#' The files that `add_simulations()` has written, in order
#' @param path String: the checkpoint.
#' @noRd
added_files <- function(path) {
  pattern <- "^[0-9]+-[0-9a-f]+\\.rds$"
  sort(list.files(file.path(path, added_folder), pattern, full.names = TRUE), method = "radix")
}

#' Simulations with the columns of those in a folder, which must be a checkpoint or empty
#' @param runs List like that of `simulate_for_sbi()`.
#' @inheritParams added_files
#' @noRd
match_folder <- function(path, runs) {
  ensure_checkpoint_folder(path)
  read <- function(file) read_chunks(file, path)
  file <- Find(
    function(file) any(unlist(lapply(read(file), chunk_successes))),
    c(chunk_files(path, 1L), added_files(path))
  )
  if (is.null(file)) {
    return(runs)
  }
  like <- gather_chunks(lapply(read(file), replace, c("first", "missing"), list(1, NULL)))
  covariates <- attr(like, "covariates")
  if (!identical(attr(runs, "covariates"), covariates)) {
    abort("The runs in {.file {path}} have {if (is.null(covariates)) 'no' else 'the'}
           {.arg covariates} {.code {covariates}}. Give the same.")
  }
  for (field in intersect(c("theta", "failed_theta", "missing_theta"), names(runs))) {
    if (nrow(runs[[field]]) == 0) next
    table <- as_table(runs[[field]], "theta", ncol(like$theta), colnames(like$theta), FALSE)
    runs[[field]] <- name_columns(table, colnames(like$theta))
  }
  if (are_sequences(runs$x) != are_sequences(like$x)) {
    # Series of one length are read as rows, and later ones may have other lengths.
    like$x <- as_form(like$x, are_sequences(runs$x), covariates)
  }
  replace(runs, "x", list(conform_data(new_form(like$x, covariates), runs$x, "x")))
}

#' Simulations as the records of small files, so that a block for training mixes many pieces
#' @inheritParams match_folder
#' @noRd
added_records <- function(runs) {
  covariates <- attr(runs, "covariates")
  inputs <- inputs_of(runs, c("kept", "failed", "missing"))
  outputs <- drop_covariates(runs$x, covariates)
  rows <- seq_len(nrow(inputs))
  each <- max(1, (max_chunk_values / 8) %/% (total_values(outputs) / nrow(outputs)))
  unname(lapply(split(rows, ceiling(rows / each)), function(own) {
    x <- outputs[replace(own, own > nrow(outputs), NA), , drop = FALSE]
    chunk <- plain_chunk(1L, inputs[own, , drop = FALSE], x)
    missing <- which(own > nrow(outputs) + runs$n_dropped)
    chunk$missing <- missing_log(missing, "went missing elsewhere")
    chunk_record(list(hashes = NULL, covariates = covariates), chunk)
  }))
}

#' The argument `simulations` as a list of `theta` and `x`, in which `x` may be places
#' @param simulations The argument's value, of any type.
#' @return A list, as from `with_places()`.
#' @noRd
open_simulations <- function(simulations) {
  expected <- "a list of `theta` and `x` from `simulate_for_sbi()`, or a checkpoint's folder"
  if (missing(simulations)) abort("{.arg simulations} is missing. It must be {expected}.")
  if (rlang::is_string(simulations) && dir.exists(simulations)) {
    simulations <- read_folder(simulations, 1L, memory_room(), "simulations")
  }
  simulations <- with_places(simulations)
  if (!is.list(simulations) || !all(c("theta", "x") %in% names(simulations))) {
    abort_argument(simulations, expected, "simulations")
  }
  simulations
}

#' Whether a value is plainly one that `open_simulations()` takes, and not data
#' @param value Any object, or missing.
#' @noRd
is_simulations <- function(value) {
  !missing(value) && (
    inherits(value, c("nsbi_simulations", "nsbi_stored_simulations")) ||
      rlang::is_string(value) && dir.exists(value)
  )
}
