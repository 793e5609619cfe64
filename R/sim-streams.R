# One seed, the key, starts a L'Ecuyer-CMRG generator, and the simulator's call that starts at row
# `i` draws from its `i`th stream. So no result depends on where or when a call runs.

#' Draw parameters, and a key for the simulator's streams
#'
#' The prior is asked for batches whose sizes do not depend on `n`. So from one seed, a larger `n`
#' gives the same key and the same first rows.
#' @param prior A prior.
#' @param n Integer.
#' @return A list of `theta` and `key`.
#' @noRd
draw_design <- function(prior, n) {
  unit <- max(1, min(1000, 1e6 %/% prior$dim))
  theta <- name_columns(matrix(0, n, prior$dim), prior$param_names)
  drawn <- 0
  while (drawn < n) {
    block <- sample_prior(prior, min(max(unit, drawn), 64 * unit))
    if (drawn == 0) key <- draw_key()
    block <- head_rows(block, min(nrow(block), n - drawn))
    theta[(drawn + 1):(drawn + nrow(block)), ] <- block
    drawn <- drawn + nrow(block)
  }
  list(theta = theta, key = key)
}

#' The stream that precedes those of a key's calls
#' @param key Integer.
#' @noRd
key_stream <- function(key) {
  with_seed(key, random_state(), kind = "L'Ecuyer-CMRG", normal.kind = "Inversion")
}

#' What `count` calls of [parallel::nextRNGStream()] give, in logarithmic time
#'
#' Each half of the state is multiplied by a matrix, modulo a prime (L'Ecuyer et al., 2002).
#' @param stream Integer vector: a state of the L'Ecuyer-CMRG generator.
#' @param count Integer.
#' @noRd
skip_streams <- function(stream, count) {
  the$stream_jumps <- the$stream_jumps %||% stream_jumps(stream[1])
  state <- as_unsigned(stream[-1])
  for (jump in the$stream_jumps[intToBits(count)[1:31] == 1]) state <- jump_state(jump, state)
  # R holds 2^31 as the integer NA.
  c(stream[1], as.integer(ifelse(state == 2^31, NA, state - 2^32 * (state > 2^31))))
}

#' The matrices that skip 1, 2, 4 and so on up to 2^30 streams
#' @param kind Integer: the first element of a L'Ecuyer-CMRG state.
#' @return A list of 6 x 3 matrices, each of the two halves' matrices stacked.
#' @noRd
stream_jumps <- function(kind) {
  one <- vapply(1:3, function(j) {
    as_unsigned(parallel::nextRNGStream(c(kind, rep(as.integer(1:3 == j), 2)))[-1])
  }, numeric(6))
  square <- function(jump, step) apply(jump, 2, jump_state, jump = jump)
  Reduce(square, 1:30, one, accumulate = TRUE)
}

#' Multiply each half of a state by its matrix, in pieces that doubles hold exactly
#' @param jump Matrix from `stream_jumps()`.
#' @param state Numeric vector of length 6.
#' @noRd
jump_state <- function(jump, state) {
  primes <- rep(c(4294967087, 4294944443), each = 3)
  factor <- state[rep(c(1, 4, 2, 5, 3, 6), each = 3)]
  high <- (jump * (factor %/% 65536)) %% primes
  .rowSums((high * 65536 + jump * (factor %% 65536)) %% primes, 6, 3) %% primes
}

#' The unsigned numbers that integers' bits stand for
#' @param words Integer vector.
#' @noRd
as_unsigned <- function(words) {
  ifelse(is.na(words), 2^31, words %% 2^32)
}
