# Draws in the forms that base R and other packages read.

#' @rdname summary.nsbi_samples
#' @export
as.data.frame.nsbi_samples <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  table <- show_labels(labelled_draws(x), attr(x, "kinds"))
  as.data.frame(table, row.names = row.names, optional = optional, ...)
}

#' @rdname summary.nsbi_samples
#' @export
as.matrix.nsbi_samples <- function(x, ...) {
  x[, , drop = FALSE]
}

# bayesplot reads draws through this method.
#' @rdname summary.nsbi_samples
#' @export
as.array.nsbi_samples <- function(x, ...) {
  draws <- labelled_draws(x)
  chains <- attr(x, "n_chains") %||% 1
  if (chains == 1 || nrow(draws) < chains) {
    return(draws)
  }
  iterations <- nrow(draws) %/% chains
  by_turn <- array(
    draws[seq_len(chains * iterations), ], c(chains, iterations, ncol(draws)),
    list(NULL, NULL, colnames(draws))
  )
  aperm(by_turn, c(2, 1, 3))
}

# The other as_draws_*() functions convert through this method.
#' @rawNamespace S3method(posterior::as_draws, nsbi_samples)
as_draws.nsbi_samples <- function(x, ...) { # nolint: object_name_linter.
  draws <- as.array(x)
  convert <- if (is.matrix(draws)) posterior::as_draws_matrix else posterior::as_draws_array
  convert(draws, ...)
}

#' @rawNamespace S3method(tibble::as_tibble, nsbi_samples)
as_tibble.nsbi_samples <- function(x, ...) { # nolint: object_name_linter.
  tibble::as_tibble(as.data.frame(x), ...)
}

#' @rawNamespace S3method(ggplot2::fortify, nsbi_samples)
fortify.nsbi_samples <- function(model, data, ...) { # nolint: object_name_linter.
  as.data.frame(model)
}

# Arithmetic on draws gives a plain matrix, because their R-hat and sample sizes do not hold for it.

#' @export
t.nsbi_samples <- function(x) {
  t(as.matrix(x))
}

#' @export
Ops.nsbi_samples <- function(e1, e2) {
  if (inherits(e1, "nsbi_samples")) e1 <- as.matrix(e1)
  if (!missing(e2) && inherits(e2, "nsbi_samples")) e2 <- as.matrix(e2)
  NextMethod()
}

#' @export
Math.nsbi_samples <- function(x, ...) {
  x <- as.matrix(x)
  NextMethod()
}
