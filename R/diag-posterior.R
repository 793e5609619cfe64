# Every check takes a posterior, or a fit from which it makes one.

#' The posterior that a check tests
#' @param fit The argument's value, of any type.
#' @param ... Arguments for `posterior()`.
#' @param prior The prior to check over, of any type, or `NULL` for the posterior's own.
#' @noRd
checked_posterior <- function(fit, ..., prior = NULL) {
  own <- checked_fit(fit)
  is_new <- !is.null(prior) && !identical(prior, fit$prior)
  if (is_new && ensure_prior(prior)$dim != own$dim_theta) {
    abort("{.arg prior} must have the fit's {own$dim_theta} parameter{?s}, not {prior$dim}.")
  }
  if ("x_obs" %in% ...names()) {
    abort("This check simulates its own data, so it takes no {.arg x_obs}. See {.fn lc2st}.")
  }
  # npe() is checked as it is over another prior, but a posterior sampled by MCMC takes the new one.
  takes_prior <- own$spec$method$learns != "posterior"
  settings <- c(list(...), if (is_new && takes_prior) list(prior = prior))
  if (!inherits(fit, "nsbi_posterior")) {
    return(rlang::inject(posterior(own, NULL, !!!settings)))
  }
  if (length(settings) > 0) {
    abort("{.arg fit} is a posterior, which has its own {.arg {names(settings)}}. Give
           {?that/those} to {.fn posterior}.")
  }
  ensure_posterior(fit)
}

#' The fit that a check was given, or that of its posterior
#' @inheritParams checked_posterior
#' @noRd
checked_fit <- function(fit) {
  ensure_fit(if (!missing(fit) && inherits(fit, "nsbi_posterior")) fit$fit else fit)
}

#' Refuse a posterior that cannot serve many data sets: a sequential fit's, or one that Stan samples
#' @param post A posterior.
#' @noRd
ensure_amortised <- function(post) {
  if (is_sequential(post$fit)) {
    abort(c(
      "{.arg fit} was trained for one observation, so it cannot be checked over the whole prior.",
      i = "Use {.fn diagnose}, {.fn posterior_predictive} or {.fn misspecification_test}."
    ), c("nsbi_sequential_fit", "nsbi_input_error"))
  }
  if (identical(post[["sampler"]], "stan")) {
    abort("{.arg sampler} {.val stan} is too slow for so many data sets. Use {.val nuts}.")
  }
  post
}

#' The observation at which a check looks: as given, or that of the posterior or sequential fit
#' @param x_obs The argument's value, of any type.
#' @inheritParams checked_posterior
#' @noRd
checked_observation <- function(fit, x_obs) {
  own <- checked_fit(fit)
  x_obs <- x_obs %||% fit[["x_obs"]] %||% abort("{.arg x_obs} is missing. Give the observed data.")
  as_observation(x_obs, own, "x_obs")
}
