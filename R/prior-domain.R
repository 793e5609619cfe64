#' The domain of a prior: the values that each parameter can take
#'
#' An estimator maps this set to the real line, so that its draws never fall outside it.
#' @param prior A prior.
#' @return A list with a `new_margin()` for each parameter.
#' @noRd
prior_domain <- function(prior) {
  margins <- Map(function(block, columns) {
    domain <- block_domain(block, column_labels(prior$param_names, columns))
    # A simplex is known by its first column.
    lapply(domain, function(margin) {
      if (margin$simplex > 0) replace(margin, "simplex", columns[margin$simplex]) else margin
    })
  }, prior$blocks, block_columns(prior))
  do.call(c, margins)
}

#' The domain of one block
#' @param block A block.
#' @param labels Character vector that names its parameters in a message.
#' @noRd
block_domain <- function(block, labels) {
  # Drawn only when first used, because most blocks never need them.
  delayedAssign("draws", with_fixed_stream(cbind(draw_block(block, 4000))))
  delayedAssign("more_draws", with_fixed_stream(
    do.call(rbind, replicate(10, cbind(draw_block(block, 4000)), simplify = FALSE))
  ))
  switch(block$family,
    custom = shown_domain(block, draws, more_draws, labels, "prior"),
    categorical = list(listed_margin(block$args$values)),
    dirichlet = rep(list(new_margin(0, Inf, simplex = 1L)), length(labels)),
    learned = , conditional = call_family(block, "domain"),
    lapply(seq_along(labels), function(k) real_margin(block$lower[k], block$upper[k], draws[, k]))
  )
}

#' The domain that draws show
#' @param block A block, or a list of the `lower` and `upper` bounds that are known.
#' @param draws,more_draws Matrices. The second is evaluated only if the first leaves doubt.
#' @param arg String: the argument that gave them.
#' @inheritParams block_domain
#' @noRd
shown_domain <- function(block, draws, more_draws, labels, arg) {
  # The map for shares knows no bounds but 0 and 1, so with tighter ones they count as other values.
  firsts <- shown_simplexes(draws) * all(block$lower <= 0 & block$upper >= 1)
  lapply(seq_len(ncol(draws)), function(k) {
    if (firsts[k] > 0) {
      return(new_margin(0, Inf, simplex = firsts[k]))
    }
    discrete_margin(block, k, draws, more_draws, labels[k], arg) %||% {
      bounds <- shown_bounds(block$lower[k], block$upper[k], draws[, k], more_draws[, k])
      real_margin(bounds[1], bounds[2], draws[, k])
    }
  })
}

#' The margin of a continuous parameter
#' @param lower,upper Numbers.
#' @param draws Numeric vector, which is evaluated only if needed.
#' @noRd
real_margin <- function(lower, upper, draws) {
  margin <- new_margin(lower, upper)
  # A prior that spans decades is smoother on the log scale.
  margin$on_log_scale <- lower > 0 && is.finite(upper) && upper > 10 * lower &&
    stats::median(draws) < lower + 0.3 * (upper - lower)
  margin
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
    !is.null(block$args$log_prob_fn) || block$family == "conditional" ||
      (block$family %in% c("dirichlet", "learned") && !is.null(block$log_mass))
  }, logical(1)))
}
