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
      discrete <- discrete_margin(block, k, draws, more_draws, labels[columns[k]])
      if (!is.null(discrete)) {
        return(discrete)
      }
      margin <- new_margin(block$lower[k], block$upper[k])
      if (is_custom) {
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

#' Widen a domain so that it holds all the training parameters
#' @param domain List from `prior_domain()`.
#' @param theta Matrix.
#' @noRd
cover_parameters <- function(domain, theta) {
  Map(function(margin, j) {
    values <- theta[, j]
    is_fixed <- margin$simplex == 0 && is_constant(values)
    if (is_fixed && isTRUE(margin$ordered) || margin$whole && any(values != round(values))) {
      margin <- listed_margin(sort(unique(values)))
    } else if (length(margin$levels) > 0) {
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
