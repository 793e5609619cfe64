#' Estimates, intervals and covariances from draws
#'
#' The generics of fitted models, for posterior draws. A fit or a [posterior()] holds no draws, so
#' these give an error that says how to get some.
#'
#' @param object Draws from [sample()].
#' @param parm Names or numbers of parameters. `NULL` means all.
#' @param level Number from 0 to 1: the probability within an interval.
#' @param ... Not used.
#' @return
#' * `coef()`: a named vector of the posterior means.
#' * `confint()`: a matrix of central credible intervals, with a row for each parameter.
#' * `vcov()`: the posterior covariance matrix.
#' @examples
#' fit <- npe(prior_normal(c(mu = 0)), function(mu) rnorm(1, mu), max_epochs = 20)
#' draws <- sample(posterior(fit, x_obs = 1), 1000)
#' coef(draws)
#' confint(draws, level = 0.9)
#' vcov(draws)
#' @importFrom stats coef confint vcov
#' @export
coef.nsbi_samples <- function(object, ...) {
  colMeans(readable_draws(object))
}

#' @rdname coef.nsbi_samples
#' @export
confint.nsbi_samples <- function(object, parm = NULL, level = 0.95, ...) {
  ensure_dots_empty(...)
  probs <- (1 + c(-1, 1) * ensure_between(level, 0, 1)) / 2
  draws <- readable_draws(object)
  draws <- draws[, pick_columns(parm, draws, "parm"), drop = FALSE]
  ends <- t(apply(draws, 2, stats::quantile, probs, names = FALSE))
  colnames(ends) <- paste(signif(100 * probs, 10), "%")
  ends
}

#' @rdname coef.nsbi_samples
#' @export
vcov.nsbi_samples <- function(object, ...) {
  stats::cov(readable_draws(object))
}

#' Stop because a fit or a posterior was asked for what only draws have
#' @param object A fit or a posterior.
#' @param ... Arguments of the generic, of any type.
#' @rawNamespace S3method(coef, nsbi_multilevel_posterior, refuse_estimates)
#' @rawNamespace S3method(confint, nsbi_multilevel_posterior, refuse_estimates)
#' @rawNamespace S3method(vcov, nsbi_multilevel_posterior, refuse_estimates)
#' @rawNamespace S3method(coef, nsbi_posterior, refuse_estimates)
#' @rawNamespace S3method(confint, nsbi_posterior, refuse_estimates)
#' @rawNamespace S3method(vcov, nsbi_posterior, refuse_estimates)
#' @noRd
refuse_estimates <- function(object, ...) {
  is_fit <- inherits(object, fit_classes)
  abort(c(
    paste("{.arg object} is a", if (is_fit) "fit," else "posterior,", "and holds no draws."),
    i = "Use the draws of {.code sample({if (is_fit) posterior_code(object) else 'post'}, 1000)}."
  ))
}
