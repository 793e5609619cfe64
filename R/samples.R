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
  name_columns(samples[, , drop = FALSE], parameter_labels(colnames(samples), ncol(samples)))
}

#' Summarise and convert posterior draws
#'
#' Draws are a numeric matrix of class `nsbi_samples`, and indexing them gives plain matrices and
#' vectors. Parameters without names appear as `theta1`, `theta2` and so on.
#'
#' [posterior::as_draws()] and its relatives take them too. Draws from MCMC keep their chains, less
#' any last draws that only some chains have.
#'
#' @param object,x Draws from [sample()]. For `summary()`, `object` may be a [posterior()] to draw
#'   from, and then `x` is an optional observation to use in place of its own.
#' @param probs Numeric vector of probabilities, for the quantiles.
#' @param n Whole number of draws.
#' @param row.names,optional As in [as.data.frame()]: a character vector or `NULL`, and a flag.
#' @param ... For a posterior, arguments for [sample()].
#' @return `summary()` gives a data frame with a row for each parameter: `parameter`, `mean`, `sd`
#'   and the quantiles, such as `q2.5`. `as.data.frame()` gives a column for each parameter.
#' @examples
#' fit <- npe(prior_normal(c(mu = 0)), function(mu) rnorm(1, mu), max_epochs = 20)
#' draws <- sample(posterior(fit, x_obs = 1), 1000)
#' summary(draws, probs = c(0.05, 0.95))
#' head(as.data.frame(draws))
#' @export
summary.nsbi_samples <- function(object, probs = c(0.025, 0.25, 0.5, 0.75, 0.975), ...) {
  check_dots_empty(...)
  if (!is.numeric(probs) || !isTRUE(all(probs >= 0 & probs <= 1))) {
    abort_argument(probs, "numbers from 0 to 1", "probs")
  }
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

#' @rdname summary.nsbi_samples
#' @export
as.data.frame.nsbi_samples <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  as.data.frame(labelled_draws(x), row.names = row.names, optional = optional, ...)
}

#' @export
print.nsbi_samples <- function(x, ...) {
  cat(
    cli::pluralize("<nsbi_samples> {nrow(x)} draw{?s} of {ncol(x)} parameter{?s}"), "\n", sep = ""
  )
  print(summary(x, probs = c(0.025, 0.5, 0.975)), digits = 3, row.names = FALSE)
  invisible(x)
}

# A transpose no longer has one draw a row.
#' @export
t.nsbi_samples <- function(x) {
  t(x[, , drop = FALSE])
}

# The other as_draws_*() functions convert through this method.
#' @rawNamespace S3method(posterior::as_draws, nsbi_samples)
#' @noRd
as_draws.nsbi_samples <- function(x, ...) { # nolint: object_name_linter.
  draws <- labelled_draws(x)
  chains <- attr(x, "n_chains") %||% 1
  if (chains == 1 || nrow(draws) < chains) {
    return(posterior::as_draws_matrix(draws, ...))
  }
  iterations <- nrow(draws) %/% chains
  by_turn <- array(
    draws[seq_len(chains * iterations), ], c(chains, iterations, ncol(draws)),
    list(NULL, NULL, colnames(draws))
  )
  posterior::as_draws_array(aperm(by_turn, c(2, 1, 3)), ...)
}
