#' The functions of a family of distributions
#'
#' Each takes the block's `args` after its first argument. All families have `draw(n)` and
#' `log_density(theta)`. Some have `contains(theta)`, for a support that is not a box. Continuous
#' families of one parameter have `log_tail(x, upper)` and its inverse `quantile(log_p, upper)`.
#' @param name String. Saved fits hold these names, so none may change its meaning.
#' @noRd
prior_family <- function(name) {
  the$prior_families <- the$prior_families %||% list(
    uniform = uniform_family(),
    normal = normal_family(),
    lognormal = stats_family(stats::rlnorm, stats::dlnorm, stats::plnorm, stats::qlnorm),
    exponential = stats_family(stats::rexp, stats::dexp, stats::pexp, stats::qexp),
    gamma = stats_family(stats::rgamma, stats::dgamma, stats::pgamma, stats::qgamma),
    beta = stats_family(stats::rbeta, stats::dbeta, stats::pbeta, stats::qbeta),
    cauchy = stats_family(stats::rcauchy, stats::dcauchy, stats::pcauchy, stats::qcauchy),
    student_t = student_t_family(),
    loguniform = loguniform_family,
    categorical = categorical_family,
    mvnormal = mvnormal_family,
    dirichlet = dirichlet_family,
    custom = custom_family,
    learned = learned_family,
    conditional = conditional_family
  )
  the$prior_families[[name]]
}

#' Call one of the functions of a block's family, with the block's arguments
#' @param block A block.
#' @param name String: the function's, such as `"draw"`.
#' @param ... Its first arguments, of any type.
#' @noRd
call_family <- function(block, name, ...) {
  do.call(prior_family(block$family)[[name]], c(list(...), block$args))
}

#' A family from the four functions that the stats package has for it
#' @param r,d,p,q Functions.
#' @noRd
stats_family <- function(r, d, p, q) {
  list(
    draw = r,
    log_density = function(theta, ...) d(theta, ..., log = TRUE),
    log_tail = function(x, upper, ...) p(x, ..., lower.tail = !upper, log.p = TRUE),
    quantile = function(log_p, upper, ...) q(log_p, ..., lower.tail = !upper, log.p = TRUE)
  )
}

#' The uniform family, with a quicker density than `dunif()`, which takes a logarithm for each value
#' @noRd
uniform_family <- function() {
  family <- stats_family(stats::runif, stats::dunif, stats::punif, stats::qunif)
  family$log_density <- function(theta, min, max) rep(-log(max - min), length(theta))
  family
}

#' The normal family, with its own density for the same reason
#' @noRd
normal_family <- function() {
  family <- stats_family(stats::rnorm, stats::dnorm, stats::pnorm, stats::qnorm)
  family$log_density <- function(theta, mean = 0, sd) {
    -((theta - mean) / sd)^2 / 2 - (log(sd) + log(2 * pi) / 2)
  }
  family
}

#' Student's t, with a location and a scale
#' @noRd
student_t_family <- function() {
  t <- stats_family(stats::rt, stats::dt, stats::pt, stats::qt)
  list(
    draw = function(n, df, location, scale) location + scale * t$draw(n, df),
    log_density = function(theta, df, location, scale) {
      t$log_density((theta - location) / scale, df) - log(scale)
    },
    log_tail = function(x, upper, df, location, scale) {
      t$log_tail((x - location) / scale, upper, df)
    },
    quantile = function(log_p, upper, df, location, scale) {
      location + scale * t$quantile(log_p, upper, df)
    }
  )
}

#' The family that is uniform in the logarithm
#' @noRd
loguniform_family <- list(
  draw = function(n, low, high) exp(stats::runif(n, log(low), log(high))),
  log_density = function(theta, low, high) -log(theta) - log(log(high) - log(low))
)

#' The family of a few values
#' @noRd
categorical_family <- list(
  draw = function(n, values, prob) values[sample.int(length(values), n, TRUE, prob)],
  log_density = function(theta, values, prob) log(prob)[match(theta, values)],
  contains = function(theta, values, prob) theta %in% values
)

#' The multivariate normal family
#' @noRd
mvnormal_family <- list(
  draw = function(n, mean, cov) {
    matrix(stats::rnorm(n * length(mean)), n) %*% chol(cov) + rep(mean, each = n)
  },
  log_density = function(theta, mean, cov) {
    root <- chol(cov)
    z <- backsolve(root, t(theta) - mean, transpose = TRUE)
    colSums(stats::dnorm(z, log = TRUE)) - sum(log(diag(root)))
  }
)

#' The Dirichlet family
#' @noRd
dirichlet_family <- list(
  draw = function(n, alpha) {
    # In logarithms, because gamma draws of a small shape can all be zero.
    shape <- rep(alpha, each = n)
    boosted <- stats::rgamma(length(shape), shape + 1)
    logs <- matrix(log(boosted) + log(stats::runif(length(shape))) / shape, n)
    shares <- exp(logs - row_maxima(logs))
    shares / rowSums(shares)
  },
  log_density = function(theta, alpha) {
    shaped <- alpha != 1 # 0 * log(0) is 0 here
    terms <- log(theta[, shaped, drop = FALSE]) %*% (alpha[shaped] - 1)
    terms + lgamma(sum(alpha)) - sum(lgamma(alpha))
  },
  # Loose enough for shares that were saved to six digits.
  contains = function(theta, alpha) abs(rowSums(theta) - 1) <= 1e-6 * length(alpha)
)

# The families whose densities only R can evaluate.
families_in_r <- c("custom", "learned", "conditional")
