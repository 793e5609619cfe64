#' The global variables and attached packages that some objects' code uses
#'
#' A function carries its own enclosing variables to a worker. future finds the rest, but does not
#' look inside lists or environments, nor for S3 methods.
#' @param objects List.
#' @return A list of the `globals`, by name, and the names of the `packages`.
#' @noRd
worker_needs <- function(objects) {
  globals <- global_methods()
  packages <- character()
  find_code <- code_finder()
  code <- find_code(c(objects, globals))
  while (length(code) > 0) {
    names(code) <- paste0(".nsbi_code", seq_along(code))
    uses <- as.call(c(quote(list), lapply(names(code), as.name)))
    found <- future::getGlobalsAndPackages(
      uses, list2env(code, parent = globalenv()), maxSize = Inf
    )
    packages <- union(packages, found$packages)
    added <- left_behind(unclass(found$globals), code)
    added <- added[setdiff(names(added), names(globals))]
    globals <- c(globals, added)
    code <- find_code(c(Filter(Negate(is.function), unclass(found$globals)), added))
  }
  # In the order in which they were attached, so that they mask each other as they do here.
  list(globals = globals, packages = rev(intersect(.packages(), packages)))
}

#' Of the variables that some functions use, those that R does not send to a worker with them
#' @param found Named list of them.
#' @param code List of the functions.
#' @noRd
left_behind <- function(found, code) {
  functions <- c(code, Filter(is.function, found))
  scopes <- do.call(c, lapply(functions, enclosing_envs))
  values <- found[setdiff(names(found), c(names(code), unlist(lapply(scopes, names))))]
  # future lists a name once, though one function may enclose it and another read the global.
  global <- intersect(names(found), names(globalenv()))
  # And it takes a name that is assigned anywhere as local, even if only one branch assigns it.
  for (f in Filter(function(f) !is.primitive(f) && !is_package_env(environment(f)), functions)) {
    read <- Filter(function(own) identical(own$home, globalenv()), outer_variables(f))
    global <- union(global, vapply(read, `[[`, "", "name"))
  }
  values[global] <- mget(global, globalenv())
  values
}

#' The functions of the global environment that are S3 methods
#' @noRd
global_methods <- function() {
  is_method <- function(name) {
    is.function(globalenv()[[name]]) &&
      suppressWarnings(utils::isS3method(name, envir = globalenv()))
  }
  mget(Filter(is_method, ls(globalenv(), pattern = "^[^.].*\\..*[^.]$")), globalenv())
}

#' A function that lists the code within an object, and enters no environment twice
#' @return A function of any object, which returns a list of functions.
#' @noRd
code_finder <- function() {
  seen <- new.env()
  find <- function(value) {
    if (is.function(value)) {
      return(list(value))
    }
    if (is.language(value) && !is.expression(value)) {
      scope <- environment(value) %||% globalenv()
      # A formula's variables count too, so each is named on its own.
      uses <- c(list(value), lapply(all.vars(value), as.name))
      return(list(rlang::new_function(NULL, as.call(c(quote(list), uses)), scope)))
    }
    if (is.environment(value)) {
      address <- format.default(value)
      value <- if (!is_shared_env(value) && is.null(seen[[address]])) env_values(value)
      assign(address, TRUE, seen)
    }
    if (is.list(value) || is.expression(value)) {
      do.call(c, unname(lapply(Filter(Negate(is.atomic), unclass(value)), find)))
    }
  }
  find
}
