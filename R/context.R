#' The rows that a network is given for data sets, apart from what it makes of their elements
#' @param x Matrix of rows or of sequences.
#' @param shape List from `data_shape()`, or a fit.
#' @noRd
fixed_context <- function(x, shape) {
  if (is.list(x)) {
    return(engine_describe(x, shape$x_lags))
  }
  if (is.null(shape[["missing"]])) x else fill_gaps(x, shape$missing)
}

#' Data sets as the contexts of a posterior's estimator
#' @param x Matrix of rows or of sequences.
#' @param fit A fit from `npe()`.
#' @param options List from `engine_options()`.
#' @noRd
as_context <- function(x, fit, options) {
  context <- fixed_context(x, fit)
  if (is.list(x)) cbind(context, engine_summarise(fit$de, x, options)) else context
}
