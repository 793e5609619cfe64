# How the covariates of simulations are drawn.

#' Validate how covariates are to be drawn
#' @param covariates The argument's value, of any type.
#' @param prior A prior.
#' @param simulator Function.
#' @return `NULL`, a prior or a matrix of the rows to choose from.
#' @noRd
ensure_covariates <- function(covariates, prior, simulator) {
  if (is.null(covariates)) {
    return(NULL)
  }
  if (rlang::is_bare_list(covariates) && rlang::is_named(covariates)) {
    ensure_size(prod(lengths(covariates)), length(covariates), "covariates")
    covariates <- expand.grid(covariates, stringsAsFactors = FALSE)
  }
  if (is.data.frame(covariates) || is.matrix(covariates)) {
    covariates <- as_table(covariates, "covariates")
  }
  names <- complete_names(covariate_names(covariates))
  if (length(names) == 0 || anyDuplicated(names) || is.character(covariates)) {
    abort_argument(
      covariates, "a prior, a data frame or a list of values, with a name for each", "covariates"
    )
  }
  if (is.list(covariates) && has_text(parameter_kinds(covariates))) {
    abort("{.arg covariates} has a prior of text, but must be numbers. Number the conditions.")
  }
  shared <- intersect(names, prior$param_names)
  if (length(shared) > 0) abort("{.code {shared}} is in both {.arg prior} and {.arg covariates}.")
  unknown <- setdiff(names, formal_names(simulator))
  if (length(unknown) > 0 && !"..." %in% formal_names(simulator)) {
    abort("{.arg simulator} needs an argument for the covariate{?s} {.code {unknown}}.")
  }
  covariates
}

#' The names of some covariates
#' @param covariates A prior, a matrix, the names themselves, or `NULL`.
#' @noRd
covariate_names <- function(covariates) {
  if (inherits(covariates, "nsbi_prior")) {
    return(covariates$param_names)
  }
  if (is.character(covariates) && is.null(dim(covariates))) covariates else colnames(covariates)
}

#' Draw covariates. From one seed, a larger `n` gives the same first rows.
#' @param covariates A prior, a matrix of the rows to choose from, or `NULL`.
#' @param n Integer.
#' @noRd
draw_covariates <- function(covariates, n) {
  if (inherits(covariates, "nsbi_prior")) {
    return(draw_design(covariates, n)$theta)
  }
  if (!is.null(covariates)) covariates[sample.int(nrow(covariates), n, TRUE), , drop = FALSE]
}

#' How covariates are drawn, as the `identity` that a call must share to resume a checkpoint
#' @param covariates A prior, a matrix or `NULL`.
#' @noRd
covariate_identity <- function(covariates) {
  if (inherits(covariates, "nsbi_prior")) covariates <- prior_fingerprint(covariates)
  if (is.null(covariates)) list() else list(covariates = covariates)
}
