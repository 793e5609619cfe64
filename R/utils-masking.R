# rstan and rstantools export functions with names of ours, and the package attached last masks.

#' Make the caller's own call again, to another package's function that it masks
#' @param name A call such as `quote(rstan::sbc)`.
#' @noRd
hand_over <- function(name) {
  call <- sys.call(sys.parent())
  call[[1]] <- name
  eval(call, parent.frame(2))
}

#' Whether a first argument is meant for rstan's function of the same name
#' @param value The argument's value, of any type. It is missing if it has rstan's name.
#' @noRd
is_for_rstan <- function(value) {
  isNamespaceLoaded("rstan") && (missing(value) || inherits(value, c("stanfit", "stanmodel")))
}
