#' Check that a fit is whole, and of a format that this release reads
#' @param fit The argument's value, of any type.
#' @param arg String: how messages name it.
#' @noRd
check_fit <- function(fit, arg = "fit") {
  check_class(fit, fit_classes, "a fit from `npe()`, `nle()`, `nje()` or `nre()`", arg)
  version <- if (is.list(fit)) fit[["format_version"]]
  if (!rlang::is_scalar_integerish(version, finite = TRUE)) {
    abort(c(
      "{.arg {arg}} has no format version, so this package did not make it.",
      i = "A fit from the pure-R neuralsbi 0.x has to be trained again."
    ), "nsbi_fit_error")
  }
  if (version > format_version) {
    abort(c(
      "{.arg {arg}} has format version {version}, and this release reads up to {format_version}.",
      i = "Update neuralsbi."
    ), "nsbi_fit_error")
  }
  withCallingHandlers(engine_check(fit$de), error = function(error) {
    abort("{.arg {arg}} is damaged. Load another copy, or train it again.", "nsbi_fit_error",
          parent = error)
  })
  fit
}
