# A fingerprint is plain data that is `identical()` in any R process that builds the same object.
# It is not a hash, because serialised bytes vary with bytecode, source references and ALTREP.

#' The fingerprints of a list's elements, sorted by name
#' @param values Named list or `NULL`.
#' @param seen List of the environments and functions being read, so that cycles end.
#' @noRd
fingerprints <- function(values, seen = list()) {
  if (length(values) == 0) {
    return(list())
  }
  lapply(values[order(names(values), method = "radix")], fingerprint, seen)
}

#' The fingerprint of an object
#' @param value Any object.
#' @inheritParams fingerprints
#' @noRd
fingerprint <- function(value, seen = list()) {
  if (is.function(value) || typeof(value) == "environment") {
    return(reference_fingerprint(value, seen))
  }
  if (is.language(value)) {
    return(code_text(value))
  }
  if (!is.atomic(value) && !is.list(value) && !isS4(value)) {
    return(typeof(value))
  }
  properties <- fingerprints(attributes(value), seen)
  if (typeof(value) == "S4") {
    return(properties)
  }
  attributes(value) <- NULL
  if (is.list(value)) value <- lapply(value, fingerprint, seen)
  # 10 and 10L mean the same.
  if (is.integer(value)) value <- as.double(value)
  if (length(properties) == 0) value else list(value = value, attributes = properties)
}

#' The fingerprint of an object that can contain itself
#' @param value Function or environment.
#' @inheritParams fingerprints
#' @noRd
reference_fingerprint <- function(value, seen) {
  if (any(vapply(seen, identical, logical(1), value))) {
    return("<cycle>")
  }
  seen <- c(seen, list(value))
  if (is.function(value)) {
    value <- unfrozen(value)
    return(list(code = code_text(value), encloses = fingerprints(enclosed_values(value), seen)))
  }
  if (is_shared_env(value)) "<shared>" else fingerprints(env_values(value), seen)
}

#' Code as text, without its comments and layout
#' @param code A function or a language object.
#' @noRd
code_text <- function(code) {
  settings <- options(scipen = 0) # which decides between 1e+05 and 100000
  on.exit(options(settings))
  gsub("\\s+", " ", deparse1(code, control = c("keepNA", "niceNames")))
}

#' The variables that a function reads from the functions that made it
#'
#' Those that it sets with `<<-`, such as a counter, change as it runs, and are left out.
#' @param f Function.
#' @noRd
enclosed_values <- function(f) {
  envs <- enclosing_envs(f)
  values <- list()
  if (length(envs) == 0) {
    return(values)
  }
  text <- code_text(f)
  assigned <- gregexpr("[\\w.]+(?=(\\[[^<]*\\]|\\$[\\w.$]+)? <<- )", text, perl = TRUE)
  names <- setdiff(suppressWarnings(codetools::findGlobals(f)), regmatches(text, assigned)[[1]])
  for (env in envs) {
    values <- c(values, mget(setdiff(intersect(names, names(env)), c(names(values), "...")), env))
  }
  Filter(Negate(rlang::is_missing), values)
}

#' Whether two fingerprints agree
#'
#' The fingerprint of `NULL` is `NULL` before R 4.4, and `"NULL"` since. These count as equal.
#' @param a,b Fingerprints, of any type.
#' @noRd
is_same_fingerprint <- function(a, b) {
  respell <- function(value) if (is.list(value)) lapply(value, respell) else value %||% "NULL"
  identical(respell(a), respell(b))
}

#' The names of the fingerprints that differ between two lists of them
#' @param a,b Lists from `fingerprints()`.
#' @noRd
changed_names <- function(a, b) {
  Filter(function(name) !is_same_fingerprint(a[name], b[name]), union(names(a), names(b)))
}

#' The fingerprint of a prior
#'
#' A custom block is identified by 200 draws from a fixed seed, which reflect whatever its code
#' reads. If the same seed gives other draws each time, its code is used instead.
#' @param prior A prior.
#' @return A list of what must be `exact`, and of `draws`, which processors may round differently.
#' @noRd
prior_fingerprint <- function(prior) {
  draws <- lapply(prior$blocks, function(block) {
    probe <- function() with_fixed_stream(unname(draw_block(block, 200)))
    if (block$family == "custom" && identical(first <- probe(), probe())) first
  })
  blocks <- Map(function(block, draws) {
    args <- if (block$family != "custom") block$args else if (is.null(draws)) block$args$sample_fn
    list(block$family, args, block$lower, block$upper)
  }, prior$blocks, draws)
  list(exact = fingerprint(list(prior$param_names, blocks)), draws = do.call(cbind, draws))
}

#' Whether two priors' fingerprints agree
#' @param a,b Lists from `prior_fingerprint()`.
#' @noRd
is_same_prior <- function(a, b) {
  is_same_fingerprint(a$exact, b$exact) &&
    (is.null(a$draws) || all(t(abs(a$draws - b$draws)) <= 1e-12 * apply(abs(a$draws), 2, max)))
}
