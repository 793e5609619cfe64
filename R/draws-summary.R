#' Mark a matrix as posterior draws
#' @param draws Matrix.
#' @param names Character vector or `NULL`.
#' @noRd
new_samples <- function(draws, names) {
  draws <- name_columns(draws, names)
  class(draws) <- c("nsbi_samples", "matrix", "array")
  draws
}

#' Draws as a plain matrix in which every column has a name
#' @param samples Draws.
#' @noRd
labelled_draws <- function(samples) {
  name_columns(as.matrix(samples), parameter_labels(colnames(samples), ncol(samples)))
}

#' Summarise and convert posterior draws
#'
#' Draws are a numeric matrix of class `nsbi_samples`. Indexing and arithmetic give plain matrices
#' and vectors. Parameters without names appear as `theta1`, `theta2` and so on. Draws from MCMC
#' print with each parameter's R-hat and bulk effective sample size.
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
#'   quantiles, such as `q2.5`.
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
  draws <- labelled_draws(object)
  figures <- apply(draws, 2, function(values) {
    c(mean(values), stats::sd(values), stats::quantile(values, probs, names = FALSE))
  })
  rownames(figures) <- c("mean", "sd", sprintf("q%s", as.character(signif(100 * probs, 10))))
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
  figures <- summary(x, probs = c(0.025, 0.5, 0.975))
  mixing <- attr(x, "diagnostics")
  if (!is.null(mixing)) {
    figures$rhat <- sprintf("%.2f", mixing$rhat)
    figures$ess_bulk <- round(mixing$ess_bulk)
  }
  print(figures, digits = 3, row.names = FALSE)
  invisible(x)
}
