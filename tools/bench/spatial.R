# Images and irregular data, against exact posteriors. Each fit has the defaults.
#
#   Rscript tools/bench/spatial.R [pattern of jobs]
library(neuralsbi)
source("tools/bench/exact_posteriors.R")
# nolint start: object_usage_linter.

#' The log density of each column, under a normal distribution with a mean of zero
#' @param y,covariance Matrices.
normal_log_density <- function(y, covariance) {
  root <- chol(covariance)
  -sum(log(diag(root))) - colSums(backsolve(root, as.matrix(y), transpose = TRUE)^2) / 2
}

#' Compare a fit with the exact posteriors of 20 data sets from the prior
#' @param label String.
#' @param prior A prior.
#' @param simulator Function of the parameters.
#' @param exact Function of a data set, as for `report()`.
#' @param ... Further arguments of `timed_npe()`, of any type.
check_model <- function(label, prior, simulator, exact, ...) {
  fit <- timed_npe(prior, simulator, ...)
  set.seed(2)
  report(label, fit, apply(sample_prior(prior, 20), 1, simulator, simplify = FALSE), exact)
}

#' The field of Zammit-Mangion et al. (2025), with its range on a fine grid
grid_field <- function() {
  side <- seq(0, 1, length.out = 16)
  distance <- as.matrix(dist(expand.grid(side, side)))
  ranges <- seq(0.0005, 0.6, 0.001)
  roots <- lapply(ranges, function(range) chol(exp(-distance / range)))
  simulator <- function(range) matrix(rnorm(256) %*% roots[[ceiling(range / 0.001)]], 16)
  prior <- prior_uniform(c(range = 0), 0.6)
  fit <- timed_npe(prior, simulator, embedding_net = embedding_image(), n = 1e5)

  set.seed(2)
  truth <- c(sample_prior(prior, 1000))
  fields <- lapply(truth, simulator)
  pixels <- vapply(fields, c, numeric(256))
  log_lik <- vapply(ranges, function(r) normal_log_density(pixels, exp(-distance / r)), truth)
  exact <- apply(log_lik, 1, function(own) weighted_moments(cbind(ranges), own)$mean)
  draws <- vapply(fields, function(field) c(sample(posterior(fit, field), 1000)), numeric(1000))
  errors <- sqrt(colMeans((cbind(colMeans(draws), exact) - truth)^2))
  covered <- mean(abs(rowMeans(t(draws) < truth) - 0.5) < 0.45)
  cat(sprintf(
    "16 by 16: RMSE %.4f, exact %.4f, ratio %.3f; 90%% intervals cover %.1f%%; %.0f s\n",
    errors[1], errors[2], errors[1] / errors[2], 100 * covered, fit$seconds
  ))
}

#' A field on a torus with a Matern spectrum, whose likelihood is that of its Fourier transform
torus_field <- function() {
  waves <- 4 * sin(pi * (0:63) / 64)^2
  frequency <- outer(waves, waves, `+`)
  spectrum <- function(theta) {
    shape <- (theta[[1]]^-2 + frequency)^(-1 - theta[[2]])
    theta[[3]]^2 * shape / mean(shape)
  }
  simulator <- function(theta) {
    Re(fft(fft(matrix(rnorm(4096), 64)) * sqrt(spectrum(theta)), inverse = TRUE)) / 4096
  }
  low <- c(range = 1, smoothness = 0.3, sd = 0.5)
  high <- c(8, 1.5, 2)
  prior <- prior_uniform(low, high)
  # The scale has a closed form given the other two, so only those need a fine grid.
  shapes <- as.matrix(expand.grid(seq(1, 8, length.out = 141), seq(0.3, 1.5, length.out = 161)))
  exact <- function(field) {
    power <- Mod(fft(field))^2 / 4096
    terms <- apply(shapes, 1, function(theta) {
      variance <- spectrum(c(theta, 1))
      c(sum(log(variance)), sum(power / variance))
    })
    rows <- rep(seq_len(nrow(shapes)), 20)
    sd <- sqrt(terms[2, rows] / rchisq(length(rows), 4095))
    log_weight <- -terms[1, rows] / 2 - 4095 / 2 * log(terms[2, rows])
    log_weight[sd < low[3] | sd > high[3]] <- -Inf
    weighted_moments(cbind(shapes[rows, ], sd), log_weight)
  }
  check_model("Torus, 64 by 64", prior, simulator, exact, embedding_net = embedding_image(),
              n = 20000)
}

#' A process with an exponential covariance, at places that differ between data sets
#' @param label String.
#' @param places Function that gives a matrix with a row for each place.
#' @param embedding An embedding.
irregular <- function(label, places, embedding) {
  prior <- prior_uniform(c(range = 0.02, sd = 0.5), c(0.5, 2))
  simulator <- function(theta) {
    at <- places()
    root <- chol(exp(-as.matrix(dist(at)) / theta[[1]]))
    cbind(at, value = theta[[2]] * c(rnorm(nrow(at)) %*% root))
  }
  grid <- as.matrix(expand.grid(sd = seq(0.5025, 2, 0.005), range = seq(0.022, 0.5, 0.004)))[, 2:1]
  exact <- function(table) {
    distance <- as.matrix(dist(table[, colnames(table) != "value"]))
    sds <- unique(grid[, "sd"])
    log_lik <- vapply(unique(grid[, "range"]), function(range) {
      scaled <- outer(table[, "value"], sds, `/`)
      normal_log_density(scaled, exp(-distance / range)) - nrow(table) * log(sds)
    }, sds)
    weighted_moments(grid, c(log_lik))
  }
  check_model(label, prior, simulator, exact, embedding_net = embedding, n = 50000)
}

sites <- function() {
  n <- random_length(c(30, 200))
  cbind(east = runif(n), north = runif(n))
}
times <- function() cbind(time = sort(runif(random_length(c(30, 200)), 0, 3)))

run_jobs(list(
  grid = grid_field,
  torus = torus_field,
  sites = function() irregular("30 to 200 sites", sites, embedding_attention()),
  times = function() irregular("30 to 200 times", times, embedding_attention("time"))
))
# nolint end
