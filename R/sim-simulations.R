# Sets of simulations. Within the package, sets and series are held as data-sequences.R describes.

#' The parameters of the failed runs, where they are known
#' @param simulations List like that of `simulate_for_sbi()`.
#' @noRd
finite_failures <- function(simulations) {
  simulations$failed_theta[finite_rows(simulations$failed_theta), , drop = FALSE]
}

#' Make a set of simulations, in which the runs that are not finite are set aside as failed
#' @param theta,x Matrices of one height.
#' @param sim_args Named list, which a fit to these simulations will remember.
#' @param covariates Matrix with a row for each, to append to `x`, or `NULL`.
#' @noRd
new_simulations <- function(theta, x, sim_args = list(), covariates = NULL) {
  kept <- finite_rows(x) & finite_rows(theta)
  if (!is.null(covariates)) kept <- kept & finite_rows(covariates)
  simulations <- list(
    theta = keep_rows(theta, kept),
    x = bind_covariates(keep_rows(x, kept), if (any(kept)) keep_rows(covariates, kept)),
    n_dropped = sum(!kept), failed_theta = theta[!kept, , drop = FALSE]
  )
  simulations$failed_covariates <- covariates[!kept, , drop = FALSE]
  structure(
    simulations,
    sim_args = if (length(sim_args) > 0) sim_args, covariates = colnames(covariates)
  )
}

#' Record the runs that are missing: those that timed out or killed their worker
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param inputs List of their `theta` and any `covariates`, as matrices, or `NULL`s.
#' @noRd
with_missing <- function(simulations, inputs) {
  is_any <- NROW(inputs$theta) > 0
  simulations$missing_theta <- if (is_any) inputs$theta
  simulations$missing_covariates <- if (is_any) inputs$covariates
  simulations
}

#' The parameters and covariates of some kinds of run, as one table
#' @param kinds Character vector of any of `"kept"`, `"failed"` and `"missing"`, in the order
#'   wanted.
#' @inheritParams with_missing
#' @noRd
inputs_of <- function(simulations, kinds) {
  do.call(rbind, lapply(kinds, function(kind) {
    if (kind == "kept") {
      known <- covariates_of(simulations$x, attr(simulations, "covariates"))
      return(bind_covariates(simulations$theta, known))
    }
    theta <- simulations[[paste0(kind, "_theta")]]
    if (NROW(theta) > 0) bind_covariates(theta, simulations[[paste0(kind, "_covariates")]])
  }))
}

#' Simulations as users get them. Stored ones, which have no `x`, are that already.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @noRd
plain_simulations <- function(simulations) {
  if (is.null(simulations[["x"]])) {
    return(simulations)
  }
  simulations$x <- plain_data(simulations$x)
  structure(simulations, class = c("nsbi_simulations", "list"))
}

#' The reverse, for data that this package has read before
#' @param x List or matrix.
#' @noRd
held_data <- function(x) {
  if (!is_list_of_tables(x)) {
    return(x)
  }
  new_sequences(lapply(x, function(set) if (length(dim(set)) == 3) list(image = set) else set))
}

#' @export
print.nsbi_simulations <- function(x, ...) {
  is_list <- is_list_of_tables(x[["x"]])
  columns <- function(table) format_columns(NCOL(table), complete_names(colnames(table)))
  print_fields(paste("<nsbi_simulations> A list of", format_items(names(x), 70)), c(
    runs = format_kept(NROW(x[["theta"]]), x[["n_dropped"]] %||% 0, 1),
    missing = if (NROW(x[["missing_theta"]]) > 0) big(nrow(x$missing_theta)),
    parameters = columns(x[["theta"]]),
    if (!is_list) {
      c(outputs = columns(x[["x"]]))
    } else if (is.list(x$x[[1]])) {
      c(sources = format_items(names(x$x[[1]])))
    } else if (is_source_list(x$x[[1]])) {
      c(outputs = paste("an image, at first of", paste(dim(x$x[[1]]), collapse = " x ")))
    } else {
      sizes <- format_range(vapply(x$x, NROW, 0))
      c(outputs = paste(columns(x$x[[1]]), "for each row"), lengths = sizes)
    }
  ))
  invisible(x)
}

#' Several sets of simulations as one
#' @param sets List of lists like that of `simulate_for_sbi()`, and perhaps `NULL`s.
#' @param keep Function of a matrix of parameters: which rows to keep.
#' @noRd
pool_simulations <- function(sets, keep = function(theta) rep(TRUE, nrow(theta))) {
  sets <- Filter(Negate(is.null), sets)
  stack <- function(name) do.call(rbind, lapply(sets, `[[`, name))
  theta <- stack("theta")
  failed <- stack("failed_theta")
  kept <- keep(theta)
  counted <- if (nrow(failed) > 0) keep(failed) else logical()
  pooled <- list(
    theta = keep_rows(theta, kept), x = keep_rows(stack("x"), kept), n_dropped = sum(counted),
    failed_theta = keep_rows(failed, counted)
  )
  pooled$failed_covariates <- keep_rows(stack("failed_covariates"), counted)
  missing <- list(theta = stack("missing_theta"), covariates = stack("missing_covariates"))
  if (!is.null(missing$theta)) missing <- lapply(missing, keep_rows, keep(missing$theta))
  structure(
    with_missing(pooled, missing),
    sim_args = attr(sets[[1]], "sim_args"), covariates = attr(sets[[1]], "covariates"),
    off_prior = if (any(unlist(lapply(sets, attr, "off_prior")))) TRUE,
    replicated = if (any(unlist(lapply(sets, attr, "replicated")))) TRUE
  )
}
