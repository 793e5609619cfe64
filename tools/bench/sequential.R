# Sequential methods against exact posteriors, and on posteriordb's GARCH(1, 1) series, which is
# read from the folder that NEURALSBI_DATA names. Each result is printed beside its target.
#
#   Rscript tools/bench/sequential.R [pattern of cases] [most seeds for a case]
library(neuralsbi, warn.conflicts = FALSE)

arguments <- commandArgs(TRUE)
pattern <- if (length(arguments) > 0) arguments[1] else ""
most_seeds <- if (length(arguments) > 1) as.integer(arguments[2]) else Inf
data_folder <- Sys.getenv("NEURALSBI_DATA", "../shared")
options(neuralsbi.threads = 1)

#' Results, and the range that each should lie in
#' @param label Character vector.
#' @param value,lower,upper Numeric vectors.
result <- function(label, value, lower = -Inf, upper = Inf) {
  data.frame(label, value = unname(value), lower, upper)
}

#' Draws from a sequential fit, as a plain matrix
#' @param fit A fit.
draws_of <- function(fit) matrix(sample(posterior(fit), 20000, seed = 1), 20000)

#' The processor time that some code takes, in seconds
#' @param code An expression.
seconds <- function(code) sum(system.time(code)[c("user.self", "sys.self")])

#' A simulator that adds normal noise to a function of the parameters
#' @param f Function of a matrix, which gives one of the same size.
#' @param sd Number.
noisy <- function(f, sd) vectorized(function(theta) f(theta) + rnorm(length(theta), sd = sd))

#' The weights of two narrow modes
#' @param seed Integer.
two_modes <- function(seed) {
  fit <- npe_sequential(prior_uniform(-10, 10), noisy(function(t) t^2, 0.02), 4, seed = seed)
  result("P(t > 0)", mean(draws_of(fit) > 0), 0.45, 0.55)
}

#' The weights and widths of four
#' @param seed Integer.
four_modes <- function(seed) {
  fit <- npe_sequential(prior_uniform(c(-3, -3), 3), noisy(function(t) t^2, 0.02), c(4, 1),
                        seed = seed)
  draws <- draws_of(fit)
  shares <- tabulate(1 + (draws > 0) %*% 1:2, 4) / nrow(draws)
  rbind(
    result(c("least weight", "greatest weight"), range(shares), 0.2, 0.3),
    result(paste("sd / exact,", 1:2), apply(abs(draws), 2, sd) / c(0.005, 0.01), 0.85, 1.15)
  )
}

#' Time and accuracy with 24 parameters
#' @param seed Integer.
many_parameters <- function(seed) {
  prior <- prior_uniform(rep(-1, 24), 1)
  simulator <- noisy(identity, 0.15)
  x_obs <- seq(-0.5, 0.5, length.out = 24)
  once <- seconds(npe(prior, simulator, 2000, seed = seed))
  rounds <- seconds(fit <- npe_sequential(prior, simulator, x_obs, seed = seed))
  draws <- draws_of(fit)
  rbind(
    result("time / npe()'s", rounds / once, 0, 4),
    result("mean error in sds", mean(abs(colMeans(draws) - x_obs)) / 0.15, 0, 0.15),
    result("mean sd / exact", mean(apply(draws, 2, sd)) / 0.15, 0.85, 1.15)
  )
}

#' APT's width, where the posterior is a hundredth as wide as the prior
#' @param seed Integer.
apt_width <- function(seed) {
  wave <- function(theta) theta + 0.4 * sin(2 * theta)
  x_obs <- c(3, -4)
  fit <- npe_sequential(prior_normal(c(0, 0), 5), noisy(wave, 0.05), x_obs, 5, 2000,
                        method = "apt", seed = seed)
  exact <- vapply(x_obs, function(x) {
    grid <- x + seq(-2, 2, 1e-4)
    mass <- proportions(dnorm(x, wave(grid), 0.05) * dnorm(grid, 0, 5))
    sqrt(sum(mass * grid^2) - sum(mass * grid)^2)
  }, numeric(1))
  result(paste("sd / exact,", 1:2), apply(draws_of(fit), 2, sd) / exact, 0.85, 1.15)
}

