#' Save and load a fit
#'
#' A fit is a plain list, so [saveRDS()] and [readRDS()] serve too. These also check the fit, and
#' replace an existing file only once the new one is whole. Every later release opens a saved fit.
#'
#' Saving adds a checksum to the file, and loading refuses one that has changed since, with class
#' `nsbi_fit_error`. [readRDS()] reads the same file, but ignores the checksum.
#'
#' A [prior_custom()] is saved with its functions, and with the variables that they use.
#'
#' @param fit A fit of any kind: the functions are interchangeable.
#' @param path String: the RDS file.
#' @return Saving returns `path` invisibly, and loading returns the fit.
#' @examples
#' fit <- npe(prior_normal(0), function(theta) rnorm(1, theta), max_epochs = 20)
#' path <- save_npe(fit, tempfile(fileext = ".rds"))
#' load_npe(path)
#' identical(load_nle(save_nle(fit, path))$de, load_nre(save_nre(fit, path))$de)
#' @export
save_npe <- function(fit, path) {
  fit <- ensure_fit(fit)
  ensure_path(path)
  target <- normalizePath(path, mustWork = FALSE) # write through a link, not over it
  with_file_errors("write", path, save_whole(fit, target, xdr = TRUE))
  invisible(path)
}

#' @rdname save_npe
#' @export
load_npe <- function(path) {
  ensure_path(path)
  if (with_file_errors("read", path, seal_state(path)) == "damaged") refuse_damaged_fit(path)
  fit <- tryCatch(readRDS(path), warning = identity, error = identity)
  if (inherits(fit, "condition")) refuse_damaged_fit(path, fit)
  ensure_fit(fit, "readRDS(path)")
}

#' Stop at a file that does not hold what was saved
#' @param path String.
#' @param parent The condition that reading it gave, or `NULL`.
#' @noRd
refuse_damaged_fit <- function(path, parent = NULL) {
  abort(c(
    "Cannot read {.arg path}, {.file {path}}: it is damaged, or is not a saved fit.",
    i = "Load another copy, or train the fit again."
  ), c("nsbi_fit_error", "nsbi_input_error"), parent = parent)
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
