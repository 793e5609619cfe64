# rstan and rstantools export functions with the same names as ours, such as sbc(). If ours mask
# theirs, calls that are meant for theirs are passed on.

#' Repeat the calling function's call, with the function that it masks in its place
#' @param name A call such as `quote(rstan::sbc)`.
#' @noRd
hand_over <- function(name) {
  call <- sys.call(sys.parent())
  call[[1]] <- name
  eval(call, parent.frame(2))
}

#' Whether a first argument is meant for rstan's function of the same name
#' @param value The argument's value, of any type. It is missing if the call named it as rstan does.
#' @noRd
is_for_rstan <- function(value) {
  isNamespaceLoaded("rstan") && (missing(value) || inherits(value, c("stanfit", "stanmodel")))
}
