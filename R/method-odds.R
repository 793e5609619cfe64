# A classifier learns little from the few runs that make large odds large, and so understates them.
# A small regression on held-out runs corrects that. If f is the log of the chance that the network
# gives a model, that model's corrected log-odds are
#
#   a + b f + c min(f + 2, 0)
#
# with its own three coefficients. The last sets the slope where the model is unlikely.

#' The terms of that regression
#' @param chances Matrix of log-chances, with a column for each model.
#' @return A matrix with every model's first term, then every model's second, and so on.
#' @noRd
odds_terms <- function(chances) {
  chances <- pmax(chances, -1e4)
  cbind(array(1, dim(chances)), chances, pmin(chances + 2, 0))
}

#' Corrected log-odds
#' @param odds List from `fit_odds()`.
#' @param terms Matrix from `odds_terms()`.
#' @inheritParams odds_terms
#' @noRd
correct_odds <- function(odds, chances, terms = odds_terms(chances)) {
  size <- ncol(terms) / 3
  terms %*% (odds$coefficients * diag(size)[rep(seq_len(size), 3), ])
}

#' Fit the correction, by Newton's method with a weak prior that it changes nothing
#' @param truths Numeric vector of the models' numbers.
#' @inheritParams odds_terms
#' @return A list of the `coefficients`, their `covariance`, and each model's `counts` of runs.
#' @noRd
fit_odds <- function(chances, truths) {
  size <- ncol(chances)
  terms <- odds_terms(chances)
  model <- rep(seq_len(size), 3)
  own <- cbind(seq_along(truths), truths)
  observed <- colSums(terms * outer(truths, model, `==`))
  unchanged <- rep(c(0, 1, 0), each = size)
  precision <- rep(c(0.01, 25, 10), each = size)
  score <- function(coefficients) {
    log_odds <- correct_odds(list(coefficients = coefficients), terms = terms)
    log_odds <- log_odds - log_sum_exp(log_odds)
    penalty <- sum(precision * (coefficients - unchanged)^2) / 2
    list(coefficients = coefficients, log_odds = log_odds, value = sum(log_odds[own]) - penalty)
  }
  best <- score(unchanged)
  for (iteration in 1:25) {
    weighted <- terms * exp(best$log_odds)[, model]
    information <- crossprod(weighted, terms) * outer(model, model, `==`) - crossprod(weighted)
    covariance <- solve(information + diag(precision))
    gradient <- observed - colSums(weighted) - precision * (best$coefficients - unchanged)
    step <- c(covariance %*% gradient)
    if (sum(step * gradient) < 0.01) break
    for (halving in 0:20) {
      tried <- score(best$coefficients + step / 2^halving)
      if (tried$value >= best$value) break
    }
    best <- tried
  }
  list(coefficients = best$coefficients, covariance = covariance, counts = tabulate(truths, size))
}

#' Each model's log-evidence for some data sets, up to a term that all models share
#'
#' A model's odds in the table are its number of runs there times the density of their data. That
#' density times the share of its runs that succeeded, and the share of its prior that they were
#' drawn from, is the evidence. `fit$models$log_share` is the log of the product of those shares.
#' @param fit A comparison.
#' @param x Matrix of data sets.
#' @param options List from `engine_options()`.
#' @return A list of that matrix as `estimate`, and `variance(j, k)`, which gives that of the
#'   difference between two of its columns.
#' @noRd
relative_evidence <- function(fit, x, options) {
  each <- lapply(parts_of(fit), function(part) odds_terms(network_chances(part, x, options)))
  log_odds <- lapply(each, function(terms) correct_odds(fit$odds, terms = terms))
  average <- function(tables) Reduce(`+`, tables) / length(tables)
  offsets <- fit$models$log_share - log(pmax(fit$odds$counts, 1))
  mean_terms <- average(each)
  model <- rep(seq_along(offsets), 3)
  variance <- function(j, k) {
    slopes <- mean_terms * rep((model == j) - (model == k), each = nrow(x))
    apart <- do.call(cbind, lapply(log_odds, function(own) own[, j] - own[, k]))
    # The networks share most of their runs, so their spread is scaled as a jackknife's is.
    rowSums((slopes %*% fit$odds$covariance) * slopes) +
      rowSums((apart - rowMeans(apart))^2) * (1 - 1 / ncol(apart))
  }
  list(estimate = average(log_odds) + rep(offsets, each = nrow(x)), variance = variance)
}
