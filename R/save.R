#' Save and load a fit
#'
#' A fit is a plain list, so [saveRDS()] and [readRDS()] serve too. These also check the fit, and
#' replace an existing file only once the new one is whole. Every later release opens a saved fit.
#'
#' A [prior_custom()] is saved with its functions, but not with the global variables that they use.
#'
#' @param fit A fit of any kind: the functions are interchangeable.
#' @param path String: the RDS file.
#' @return Saving returns `path` invisibly, and loading returns the fit.
#' @examples
#' fit <- npe(prior_normal(0), function(theta) rnorm(1, theta), max_epochs = 20)
#' path <- save_npe(fit, tempfile(fileext = ".rds"))
#' load_npe(path)
#' @export
save_npe <- function(fit, path) {
  check_fit(fit)
  check_path(path)
  target <- normalizePath(path, mustWork = FALSE) # write through a link, not over it
  with_file_errors("write", path, save_whole(fit, target))
  invisible(path)
}

#' @rdname save_npe
#' @export
load_npe <- function(path) {
  check_path(path)
  check_fit(with_file_errors("read", path, readRDS(path)), "readRDS(path)")
}

#' @rdname save_npe
#' @export
save_nle <- save_npe

#' @rdname save_npe
#' @export
load_nle <- load_npe

#' @rdname save_npe
#' @export
save_nre <- save_npe

#' @rdname save_npe
#' @export
load_nre <- load_npe

#' Write an RDS file under a hidden name, and give it its own only once it is whole
#' @param object Any object.
#' @param path String.
#' @param replace Flag: replace a file of that name? If not, the first of several writers wins.
#' @param ... Arguments for [saveRDS()].
#' @noRd
save_whole <- function(object, path, replace = TRUE, ...) {
  draft <- tempfile(".draft-", dirname(path))
  on.exit(unlink(draft))
  saveRDS(object, draft, ...)
  # Unlike a rename, a hard link never replaces a file. Not every file system has them.
  if (!replace && (suppressWarnings(file.link(draft, path)) || file.exists(path))) {
    return()
  }
  if (file.exists(path)) Sys.chmod(draft, file.mode(path), use_umask = FALSE)
  file.rename(draft, path)
}

#' Check a file's path
#' @param path The argument's value, of any type.
#' @param arg String: the argument's name.
#' @param expected String that completes "must be".
#' @noRd
check_path <- function(path, arg = "path", expected = "one file name") {
  check_class(path, "character", expected, arg)
  if (!rlang::is_string(path) || !nzchar(path)) abort_argument(path, expected, arg)
}

#' Turn R's warnings and errors about a file into one error
#' @param verb String: what was tried.
#' @param path String.
#' @param code An expression.
#' @param arg String: the argument's name.
#' @noRd
with_file_errors <- function(verb, path, code, arg = "path") {
  result <- tryCatch(code, warning = identity, error = identity)
  if (inherits(result, "condition")) {
    abort("Cannot {verb} {.arg {arg}}, {.file {path}}. Check the name and the folder.",
          parent = result)
  }
  result
}
