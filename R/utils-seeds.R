#' Evaluate code from a seed, and leave the caller's random stream and generator as they were
#' @param seed A whole number, or `NULL` to use the caller's stream.
#' @param code An expression.
#' @param ... Strings for [set.seed()] that choose a generator.
#' @noRd
with_seed <- function(seed, code, ...) {
  if (is.null(seed)) {
    return(code)
  }
  seed <- ensure_count(seed, min = -.Machine$integer.max)
  global <- globalenv()
  # The state also records the generator's kind, so there must be one to put back.
  state <- random_state()
  on.exit(global[[".Random.seed"]] <- state)
  set.seed(seed, ...)
  code
}

#' Evaluate code from a constant seed, whatever the user's seed and generator
#'
#' This is for draws that are only a means of calculation, such as a subset of rows to summarise.
#' @param code An expression.
#' @noRd
with_fixed_stream <- function(code) {
  with_seed(20260917, code, kind = "Mersenne-Twister", normal.kind = "Inversion")
}

#' Evaluate a check from a seed that is derived from the user's
#'
#' With `seed` itself, the check would simulate the very data that trained a fit of the same seed.
#' @inheritParams with_seed
#' @noRd
with_own_stream <- function(seed, code) {
  with_seed(with_seed(seed, draw_key()), code)
}

#' A "key": a seed for other random streams, drawn from the current one
#' @noRd
draw_key <- function() {
  sample.int(.Machine$integer.max, 1)
}

#' The state of R's generator
#' @noRd
random_state <- function() {
  if (is.null(globalenv()$.Random.seed)) stats::runif(1)
  globalenv()$.Random.seed
}

#' Evaluate code from a state of the generator, and then put the caller's back
#' @param state Integer vector from `random_state()`.
#' @param code An expression.
#' @noRd
with_random_state <- function(state, code) {
  with_seed(0, {
    global <- globalenv()
    global[[".Random.seed"]] <- state
    code
  })
}
