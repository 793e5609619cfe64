#' Size limits
#'
#' A request past a limit gives an error of class `nsbi_input_error`, before its memory is
#' allocated. The size of a simulator's output is known only once it has run, so the total is
#' projected from the first runs, and no more are started if it is too large. [last_simulations()]
#' then holds those runs. With a [checkpoint][large-simulations], larger ones stay on disk.
#'
#' @section Limits:
#' | What | At most |
#' |---|---|
#' | Numbers in one table of draws, simulations or log-likelihoods | a billion, which take 8 GB |
#' | Parameters of a prior | a million |
#' | Parameters of a fit | 200 |
#' | Models of a comparison | 100 |
#' | Outputs for [npe()], [nre()] and comparisons | 20,000, or 4,000 for `"linear_gaussian"` |
#' | Outputs for [nle()] and [nje()] | 200 |
#' | Rows of a set or a series, or pixels of an image | 100,000 |
#' | Rows for [embedding_attention()] | 1,000 |
#' | Values of a choice among the outputs | 256 |
#' | Values of a custom prior's parameter that are evenly spaced, more than 1 apart | a million |
#' | Weights of an estimator, or of a test's classifier | 50 million, and 4,096 units in a layer |
#' | A [multilevel()] model | 300 fixed coefficients, 20 effects in a term, and 1,000 crossed |
#' | Chains of MCMC | 10,000 |
#' | `warmup`, `thin` and `n_pool` of MCMC | a million each |
#' | Data sets that a check simulates | a million |
#' | Draws for each of those | 100 million numbers |
#' | Panels of a plot | 100, or the pairs of 30 columns |
#' | Bins of a plot | 1,000 |
#'
#' The weights include those of embeddings, of an ensemble's members and of restarts.
#'
#' A request within the limits may still need more memory than your machine has. Ask for draws in
#' several calls, and see [large-simulations] for simulations.
#'
#' @examples
#' try(sample_prior(prior_normal(1:5), 1e9))
#' @name size-limits
NULL

max_values <- 1e9

#' Refuse a result too large to hold, before it is allocated
#' @param rows,columns Numbers: its size.
#' @param arg String: the argument that sets the size.
#' @noRd
ensure_size <- function(rows, columns, arg) {
  if (as.double(rows) * columns > max_values) {
    abort(c(
      "{.arg {arg}} asks for {big(rows)} rows of {big(columns)}, over the limit of {big(max_values)}
       values.",
      i = "Ask for fewer at a time. See {.code ?`size-limits`}."
    ))
  }
}
max_units <- 4096
max_parameters <- 200
max_outputs <- 20000
max_linear_outputs <- 4000
max_weights <- 5e7
max_restarts <- 1000
max_levels <- 256
max_spaced_levels <- 1e6
max_length <- 1e5
max_attended <- 1000
max_chunk_values <- 2e6
