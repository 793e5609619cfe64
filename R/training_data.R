#' Check where the training data come from, and read them if they are given
#' @param prior A prior.
#' @param simulator Function or `NULL`.
#' @param sim_args Named list.
#' @param theta,x Tables or `NULL`.
#' @param simulations List like that of `simulate_for_sbi()`, or `NULL`.
#' @param covariates As for `simulate_for_sbi()`, or their names.
#' @return Such a list, or `NULL` if the simulator has to run.
#' @noRd
given_simulations <- function(prior, simulator, sim_args, theta, x, simulations, covariates) {
  if (!is.null(simulator)) check_simulator(simulator, sim_args)
  if (is.null(simulations) && is.null(theta) && is.null(x)) {
    if (is.null(simulator)) {
      abort("There is nothing to learn from. Give {.arg simulator}, or {.arg simulations}, or both
             {.arg theta} and {.arg x}.")
    }
    return(NULL)
  }
  if (is.null(simulations)) {
    given <- structure(list(theta = theta, x = x), covariates = covariate_names(covariates))
    return(read_simulations(prior, given, sim_args))
  }
  if (!is.null(theta) || !is.null(x)) {
    abort("Give either {.arg simulations}, or {.arg theta} and {.arg x}, but not both.")
  }
  check_simulations(simulations)
  if (!is.null(covariates)) attr(simulations, "covariates") <- covariate_names(covariates)
  read_simulations(prior, simulations, attr(simulations, "sim_args") %||% sim_args)
}

#' Check that simulations are a list of `theta` and `x`
#' @param simulations The argument's value, of any type.
#' @noRd
check_simulations <- function(simulations) {
  expected <- "a list of `theta` and `x` from `simulate_for_sbi()`"
  if (missing(simulations)) abort("{.arg simulations} is missing. It must be {expected}.")
  if (!is.list(simulations) || !all(c("theta", "x") %in% names(simulations))) {
    abort_argument(simulations, expected, "simulations")
  }
}

#' Read simulations that were made earlier, and check them against their prior
#' @param prior A prior.
#' @param given List of `theta`, `x` and perhaps `failed_theta`.
#' @param sim_args Named list.
#' @noRd
read_simulations <- function(prior, given, sim_args) {
  if (is.null(given[["theta"]]) || is.null(given[["x"]])) {
    abort("Only one of {.arg theta} and {.arg x} is given. Give both, or neither.")
  }
  simulations <- read_tables(given, prior, sim_args, warns = TRUE)
  structure(simulations, off_prior = !check_from_prior(prior, simulations))
}

#' Read the tables of simulations, and set the failed runs aside
#' @param prior A prior, or `NULL` to take the parameters as they come.
#' @param warns Flag: warn of the rows that are set aside?
#' @inheritParams read_simulations
#' @return A list like that of `simulate_for_sbi()`.
#' @noRd
read_tables <- function(given, prior = NULL, sim_args = list(), warns = FALSE) {
  read_theta <- function(value) as_table(value, "theta", prior$dim, prior$param_names, FALSE)
  theta <- read_theta(given[["theta"]])
  read_x <- if (is_list_of_tables(given[["x"]])) read_sequences else as_table
  x <- read_x(given[["x"]], "x", finite = FALSE)
  if (nrow(theta) != nrow(x)) {
    abort("{.arg theta} has {nrow(theta)} row{?s} and {.arg x} has {nrow(x)}. Each needs one for
           every simulation.")
  }
  failed <- which(!finite_rows(theta) | !finite_rows(x))
  if (length(failed) == nrow(x)) {
    check_finite(theta, "theta")
    check_finite(data_example(x) %||% matrix(NA), "x")
  }
  # A spreadsheet's blank rows are not runs that failed.
  is_run <- rep(TRUE, nrow(x))
  is_filled <- function(table) rowSums(!is.na(table[failed, , drop = FALSE])) > 0
  if (!is.list(x)) is_run[failed] <- is_filled(theta) | is_filled(x)
  names <- attr(given, "covariates")
  covariates <- given_covariates(keep_rows(x, is_run), names)
  simulations <- new_simulations(
    keep_rows(theta, is_run), drop_covariates(keep_rows(x, is_run), names), sim_args, covariates
  )
  if (warns && simulations$n_dropped > 0) {
    place <- if (!is.list(x)) first_gap(list(theta = theta, x = x), failed[is_run[failed]][1])
    warn_dropped(simulations$n_dropped, nrow(simulations$x), place = place)
  }
  if (NROW(given[["failed_theta"]]) > 0) {
    simulations$failed_theta <- rbind(simulations$failed_theta, read_theta(given[["failed_theta"]]))
    simulations$n_dropped <- nrow(simulations$failed_theta)
    if (!is.null(names)) {
      known <- as_table(
        given[["failed_covariates"]], "failed_covariates", length(names), names, FALSE
      )
      simulations$failed_covariates <- rbind(simulations$failed_covariates, known)
    }
  }
  simulations
}

#' Where a row first has a value that is not finite, in words
#' @param tables Named list of matrices.
#' @param row Integer.
#' @noRd
first_gap <- function(tables, row) {
  arg <- Find(function(arg) !all(is.finite(tables[[arg]][row, ])), names(tables))
  column <- which.min(is.finite(tables[[arg]][row, ]))
  sprintf("row %d, column %s of `%s`", row, column_labels(colnames(tables[[arg]]), column), arg)
}

#' Check that parameters were drawn from the prior: whatever they came from acts as the prior
#' @param prior A prior.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @return Whether they seem to have been.
#' @noRd
check_from_prior <- function(prior, simulations) {
  theta <- simulations$theta
  inside <- map_blocks(prior, theta, block_contains)
  block <- Position(Negate(all), inside)
  if (!is.na(block)) {
    columns <- block_columns(prior)[[block]]
    outside <- which(!inside[[block]])
    abort(c(
      "{.arg theta} is outside the prior's support in {length(outside)} row{?s}. The first has
       {describe(signif(theta[outside[1], columns], 6))} for
       {column_labels(colnames(theta) %||% prior$param_names, columns)}.",
      i = "Give the prior that these parameters were drawn from."
    ), rows = outside, columns = columns)
  }

  # The failed runs were drawn from the prior too, so they count in proportion.
  failed <- finite_failures(simulations)
  share <- min(1, 5000 / (nrow(theta) + nrow(failed)))
  drawn <- rbind(thin_rows(theta, share * nrow(theta)), thin_rows(failed, share * nrow(failed)))
  reference <- with_fixed_stream(sample_prior(prior, 5000))
  distance <- vapply(seq_len(prior$dim), function(j) ks_distance(drawn[, j], reference[, j]), 0)
  # Kolmogorov's bound, for one false alarm in 10,000 fits
  limit <- sqrt(log(2e4 * prior$dim) / 2 * (1 / nrow(drawn) + 1 / nrow(reference)))
  if (any(distance > limit)) {
    warn(c(
      "{.arg theta} does not follow the prior in column{?s}
       {column_labels(colnames(theta) %||% prior$param_names, which(distance > limit))}.",
      i = "A fit knows only the parameters that it saw, and for {.fn npe} and {.fn nje} they act as
           the prior. Give their distribution as {.arg prior}, or simulate again.",
      i = "If failed runs were removed, keep them as rows of NA in {.arg x}."
    ), "nsbi_prior_mismatch")
  }
  all(distance <= limit)
}

#' The largest gap between two samples' distribution functions
#' @param a,b Numeric vectors.
#' @noRd
ks_distance <- function(a, b) {
  a <- sort(a)
  b <- sort(b)
  at <- c(a, b)
  max(abs(findInterval(at, a) / length(a) - findInterval(at, b) / length(b)))
}

#' At most `n` rows, spread over the table
#' @param table Matrix.
#' @param n Number.
#' @noRd
thin_rows <- function(table, n) {
  if (nrow(table) <= n) {
    return(table)
  }
  # At random, because a stride could fall in step with a design.
  table[with_fixed_stream(sample.int(nrow(table), ceiling(n))), , drop = FALSE]
}
