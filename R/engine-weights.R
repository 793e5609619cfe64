#' The number of weights that one network would have, from its graph and without allocating them
#' @param model List from `model_settings()`, of one type of network.
#' @param domain List of the targets' margins.
#' @param context,elements Numbers of columns: of the context, and of any sets or series.
#' @return A number, which is `Inf` if a layer is too wide to describe.
#' @noRd
count_weights <- function(model, domain, context = 1, elements = 1) {
  engine_count_weights(model, domain, context, if (is.null(model[["summary"]])) 0 else elements)
}
