# A learned likelihood is accurate only where it has simulations. Elsewhere self-consistency would
# teach the posterior its errors. So the term leaves out the data sets and the draws beyond them.

# A value is within reach if this many simulations lie as far out.
min_beyond <- 20

#' Which data sets a learned likelihood can be trusted with, and at which parameters
#' @param likelihood A fit from `nle()` or `nre()`, or `NULL` for one that will learn from
#'   `simulations`.
#' @param sets Matrix of rows or of sequences: the unlabelled data sets.
#' @param simulations List like that of `simulate_for_sbi()`: those of the posterior.
#' @param log_prior Function of a matrix of parameters.
#' @param options List from `engine_options()`.
#' @return A list of `is_reached`, with a flag for each data set, and the `limits` of draws.
#' @noRd
likelihood_reach <- function(likelihood, sets, simulations, log_prior, options) {
  if (is.null(likelihood)) {
    simulated <- data_features(simulations$x)
    simulated <- keep_rows(simulated, finite_rows(simulated))
    tables <- lapply(asplit(data_features(sets), 1), rbind)
    is_reached <- are_simulated(tables, simulated, table_range(simulated))
    return(list(is_reached = is_reached, limits = tail_limits(simulations$theta)$outer))
  }
  trials <- as_trials(sets, likelihood)
  kept <- kept_simulations(likelihood)
  is_reached <- are_simulated(trials, kept$x, likelihood$x_range)

  # Ordinary trials may still point to parameters that the likelihood has seldom seen.
  theta <- kept$theta %||%
    with_fixed_stream(sample_prior(likelihood$prior, min(likelihood$n_simulations, 1e5)))
  limits <- tail_limits(theta)
  candidates <- rbind(
    thin_rows(theta, 1000), thin_rows(simulations$theta, 500),
    thin_rows(keep_rows(theta, !are_within(theta, limits$inner)), 500)
  )
  prior <- log_prior(name_columns(candidates, colnames(simulations$theta)))
  is_reached[is_reached] <- vapply(trials[is_reached], function(x) {
    best <- which.max(prior + learned_log_lik(likelihood, candidates, x, TRUE, options))
    isTRUE(are_within(candidates[best, , drop = FALSE], limits$inner))
  }, logical(1))
  list(is_reached = is_reached, limits = limits$outer)
}

#' Which tables have only rows like many simulated ones
#' @param tables List of matrices.
#' @param simulated Matrix with their columns, or `NULL` if a fit did not keep its simulations.
#' @param range List from `table_range()`, of the simulated rows.
#' @noRd
are_simulated <- function(tables, simulated, range) {
  limits <- if (!is.null(simulated)) tail_limits(simulated)$inner
  vapply(tables, function(x) {
    (is.null(limits) || all(are_within(x, limits))) && is.null(find_unusual(x, range, nrow(x)))
  }, logical(1), USE.NAMES = FALSE)
}

#' How far each column's values reach
#' @param table Matrix.
#' @return A list of matrices, each with a row of lower and a row of upper limits. The `outer` ones
#'   lie just past the extremes. The `inner` ones have `min_beyond` values beyond them, except at an
#'   edge, where values are plentiful up to the outer limit.
#' @noRd
tail_limits <- function(table) {
  ranks <- ceiling(c(1, min(min_beyond, nrow(table) / 20) * c(1, 10)))
  lower_limits <- function(values) {
    values <- sort(values)
    outer <- values[1] - (values[ranks[2]] - values[1]) / 4
    c(if (is_edge(values, 5, ranks)) outer else values[ranks[2]], outer)
  }
  lower <- apply(table, 2, lower_limits)
  upper <- -apply(-table, 2, lower_limits)
  list(inner = rbind(lower[1, ], upper[1, ]), outer = rbind(lower[2, ], upper[2, ]))
}

#' Which rows lie within limits
#' @param table Matrix.
#' @param limits One of the matrices from `tail_limits()`.
#' @noRd
are_within <- function(table, limits) {
  engine_within(table, limits[1, ], limits[2, ])
}

#' Say how many data sets the term leaves out
#' @param is_reached Logical vector.
#' @noRd
warn_of_reach <- function(is_reached) {
  if (all(is_reached)) {
    return(invisible())
  }
  warn(c(
    "Self-consistency leaves out {sum(!is_reached)} of the {length(is_reached)} data set{?s} in
     {.arg x}, because the learned likelihood has too few simulations like them.",
    i = if (!any(is_reached)) "So training goes on without the term.",
    i = "Give {.arg log_lik} as a function, or as an {.fn nle} fit to a wider prior."
  ), "nsbi_beyond_likelihood", sets = which(!is_reached))
}
