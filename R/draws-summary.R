#' Mark a matrix as posterior draws
#' @param draws Matrix.
#' @param names Character vector or `NULL`.
#' @param kinds List from `parameter_kinds()`.
#' @noRd
new_samples <- function(draws, names, kinds = NULL) {
  draws <- name_columns(draws, names)
  attr(draws, "kinds") <- kinds
  class(draws) <- c("nsbi_samples", "matrix", "array")
  draws
}

#' Draws as a plain matrix in which every column has a name
#' @param samples Draws.
#' @noRd
labelled_draws <- function(samples) {
  name_columns(as.matrix(samples), parameter_labels(colnames(samples), ncol(samples)))
}

#' Draws as they are summarised: with circles cut open, and a column of 0 or 1 for each text label
#' @inheritParams labelled_draws
#' @noRd
readable_draws <- function(samples) {
  draws <- labelled_draws(samples)
  kinds <- attr(samples, "kinds")
  if (is.null(kinds)) {
    return(draws)
  }
  do.call(cbind, lapply(seq_along(kinds), function(j) {
    kind <- kinds[[j]]
    values <- spread_labels(draws[, j, drop = FALSE], kind)
    if (is.null(kind$period)) values else t(unwrap_rows(t(values), kind$period))
  }))
}

#' The names of a mean, an sd and some quantiles
#' @param probs Numeric vector.
#' @noRd
summary_names <- function(probs) {
  c("mean", "sd", sprintf("q%s", as.character(signif(100 * probs, 10))))
}

#' Summarise and convert posterior draws
#'
#' Draws are a numeric matrix of class `nsbi_samples`. Indexing and arithmetic give plain matrices
#' and vectors. Parameters without names appear as `theta1`, `theta2` and so on. Draws from MCMC
#' print with each parameter's R-hat and bulk effective sample size. [Choices][prior_categorical]
#' print as probabilities, and summaries of [angles][prior_periodic] are circular.
#'
#' [posterior::as_draws()] and its relatives take them, as do the plots of bayesplot. There, draws
#' from MCMC keep their chains, less any last draws that only some chains have.
#' `tibble::as_tibble()` and [ggplot2::ggplot()] read draws as a data frame.
#'
#' @param object,x Draws from [sample()]. For `summary()`, `object` may be a [posterior()] to draw
#'   from, and then `x` is an optional observation to use in place of its own.
#' @param probs Numeric vector of probabilities, for the quantiles.
#' @param n Whole number of draws.
#' @param row.names,optional As in [as.data.frame()]: a character vector or `NULL`, and a flag.
#' @param ... For a posterior, arguments for [sample()].
#' @return
#' * `summary()`: a data frame with a row for each parameter: `parameter`, `mean`, `sd` and the
#'   quantiles, such as `q2.5`. Text has a row for each label, whose `mean` is its probability.
#' * `as.data.frame()`, `as.matrix()`: a data frame or a plain matrix, with a row for each draw.
#' * `as.array()`: for MCMC, an array of iteration by chain by parameter, and otherwise a matrix.
#' @examples
#' fit <- npe(prior_normal(c(mu = 0)), function(mu) rnorm(1, mu), max_epochs = 20)
#' draws <- sample(posterior(fit, x_obs = 1), 1000)
#' summary(draws, probs = c(0.05, 0.95))
#' head(as.data.frame(draws))
#' @export
summary.nsbi_samples <- function(object, probs = c(0.025, 0.25, 0.5, 0.75, 0.975), ...) {
  ensure_dots_empty(...)
  ensure_probabilities(probs, least = 0)
  draws <- readable_draws(object)
  figures <- apply(draws, 2, function(values) {
    c(mean(values), stats::sd(values), stats::quantile(values, probs, names = FALSE))
  })
  rownames(figures) <- summary_names(probs)
  data.frame(parameter = colnames(draws), t(figures), row.names = NULL, check.names = FALSE)
}

#' @rdname summary.nsbi_samples
#' @export
summary.nsbi_posterior <- function(object, n = 1000L, x = NULL, ...,
                                   probs = c(0.025, 0.25, 0.5, 0.75, 0.975)) {
  summary(sample(object, n = n, obs = x, ...), probs = probs)
}

#' @export
print.nsbi_samples <- function(x, ...) {
  writeLines(cli::pluralize("<nsbi_samples> {nrow(x)} draw{?s} of {ncol(x)} parameter{?s}"))
  draws <- labelled_draws(x)
  kinds <- attr(x, "kinds")
  choices <- kinds_with(kinds, "labels")
  others <- setdiff(seq_len(ncol(x)), choices)
  if (length(others) > 0) {
    numbers <- new_samples(draws[, others, drop = FALSE], colnames(draws)[others], kinds[others])
    figures <- summary(numbers, probs = c(0.025, 0.5, 0.975))
    mixing <- attr(x, "diagnostics")[others, ]
    if (!is.null(mixing)) {
      figures$rhat <- sprintf("%.2f", mixing$rhat)
      figures$ess_bulk <- round(mixing$ess_bulk)
    }
    print(figures, digits = 3, row.names = FALSE)
  }
  for (j in choices) {
    shares <- colMeans(outer(draws[, j], kinds[[j]]$values, `==`))
    shown <- sprintf("P(%s) = %.3f", kinds[[j]]$labels, shares)
    cat(" ", colnames(draws)[j], ": ", format_items(shown, 200), "\n", sep = "")
  }
  weights <- attr(x, "reweighting")
  if (isTRUE(weights$ess == 0)) {
    writeLines("Drawn by SMC, because none of the fit's own draws has any weight.")
  } else if (!is.null(weights)) {
    writeLines(paste0(
      "Weights: effective size ", big(round(weights$ess)), " of ", big(weights$n),
      if (is.finite(weights$pareto_k)) sprintf(", Pareto k %.2f", weights$pareto_k),
      if (weights$is_moved) ". The draws were moved by SMC."
    ))
  }
  invisible(x)
}
