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

#' A function that does not repeat its work when it gets the same argument twice running
#' @param f Function of one argument.
#' @noRd
remember_last <- function(f) {
  last <- NULL
  function(argument) {
    if (!identical(argument, last$argument)) last <<- list(argument = argument, value = f(argument))
    last$value
  }
}
