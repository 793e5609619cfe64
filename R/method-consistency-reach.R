# A learned likelihood is accurate only where it has simulations. Elsewhere self-consistency would
# teach the posterior its errors. So the term leaves out the data sets and the draws beyond them.
#
# Where n simulations lie as far out as a trial, the likelihood's error moves a posterior by about
# sqrt(1 / n) of its sd. The squares add up over a data set's trials, and must stay below this:
max_likelihood_error <- 0.1^2

#' Which data sets a learned likelihood can be trusted with, and at which parameters
#' @param likelihood A fit from `nle()` or `nre()`, or `NULL` for one that will learn from
#'   `simulations`.
#' @param sets Matrix of rows or of sequences: the unlabelled data sets.
#' @param simulations List like that of `simulate_for_sbi()`: those of the posterior.
#' @param log_prior Function of a matrix of parameters.
#' @param options List from `engine_options()`.
#' @return A list of `is_reached`, with a flag for each data set, and the `lower` and `upper` limits
#'   of draws.
#' @noRd
likelihood_reach <- function(likelihood, sets, simulations, log_prior, options) {
  if (is.null(likelihood)) {
    # It will learn from whole data sets, so each counts as one trial.
    simulated <- data_features(simulations$x)
    simulated <- keep_rows(simulated, finite_rows(simulated))
    tables <- lapply(asplit(data_features(sets), 1), rbind)
    is_reached <- are_simulated(tables, simulated, table_range(simulated))
    return(c(list(is_reached = is_reached), column_tails(simulations$theta)[c("lower", "upper")]))
  }
  trials <- as_trials(sets, likelihood)
  kept <- kept_simulations(likelihood)
  is_reached <- are_simulated(trials, kept$x, likelihood$x_range)

  # Ordinary trials may still point to parameters that the likelihood has seldom seen.
  theta <- kept$theta %||%
    with_fixed_stream(sample_prior(likelihood$prior, min(likelihood$n_simulations, 1e5)))
  tails <- column_tails(theta)
  outermost <- order(-row_maxima(tail_errors(theta, tails)))
  candidates <- rbind(
    thin_rows(theta, 1000), thin_rows(simulations$theta, 500),
    theta[outermost[unique(round(nrow(theta)^seq(0, 1, length.out = 500)))], , drop = FALSE]
  )
  prior <- log_prior(name_columns(candidates, colnames(simulations$theta)))
  errors <- row_maxima(tail_errors(candidates, tails))
  is_reached[is_reached] <- vapply(trials[is_reached], function(x) {
    best <- which.max(prior + learned_log_lik(likelihood, candidates, x, TRUE, options))
    isTRUE(nrow(x) * errors[best] <= max_likelihood_error)
  }, logical(1))
  c(list(is_reached = is_reached), tails[c("lower", "upper")])
}

#' Which tables have only rows like many simulated ones
#' @param tables List of matrices.
#' @param simulated Matrix with their columns, or `NULL` if a fit did not keep its simulations.
#' @param range List from `table_range()`, of the simulated rows.
#' @noRd
are_simulated <- function(tables, simulated, range) {
  is_usual <- vapply(unname(tables), function(x) is.null(find_unusual(x, range, nrow(x))), TRUE)
  if (is.null(simulated)) {
    return(is_usual)
  }
  errors <- tail_errors(do.call(rbind, tables), column_tails(simulated))
  owner <- rep(seq_along(tables), vapply(tables, nrow, 1L))
  is_usual & row_maxima(rowsum(errors, owner)) <= max_likelihood_error
}

#' How each column's values end
#' @param table Matrix.
#' @return A list of the `sorted` columns, of `lower` and `upper` limits just past their extremes,
#'   and of flags `has_floor` and `has_ceiling` for the ends that are edges and do not thin out.
#' @noRd
column_tails <- function(table) {
  sorted <- matrix(apply(table, 2, sort), nrow(table))
  ranks <- ceiling(c(1, min(20, nrow(table) / 20) * c(1, 10)))
  low <- sorted[ranks, , drop = FALSE]
  high <- sorted[nrow(table) + 1 - ranks, , drop = FALSE]
  list(
    sorted = sorted, lower = low[1, ] - (low[2, ] - low[1, ]) / 4,
    upper = high[1, ] + (high[1, ] - high[2, ]) / 4,
    has_floor = apply(low, 2, is_edge, 5, 1:3), has_ceiling = apply(-high, 2, is_edge, 5, 1:3)
  )
}

#' For each value, 1 over the number of simulations that lie as far out in its column
#'
#' Simulations are plentiful right up to an edge, so on that side all of them count.
#' @param x Matrix.
#' @param tails List from `column_tails()`.
#' @noRd
tail_errors <- function(x, tails) {
  n <- nrow(tails$sorted)
  counts <- vapply(seq_len(ncol(x)), function(j) {
    values <- x[, j]
    below <- if (tails$has_floor[j]) n else findInterval(values, tails$sorted[, j])
    above <- if (tails$has_ceiling[j]) n else findInterval(-values, -rev(tails$sorted[, j]))
    pmin(below, above) * (values >= tails$lower[j] & values <= tails$upper[j])
  }, numeric(nrow(x)))
  matrix(1 / pmax(counts, 1, na.rm = TRUE), nrow(x))
}

#' Which data sets the term uses, with a warning if not all
#'
#' Training on a few of them would bend the posterior for the rest, which lie just beyond. So the
#' term uses none unless it can use half.
#' @param is_reached Logical vector.
#' @noRd
usable_sets <- function(is_reached) {
  is_used <- is_reached & mean(is_reached) >= 0.5
  if (!all(is_used)) {
    warn(c(
      "The learned likelihood has too few simulations like {sum(!is_reached)} of the
       {length(is_reached)} data set{?s} in {.arg x}.",
      i = if (any(is_used)) {
        "Self-consistency uses only the rest."
      } else {
        "That is more than half, so training goes on without self-consistency."
      },
      i = "Give {.arg log_lik} as a function, or as an {.fn nle} fit with a wider prior or more
           simulations."
    ), "nsbi_beyond_likelihood", sets = which(!is_reached))
  }
  is_used
}
