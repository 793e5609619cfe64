# A missing run says nothing of the data, and to leave it out would take its place from the prior
# that a posterior learns. So each gets a stand-in. A likelihood is given the parameters, and needs
# none.
#
# * Where other runs finish, it is a copy of one of them. The copies follow the odds of going
#   missing, so they weigh the finished runs by their inverse chance of finishing.
# * Where next to none does, it keeps its parameters, and borrows the data of a run at the edge of
#   that gap. Data like those then leave the whole gap possible.

# Below this chance of finishing, a copy would stand for too many runs.
least_chance <- 0.1

#' Simulations that make up for their missing runs
#' @param runs List like that of `simulate_for_sbi()`.
#' @param plan List from `new_plan()`.
#' @noRd
make_up_missing <- function(runs, plan) {
  missing <- inputs_of(runs, "missing")
  runs <- with_missing(runs, NULL)
  if (is.null(missing)) {
    return(runs)
  }
  finished <- inputs_of(runs, c("kept", "failed"))
  usable <- which(finite_rows(finished))
  finished <- finished[usable, , drop = FALSE]
  finishing <- fit_success(list(theta = finished, failed_theta = missing), plan$session)
  chance <- function(inputs) exp(log_success(finishing, inputs, plan$session$options))
  chances <- chance(finished)
  in_gap <- chance(missing) < least_chance | all(chances < least_chance)
  warn_of_gap(missing[in_gap, , drop = FALSE], nrow(finished) + nrow(missing))
  if (plan$method$learns != "posterior") {
    return(runs)
  }
  odds <- pmax(1 / chances - 1, 1e-12) * (chances >= least_chance)
  copied <- if (!all(in_gap)) sample.int(length(odds), sum(!in_gap), TRUE, odds)
  gap <- missing[in_gap, , drop = FALSE]
  lenders <- edge_runs(gap, finished, chances)
  structure(
    add_stand_ins(runs, rbind(finished[copied, , drop = FALSE], gap), usable[c(copied, lenders)]),
    # Copies must not lie on both sides of a split, and an emulator would learn borrowed data by
    # heart.
    replicated = if (isTRUE(attr(runs, "replicated")) || !anyDuplicated(row_ids(finished))) TRUE,
    off_prior = isTRUE(attr(runs, "off_prior")) || any(in_gap)
  )
}

#' For each run in a gap, a finished run at its edge, at random from the nearest
#' @param gap,finished Matrices of parameters, and then any covariates.
#' @param chances Numeric vector: each finished run's chance of finishing.
#' @return Rows of `finished`.
#' @noRd
edge_runs <- function(gap, finished, chances) {
  edge <- utils::head(order(chances), min(max(50, length(chances) / 10), 2000))
  unit <- pmax(apply(finished, 2, stats::sd), 1e-300, na.rm = TRUE)
  points <- t(finished[edge, , drop = FALSE])
  vapply(seq_len(nrow(gap)), function(i) {
    nearest <- order(colSums(((points - gap[i, ]) / unit)^2))
    edge[nearest[sample.int(ceiling(length(edge) / 4), 1)]]
  }, integer(1))
}

#' Add runs that have the outcomes of others
#' @param inputs Matrix of their parameters, and then any covariates.
#' @param donors Integer vector: those others, counted among the successes and then the failures.
#' @inheritParams make_up_missing
#' @noRd
add_stand_ins <- function(runs, inputs, donors) {
  own <- seq_len(ncol(runs$theta))
  covariates <- attr(runs, "covariates")
  x <- drop_covariates(runs$x, covariates)[match(donors, seq_len(nrow(runs$x))), , drop = FALSE]
  pool_simulations(list(runs, new_simulations(
    name_columns(inputs[, own, drop = FALSE], colnames(runs$theta)), x,
    covariates = if (!is.null(covariates)) inputs[, -own, drop = FALSE]
  )))
}

#' Warn of a part of the prior in which next to no run finished, if there is one
#' @param n Integer: the runs in all.
#' @inheritParams edge_runs
#' @noRd
warn_of_gap <- function(gap, n) {
  if (nrow(gap) > 0) {
    warn(c(
      "Next to no run finished in {signif(100 * nrow(gap) / n, 2)}% of the prior, such as at
       {format_parameters(gap[1, ])}.",
      i = "The fit keeps that part possible, but can only guess at its data. If a posterior reaches
           into it, simulate there again with a longer {.arg timeout}, or mend the simulator."
    ), "nsbi_missing_region")
  }
}
