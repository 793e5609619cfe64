#' Priors with independent margins
#'
#' Each argument has one value for all parameters, or one for each. Parameters take their names
#' from the first argument that names them all, and other named arguments are matched to those.
#'
#' @param low,high Numeric vectors: finite bounds, positive for `prior_loguniform()`.
#' @param mean,meanlog,location Numeric vectors: centres. `meanlog` is that of the logarithm.
#' @param sd,sdlog,scale Positive numeric vectors: spreads. `sdlog` is that of the logarithm.
#' @param rate,shape,shape1,shape2,df Positive numeric vectors, as in [stats::Distributions].
#' @return A list of class `nsbi_prior`:
#' * `dim`: the number of parameters.
#' * `param_names`: their names, or `NULL`.
#' * `lower`, `upper`: their bounds, or `NULL` where that side has none.
#' * `type`: the constructor's suffix, such as `"half_normal"`.
#' * `params`: the constructor's arguments.
#' * `sample(n)`, `log_prob(theta)`: functions, as in [sample_prior()].
#' * `blocks`: the distribution in the form that the package reads.
#' @seealso [prior_mvnormal()], [prior_dirichlet()], [prior_categorical()], [prior_periodic()],
#'   [prior_from_draws()] and [prior_custom()] for other priors; [prior_independent()] and
#'   [prior_truncated()] to combine and bound them.
#' @examples
#' prior_uniform(low = c(a = -1, b = 0), high = c(a = 1, b = 10))
#' prior_lognormal(meanlog = log(c(beta = 2, gamma = 0.5)), sdlog = 0.5)
#' prior_independent(
#'   intercept = prior_normal(0, 10), slope = prior_student_t(3), shift = prior_cauchy(),
#'   share = prior_beta(2, 2), dose = prior_loguniform(0.01, 100), wait = prior_exponential(0.5),
#'   size = prior_gamma(2), noise = prior_half_normal(), spread = prior_half_cauchy()
#' )
#' @name priors
NULL

#' @rdname priors
#' @export
prior_uniform <- function(low, high) {
  margins_prior("uniform", read_bounds(low, high))
}

#' @rdname priors
#' @export
prior_loguniform <- function(low, high) {
  margins_prior("loguniform", read_bounds(low, high, positive = c("low", "high")))
}

#' @rdname priors
#' @export
prior_normal <- function(mean, sd = 1) {
  margins_prior("normal", read_margins(mean = mean, sd = sd))
}

#' @rdname priors
#' @export
prior_lognormal <- function(meanlog = 0, sdlog = 1) {
  margins_prior("lognormal", read_margins(meanlog = meanlog, sdlog = sdlog), lower = 0)
}

#' @rdname priors
#' @export
prior_exponential <- function(rate = 1) {
  margins_prior("exponential", read_margins(rate = rate), lower = 0)
}

#' @rdname priors
#' @export
prior_gamma <- function(shape, rate = 1) {
  margins_prior("gamma", read_margins(shape = shape, rate = rate), lower = 0)
}

#' @rdname priors
#' @export
prior_beta <- function(shape1, shape2) {
  margins_prior("beta", read_margins(shape1 = shape1, shape2 = shape2), lower = 0, upper = 1)
}

#' @rdname priors
#' @export
prior_student_t <- function(df, location = 0, scale = 1) {
  margins_prior("student_t", read_margins(df = df, location = location, scale = scale))
}

#' @rdname priors
#' @export
prior_cauchy <- function(location = 0, scale = 1) {
  margins_prior("cauchy", read_margins(location = location, scale = scale))
}

#' @rdname priors
#' @export
prior_half_normal <- function(sd = 1) {
  half_prior("normal", read_margins(sd = sd))
}

#' @rdname priors
#' @export
prior_half_cauchy <- function(scale = 1) {
  half_prior("cauchy", read_margins(scale = scale))
}

#' A prior for angles and phases
#'
#' It is uniform on a circle, where `high` is the same point as `low`. Draws lie from `low` up to,
#' but not at, `high`. [npe()] learns where to cut the circle open for each data set, so that a
#' posterior which straddles the ends is as sharp as any other.
#'
#' Summaries are circular: draws are first moved by whole turns to lie around their mean direction.
#' The mean is within the period, and an interval that passes an end reaches beyond it.
#'
#' @inheritParams priors
#' @inherit priors return
#' @examples
#' prior_independent(phase = prior_periodic(0, 2 * pi), hour = prior_periodic(0, 24))
#' @export
prior_periodic <- function(low, high) {
  margins <- read_bounds(low, high)
  blocks <- lapply(margins_prior("uniform", margins)$blocks, function(block) {
    c(block, list(kinds = list(list(period = c(block$lower, block$upper)))))
  })
  new_prior("periodic", margins$params, blocks, margins$names)
}

#' A prior with one block for each parameter
#' @param family String.
#' @param margins List from `read_margins()`.
#' @param lower,upper Numbers: the family's support, unless `low` and `high` set it.
#' @noRd
margins_prior <- function(family, margins, lower = -Inf, upper = Inf) {
  blocks <- lapply(seq_along(margins$params[[1]]), function(j) {
    args <- lapply(margins$params, `[[`, j)
    if (family == "uniform") {
      return(new_block(family, list(min = args$low, max = args$high), args$low, args$high))
    }
    new_block(family, args, args[["low"]] %||% lower, args[["high"]] %||% upper)
  })
  new_prior(family, margins$params, blocks, margins$names)
}

#' The positive half of a family centred on zero
#' @param family String.
#' @param margins List from `read_margins()`.
#' @noRd
half_prior <- function(family, margins) {
  blocks <- lapply(margins_prior(family, margins)$blocks, truncate_block, lower = 0, upper = Inf)
  new_prior(paste0("half_", family), margins$params, blocks, margins$names)
}
