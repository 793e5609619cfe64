# What a function's code reads from outside itself, found without running it.

#' The names that a function uses but does not define
#'
#' Unlike [codetools::findGlobals()], this follows the order of evaluation, so it sees the outer `k`
#' in `k <- 2 * k`. It also looks into formulas, and at the string in `get("k")` and the like.
#' @param f Function.
#' @return A list of character vectors: the names `read` as values, those `called`, those `set` with
#'   `<<-`, and those `edited` in part, as in `state$n <- 1`.
#' @noRd
outer_names <- function(f) {
  found <- list(read = NULL, called = NULL, set = NULL, edited = NULL)
  note <- function(role, name, known) {
    if (nzchar(name) && !name %in% known) found[[role]] <<- union(found[[role]], name)
    known
  }
  # Each of these returns the local names that are `known` once the code has run.
  walk_all <- function(parts, known) {
    for (k in seq_along(parts)) if (is.language(parts[[k]])) known <- walk(parts[[k]], known)
    known
  }
  walk_function <- function(arguments, body, known) {
    inner <- walk(body, c(known, names(arguments)))
    walk_all(as.list(arguments), inner)
    known
  }
  walk_assignment <- function(code, known, is_outer) {
    names <- assigned_names(code[[2]])
    name <- names[1]
    for (setter in names[-1]) note("called", setter, NULL)
    known <- walk(code[[3]], known)
    if (is.call(code[[2]])) note("edited", name, walk(code[[2]], known))
    if (is_outer) note("set", name, known) else union(known, name)
  }
  walk <- function(code, known) {
    if (!is.call(code)) {
      return(if (is.name(code)) note("read", as.character(code), known) else known)
    }
    head <- if (is.name(code[[1]])) as.character(code[[1]]) else ""
    # A local number does not hide an outer function of the same name.
    if (head == "") walk(code[[1]], known) else note("called", head, NULL)
    parts <- as.list(code)[-1]
    if (head %in% by_string) for (name in Filter(rlang::is_string, parts)) note("read", name, known)
    switch(head,
      `::` = , `:::` = known,
      `$` = , `@` = walk_all(parts[1], known),
      `function` = walk_function(code[[2]], code[[3]], known),
      `<-` = , `=` = , `<<-` = walk_assignment(code, known, head == "<<-"),
      `for` = walk_all(parts[-1], c(known, as.character(code[[2]]))),
      `if` = {
        known <- walk(code[[2]], known)
        intersect(walk_all(parts[2], known), walk_all(parts[3], known))
      },
      walk_all(parts, known)
    )
  }
  if (!is.primitive(f)) walk_function(formals(f), body(f), character())
  found
}

#' The variable that an assignment sets, and then the functions that it calls, such as `names<-`
#' @param target The language object on its left.
#' @noRd
assigned_names <- function(target) {
  if (!is.call(target) || length(target) < 2) {
    return(as.character(target)[1])
  }
  c(assigned_names(target[[2]]), paste0(deparse1(target[[1]]), "<-"))
}

# Functions that take a variable's name as a string.
by_string <- c(
  "get", "get0", "exists", "match.fun", "do.call", "lapply", "sapply", "vapply", "apply", "mapply",
  "Map"
)

#' Look up the variables that a function uses but does not define
#'
#' They include the global S3 methods of the functions that it calls.
#' @param f Function.
#' @return A list with, for each variable that exists, what `find_variable()` gives and the flag
#'   `is_state`: does the function itself change it, as it would a counter or a cache?
#' @noRd
outer_variables <- function(f) {
  used <- outer_names(f)
  globals <- ls(globalenv(), pattern = ".\\..")
  methods <- Filter(function(name) any(startsWith(name, paste0(used$called, "."))), globals)
  values <- grep("^\\.\\.([0-9]+|\\.)$", union(used$read, used$set), value = TRUE, invert = TRUE)
  variables <- c(
    lapply(values, find_variable, environment(f), "any"),
    lapply(c(used$called, methods), find_variable, environment(f), "function")
  )
  lapply(Filter(Negate(is.null), variables), function(variable) {
    is_edited <- variable$name %in% used$edited && is.environment(variable$value)
    c(variable, is_state = is_edited || variable$name %in% used$set)
  })
}

#' Look a name up as R would
#' @param name String.
#' @param env Environment to start from.
#' @param mode String: `"any"` or `"function"`.
#' @return A list of the `name`, the `mode`, the environment that is its `home`, and its `value`. It
#'   is `NULL` if the name is not found or cannot be evaluated.
#' @noRd
find_variable <- function(name, env, mode) {
  while (!identical(env, emptyenv())) {
    if (exists(name, env, inherits = FALSE)) {
      # An argument may be missing, or fail when it is evaluated.
      value <- tryCatch(list(get(name, env)), error = function(error) NULL)
      if (mode == "any" || is.function(value[[1]])) {
        return(if (!is.null(value)) list(name = name, mode = mode, home = env, value = value[[1]]))
      }
    }
    env <- parent.env(env)
  }
}

#' Whether an environment is part of a package: its namespace, its imports or its attached exports
#' @param env Environment.
#' @noRd
is_package_env <- function(env) {
  isNamespace(env) || identical(env, baseenv()) ||
    grepl("^(package|imports):", environmentName(env))
}

#' Whether an environment is the global one, a package's or the empty one
#'
#' Every R process has these, so R never saves or sends their contents with a function.
#' @param env Environment.
#' @noRd
is_shared_env <- function(env) {
  identical(env, emptyenv()) || identical(env, topenv(env, NULL))
}

#' The values in an environment, sorted by name, without running its active bindings
#' @param env Environment.
#' @noRd
env_values <- function(env) {
  names <- setdiff(sort(names(env), method = "radix"), "...")
  Filter(Negate(rlang::is_missing), mget(names[!rlang::env_binding_are_active(env, names)], env))
}

#' The environments that are saved or sent with a function, from the nearest outwards
#' @param f Function.
#' @noRd
enclosing_envs <- function(f) {
  envs <- list()
  env <- environment(f) %||% emptyenv()
  while (!is_shared_env(env)) {
    envs <- c(envs, env)
    env <- parent.env(env)
  }
  envs
}
