#' Note the process, so that a fork of it can be told, and watch for rstan being attached
#' @param libname,pkgname Strings.
#' @noRd
.onLoad <- function(libname, pkgname) {
  the$process <- Sys.getpid()
  setHook(packageEvent("rstan", "attach"), register_with_rstan)
}
