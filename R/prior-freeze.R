# R saves a function with the variables of the functions that made it, but not with global ones, and
# any of them may change later. So a custom prior's functions are frozen. Each gets a "layer": a new
# environment, between it and its own, that holds copies of the variables that it uses.

#' Give the functions within an object copies of the variables that they use
#' @param object Any object.
#' @noRd
freeze <- function(object) {
  # An environment gets one layer and one copy however often it is met, so that functions that share
  # it still do, and cycles end.
  made <- new.env()
  once <- function(kind, env, make, fill = identity) {
    key <- paste(kind, format.default(env))
    if (is.null(made[[key]])) fill(assign(key, make, made))
    made[[key]]
  }
  freeze_function <- function(f) {
    layer <- once("layer", environment(f), new_layer(environment(f)))
    for (variable in outer_variables(f)) add_variable(layer, variable, freeze_value)
    environment(f) <- layer
    f
  }
  freeze_value <- function(value) {
    if (is_own_function(value)) {
      freeze_function(value)
    } else if (is.environment(value) && !is.object(value) && !is_shared_env(value)) {
      once("copy", value, new.env(parent = parent.env(value)), function(copy) {
        list2env(lapply(as.list(value, all.names = TRUE), freeze_value), copy)
      })
    } else if (typeof(value) == "list" && !isS4(value) && !is.data.frame(value)) {
      `attributes<-`(lapply(unclass(value), freeze_value), attributes(value))
    } else {
      value
    }
  }
  freeze_value(object)
}

#' Whether an object is a function that needs a layer
#'
#' One with a class, such as [ecdf()] gives, may have methods that look into its environment.
#' @param value Any object.
#' @noRd
is_own_function <- function(value) {
  typeof(value) == "closure" && !is.object(value) && !is_package_env(environment(value)) &&
    !is_layer(environment(value))
}

#' An empty layer
#'
#' Functions that are called go in its parent, because one name may stand for both a function and a
#' value, as `sd` does in `sd(x) * sd`.
#' @param env Environment: that of its functions.
#' @noRd
new_layer <- function(env) {
  structure(new.env(parent = new.env(parent = env)), nsbi_layer = TRUE)
}

#' Whether an environment is a layer
#' @param env Environment or `NULL`.
#' @noRd
is_layer <- function(env) {
  isTRUE(attr(env, "nsbi_layer"))
}

#' A function as it was before `freeze()`
#' @param f Function.
#' @noRd
unfrozen <- function(f) {
  if (is_layer(environment(f))) environment(f) <- parent.env(parent.env(environment(f)))
  f
}

#' Copy a variable into a layer
#'
#' Two kinds are left out: what base R or a namespace holds, which any process finds, and an
#' enclosed variable that the function itself changes, which has to stay shared.
#' @param layer Environment from `new_layer()`.
#' @param variable An element of `outer_variables()`.
#' @param freeze_value Function that freezes its value.
#' @noRd
add_variable <- function(layer, variable, freeze_value) {
  name <- variable$name
  home <- variable$home
  if (variable$mode == "function") layer <- parent.env(layer)
  if (exists(name, layer, inherits = FALSE)) {
    return()
  }
  if (is_package_env(home)) {
    package <- sub("^package:", "", environmentName(home))
    is_attached <- !isNamespace(home) && package %in% .packages()
    if (is_attached && !is.primitive(variable$value)) {
      # By `package::name`, because a copy of its code might not suit a later version of it.
      fetch <- rlang::new_function(NULL, call("::", as.name(package), as.name(name)), baseenv())
      makeActiveBinding(name, fetch, layer)
    }
  } else if (!variable$is_state || identical(home, globalenv())) {
    # It is assigned before it is frozen, so that a function that calls itself is frozen only once.
    assign(name, variable$value, layer)
    if (!variable$is_state) assign(name, freeze_value(variable$value), layer)
  }
}
