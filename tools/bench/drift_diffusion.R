# nle() on a drift-diffusion model, against the posterior from the exact Wiener likelihood. Also how
# the time and memory of sampling grow with the number of trials.
#
#   Rscript tools/bench/drift_diffusion.R [number of data sets]
library(neuralsbi)
ddm <- source("tools/bench/drift_diffusion_model.R")$value

prior <- ddm$prior
simulator <- ddm$simulator

#' The exact log-likelihood, by the series for short times (Navarro and Fuss, 2009)
#' @param theta Numeric vector.
#' @param x Matrix of trials.
wiener_log_lik <- function(theta, x) {
  time <- x[, "time"] - theta[[4]]
  if (any(time <= 0) || !all(theta > prior$lower & theta < prior$upper)) {
    return(-Inf)
  }
  drift <- ifelse(x[, "choice"] == 1, -theta[[1]], theta[[1]])
  start <- ifelse(x[, "choice"] == 1, 1 - theta[[3]], theta[[3]])
  scaled <- time / theta[[2]]^2
  images <- outer(start, 2 * (-6:6), `+`)
  series <- pmax(rowSums(images * exp(-images^2 / (2 * scaled))), 1e-300) / sqrt(2 * pi * scaled^3)
  sum(log(series / theta[[2]]^2) - drift * theta[[2]] * start - drift^2 * time / 2)
}

#' The exact posterior's means and sds, by importance sampling around its mode
#' @param x Matrix of trials.
#' @param truth Numeric vector to start from.
exact_moments <- function(x, truth) {
  mode <- optim(truth, wiener_log_lik, x = x, control = list(fnscale = -1))$par
  cov <- solve(-optimHess(mode, wiener_log_lik, x = x, control = list(ndeps = rep(1e-4, 4))))
  proposal <- prior_mvnormal(mode, 2 * cov)
  theta <- sample_prior(proposal, 10000)
  log_weights <- apply(theta, 1, wiener_log_lik, x = x) - log_prob(proposal, theta)
  moments <- cov.wt(theta, exp(log_weights - max(log_weights)))
  list(mean = moments$center, sd = sqrt(diag(moments$cov)))
}

set.seed(1)
simulations <- simulate_for_sbi(simulator, prior, 1e5)
cat("training:", system.time(fit <- nle(prior, simulations = simulations))[["elapsed"]], "s\n")

inner <- prior_uniform(c(drift = -1.5, gap = 0.8, start = 0.4, delay = 0.3), c(1.5, 1.7, 0.6, 0.7))
truths <- sample_prior(inner, as.integer(c(commandArgs(TRUE), 10)[1]))
errors <- t(apply(truths, 1, function(truth) {
  x <- simulator(t(replicate(500, truth)))
  exact <- exact_moments(x, truth)
  (colMeans(sample(posterior(fit, x), 2000)) - exact$mean) / exact$sd
}))
print(round(errors, 2))
cat("root mean square error in exact sds:", round(sqrt(colMeans(errors^2)), 2), "\n")
cat(sum(apply(abs(errors) <= 0.5, 1, all)), "of", nrow(errors), "have all means within 0.5 sd\n")

for (n in c(500, 5000)) {
  post <- posterior(fit, simulator(t(replicate(n, truths[1, ]))))
  writeLines("5", "/proc/self/clear_refs") # resets the peak, on Linux
  seconds <- system.time(sample(post, 1000))[["elapsed"]]
  cat(
    n, "trials:", seconds, "s,", grep("VmHWM", readLines("/proc/self/status"), value = TRUE), "\n"
  )
}
