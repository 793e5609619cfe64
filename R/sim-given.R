#' Read the simulations that a fit was given, or return `NULL` if its simulator has to run
#' @param prior A prior.
#' @param source List from `simulation_spec()`.
#' @noRd
given_simulations <- function(prior, source) {
  if (!is.null(source$simulator)) ensure_simulator(source$simulator, source$sim_args)
  given <- Filter(Negate(is.null), source[c("theta", "x")])
  if (!is.null(source$simulations)) {
    if (length(given) > 0) {
      abort("Give either {.arg simulations}, or {.arg theta} and {.arg x}, but not both.")
    }
    given <- source$simulations
  } else if (length(given) == 0) {
    if (is.null(source$simulator)) {
      abort("There is nothing to learn from. Give {.arg simulator}, or {.arg simulations}, or both
             {.arg theta} and {.arg x}.")
    }
    return(NULL)
  }
  if (!is.null(source$covariates)) attr(given, "covariates") <- covariate_names(source$covariates)
  sim_args <- attr(given, "sim_args") %||% source$sim_args
  structure(read_simulations(prior, given, sim_args, TRUE), store = attr(given, "store"))
}

#' Read simulations that were made earlier, and compare their parameters with the prior
#' @param prior A prior.
#' @param given List of `theta`, `x` and perhaps `failed_theta`.
#' @param sim_args Named list.
#' @param drops_repeats Flag: leave out the runs that are copies of others?
#' @return A list like that of `simulate_for_sbi()`. Its attribute `off_prior` is `TRUE` if the
#'   parameters do not follow the prior.
#' @noRd
read_simulations <- function(prior, given, sim_args, drops_repeats = FALSE) {
  if (is.null(given[["theta"]]) || is.null(given[["x"]])) {
    abort("Only one of {.arg theta} and {.arg x} is given. Give both, or neither.")
  }
  simulations <- read_tables(given, prior, sim_args, warns = TRUE)
  if (drops_repeats) simulations <- drop_repeats(simulations, prior)
  # A prior that was learned from the table may be too rough to emulate by, which is no fault.
  quiet <- if (isTRUE(attr(prior, "is_of_table"))) "nsbi_prior_mismatch" else character()
  is_from_prior <- suppressWarnings(ensure_from_prior(prior, simulations), classes = quiet)
  structure(simulations, off_prior = !is_from_prior)
}

#' Read the tables of simulations, and set the failed runs aside
#' @param prior A prior, or `NULL` to take the parameters as they come.
#' @param warns Flag: warn of the rows that are set aside?
#' @inheritParams read_simulations
#' @return A list like that of `simulate_for_sbi()`.
#' @noRd
read_tables <- function(given, prior = NULL, sim_args = list(), warns = FALSE) {
  read_theta <- function(value) {
    as_table(number_labels(value, prior, "theta"), "theta", prior$dim, prior$param_names, FALSE)
  }
  theta <- read_theta(given[["theta"]])
  is_listed <- is_list_of_tables(given[["x"]]) || length(dim(given[["x"]])) > 2
  read_x <- if (is_listed) read_runs_list else as_table
  x <- noting_names_once(read_x(given[["x"]], "x", finite = FALSE))
  if (nrow(theta) != nrow(x)) {
    abort("{.arg theta} has {nrow(theta)} row{?s} and {.arg x} has {nrow(x)}. Each needs one for
           every simulation.")
  }
  failed <- which(!finite_rows(theta) | !finite_rows(x))
  if (length(failed) == nrow(x)) {
    ensure_finite(theta, "theta")
    ensure_finite(if (is.matrix(data_example(x))) data_example(x) else matrix(NA), "x")
  }
  # A spreadsheet's blank rows are not runs that failed.
  is_run <- rep(TRUE, nrow(x))
  is_filled <- function(table) rowSums(!is.na(table[failed, , drop = FALSE])) > 0
  is_run[failed] <- is_filled(theta) | is_filled(x)
  names <- attr(given, "covariates")
  covariates <- given_covariates(keep_rows(x, is_run), names)
  simulations <- new_simulations(
    keep_rows(theta, is_run), drop_covariates(keep_rows(x, is_run), names), sim_args, covariates
  )
  if (warns && simulations$n_dropped > 0) {
    place <- first_gap(list(theta = theta, x = x), failed[is_run[failed]][1])
    warn_dropped(simulations$n_dropped, nrow(simulations$x), place = place)
  }
  read_known <- function(field) {
    if (!is.null(names)) as_table(given[[field]], field, length(names), names, FALSE)
  }
  if (NROW(given[["failed_theta"]]) > 0) {
    simulations$failed_theta <- rbind(simulations$failed_theta, read_theta(given[["failed_theta"]]))
    simulations$n_dropped <- nrow(simulations$failed_theta)
    simulations$failed_covariates <- rbind(
      simulations$failed_covariates, read_known("failed_covariates")
    )
  }
  with_missing(simulations, if (NROW(given[["missing_theta"]]) > 0) {
    list(
      theta = read_theta(given[["missing_theta"]]),
      covariates = read_known("missing_covariates")
    )
  })
}

#' Where a row first has a value that is not finite, in words
#' @param tables Named list of matrices.
#' @param row Integer.
#' @noRd
first_gap <- function(tables, row) {
  tables <- lapply(take_rows(tables, row), function(own) rbind(unlist(data_example(own))))
  arg <- Find(function(arg) !all(is.finite(tables[[arg]])), names(tables))
  if (!is.null(arg)) {
    column <- which.max(colSums(!is.finite(tables[[arg]])) > 0)
    sprintf("row %d, column %s of `%s`", row, column_labels(colnames(tables[[arg]]), column), arg)
  }
}
