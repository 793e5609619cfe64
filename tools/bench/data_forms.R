# Sets, series and gaps, against exact posteriors. Each fit has the defaults, and 10,000
# simulations: in all, or online for each epoch.
#
#   Rscript tools/bench/data_forms.R [pattern of jobs]
library(neuralsbi)
source("tools/bench/exact_posteriors.R")
# nolint start: object_usage_linter.

#' Train on all lengths between two ends, and check at both
#' @param label String.
#' @param prior A prior.
#' @param simulate Function of the parameters and a length.
#' @param ends Two integers.
#' @param embedding An embedding.
#' @param online Flag.
#' @inheritParams report
check_ends <- function(label, prior, simulate, ends, embedding, exact, online) {
  fit <- timed_npe(
    prior, function(theta) simulate(theta, random_length(ends)), embedding_net = embedding,
    online = online
  )
  set.seed(2)
  for (n in ends) {
    sets <- apply(sample_prior(prior, 20), 1, simulate, n, simplify = FALSE)
    report(paste0(label, if (online) " online", ", ", n, " rows"), fit, sets, exact)
  }
}

# A moving average of order two, within its invertible region.
average_prior <- prior_uniform(c(a = -0.6, b = -0.3), c(a = 0.6, b = 0.6))
moving_average <- function(theta, n) {
  noise <- rnorm(n + 2)
  noise[1:n + 2] + theta[[1]] * noise[1:n + 1] + theta[[2]] * noise[1:n]
}

#' Its exact posterior, on a grid, by the innovations algorithm
#' @param y Numeric vector.
average_posterior <- function(y) {
  grid <- as.matrix(expand.grid(a = seq(-0.595, 0.595, 0.01), b = seq(-0.295, 0.595, 0.01)))
  covariance <- list(1 + rowSums(grid^2), grid[, 1] * (1 + grid[, 2]), grid[, 2])
  variance <- list(Inf, Inf)
  error <- list(0, 0)
  first <- total <- 0
  for (value in y) {
    second <- covariance[[3]] / variance[[2]]
    shared <- covariance[[2]] - first * covariance[[3]]
    first <- shared / variance[[1]]
    variance <- list(covariance[[1]] - first * shared - second * covariance[[3]], variance[[1]])
    error <- list(value - first * error[[1]] - second * error[[2]], error[[1]])
    total <- total + dnorm(error[[1]], 0, sqrt(variance[[1]]), log = TRUE)
  }
  weighted_moments(grid, total)
}

#' The boarding-school outbreak, with three of its 14 days missing
#' @param online Flag.
missing_days <- function(online) {
  prior <- prior_lognormal(log(c(beta = 2, gamma = 0.45, phi = 10)), sdlog = c(0.5, 0.5, 0.7))
  in_bed <- c(3, 8, 26, 76, 225, 298, 258, 233, 189, 128, 68, 29, 14, 4)
  expected <- function(theta) {
    susceptible <- 762
    infected <- 1
    daily <- matrix(0, nrow(theta), 14)
    for (step in 1:140) {
      infections <- susceptible * (1 - exp(-0.1 * theta[, 1] * infected / 763))
      susceptible <- susceptible - infections
      infected <- infected * exp(-0.1 * theta[, 2]) + infections
      daily[, ceiling(step / 10)] <- infected
    }
    daily
  }
  simulator <- vectorized(function(theta) {
    matrix(rnbinom(14 * nrow(theta), mu = expected(theta), size = theta[, 3]), nrow(theta))
  })
  fit <- timed_npe(prior, simulator, missing = 0.3, online = online)

  set.seed(2)
  points <- sample_prior(prior_truncated(prior, c(1.3, 0.3, 0), c(2.6, 0.8, Inf)), 1e5)
  terms <- dnbinom(rep(in_bed, each = 1e5), mu = expected(points), size = points[, 3], log = TRUE)
  sets <- replicate(20, replace(in_bed, sample(14, 3), NA), simplify = FALSE)
  label <- paste0("Boarding school", if (online) " online", ", 3 days missing")
  report(label, fit, sets, function(y) {
    weighted_moments(points, drop(matrix(terms, 1e5) %*% !is.na(y)))
  })
}

models <- list(
  deepset = list(
    "DeepSet", normal_gamma_prior, normal_rows, c(5, 200), embedding_deepset(),
    normal_gamma_posterior
  ),
  cnn = list("CNN", average_prior, moving_average, c(50, 500), embedding_cnn(), average_posterior),
  gru = list("GRU", average_prior, moving_average, c(50, 500), embedding_gru(), average_posterior)
)
#' The jobs of all models
#' @param online Flag.
model_jobs <- function(online) {
  jobs <- lapply(models, function(model) function() do.call(check_ends, c(model, online)))
  c(jobs, missing = function() missing_days(online))
}
run_jobs(c(fixed = model_jobs(FALSE), online = model_jobs(TRUE)))
# nolint end
