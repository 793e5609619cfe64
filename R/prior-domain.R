#' The domain of a prior: the values that each parameter can take
#'
#' An estimator maps this set to the real line, so that its draws never fall outside it.
#' @param prior A prior.
#' @return A list with a `new_margin()` for each parameter.
#' @noRd
prior_domain <- function(prior) {
  labels <- column_labels(prior$param_names, seq_len(prior$dim))
  margins <- Map(function(block, columns) {
    # Drawn only when first used, because most blocks never need them.
    delayedAssign("draws", with_fixed_stream(cbind(draw_block(block, 4000))))
    delayedAssign("more_draws", with_fixed_stream(
      do.call(rbind, replicate(10, cbind(draw_block(block, 4000)), simplify = FALSE))
    ))
    is_custom <- block$family == "custom"
    firsts <- rep(block$family == "dirichlet", length(columns)) * 1L
    # `firsts` is above 0 for shares that sum to one: see `shown_simplexes()`. The map for shares
    # knows no bounds but 0 and 1, so those with tighter bounds are treated as other parameters.
    if (is_custom) firsts <- shown_simplexes(draws) * all(block$lower <= 0 & block$upper >= 1)
    lapply(seq_along(columns), function(k) {
      if (firsts[k] > 0) {
        return(new_margin(0, Inf, simplex = columns[firsts[k]]))
      }
      margin <- new_margin(block$lower[k], block$upper[k])
      margin$levels <- as.double(block_levels(block, draws[, k], labels[columns[k]]))
      if (is_custom && length(margin$levels) == 0) {
        bounds <- shown_bounds(margin$lower, margin$upper, draws[, k], more_draws[, k])
        margin[c("lower", "upper")] <- as.list(bounds)
      }
      # A prior that spans decades is smoother on the log scale.
      margin$on_log_scale <- margin$lower > 0 && is.finite(margin$upper) &&
        margin$upper > 10 * margin$lower &&
        stats::median(draws[, k]) < margin$lower + 0.3 * (margin$upper - margin$lower)
      margin
    })
  }, prior$blocks, block_columns(prior))
  do.call(c, margins)
}

#' The values of a discrete parameter, or `NULL` for a continuous one
#' @param block Its block.
#' @param draws Numeric vector of its prior draws.
#' @param label String that names it.
#' @noRd
block_levels <- function(block, draws, label) {
  if (block$family == "categorical") {
    return(ensure_levels(block$args$values, label))
  }
  if (block$family != "custom") {
    return(NULL)
  }
  values <- sort(unique(draws))
  counts <- tabulate(match(draws, values))
  # The share of draws seen only once estimates the mass of values not yet seen (Good and Turing).
  all_seen <- sum(counts == 1) < 0.01 * length(draws) && length(values) <= max_levels
  if (all_seen || (all(values == round(values)) && max(abs(values)) < 2^40)) {
    return(ensure_levels(values, label))
  }
  if (max(counts) > 0.02 * length(draws)) {
    abort(c(
      "{.arg prior} gives parameter {label} both a density and a point mass, at
       {values[which.max(counts)]}.",
      i = "Use two parameters, a {.fn prior_categorical} switch and a continuous value, and combine
           them in the simulator."
    ))
  }
  NULL
}

#' Refuse a discrete parameter with too many values to learn one by one
#' @param levels Numeric vector.
#' @param label String that names the parameter.
#' @noRd
ensure_levels <- function(levels, label) {
  if (length(levels) > max_levels) {
    abort(c(
      "{.arg prior} makes parameter {label} discrete, with over {max_levels} values.",
      i = "Give it a continuous prior, and round it in the simulator."
    ))
  }
  levels
}

#' Widen a domain so that it holds all the training parameters
#' @param domain List from `prior_domain()`.
#' @param theta Matrix.
#' @noRd
cover_parameters <- function(domain, theta) {
  Map(function(margin, j) {
    values <- theta[, j]
    is_fixed <- margin$simplex == 0 && is_constant(values)
    if (length(margin$levels) > 0) {
      margin$levels <- sort(union(margin$levels, values))
    } else if (is_fixed) {
      abort("{.arg theta} is constant in column {column_labels(colnames(theta), j)}, but its prior
             is continuous. Pass a fixed value through {.arg sim_args}, or use
             {.fn prior_categorical}.")
    }
    # A bound that was read from a custom prior's draws may lie a little inside the true one.
    margin$lower <- min(margin$lower, values)
    margin$upper <- max(margin$upper, values)
    margin$on_log_scale <- margin$on_log_scale && margin$lower > 0
    margin
  }, domain, seq_along(domain))
}

#' Whether draws from the domain can still fall where the prior has no density
#' @param prior A prior.
#' @noRd
needs_rejection <- function(prior) {
  any(vapply(prior$blocks, function(block) {
    !is.null(block$args$log_prob_fn) || (block$family == "dirichlet" && !is.null(block$log_mass))
  }, logical(1)))
}
