# The values of a discrete parameter. A custom or a learned prior does not list them, so they are
# read from its draws.

#' The margin of a discrete parameter, or `NULL` for a continuous one
#' @param k Integer: its column in the block.
#' @param label String that names it.
#' @inheritParams shown_domain
#' @noRd
discrete_margin <- function(block, k, draws, more_draws, label, arg) {
  values <- sort(unique(draws[, k]))
  counts <- tabulate(match(draws[, k], values))
  is_whole <- all(values == round(values)) && max(abs(values)) < 2^40
  if (is_whole && length(values) > max_unordered_levels) {
    all_draws <- if (identical(draws, more_draws)) draws else rbind(draws, more_draws)
    return(whole_margin(block, k, all_draws, label, arg))
  }
  # The share of draws seen only once estimates the mass of values not yet seen (Good and Turing).
  if (is_whole || (sum(counts == 1) < 0.01 * nrow(draws) && length(values) <= max_levels)) {
    return(listed_margin(values))
  }
  if (max(counts) > max(0.02 * nrow(draws), 20)) {
    abort(c(
      "{.arg {arg}} gives parameter {label} both a density and a point mass, at
       {values[which.max(counts)]}.",
      i = "Use two parameters, a {.fn prior_categorical} switch and a continuous value, and combine
           them in the simulator."
    ))
  }
  NULL
}

#' The margin of a parameter that takes many whole numbers
#' @param draws Matrix of the block's draws.
#' @inheritParams discrete_margin
#' @noRd
whole_margin <- function(block, k, draws, label, arg) {
  values <- sort(unique(draws[, k]))
  counts <- tabulate(match(draws[, k], values))
  step <- common_divisor(diff(values))
  if (has_skipped_values(values / step, counts)) {
    return(listed_margin(values))
  }
  if (step > 1) {
    if (diff(range(values)) / step >= max_spaced_levels) {
      abort(c(
        "{.arg {arg}} gives parameter {label} over {big(max_spaced_levels)} values, {step} apart.",
        i = "Draw consecutive whole numbers, and multiply them in the simulator."
      ))
    }
    return(listed_margin(seq(min(values), max(values), step)))
  }
  new_margin(
    last_whole(block, k, draws, -1), last_whole(block, k, draws, 1), whole = TRUE, ordered = TRUE
  )
}

#' The greatest common divisor
#' @param numbers Numeric vector of positive whole numbers.
#' @noRd
common_divisor <- function(numbers) {
  repeat {
    divisor <- min(numbers)
    rest <- numbers %% divisor
    if (all(rest == 0)) {
      return(divisor)
    }
    numbers <- c(divisor, rest[rest > 0])
  }
}

#' Whether draws skip values that would have come 20 times, if they were as likely as those nearby
#' @param values Sorted numeric vector of the distinct draws, on a grid of unit step.
#' @param counts Integer vector: how often each was drawn.
#' @noRd
has_skipped_values <- function(values, counts) {
  nearby <- pmin(counts, stats::runmed(counts, 15, endrule = "constant")) - 1
  any((diff(values) - 1) * pmin(nearby[-1], nearby[-length(nearby)]) > 20)
}

#' The least or the greatest whole number that a parameter can take, which may be infinite
#' @param sign Number: -1 for the least, or 1 for the greatest.
#' @inheritParams whole_margin
#' @noRd
last_whole <- function(block, k, draws, sign) {
  row <- draws[which.max(sign * draws[, k]), , drop = FALSE]
  stated <- sign * floor(sign * if (sign < 0) block$lower[k] else block$upper[k])
  # A value that comes this often, with none beyond it, is the last.
  if (sum(draws[, k] == row[k]) >= 20) {
    return(row[k])
  }
  if (is.null(block$args$log_prob_fn)) {
    return(if (is.finite(stated)) stated else row[k])
  }
  # A density that looks its values up in a table may fail beyond the table's ends.
  reaches <- function(distance) {
    moved <- replace(row, k, row[k] + sign * distance)
    tryCatch(block_contains(block, moved), error = function(error) FALSE)
  }
  # The steps double until one leaves the support, and then halve.
  distance <- 0
  step <- 1
  while (reaches(distance + step)) {
    distance <- distance + step
    step <- 2 * step
    if (distance > 100 * diff(range(draws[, k]))) {
      return(stated)
    }
  }
  while (step > 1) {
    step <- step / 2
    if (reaches(distance + step)) distance <- distance + step
  }
  row[k] + sign * distance
}
