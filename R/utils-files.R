#' Validate a file's path
#' @param path The argument's value, of any type.
#' @param arg String: the argument's name.
#' @param expected String that completes "must be".
#' @noRd
ensure_path <- function(path, arg = "path", expected = "one file name") {
  ensure_class(path, "character", expected, arg)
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

#' Write an RDS file with a checksum, whole or not at all
#'
#' It is written under a hidden name and then renamed, so a crash leaves no half-written file.
#' @param object Any object.
#' @param path String.
#' @param replace Flag: replace a file of that name? If not, the first of several writers wins.
#' @param xdr Flag: write it so that big-endian machines can read it too? That is slower to read.
#' @noRd
save_whole <- function(object, path, replace = TRUE, xdr = FALSE) {
  draft <- tempfile(".draft-", dirname(path))
  on.exit(unlink(draft))
  # Doubles barely compress, and trying takes fifty times as long.
  connection <- file(draft, "wb")
  tryCatch(serialize(object, connection, xdr = xdr), finally = close(connection))
  seal_file(draft)
  # Unlike a rename, a hard link never replaces a file. Not every file system has them.
  if (!replace && (suppressWarnings(file.link(draft, path)) || file.exists(path))) {
    return()
  }
  if (file.exists(path)) Sys.chmod(draft, file.mode(path), use_umask = FALSE)
  file.rename(draft, path)
}
