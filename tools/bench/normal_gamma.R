# A conjugate model: tau ~ Gamma(2, 1), mu ~ N(0, 1 / tau), and rows that are N(mu, 1 / tau).

normal_gamma_prior <- prior_custom(
  function(n) {
    tau <- rgamma(n, 2)
    cbind(mu = rnorm(n, 0, 1 / sqrt(tau)), tau)
  },
  function(theta) {
    dgamma(theta[, 2], 2, log = TRUE) + dnorm(theta[, 1], 0, 1 / sqrt(theta[, 2]), log = TRUE)
  },
  dim = 2, lower = c(-Inf, 0), param_names = c("mu", "tau")
)

#' One data set
#' @param theta Numeric vector.
#' @param n Integer: its rows.
normal_rows <- function(theta, n = 10) {
  rnorm(n, theta[[1]], 1 / sqrt(theta[[2]]))
}

#' The exact posterior's means and sds
#' @param y Numeric vector.
normal_gamma_posterior <- function(y) {
  n <- length(y)
  shape <- 2 + n / 2
  rate <- 1 + sum((y - mean(y))^2) / 2 + n * mean(y)^2 / (2 * (n + 1))
  list(
    mean = c(sum(y) / (n + 1), shape / rate),
    sd = c(sqrt(rate / ((shape - 1) * (n + 1))), sqrt(shape) / rate)
  )
}

#' For each data set and parameter, the mean's `error` in exact sds, and the `ratio` of the sds
#' @param fit A fit.
#' @param sets List of data sets.
#' @param exact Function of one, which gives a list of the posterior's `mean` and `sd`.
posterior_gaps <- function(fit, sets, exact) {
  draws <- suppressWarnings(sample_batch(fit, sets, 4000, seed = 1), "nsbi_unusual_observation")
  truths <- lapply(sets, exact)
  truth <- function(name) do.call(rbind, lapply(truths, `[[`, name))
  list(
    error = abs(apply(draws, c(1, 3), mean) - truth("mean")) / truth("sd"),
    ratio = apply(draws, c(1, 3), sd) / truth("sd")
  )
}
