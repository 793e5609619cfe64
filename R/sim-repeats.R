# Rows that come more than once. A copy of a run, as from jobs that shared a seed, makes a fit too
# sure of itself, and is dropped. Equal rows that chance explains are data like any other.

#' Leave out the runs that are copies of others, with a message
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param prior A prior.
#' @param n_fixed Number of first rows that have to stay.
#' @return Such a list. It has the attribute `replicated` if continuous parameters still repeat.
#' @noRd
drop_repeats <- function(simulations, prior, n_fixed = 0) {
  theta_ids <- row_ids(simulations$theta)
  if (!anyDuplicated(theta_ids)) {
    return(simulations)
  }
  is_continuous <- never_repeats(prior)
  kept <- !find_copies(simulations$x, theta_ids, is_continuous) | seq_along(theta_ids) <= n_fixed
  is_replicated <- anyDuplicated(theta_ids[kept]) > 0
  attr(simulations, "replicated") <- if (is_continuous && is_replicated) TRUE
  if (all(kept)) {
    return(simulations)
  }
  inform(c(
    "Left out {big(sum(!kept))} of {big(length(kept))} simulations, as copies of others.",
    i = "If they come from several jobs, give each job its own seed."
  ), class = "nsbi_repeated_simulations")
  simulations[c("theta", "x")] <- lapply(simulations[c("theta", "x")], keep_rows, kept)
  thin_failures(simulations, if (is_replicated) mean(kept) else 0)
}

#' Keep a share of the failed runs at each value of the parameters, and at least one
#' @inheritParams drop_repeats
#' @param share Number.
#' @noRd
thin_failures <- function(simulations, share) {
  ids <- row_ids(simulations$failed_theta)
  kept <- occurrence(ids) <= pmax(1, round(share * tabulate(ids)[ids]))
  simulations$failed_theta <- keep_rows(simulations$failed_theta, kept)
  simulations$failed_covariates <- keep_rows(simulations$failed_covariates, kept)
  simulations$n_dropped <- sum(kept)
  simulations
}

#' Which runs are copies of earlier ones
#' @param x Matrix of rows or of sequences.
#' @param theta_ids Integer vector from `row_ids()`.
#' @param is_continuous Flag: does the prior never give the same parameters twice?
#' @noRd
find_copies <- function(x, theta_ids, is_continuous) {
  x_ids <- row_ids(if (!are_sequences(x)) x else cbind(vapply(x, rlang::hash, "")))
  ids <- pair_ids(theta_ids, x_ids)
  is_repeat <- ids != seq_along(ids)
  if (!any(is_repeat)) {
    return(is_repeat)
  }
  # Replicates, which are new runs at the same parameters, would sometimes give other data. If equal
  # parameters always have equal data, and chance cannot explain that, the repeats are copies.
  chance_of_match <- sum((tabulate(x_ids[!is_repeat]) / sum(!is_repeat))^2)
  never_differ <- is_continuous && identical(ids, theta_ids) &&
    chance_of_match^sum(is_repeat) < 1e-3
  if (never_differ || has_continuous_output(x, ids)) {
    return(is_repeat)
  }
  is_copy <- in_copied_stretch(ids, theta_ids)
  is_copy[!is_copy] <- in_copied_table(ids[!is_copy])
  is_copy
}

#' Whether some output has so many possible values that equal rows cannot be chance
#' @inheritParams find_copies
#' @param ids Integer vector from `row_ids()`, for whole runs.
#' @noRd
has_continuous_output <- function(x, ids) {
  counts <- tabulate(ids)
  distinct <- which(counts > 0)
  counts <- counts[distinct]
  # A row that comes far more often than the other repeats is a point mass, such as a zero.
  if (length(distinct) < 30 || max(counts) > 3 * stats::median(counts[counts > 1])) {
    return(FALSE)
  }
  features <- data_features(x[distinct, , drop = FALSE])
  is_continuous <- function(values) {
    gaps <- diff(sort(values))
    # Counts, in any units, are evenly spaced where they repeat. Of two neighbouring gaps between
    # continuous values, one is three times the other half of the time.
    uneven <- abs(diff(log(gaps))) > log(3)
    repeated <- counts[order(values)][-c(1, length(values))] > 1
    # Rounded values tie by chance about as often as they lie one step apart.
    all(gaps > 0) && sum(repeated) >= 10 * sum(gaps < 1.5 * min(gaps)) &&
      mean(uneven[repeated]) > 0.3
  }
  !is.null(Find(function(j) is_continuous(features[, j]), seq_len(min(ncol(features), 100))))
}

#' Which rows lie in a stretch that repeats an earlier one, row for row, for longer than by chance
#' @inheritParams has_continuous_output
#' @inheritParams find_copies
#' @noRd
in_copied_stretch <- function(ids, theta_ids) {
  n <- length(ids)
  # Only the data count as evidence, because a design may repeat its parameters on purpose. Equal
  # neighbours do not count, because sorting makes those. A row's evidence is -log(chance), where
  # `chance` is the share of the runs at its parameters that gave its data.
  chance <- tabulate(ids)[ids] / tabulate(theta_ids)[theta_ids]
  evidence <- c(0, cumsum(-log(chance) * c(TRUE, diff(ids) != 0)))
  is_copy <- logical(n)
  stretches <- ids # equal where the `size` rows that start there are
  for (size in 2^(1:10)) {
    stretches <- pair_ids(stretches, c(stretches, integer(size / 2))[seq_len(n) + size / 2])
    starts <- which(stretches != seq_len(n) & seq_len(n) + size <= n + 1)
    # Any of n^2 pairs of stretches might match by chance. This errs in one table in a million.
    is_sure <- evidence[starts + size] - evidence[starts] > log(1e6 * n^2)
    sure <- starts[is_sure]
    is_copy <- is_copy | cumsum(tabulate(sure, n) - tabulate(sure + size, n)) > 0
    if (all(is_sure)) break
  }
  is_copy
}

#' Which rows to leave out if every row comes a multiple of k times, as in k copies of one table
#' @inheritParams has_continuous_output
#' @noRd
in_copied_table <- function(ids) {
  counts <- tabulate(ids)
  sizes <- unique(counts[counts > 0])
  copies <- Find(function(k) all(sizes %% k == 0), rev(seq_len(min(sizes))))
  # By chance, all the counts are multiples of k about once in k^(distinct rows - 1). Equal counts
  # also come from a balanced design with no noise, so they are believed only for 100 distinct rows.
  is_sure <- copies^(sum(counts > 0) - 1) > 1e5 && (length(sizes) > 1 || sum(counts > 0) >= 100)
  is_sure & occurrence(ids) > counts[ids] / copies
}

#' Whether a prior never draws the same parameters twice
#' @param prior A prior.
#' @noRd
never_repeats <- function(prior) {
  !anyDuplicated(row_ids(with_fixed_stream(sample_prior(prior, 1000))))
}
