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
#' @section Labels:
#' Draws print the probability of each label, or of each of up to 16 values. Text is held as its
#' position in `values`, and that is what a matrix of draws has. [as.data.frame()] shows the labels,
#' and a data frame or a list of parameters may hold them. A simulator gets the label as a string.
#' If it takes all parameters as one argument, that is then a list, or a data frame if it is
#' [vectorized()].
#'
#' @param mean Numeric vector, whose names become the parameters'.
#' @param cov Numeric matrix: a symmetric, positive definite covariance.
#' @param alpha Positive numeric vector of two or more concentrations, whose names become the
#'   parameters'.
#' @param values Numeric, logical or character vector of distinct values. Names label numbers.
#' @param prob Numeric vector of their probabilities, which are scaled to sum to one. By default
#'   they are equal.
#' @inherit priors return
#' @examples
#' prior_mvnormal(c(a = 0, b = 0), matrix(c(1, 0.8, 0.8, 1), 2))
#' prior_dirichlet(c(sand = 2, silt = 2, clay = 1))
#' prior_independent(model = prior_categorical(c("sir", "seir")), rate = prior_exponential())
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
  is_text <- !missing(values) && is_text(values)
  if (is_text) {
    labels <- as.character(values)
    if (is.null(complete_names(labels)) || anyDuplicated(labels)) {
      abort_argument(labels, "labels that differ, and are not empty or NA", "values")
    }
    values <- stats::setNames(seq_along(labels), labels)
  }
  values <- read_numbers(values, "values")
  if (anyDuplicated(values)) {
    abort("{.arg values} must be distinct, but {values[duplicated(values)][1]} is there twice.")
  }
  prob <- read_chances(prob, length(values), complete_names(names(values)), "prob")
  params <- list(values = unname(values), prob = unname(prob) / sum(prob))
  block <- categorical_block(params$values, params$prob)
  labels <- complete_names(names(values))
  if (!is.null(labels)) block$kinds <- list(choice_kind(values, labels, is_text))
  new_prior("categorical", params, list(block))
}
