#' Priors for correlated parameters, shares and choices
#'
#' * `prior_mvnormal()` is a multivariate normal.
#' * `prior_dirichlet()` is for shares that sum to one. Its density, and that of a posterior, is of
#'   all shares but the last.
#' * `prior_categorical()` is for one parameter that takes listed values, such as a model's number
#'   or a population's size. Posterior draws take those values only. Name it with
#'   [prior_independent()].
#'
#' [npe()] learns up to 16 values one by one. It models more as ordered, so that neighbours share
#' what is learned, if the simulations show that neighbours give similar data. Over 256 values are
#' always modelled as ordered, so number them in an order that means something.
#'
#' @param mean Numeric vector, whose names become the parameters'.
#' @param cov Numeric matrix: a symmetric, positive definite covariance.
#' @param alpha Positive numeric vector of two or more concentrations, whose names become the
#'   parameters'.
#' @param values Numeric or logical vector of distinct values.
#' @param prob Numeric vector of their probabilities, which are scaled to sum to one. By default
#'   they are equal.
#' @inherit priors return
#' @examples
#' prior_mvnormal(c(a = 0, b = 0), matrix(c(1, 0.8, 0.8, 1), 2))
#' prior_dirichlet(c(sand = 2, silt = 2, clay = 1))
#' prior_independent(model = prior_categorical(1:3), rate = prior_exponential())
#' @export
prior_mvnormal <- function(mean, cov) {
  mean <- read_numbers(mean, "mean")
  dim <- length(mean)
  names <- complete_names(names(mean) %||% colnames(cov))
  order <- match_names(colnames(cov), names, "cov")
  cov <- unname(as_table(cov, "cov", dim, names))
  if (nrow(cov) != dim) abort("{.arg cov} must have {dim} row{?s}, not {nrow(cov)}.")
  cov <- cov[order %||% TRUE, , drop = FALSE]

  scales <- sqrt(abs(diag(cov)))
  is_covariance <- isTRUE(all(abs(cov - t(cov)) <= 1e-6 * outer(scales, scales))) &&
    !inherits(try(chol(cov), silent = TRUE), "try-error")
  if (!is_covariance) {
    abort(c(
      "{.arg cov} must be symmetric and positive definite, and is not.",
      i = "It holds variances on its diagonal, and no parameter may be fixed by the others."
    ))
  }
  params <- list(mean = unname(mean), cov = cov)
  block <- new_block("mvnormal", params, rep(-Inf, dim), rep(Inf, dim))
  new_prior("mvnormal", params, list(block), names)
}

#' @rdname prior_mvnormal
#' @export
prior_dirichlet <- function(alpha) {
  margins <- read_margins(alpha = alpha)
  dim <- length(margins$params$alpha)
  if (dim < 2) abort_argument(alpha, "two or more numbers, one for each share", "alpha")
  block <- new_block("dirichlet", margins$params, rep(0, dim), rep(1, dim))
  new_prior("dirichlet", margins$params, list(block), margins$names)
}

#' @rdname prior_mvnormal
#' @export
prior_categorical <- function(values, prob = NULL) {
  values <- read_numbers(values, "values")
  if (anyDuplicated(values)) {
    abort("{.arg values} must be distinct, but {values[duplicated(values)][1]} is there twice.")
  }
  prob <- read_numbers(prob %||% rep(1, length(values)), "prob")
  prob <- prob[match_names(names(prob), complete_names(names(values)), "prob") %||% TRUE]
  if (length(prob) != length(values) || any(prob < 0) || sum(prob) == 0) {
    abort_argument(prob, paste(length(values), "numbers that are not negative, nor all 0"), "prob")
  }
  params <- list(values = unname(values), prob = unname(prob) / sum(prob))
  new_prior("categorical", params, list(categorical_block(params$values, params$prob)))
}

#' A block of the values that have any probability, in order
#' @param values,prob Numeric vectors of one length.
#' @noRd
categorical_block <- function(values, prob) {
  kept <- which(prob > 0)[order(values[prob > 0])]
  args <- list(values = values[kept], prob = prob[kept] / sum(prob))
  new_block("categorical", args, min(args$values), max(args$values))
}