#' The exact mass in a 90% interval, for a decay that is observed at 500 times
#' @param n Integer: the simulations in each of three rounds.
#' @return A function of a seed.
decay_coverage <- function(n) {
  curves <- function(k) 2 * exp(-outer(c(k), seq(0, 4, length.out = 500)))
  simulator <- vectorized(function(k) curves(k) + rnorm(500 * length(k), sd = 0.1))
  function(seed) {
    x_obs <- c(curves(1.5)) + withr::with_seed(seed, rnorm(500, sd = 0.1))
    grid <- seq(1.3, 1.7, 1e-4)
    log_mass <- dexp(grid, 0.5, log = TRUE) - colSums((t(curves(grid)) - x_obs)^2) / 0.02
    mass <- proportions(exp(log_mass - max(log_mass)))
    fit <- npe_sequential(prior_exponential(0.5), simulator, x_obs, 3, n, seed = seed)
    ends <- quantile(draws_of(fit), c(0.05, 0.95))
    result("exact mass in 90%", sum(mass[grid > ends[1] & grid < ends[2]]), 0.88, 1)
  }
}

# The prior is flat where alpha1 + beta1 < 1, so those two are shares of one, with the rest.
garch_prior <- prior_independent(
  prior_uniform(c(mu = 0, alpha0 = 0), c(10, 6)),
  prior_dirichlet(c(alpha1 = 1, beta1 = 1, rest = 1))
)

#' Series of 200 values, one a row
#' @param theta Matrix with named columns.
garch_series <- function(theta) {
  deviations <- matrix(0, nrow(theta), 200)
  variance <- 0.25
  for (t in 1:200) {
    deviations[, t] <- rnorm(nrow(theta), sd = sqrt(variance))
    variance <- theta[, "alpha0"] + theta[, "alpha1"] * deviations[, t]^2 +
      theta[, "beta1"] * variance
  }
  theta[, "mu"] + deviations
}

#' Means and sds against posteriordb's reference draws, with 20,000 simulations
#' @param seed Integer.
garch <- function(seed) {
  y <- read.csv(file.path(data_folder, "garch", "series.csv"))$y
  # Series have no emulator, so a flow of the usual size would memorise them, and stop the training
  # before the embedding has learned.
  fit <- npe_sequential(
    garch_prior, vectorized(garch_series), y, 3, c(2000, 3000, 15000), epsilon = 3e-3,
    embedding_net = embedding_gru(), hidden = 16, n_transforms = 1, seed = seed
  )
  draws <- draws_of(fit)[, 1:4]
  means <- c(mu = 5.050, alpha0 = 1.471, alpha1 = 0.567, beta1 = 0.293)
  sds <- c(0.124, 0.572, 0.127, 0.125)
  rbind(
    result(paste("error in sds,", names(means)), (colMeans(draws) - means) / sds, -0.3, 0.3),
    result(paste("sd / exact,", names(means)), apply(draws, 2, sd) / sds, 0.8, 1.2)
  )
}

cases <- list(
  two_modes = list(run = two_modes, seeds = 8),
  four_modes = list(run = four_modes, seeds = 6),
  many_parameters = list(run = many_parameters, seeds = 1),
  apt_width = list(run = apt_width, seeds = 3),
  decay_1000 = list(run = decay_coverage(1000), seeds = 10),
  decay_4000 = list(run = decay_coverage(4000), seeds = 10),
  garch = list(run = garch, seeds = 3)
)

for (name in grep(pattern, names(cases), value = TRUE)) {
  seeds <- seq_len(min(cases[[name]]$seeds, most_seeds))
  time <- seconds(runs <- lapply(seeds, cases[[name]]$run))
  cat(sprintf("%s, %.1f s a seed\n", name, time / length(seeds)))
  for (own in split(do.call(rbind, runs), seq_len(nrow(runs[[1]])))) {
    cat(sprintf(
      "  %-22s target %5.2f to %4.2f, met by %d of %d: %s\n", own$label[1], own$lower[1],
      own$upper[1], sum(own$value >= own$lower & own$value <= own$upper), nrow(own),
      paste(sprintf("%.2f", own$value), collapse = " ")
    ))
  }
}
