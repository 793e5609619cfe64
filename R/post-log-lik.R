#' Evaluate a learned likelihood
#'
#' `log_lik()` gives the log-likelihood of an [nle()] fit, in the data's own units, and `-Inf` for
#' data that the simulator cannot give. `log_ratio()` gives that of an [nre()] fit, up to a term in
#' the data alone. Both include any correction for failed simulations.
#'
#' @param fit A fit from [nle()], or from [nre()] for `log_ratio()`.
#' @param theta Numeric vector of one set of parameters, or a matrix or [data frame][data-input]
#'   with one set a row.
#' @param x,x_obs Numeric vector of one trial, or a matrix or data frame with one trial a row. For a
#'   ratio of sets or series, one of those or a list of them.
#' @param sum_iid Flag: add up the trials? That takes no more memory for more pairs of rows.
#' @param max_batch Whole number. It has no effect, because the engine always works in small tiles.
#' @param member Whole number: one of the likelihoods whose posteriors are [pooled][nle]. `NULL` and
#'   1 mean the one that learned from all the simulations, and 2 to 7 are its replicas.
#' @param ... For `likelihood_fn()`, arguments for `log_lik()`.
#' @inheritParams npe
#' @return `log_lik()` and `log_ratio()` give a sum for each row of `theta`, with its row names.
#'   With `sum_iid = FALSE` they give a matrix, with a column for each trial.
#'
#'   `likelihood_fn()` gives a function of `theta`, with the data as its attribute `x_obs`.
#' @seealso [log_lik.nsbi_posterior()] for `loo::loo()`, and [log_evidence()].
#' @examples
#' fit <- nle(prior_normal(0), function(mu) rnorm(1, mu), density_estimator = "linear_gaussian")
#' trials <- cbind(c(0.2, 1.4, 0.9))
#' log_lik(fit, theta = cbind(c(0, 1)), x = trials)
#' optimize(likelihood_fn(fit, trials), c(-3, 3), maximum = TRUE)$maximum
#'
#' ratio <- nre(prior_normal(0), function(mu) rnorm(1, mu), max_epochs = 20)
#' log_ratio(ratio, theta = cbind(c(0, 1)), x = trials)
#' @export
log_lik <- function(fit, theta, x, ...) {
  UseMethod("log_lik")
}

#' @export
log_lik.default <- function(fit, theta, x, ...) {
  # rstantools has a generic of this name, which this one may be masking.
  if ((missing(fit) || !inherits(fit, fit_classes)) && isNamespaceLoaded("rstantools")) {
    return(hand_over(quote(rstantools::log_lik)))
  }
  ensure_class(fit, "nsbi_nle", "a fit from `nle()`")
}

#' @rdname log_lik
#' @export
#' @rawNamespace S3method(rstantools::log_lik, nsbi_nle, rstantools_log_lik)
log_lik.nsbi_nle <- function(fit, theta, x, sum_iid = TRUE, max_batch = 1e5, ..., x_obs = NULL,
                             threads = getOption("neuralsbi.threads", 8), member = NULL) {
  ensure_dots_empty(...)
  fit <- member_of(ensure_fit(fit), member)
  ensure_flag(sum_iid)
  ensure_positive(max_batch, below = NULL)
  options <- engine_options(threads)
  labels <- row_labels(theta)
  theta <- number_labels(theta, fit$prior, "theta")
  theta <- as_rows(theta, "theta", fit$dim_theta, fit$param_names)
  if (!missing(x) && !is.null(x_obs)) {
    abort("{.arg x} and {.arg x_obs} both give the data. Use one.")
  }
  read <- function(value, arg) {
    if (missing(value)) as_table(value, arg)
    if (!fit$form$has_trials) {
      return(ensure_covered(read_data_sets(fit$form, value, arg), fit, arg))
    }
    value <- label_outputs(value, fit$form, arg)
    x <- name_columns(as_rows(value, arg, fit$dim_x, fit$x_names), fit$x_names)
    ensure_covered(x, fit, arg)
  }
  x <- if (is.null(x_obs)) read(x, "x") else read(x_obs, "x_obs")
  if (!sum_iid) ensure_size(nrow(theta), nrow(x), "sum_iid = FALSE")

  values <- learned_log_lik(fit, theta, x, sum_iid, options)
  if (length(labels) == nrow(values)) rownames(values) <- labels
  if (sum_iid) stats::setNames(as.vector(values), rownames(values)) else values
}

#' The method for rstantools' generic, whose first argument has another name
#' @param object,fit A fit, under either name.
#' @param ... Further arguments of `log_lik()`.
#' @noRd
rstantools_log_lik <- function(object, ..., fit = object) {
  log_lik(fit, ...)
}

#' @rdname log_lik
#' @export
log_ratio <- function(fit, theta, x, ...) {
  UseMethod("log_ratio")
}

#' @export
log_ratio.default <- function(fit, theta, x, ...) {
  ensure_class(fit, "nsbi_nre", "a fit from `nre()`")
}

#' @rdname log_lik
#' @export
log_ratio.nsbi_nre <- log_lik.nsbi_nle

#' @rdname log_lik
#' @export
likelihood_fn <- function(fit, x_obs, ...) {
  fit <- ensure_fit(ensure_class(fit, "nsbi_nle", "a fit from `nle()`"))
  x_obs <- as_observation(x_obs, fit, "x_obs")
  list(...)
  structure(function(theta) log_lik(fit, theta, x_obs, ...), x_obs = x_obs)
}
