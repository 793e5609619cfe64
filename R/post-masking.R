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

#' Give rstan's generic `log_prob()` methods for our classes, now that it masks ours
#' @param ... Strings that a hook is given.
#' @noRd
register_with_rstan <- function(...) {
  # Both namespaces are sealed by now, so the definitions need a home of their own.
  home <- new.env()
  methods::setPackageName("neuralsbi", home)
  by_mcmc <- setdiff(fit_classes, "nsbi_npe")
  # S4 looks at an object's first class only.
  for (class in c("nsbi_prior", "nsbi_posterior", paste0(by_mcmc, "_posterior"))) {
    methods::setOldClass(class, where = home)
    methods::setMethod(rstan::log_prob, class, function(object, ...) log_prob(object, ...), home)
  }
}
