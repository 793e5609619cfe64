#' Model probabilities and Bayes factors
#'
#' Both come from a comparison, or from the [log_evidence()] of each model's posterior.
#'
#' Probabilities are only relative: the best model may still be wrong. So an observation that no
#' model could have produced gives a warning of class `nsbi_unusual_observation`. Many data sets are
#' checked as [posterior()] describes. A single one also gets each model's
#' [misspecification_test()], and warns if every p-value is at most 0.005.
#'
#' The standard error of a comparison has the spread of its networks, and the uncertainty of the
#' correction of their odds. It grows where one model has few runs.
#'
#' @param fit,object A fit from [compare_models()], or for `fit` a named list of
#'   [posteriors][posterior] or of their [log_evidence()].
#' @param x_obs,newdata One data set, or several as [sample_batch()] takes them. With `NULL`, the
#'   one that the fit or the posteriors have.
#' @param prior_prob Numeric vector of each model's probability beforehand, which is matched by name
#'   and scaled to sum to one. `NULL` means equal chances.
#' @param ... For `predict()`, arguments for `model_probabilities()`.
#' @inheritParams npe
#' @return
#' * `model_probabilities()`: a matrix with a row for each data set, and a column for each model.
#' * `predict()`: a data frame of the most probable `model`, followed by those columns.
#' * `bayes_factors()`: a data frame with a row for each `model` `against` each other. It has the
#'   `bayes_factor`, the `lower` and `upper` ends of a 95% interval for it, its `log`, and the log's
#'   standard error `se`. For several data sets, the first column is the `data_set`.
#' @examples
#' labels <- rep(c("narrow", "wide"), c(3000, 1000))
#' fit <- compare_models(model = labels, x = rnorm(4000, 0, ifelse(labels == "wide", 2, 1)))
#' model_probabilities(fit, c(0, 1.5, 3))
#' bayes_factors(fit, 3)
#' predict(fit, c(0, 3), prior_prob = c(narrow = 0.9, wide = 0.1))
#' @export
model_probabilities <- function(fit, x_obs = NULL, prior_prob = NULL,
                                threads = getOption("neuralsbi.threads", 8)) {
  estimate <- model_evidence(fit, x_obs, engine_options(threads))$estimate
  names <- colnames(estimate)
  chances <- read_chances(prior_prob, length(names), names, "prior_prob")
  log_odds <- estimate + rep(log(unname(chances)), each = nrow(estimate))
  exp(log_odds - log_sum_exp(log_odds))
}

#' @rdname model_probabilities
#' @export
bayes_factors <- function(fit, x_obs = NULL, threads = getOption("neuralsbi.threads", 8)) {
  evidence <- model_evidence(fit, x_obs, engine_options(threads))
  estimate <- evidence$estimate
  names <- colnames(estimate)
  ensure_size(nrow(estimate), 8 * length(names)^2, "x_obs")
  pairs <- which(diag(length(names)) == 0, arr.ind = TRUE)[, 2:1]
  log <- c(t(estimate[, pairs[, 1], drop = FALSE] - estimate[, pairs[, 2], drop = FALSE]))
  se <- sqrt(c(do.call(rbind, Map(evidence$variance, pairs[, 1], pairs[, 2]))))
  factors <- data.frame(
    data_set = rep(rownames(estimate) %||% seq_len(nrow(estimate)), each = nrow(pairs)),
    model = names[pairs[, 1]], against = names[pairs[, 2]], bayes_factor = exp(log),
    lower = exp(log - 1.96 * se), upper = exp(log + 1.96 * se), log = log, se = se
  )
  if (nrow(estimate) == 1) factors[-1] else factors
}

#' @rdname model_probabilities
#' @export
predict.nsbi_comparison <- function(object, newdata = NULL, ...) {
  chances <- model_probabilities(object, newdata, ...)
  names <- colnames(chances)
  data.frame(
    model = factor(names[max.col(chances, "first")], names), chances,
    row.names = unique_labels(rownames(chances)), check.names = FALSE
  )
}

