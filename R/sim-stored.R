# Stored runs stay in their checkpoint, because they would not fit in memory. In place of each run's
# data stands its place: the number of its file, its position there, and then any covariates.

# The most values that are read from a checkpoint at once.
max_block_values <- 1e7

#' The most values of simulated data to hold in memory
#' @param bytes Number: the default.
#' @noRd
memory_room <- function(bytes = 2e9) {
  bytes <- ensure_positive(getOption("neuralsbi.memory", bytes), NULL, "options(neuralsbi.memory)")
  min(bytes / 8, max_values)
}

#' The simulations in some chunks, as users get them. Those of condensed chunks are stored.
#' @param chunks List from `read_chunks()`.
#' @inheritParams gather_chunks
#' @noRd
gather_folder <- function(chunks, n = last_row(chunks)) {
  if (!are_condensed(chunks)) {
    return(plain_simulations(gather_chunks(chunks, n)))
  }
  simulations <- gather_chunks(n = n, Map(function(chunk, k) {
    places <- cbind(.file = k, .position = ifelse(chunk$succeeded, seq_along(chunk$succeeded), NA))
    replace(chunk, c("x", "labels"), list(places, colnames(places)))
  }, chunks, seq_along(chunks)))
  count <- function(field) sum(unlist(lapply(chunks, `[[`, field)))
  names(simulations)[names(simulations) == "x"] <- "places"
  simulations$files <- normalizePath(names(chunks))
  simulations$run_values <- count("values") / count("succeeded")
  structure(simulations, class = "nsbi_stored_simulations")
}

#' The stored simulations of a run that has finished
#' @param run Environment from `new_run()`.
#' @noRd
stored_result <- function(run) {
  journal <- run$journal
  if (!flush_journal(journal)) {
    abort(
      "The runs are too large for memory, and {.arg checkpoint} cannot take them all. Make room in
       {.file {journal$path}}, and the same call resumes.", "nsbi_checkpoint_error",
      parent = journal$error
    )
  }
  n <- nrow(run$theta)
  chunks <- read_chunks(chunk_files(journal$path, journal$round, n), journal$path, 0)
  structure(gather_folder(chunks, n), sim_args = if (length(run$job$sim_args)) run$job$sim_args)
}

#' @export
print.nsbi_stored_simulations <- function(x, ...) {
  print_fields("<nsbi_stored_simulations> Runs whose data stay in their checkpoint", c(
    runs = format_kept(nrow(x$theta), x$n_dropped, 1),
    missing = if (!is.null(x$missing_theta)) big(nrow(x$missing_theta)),
    parameters = format_columns(ncol(x$theta), complete_names(colnames(x$theta))),
    data = sprintf("%.2g GB in %s files", 8e-9 * x$run_values * nrow(x$theta), big(length(x$files)))
  ))
  invisible(x)
}

#' Stored simulations with their places as `x`, and any others as they are
#' @param simulations A list.
#' @return A list. If its `x` is places, it has the attribute `store`: a list of the function
#'   `read(places)`, which gives their data, the `run_values` of each run, and the runs in a
#'   `block`.
#' @noRd
with_places <- function(simulations) {
  if (!inherits(simulations, "nsbi_stored_simulations")) {
    return(simulations)
  }
  covariates <- attr(simulations, "covariates")
  outputs_in <- remember_last(saved_outputs)
  read <- function(places) {
    rows <- split(seq_len(nrow(places)), places[, 1])
    x <- join_outputs(Map(function(file, own) {
      outputs_in(file)[places[own, 2], , drop = FALSE]
    }, simulations$files[as.integer(names(rows))], rows), colnames(simulations$theta))
    order <- order(unlist(rows, use.names = FALSE))
    if (is.unsorted(order)) x <- x[order, , drop = FALSE]
    bind_covariates(drop_covariates(x, covariates), covariates_of(places, covariates))
  }
  block <- min(memory_room() / 4, max_block_values) / simulations$run_values
  structure(
    replace(unclass(simulations), "x", list(simulations$places)),
    store = list(read = read, run_values = simulations$run_values, block = max(100, floor(block)))
  )
}

#' Apply a function to the data at some places, a block at a time
#' @param places Matrix.
#' @param store List from `with_places()`, or `NULL` if `places` is the data themselves.
#' @param f Function of data, which gives a table with a row for each.
#' @noRd
by_block <- function(places, store, f) {
  if (is.null(store)) {
    return(f(places))
  }
  rows <- seq_len(nrow(places))
  do.call(rbind, unname(lapply(split(rows, ceiling(rows / store$block)), function(own) {
    f(store$read(places[own, , drop = FALSE]))
  })))
}

#' Stored runs with all their data in memory
#' @param runs List like that of `simulate_for_sbi()`, whose `x` is places.
#' @param store List from `with_places()`.
#' @noRd
load_stored <- function(runs, store) {
  ensure_size(nrow(runs$x), ceiling(store$run_values), "simulations")
  replace(runs, "x", list(store$read(runs$x)))
}
