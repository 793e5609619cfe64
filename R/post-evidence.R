n_evidence_runs <- 8L

#' The evidence for a model
#'
#' Estimates the log of the observation's probability under the prior, by sequential Monte Carlo and
#' bridge sampling on a learned likelihood. The standard error has the spread of eight runs, and the
#' likelihood's own error as its [replicas][nle] show it. A fit with no replicas has only the first
#' part.
#'
#' Evidence compares only between fits that measure the same data in the same way. A probability of
#' a count is not a density, and an output that one fit leaves out may count in another.
#' [bayes_factors()], [model_probabilities()] and arithmetic on two results refuse such pairs. Give
#' both fits the same `x_types` then, or use [compare_models()], which needs no likelihood.
#'
#' @param post A [posterior()] with an observation, from [nle()] or [nje()], or from any fit with an
#'   exact `log_lik`. A ratio has no evidence.
#' @inheritParams npe
#' @return A numeric vector of class `nsbi_evidence`: the `estimate` and its standard error `se`.
#'   The difference of two is the log Bayes factor and its standard error.
#' @examples
#' fit <- nle(prior_normal(0), function(mu) rnorm(1, mu), density_estimator = "linear_gaussian")
#' trials <- c(0.8, 1.4, 0.9)
#' free <- posterior(fit, trials)
#' log_evidence(free, seed = 1)
#' bayes_factors(list(free = free, positive = posterior(fit, trials, prior = prior_uniform(0, 2))))
#' @export
log_evidence <- function(post, seed = NULL, threads = getOption("neuralsbi.threads", 8)) {
  post <- ensure_posterior(post)
  options <- engine_options(threads)
  x <- observation_of(post)
  is_exact <- !is.null(post[["log_lik"]])
  measure <- list(x = x, kinds = if (!is_exact) measured_as(post$fit, x))
  replicas <- if (!is_exact) parts_of(post$fit)[-1]
  if (!is_exact) post$fit["replicas"] <- list(NULL)
  figures <- with_seed(seed, {
    runs <- replicate(n_evidence_runs, log_mass_of(post, x, 4000, options))
    others <- vapply(replicas, function(part) {
      log_mass_of(replace(post, "fit", list(part)), x, 4000, options)
    }, 0)
    estimate <- log_sum_exp(t(runs)) - log(length(runs))
    own_error <- max(0, mean((others - estimate)^2) - stats::var(runs), na.rm = TRUE)
    c(estimate = estimate, se = sqrt(stats::var(runs) / length(runs) + own_error))
  })
  if (!all(is.finite(figures))) {
    abort("No draw from the prior gives the observation any likelihood. Check its units.",
          "nsbi_sampling_error")
  }
  structure(figures, measure = measure, class = "nsbi_evidence")
}

#' How a likelihood measures each observed value, which is an error if it has no absolute scale
#' @param fit A fit.
#' @param x Matrix of trials.
#' @return A matrix of strings like `x`.
#' @noRd
measured_as <- function(fit, x) {
  columns <- fit[["x_columns"]] %||% abort(c(
    "{.arg post} is from {.fn {fit$spec$method$name}}, which learns no likelihood of the data.",
    i = "Use {.fn nle} or {.fn compare_models}, or give {.fn posterior} an exact {.arg log_lik}."
  ))
  idle <- which(vapply(columns, function(column) isTRUE(column$is_idle), NA))
  if (length(idle) > 0) {
    abort(c(
      "{.arg post} leaves out {cli::qty(length(idle))}column{?s} {column_labels(fit$x_names, idle)},
       so its likelihood is not that of all the data.",
      i = "Train it again with a type for each in {.arg x_types}."
    ))
  }
  kinds <- matrix("given", nrow(x), ncol(x), dimnames = dimnames(x))
  for (j in seq_along(columns)) {
    column <- columns[[j]]
    kinds[, j] <- if (column$type == "derived") {
      "a function of others"
    } else {
      is_discrete <- column$margin$whole || length(column$margin$levels) > 0
      ifelse(is_discrete | measure_column(x, j, column)$kind > 0, "a probability", "a density")
    }
  }
  kinds
}

