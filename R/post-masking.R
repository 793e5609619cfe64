#' Give rstan's generic `log_prob()` methods for our classes, now that it masks ours
#' @param ... Strings that a hook is given.
#' @noRd
register_with_rstan <- function(...) {
  # Both namespaces are sealed by now, so the definitions need a home of their own.
  home <- new.env()
  methods::setPackageName("neuralsbi", home)
  kinds <- c("", "nle_", "nje_", "nre_", "reweighted_")
  # S4 looks at an object's first class only.
  for (class in c("nsbi_prior", paste0("nsbi_", kinds, "posterior"))) {
    methods::setOldClass(class, where = home)
    methods::setMethod(rstan::log_prob, class, function(object, ...) log_prob(object, ...), home)
  }
}
