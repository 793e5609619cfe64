# What the package remembers for the R session, such as caches. Nothing here affects a result.
the <- new.env(parent = emptyenv())

#' A value that is costly to compute, and is often asked for again with the same inputs
#' @param name String: where the latest value is kept.
#' @param inputs List of all that it depends on.
#' @param value Any object, which is evaluated only if the inputs are new.
#' @noRd
remembered <- function(name, inputs, value) {
  # The inputs themselves would keep a fit in memory after the user has removed it.
  key <- rlang::hash(inputs)
  if (!identical(the[[name]]$key, key)) the[[name]] <- list(key = key, value = value)
  the[[name]]$value
}
