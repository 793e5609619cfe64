#' Bound a prior
#'
#' The density is renormalised. That is exact, however far into a tail the bounds lie, except for
#' [prior_mvnormal()], [prior_dirichlet()] and [prior_from_draws()]. Their mass within the bounds is
#' estimated from 200,000 draws, and must be at least 0.1%.
#'
#' @param prior A [prior][priors], but not a custom one.
#' @param lower,upper Numeric vectors with one bound for all parameters or one for each, or `NULL`
#'   for none. They may be infinite. Names are matched to the parameters'.
#' @inherit priors return
#' @examples
#' prior_truncated(prior_normal(c(a = 0, b = 0)), lower = c(a = -Inf, b = 0))
#' @export
prior_truncated <- function(prior, lower = NULL, upper = NULL) {
  ensure_prior(prior)
  if (any(block_families(prior) == "custom")) {
    abort(c(
      "{.arg prior} is custom, so its mass within the bounds is unknown.",
      i = "Truncate in its {.arg sample_fn}, and give the bounds to {.fn prior_custom}."
    ))
  }
  bounds <- read_open_bounds(lower, upper, prior$dim, prior$param_names)
  blocks <- Map(
    function(block, j) truncate_block(block, bounds$lower[j], bounds$upper[j]),
    prior$blocks, block_columns(prior)
  )
  new_prior("truncated", c(list(prior = prior), bounds), blocks, prior$param_names)
}

#' Bound one block
#' @param block A block.
#' @param lower,upper Numeric vectors.
#' @noRd
truncate_block <- function(block, lower, upper) {
  if (all(lower <= block$lower & upper >= block$upper)) {
    return(block)
  }
  block$lower <- pmax(lower, block$lower)
  block$upper <- pmin(upper, block$upper)
  block$log_mass <- log_mass_within(block)
  is_counted <- block$family %in% c("mvnormal", "dirichlet", families_in_r)
  least <- if (is_counted) log(1e-3) else -Inf
  # An arc is no circle.
  for (j in kinds_with(block$kinds, "period")) block$kinds[j] <- list(NULL)
  if (!isTRUE(block$log_mass > least)) {
    abort(c(
      "{.arg lower} and {.arg upper} leave too little mass in {format_block(block)}.",
      i = "Widen the bounds, or move the prior."
    ))
  }
  switch(block$family,
    categorical = utils::modifyList(
      categorical_block(block$args$values, probability_within(block)), list(kinds = block$kinds)
    ),
    loguniform = new_block(
      "loguniform", list(low = block$lower, high = block$upper), block$lower, block$upper
    ),
    block
  )
}

#' Whether a block's family has a quantile function
#' @param block A block.
#' @noRd
is_invertible <- function(block) {
  !is.null(prior_family(block$family)$quantile)
}

#' The probabilities of a categorical block's values, with zero outside its bounds
#' @param block A block.
#' @noRd
probability_within <- function(block) {
  block$args$prob * engine_within(cbind(block$args$values), block$lower, block$upper)
}

#' The log of the mass that a block's family has within the block's bounds
#' @param block A block.
#' @noRd
log_mass_within <- function(block) {
  if (block$family == "categorical") {
    log(sum(probability_within(block)))
  } else if (any(block$lower >= block$upper)) {
    -Inf
  } else if (block$family == "loguniform") {
    log(log(block$upper / block$lower) / log(block$args$high / block$args$low))
  } else if (is_invertible(block)) {
    tail <- bounded_tail(block)
    tail$outer + log(-expm1(tail$inner - tail$outer))
  } else {
    log(nrow(with_fixed_stream(draw_within(block, 2e5))) / 2e5)
  }
}

#' The log tail probabilities at a block's two bounds
#'
#' Above the median they are of the upper tail, because lower ones would round to 1 there.
#' @param block A block with a quantile function.
#' @return A list of whether the tail is the `upper` one, and the larger (`outer`) and the smaller
#'   (`inner`) log-probability. The mass between the bounds is `exp(outer) - exp(inner)`.
#' @noRd
bounded_tail <- function(block) {
  upper <- call_family(block, "log_tail", block$lower, TRUE) < log(0.5)
  ends <- call_family(block, "log_tail", c(block$lower, block$upper), upper)
  list(upper = upper, outer = max(ends), inner = min(ends))
}

#' Draw from a block's family, and keep the draws within its bounds
#' @param block A block.
#' @param n Number of draws to make.
#' @noRd
draw_within <- function(block, n) {
  draws <- call_family(block, "draw", n)
  draws[engine_within(draws, block$lower, block$upper), , drop = FALSE]
}

#' Draw from a bounded block
#' @param block A block with a `log_mass`.
#' @param n Integer.
#' @noRd
draw_truncated <- function(block, n) {
  if (!is_invertible(block)) {
    batch <- min(ceiling(1.1 * n / exp(block$log_mass)) + 10, 1e6)
    return(draw_until(n, function(needed) draw_within(block, batch)))
  }
  tail <- bounded_tail(block)
  log_p <- tail$outer + log1p(stats::runif(n) * expm1(tail$inner - tail$outer))
  x <- call_family(block, "quantile", log_p, tail$upper)
  # R's quantile functions lose digits this far out, and Newton's method restores them.
  for (step in seq_len(if (tail$outer < -100) 3 else 0)) {
    at <- call_family(block, "log_tail", x, tail$upper)
    hazard <- exp(call_family(block, "log_density", x) - at)
    x <- x + (if (tail$upper) 1 else -1) * (at - log_p) / hazard
  }
  pmin(pmax(x, block$lower), block$upper)
}

#' Gather batches of accepted draws until there are enough
#' @param n Integer: the rows wanted.
#' @param draw_batch Function of the number still needed, which returns a matrix of any height.
#' @noRd
draw_until <- function(n, draw_batch) {
  batches <- list()
  needed <- n
  while (needed > 0) {
    batch <- draw_batch(needed)
    if (needed == n && nrow(batch) == n) {
      return(batch)
    }
    batches[[length(batches) + 1]] <- batch
    needed <- needed - nrow(batch)
  }
  do.call(rbind, batches)[seq_len(n), , drop = FALSE]
}
