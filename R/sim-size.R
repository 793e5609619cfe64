# The size of a simulator's outputs is known only once it has run, so a few runs go first.

probe_rows <- 16L

#' The error to stop with if the outputs of all the runs would be too large, or else `NULL`
#' @param run Environment from `new_run()`.
#' @param x Matrix of rows or of sequences: outputs that are not yet in `run`.
#' @noRd
size_refusal <- function(run, x) {
  n <- nrow(run$theta)
  if (are_sequences(x)) {
    rlang::catch_cnd(ensure_projected_size(tally_sizes(x, run$sizes), n), "nsbi_error")
  } else if (is.null(run$layout)) {
    width <- ncol(x) - sum(colnames(x) %in% run$job$covariates)
    rlang::catch_cnd(classes = "nsbi_error", {
      if (!is.null(run$ensure_width)) run$ensure_width(width)
      ensure_size(n, ncol(x), "n")
    })
  }
}

#' Whether to leave a run's outputs in its checkpoint, now that more have come
#' @param run Environment from `new_run()`.
#' @param x Matrix of outputs.
#' @noRd
outgrows_memory <- function(run, x) {
  room <- run$journal$room
  !is.null(room) && total_values(x) / nrow(x) * nrow(run$theta) > room
}

#' Add sequences to the count of runs, and the sums of their sizes and squared sizes
#' @param x Matrix of sequences.
#' @param sizes Numeric vector of those three so far, or `NULL`.
#' @noRd
tally_sizes <- function(x, sizes) {
  values <- count_values(x)
  (sizes %||% 0) + c(length(values), sum(values), sum(values^2))
}

#' Refuse sequences that will clearly come to more than the limit
#'
#' Runs to come are taken to be four standard errors smaller than the mean so far, so that a few
#' long ones do not stop a simulation that would fit.
#' @param sizes Numeric vector from `tally_sizes()`.
#' @param n Integer: the runs in all.
#' @noRd
ensure_projected_size <- function(sizes, n) {
  count <- sizes[1]
  mean <- sizes[2] / count
  error <- sqrt(max(0, sizes[3] / count - mean^2) / count)
  least <- if (count >= 8) max(0, mean - 4 * error) else 0
  if (sizes[2] + (n - count) * least > max_values) {
    abort(c(
      "{.arg n} asks for {big(n)} data sets of about {big(round(mean))} values each, over the
       limit of {big(max_values)} values.",
      i = "Give a {.arg checkpoint} to keep them on disk, ask for fewer, or return shorter ones. See
           {.code ?`size-limits`}."
    ))
  }
}

#' Make one call, and a few more if it gives sequences, before memory is spent on many
#' @param run Environment from `new_run()`.
#' @param job List from `new_job()`.
#' @noRd
run_first_rows <- function(run, job) {
  while (length(run$queue) > 0 && run$n_done < probe_rows && !is.numeric(run$x)) {
    task <- take_task(run, list(calls = 1, seconds = Inf, stride = 1L), job$batch_size)
    run_chunk(job, task, function(chunk) finish_task(run, task, chunk))
  }
}

#' Try a vectorized simulator on a few rows, before it allocates a large batch
#'
#' This probe's rows are kept only if they show that the outputs are too large. Otherwise the batch
#' runs whole, because its random numbers depend on its size.
#' @param run Environment from `new_run()`.
#' @noRd
probe_batch <- function(run) {
  if (run$n_done > 0 || min(run$job$batch_size, nrow(run$theta)) <= 1000) {
    return()
  }
  chunk <- call_aside(utils::modifyList(run$job, list(drop = FALSE)), 1L,
                      head_rows(run$theta, probe_rows))
  is_held <- !is.null(chunk$x) && !outgrows_memory(run, chunk$x)
  if (is_held && !is.null(size_refusal(run, chunk$x))) finish_task(run, chunk, chunk)
}

#' Simulate some rows in this process, without their messages, and without recording them
#' @param job List from `new_job()`.
#' @param first Integer: the first row, which picks the random stream.
#' @param theta Matrix of their parameters, and then any covariates.
#' @return A chunk, as from `run_chunk()`.
#' @noRd
call_aside <- function(job, first, theta) {
  task <- list(first = first, theta = theta, seconds = Inf, stride = 1L)
  chunk <- NULL
  suppressMessages(run_chunk(job, task, function(result) chunk <<- result))
  chunk
}
