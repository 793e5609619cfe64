# A link is a list of the `lower` and `upper` values that it keeps a parameter between. With two
# finite ends it is a scaled logit, with one a logarithm, and with none the identity. It also has:
#
# * `centre`, `scale`: of the linked parameter, under the fit's prior.
# * `least`, `most`: beyond these the likelihood is held at the value that it has there.

#' The link of each parameter
#' @param fit A fit.
#' @param link The argument's value, of any type.
#' @param is_shared Logical vector: which parameters have no formula, and so need no link.
#' @noRd
read_links <- function(fit, link, is_shared) {
  names <- parameter_labels(fit$param_names, fit$dim_theta)
  if (rlang::is_bare_list(link)) link <- unlist(link)
  kinds <- c("identity", "log", "logit")
  if (length(link) > 0 && !(is.character(link) && rlang::is_named(link) && all(link %in% kinds))) {
    abort_argument(link, 'named strings, each "identity", "log" or "logit"', "link")
  }
  ensure_known_names(names(link), names, "link", "parameter")
  if (any(names(link) %in% names[is_shared])) {
    abort("{.arg link} names {.code {intersect(names(link), names[is_shared])}}, which has no
           formula. Give it one, if only {.code ~ 1}.")
  }
  draws <- with_fixed_stream(sample_prior(fit$prior, 20000))
  trusted <- trusted_range(fit$spec$method, as_trained(fit))
  Map(function(margin, j) {
    own <- link_ends(if (is_shared[j]) "identity" else link[names[j]], margin, names[j])
    linked <- apply_link(own, draws[, j])
    # The quartiles of a normal distribution are 1.349 sds apart.
    scale <- signif(stats::IQR(linked) / 1.349, 2)
    centre <- stats::median(linked)
    c(own, list(
      centre = if (abs(centre) < scale / 20) 0 else round(centre, 1 - floor(log10(scale))),
      scale = scale, least = trusted[1, j], most = trusted[2, j]
    ))
  }, prior_domain(fit$prior), seq_along(names))
}

#' The ends of a link
#' @param kind String, or `NA` or `NULL` to follow the support.
#' @param margin List from `new_margin()`: that support.
#' @param name String: the parameter's.
#' @noRd
link_ends <- function(kind, margin, name) {
  support <- margin[c("lower", "upper")]
  if (length(kind) == 0 || is.na(kind)) {
    return(support)
  }
  if (kind == "log" && support$lower < 0 || kind == "logit" && !all(is.finite(unlist(support)))) {
    abort("{.arg link} {.val {unname(kind)}} does not suit {.code {name}}, whose prior runs from
           {support$lower} to {support$upper}. Leave it out, or use {.val identity}.")
  }
  switch(kind, identity = list(lower = -Inf, upper = Inf), log = list(lower = 0, upper = Inf),
         logit = support)
}

#' One of four values, by which of a link's ends are finite. Only that one is evaluated.
#' @param link A link.
#' @param none,lower,upper,both Any values.
#' @noRd
by_ends <- function(link, none, lower, upper, both) {
  switch(1 + is.finite(link$lower) + 2 * is.finite(link$upper), none, lower, upper, both)
}

#' Parameters as linear predictors
#' @param values Numbers.
#' @inheritParams by_ends
#' @noRd
apply_link <- function(link, values) {
  above <- log(pmax(values - link$lower, 1e-300))
  below <- log(pmax(link$upper - values, 1e-300))
  by_ends(link, values, above, -below, above - below)
}

#' Linear predictors as parameters
#' @inheritParams apply_link
#' @noRd
invert_link <- function(link, values) {
  by_ends(
    link, values, link$lower + exp(values), link$upper - exp(-values),
    link$lower + (link$upper - link$lower) * stats::plogis(values)
  )
}

#' A linked parameter as text
#' @param name String.
#' @inheritParams by_ends
#' @noRd
format_link <- function(link, name) {
  lower <- signif(link$lower, 4)
  upper <- signif(link$upper, 4)
  above <- if (lower == 0) name else paste(name, if (lower > 0) "-" else "+", abs(lower))
  by_ends(
    link, name, sprintf("log(%s)", above), sprintf("-log(%s - %s)", upper, name),
    sprintf("logit(%s; %s to %s)", name, lower, upper)
  )
}

#' Parameters as the likelihood gets them
#' @param theta Matrix.
#' @param links List of links.
#' @noRd
hold_within <- function(theta, links) {
  ends <- function(side) rep(vapply(links, `[[`, 0, side), each = nrow(theta))
  pmin(pmax(theta, ends("least")), ends("most"))
}
