#' Read simulations that were made earlier as data sets
#' @inheritParams data_set_source
#' @noRd
given_data_sets <- function(fit, prior, simulations, n_obs, observation) {
  simulations <- open_simulations(simulations)
  store <- store_for(fit, attr(simulations, "store"), "simulations")
  attr(simulations, "covariates") <- colnames(fit$form$covariates)
  # With several trials a data set, parameters repeat, which looks like a departure from the prior.
  given <- suppressWarnings(
    read_simulations(prior, simulations, list()),
    classes = c("nsbi_dropped_simulations", if (n_obs > 1) "nsbi_prior_mismatch")
  )
  theta <- name_columns(as_parameters(given$theta, prior, fit$param_names), fit$param_names)
  x <- if (is.null(store)) conform_data(fit$form, given$x, "simulations") else given$x
  # A fit keeps the parameters of its first training run, by which its simulations are recognised.
  ids <- row_ids(rbind(theta, fit[["theta_reference"]]))
  is_reused <- sum(ids == ids[nrow(theta) + 1], na.rm = TRUE) == 2
  if (is_reused) {
    warn(c(
      "The fit was trained on {.arg simulations}, so it may look better than it is.",
      i = "Check it on new ones, made with another seed."
    ), "nsbi_reused_simulations")
  }

  design <- observed_design(fit, observation)
  kinds <- design_kinds(covariates_of(x, colnames(design)), design, nrow(x), n_obs)
  rows <- complete_sets(ids[seq_len(nrow(theta))], kinds$runs, kinds$wanted)
  if (length(rows) == 0 && !is.null(design)) {
    abort(c(
      "{.arg simulations} must have the covariates of all {n_obs} rows of {.arg x_obs}, in
       consecutive rows for each set of parameters, but never has.",
      i = "Leave it out and give {.arg simulator}, which then runs at the observed covariates."
    ))
  }
  if (length(rows) == 0) {
    abort("{.arg simulations} must have {n_obs} consecutive rows for each set of parameters, but has
           at most {max(rle(ids)$lengths)}. Repeat each row of {.arg theta}, or give
           {.arg simulator}.")
  }
  first <- rows[seq(1, length(rows), by = n_obs)]
  n_runs <- sum(!is.na(kinds$runs)) + given$n_dropped
  n_dropped <- as.integer(ceiling(n_runs / n_obs)) - length(first)
  warn_lost_data_sets(n_dropped, length(first), "were incomplete, or held NA, NaN or Inf")
  list(
    theta = theta[first, , drop = FALSE], x = x[rows, , drop = FALSE], n_obs = n_obs,
    n_dropped = n_dropped, is_reused = is_reused, store = store
  )
}

#' Give each distinct row of an observation's covariates a number, its kind, and find it among runs
#' @param known,design Matrices or `NULL`s: the covariates of the runs, and of the observed rows.
#' @param n,n_obs Integers: the numbers of runs and of observed rows.
#' @return A list of integer vectors: the kind `wanted` in each observed row, and that of each of
#'   the `runs`, or `NA`. All are 1 where covariates are not to be matched.
#' @noRd
design_kinds <- function(known, design, n, n_obs) {
  if (!is.null(design)) {
    # Rounded, as values that went through a text file are.
    ids <- row_ids(signif(rbind(design, known), 12))
    runs <- match(ids[-seq_len(n_obs)], ids[seq_len(n_obs)])
    # If under 100 runs match a single observed row, all runs are used, whatever their covariates.
    if (n_obs > 1 || sum(!is.na(runs)) >= 100) {
      return(list(wanted = ids[seq_len(n_obs)], runs = runs))
    }
  }
  list(wanted = rep(1L, n_obs), runs = rep(1L, n))
}

#' The runs that make up whole data sets, each in the order of the observed rows
#' @param parameters Integer vector that is equal for runs with equal parameters.
#' @param kinds,wanted Integer vectors: the `runs` and `wanted` of `design_kinds()`.
#' @noRd
complete_sets <- function(parameters, kinds, wanted) {
  rows <- which(!is.na(kinds))
  block <- cumsum(c(TRUE, diff(parameters) != 0))[rows]
  kinds <- kinds[rows]
  # A block is a stretch of runs with equal parameters. If a data set needs m runs of a kind, the
  # block's first m of that kind go to its first data set, the next m to its second, and so on.
  earlier <- occurrence(row_ids(cbind(block, kinds))) - 1L
  needed <- tabulate(wanted)[kinds]
  set <- row_ids(cbind(block, earlier %/% needed))
  place <- order(wanted)[match(kinds, sort(wanted)) + earlier %% needed]
  sorted <- order(set, place)
  rows[sorted][tabulate(set)[set[sorted]] == length(wanted)]
}

#' Data sets as a list like that of `simulate_for_sbi()`, which `given_data_sets()` reads back.
#' Stored ones cannot be lost, and give `NULL`.
#' @param data_sets List of data sets.
#' @noRd
as_simulations <- function(data_sets) {
  if (!is.null(data_sets$store)) {
    return(NULL)
  }
  theta <- data_sets$theta
  theta <- theta[rep(seq_len(nrow(theta)), each = data_sets$n_obs), , drop = FALSE]
  list(theta = theta, x = data_sets$x, n_dropped = 0L, failed_theta = theta[0, , drop = FALSE])
}
