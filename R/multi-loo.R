#' Pointwise log-likelihoods of a multilevel model, and cross-validation
#'
#' A point is a trial, or a whole data set if the fit reads those. Only the draws of the fit's own
#' likelihood are used, and not those of its [replicas][nle], whose extra width would look like
#' overfitting. That is a seventh of a default [nle()] fit's draws. Given the model itself, these
#' functions make `n` such draws.
#'
#' Models on one fit can always be compared. Between fits, both must be from [nle()] or [nje()] and
#' [measure the data in the same way][log_evidence]. `loo::loo_compare()` warns of other pairs.
#'
#' @param fit,x The draws of a [multilevel()] model, or the model. For `log_lik()`, `x` is not used.
#' @param theta Not used.
#' @param n Whole number of draws to make, if none are given.
#' @param ... For `loo()`, arguments for `log_lik()`.
#' @inheritParams npe
#' @return `log_lik()` gives a matrix with a row for each draw and a column for each point, and
#'   `loo()` what [loo::loo()] gives for such a matrix.
#' @examples
#' simulator <- function(mu) c(extra = rnorm(1, mu))
#' fit <- nle(prior_normal(c(mu = 0), 3), simulator, density_estimator = "linear_gaussian")
#' dim(log_lik(multilevel(fit, sleep, mu ~ group + (1 | ID)), n = 1000, seed = 1))
#' @export
#' @rawNamespace S3method(rstantools::log_lik, nsbi_multilevel, rstantools_log_lik)
log_lik.nsbi_multilevel <- function(fit, theta = NULL, x = NULL, ..., n = 4000L, # nolint
                                    seed = NULL, threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  if (!is.null(theta) || !is.null(x)) {
    abort("A multilevel model has its own data, and takes no {.arg theta} or {.arg x}. Give its
           draws as {.arg fit}.")
  }
  model <- model_of(fit)
  options <- engine_options(threads)
  model$fit["replicas"] <- list(NULL)
  ensure_size(
    if (is.matrix(fit)) sum(attr(fit, "member") == 1) else ensure_count(n), nrow(model$x), "n"
  )
  values <- multilevel_draws(if (is.matrix(fit)) fit else model, n, seed = seed, threads = threads)
  values <- values[attr(values, "member") == 1, , drop = FALSE]
  own <- as_trained(model$fit)
  rows <- split(seq_len(nrow(model$x)), model$layout$cell)
  pointwise <- matrix(0, nrow(values), nrow(model$x))
  for (cells in cell_batches(model$layout, nrow(values))) {
    theta <- hold_within(cell_parameters(model, values, model$layout, cells), model$links)
    for (k in seq_along(cells)) {
      pointwise[, rows[[cells[k]]]] <- learned_log_lik(
        own, theta[(k - 1) * nrow(values) + seq_len(nrow(values)), , drop = FALSE],
        model$x[rows[[cells[k]]], , drop = FALSE], FALSE, options
      )
    }
  }
  is_idle <- vapply(own[["x_columns"]], function(column) isTRUE(column$is_idle), NA)
  measure <- if (length(is_idle) > 0 && !any(is_idle)) unname(measured_as(own, model$x)) else own$de
  structure(pointwise, measure = rlang::hash(list(unname(model$x), measure)))
}

#' @rdname log_lik.nsbi_multilevel
#' @method loo nsbi_multilevel
#' @rawNamespace S3method(loo::loo, nsbi_multilevel)
loo.nsbi_multilevel <- function(x, ...) loo.nsbi_posterior(x, ...) # nolint: object_name_linter.
