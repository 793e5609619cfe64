#' Combine independent priors
#'
#' @param ... [Priors][priors]. A tag names a prior's one parameter. A prior of several keeps its
#'   own names, or else they become `tag1`, `tag2` and so on.
#' @inherit priors return
#' @examples
#' prior_independent(mu = prior_normal(0, 10), sigma = prior_half_normal(2))
#' @export
prior_independent <- function(...) {
  priors <- rlang::list2(...)
  if (length(priors) == 0) abort("{.arg ...} is empty. Give one or more priors.")
  tags <- rlang::names2(priors)
  Map(ensure_prior, priors, ifelse(tags == "", paste0("..", seq_along(priors)), tags))

  names <- unlist(Map(component_names, priors, tags), use.names = FALSE)
  unnamed <- is.na(names)
  names[unnamed] <- parameter_labels(NULL, length(names))[unnamed]
  blocks <- do.call(c, unname(lapply(priors, `[[`, "blocks")))
  new_prior("independent", list(components = priors), blocks, if (!all(unnamed)) names)
}

#' The names that one component contributes, with `NA` for none
#' @param prior A prior.
#' @param tag String, which may be empty.
#' @noRd
component_names <- function(prior, tag) {
  if (tag == "") {
    prior$param_names %||% rep(NA_character_, prior$dim)
  } else if (prior$dim == 1) {
    tag
  } else {
    prior$param_names %||% paste0(tag, seq_len(prior$dim))
  }
}
