#' Whether a call's result is to be read as images or lists of sources
#' @inheritParams gives_sequences
#' @noRd
gives_sources <- function(value, job) {
  if (!is.na(job$form)) {
    return(job$form == "sources")
  }
  is_one <- function(set) {
    length(dim(set)) > 2 ||
      rlang::is_bare_list(set) && rlang::is_named(set) && any(lengths(set) != 1)
  }
  sets <- if (job$vectorized && rlang::is_bare_list(value)) value else list(value)
  any(vapply(sets, is_one, NA))
}

#' A place for the outputs of a chunk that are images or lists of sources
#' @inheritParams new_sequence_outputs
#' @noRd
new_source_outputs <- function(n, rows, job) {
  if (!is.null(rows)) abort_mixed_forms()
  x <- new_sequences(vector("list", n))
  list(
    store = function(value, rows) {
      sets <- list(value)
      if (job$vectorized) {
        if (length(dim(value)) > 2) value <- image_slices(value)
        sets <- read_batch_of_sequences(value, length(rows))
      }
      for (k in seq_along(rows)) {
        if (!is_all_na(sets[[k]])) x[[rows[k]]] <<- read_source_list(sets[[k]], "simulator()")
      }
    },
    read = function(done) list(x = if (any(are_present(x)[seq_len(done)])) head_rows(x, done))
  )
}

#' Stop because a simulator's results differ in kind
#' @noRd
abort_mixed_forms <- function() {
  abort(c(
    "{.arg simulator} returned a list of sources or an image in some runs, and not in others.",
    i = "If the sources may all be single numbers, give {.fn npe} the simulator itself, with an
         {.arg embedding_net} for each source that varies in size."
  ))
}