#' Refuse evidences that are of different data, or measure them differently
#' @param evidences Named list of results of `log_evidence()`.
#' @noRd
ensure_comparable <- function(evidences) {
  measures <- lapply(evidences, function(evidence) {
    measure <- attr(evidence, "measure")
    x <- data_example(measure$x)
    columns <- order(colnames(x) %||% seq_len(ncol(x)))
    rows <- do.call(order, unname(asplit(x[, columns, drop = FALSE], 2)))
    lapply(list(x = x, kinds = measure$kinds), function(table) table[rows, columns, drop = FALSE])
  })
  for (pair in asplit(column_pairs(length(measures)), 1)) {
    a <- measures[[pair[1]]]
    b <- measures[[pair[2]]]
    if (!isTRUE(all.equal(unname(a$x), unname(b$x), tolerance = 1e-6))) {
      abort("{.code {names(measures)[pair]}} are of different data, so their evidence does not
             compare. Give both the same observation, with the same columns.")
    }
    at <- which(a$kinds != b$kinds)[1]
    if (!is.na(at)) {
      abort(c(
        "{.code {names(measures)[pair]}} measure the value {a$x[at]} in column
         {column_labels(colnames(a$x), col(a$x)[at])} as {a$kinds[at]} and as {b$kinds[at]}.",
        i = "Give both fits the same {.arg x_types}, or use {.fn compare_models}."
      ))
    }
  }
}

#' @export
Ops.nsbi_evidence <- function(e1, e2) {
  are_both <- !missing(e2) && inherits(e1, "nsbi_evidence") && inherits(e2, "nsbi_evidence")
  if (are_both) ensure_comparable(list(e1 = e1, e2 = e2))
  e1 <- c(e1)
  if (!missing(e2)) e2 <- c(e2)
  result <- NextMethod()
  if (are_both && .Generic == "-") result[["se"]] <- sqrt(e1[["se"]]^2 + e2[["se"]]^2) # nolint
  result
}

#' @export
Math.nsbi_evidence <- function(x, ...) {
  x <- c(x)
  NextMethod()
}

#' @export
print.nsbi_evidence <- function(x, ...) {
  cat(sprintf("<nsbi_evidence> Log evidence %.2f, with a standard error of %.2f\n", x[1], x[2]))
  invisible(x)
}

#' Pointwise log-likelihoods, and leave-one-out cross-validation
#'
#' `log_lik()` of a posterior gives the log-likelihood of each observed trial at each draw, as
#' [loo::loo()] takes it. `loo::loo()` also takes the posterior itself. Its draws come from the
#' likelihood that they are scored by, and not from a [pool of replicas][nle], whose extra width
#' would look like overfitting. As with [log_evidence()], results compare only between fits that
#' measure the data in the same way, and `loo::loo_compare()` warns of those that do not.
#'
#' @param fit,x A [posterior()] from [nle()] or [nje()]. For `log_lik()`, `x` is an optional
#'   [observation][data-input] to use in place of its own.
#' @param theta Numeric matrix or data frame of draws, or `NULL` to make `n` of them.
#' @param n Whole number of draws.
#' @param ... For `loo()`, arguments for `log_lik()`.
#' @inheritParams npe
#' @return `log_lik()` gives a matrix with a row for each draw and a column for each trial, and
#'   `loo()` what that function gives for such a matrix.
#' @examples
#' fit <- nle(prior_normal(0), function(mu) rnorm(1, mu), density_estimator = "linear_gaussian")
#' post <- posterior(fit, c(0.8, 1.4, 0.9, -0.3, 0.4))
#' dim(log_lik(post, n = 1000))
#' if (requireNamespace("loo")) loo::loo(post)
#' @export
#' @rawNamespace S3method(rstantools::log_lik, nsbi_posterior, rstantools_log_lik)
log_lik.nsbi_posterior <- function(fit, theta = NULL, x = NULL, ..., n = 4000L, # nolint
                                   seed = NULL, threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  post <- ensure_posterior(fit)
  options <- engine_options(threads)
  x <- observation_of(post, x = x)
  measure <- list(unname(x), unname(measured_as(post$fit, x)))
  post$fit["replicas"] <- list(NULL)
  theta <- if (is.null(theta)) {
    ensure_size(ensure_count(n), nrow(x), "n")
    with_seed(seed, plain_draws(post, x, n, options))
  } else {
    as_parameters(theta, post$prior, post$fit$param_names)
  }
  ensure_size(nrow(theta), nrow(x), "theta")
  structure(learned_log_lik(post$fit, theta, x, FALSE, options), measure = rlang::hash(measure))
}

#' @rdname log_lik.nsbi_posterior
#' @method loo nsbi_posterior
#' @rawNamespace S3method(loo::loo, nsbi_posterior)
loo.nsbi_posterior <- function(x, ...) { # nolint: object_name_linter.
  pointwise <- log_lik(x, ...)
  # Chains take turns, so neighbouring draws are independent. loo_compare() reads `yhash`.
  result <- loo::loo(pointwise, r_eff = rep(1, ncol(pointwise)))
  structure(result, yhash = attr(pointwise, "measure"))
}
