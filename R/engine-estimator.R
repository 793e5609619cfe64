#' Read an estimator as the engine does, which is an error if it is malformed
#' @param de The value of an estimator, of any type.
#' @return A list of its numbers of columns: `targets`, `context`, and `elements` of a sequence.
#' @noRd
estimator_widths <- function(de) {
  as.list(engine_check(de))
}

#' Read a prior as the engine does, which is an error if a family or its arguments are wrong
#' @param factor List from `prior_factor()`.
#' @return `TRUE`.
#' @noRd
is_readable_prior <- function(factor) {
  engine_check_factor(factor)
}