#' Each model's log-evidence, as `relative_evidence()` gives it, with names
#' @param options List from `engine_options()`.
#' @inheritParams model_probabilities
#' @noRd
model_evidence <- function(fit, x_obs, options) {
  if (!missing(fit) && rlang::is_bare_list(fit)) {
    return(listed_evidence(fit, x_obs, options))
  }
  fit <- ensure_fit(ensure_class(
    fit, "nsbi_comparison", "a fit from `compare_models()`, or a named list of posteriors"
  ))
  x_obs <- x_obs %||% fit[["x_obs"]] %||% abort("{.arg x_obs} is missing. Give the observed data.")
  is_usual <- TRUE
  x <- withCallingHandlers(
    read_observations(fit, x_obs, "x_obs"),
    nsbi_unusual_observation = function(warning) is_usual <<- FALSE
  )
  if (is_usual && nrow(x) == 1) warn_if_no_model_fits(model_fits(fit, x, NULL, options))
  evidence <- relative_evidence(fit, x, options)
  dimnames(evidence$estimate) <- list(attr(x, "labels"), model_names(fit))
  evidence
}

#' The same from a list of posteriors or evidences
#' @inheritParams model_evidence
#' @noRd
listed_evidence <- function(fit, x_obs, options) {
  names <- complete_names(rlang::names2(fit))
  if (length(names) < 2 || anyDuplicated(names)) {
    abort_argument(fit, "a comparison, or a list of two or more with different names", "fit")
  }
  evidences <- Map(function(post, name) {
    if (inherits(post, "nsbi_evidence")) {
      return(post)
    }
    in_model(name, {
      post <- ensure_posterior(post)
      post$x_obs <- data_example(observation_of(post, x_obs = x_obs))
      with_fixed_stream(log_evidence(post, threads = options$threads))
    })
  }, fit, names)
  ensure_comparable(evidences)
  figures <- vapply(evidences, c, c(0, 0))
  list(
    estimate = matrix(figures[1, ], 1, dimnames = list(NULL, names)),
    variance = function(j, k) sum(figures[2, c(j, k)]^2)
  )
}

#' Test whether each model could have given an observation
#' @param fit A comparison.
#' @param x Matrix of one data set.
#' @param statistics Function or `NULL`.
#' @inheritParams model_evidence
#' @return A named list of results like that of `misspecification_test()`.
#' @noRd
model_fits <- function(fit, x, statistics, options) {
  x <- x[1, , drop = FALSE]
  names <- model_names(fit)
  with_fixed_stream({
    compare <- predictive_test(fit, x, statistics, options)
    lapply(stats::setNames(seq_along(names), names), function(k) {
      runs <- c(take_rows(fit$examples, fit$examples$theta == k), n_obs = 1L, n_dropped = 0L)
      if (nrow(runs$x) >= 20) compare(share_gaps(runs, x, fit))
    })
  })
}

#' Warn if every model fails its test
#' @param tests List from `model_fits()`.
#' @noRd
warn_if_no_model_fits <- function(tests) {
  if (all(vapply(tests, function(test) isTRUE(test$p_value <= 0.005), NA))) {
    warn(c(
      "No model could have produced {.arg x_obs}, which is unusual in
       {describe_unusual(list(unusual = unique(unlist(lapply(tests, `[[`, 'unusual')))))}.",
      i = "The probabilities say only which is the least wrong, and cannot be trusted. Check the
           units, or add a model."
    ), "nsbi_unusual_observation")
  }
}

#' @export
posterior.nsbi_comparison <- function(fit, x_obs = NULL, ...) { # nolint: object_name_linter.
  abort(c(
    "{.arg fit} compares models, and has no posterior of their parameters.",
    i = "Use {.fn model_probabilities}, {.fn bayes_factors} or {.fn diagnose}, or {.fn npe} on one
         model."
  ))
}
