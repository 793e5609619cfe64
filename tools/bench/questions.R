# The speed of other questions to one default fit, on slcp with 10,000 simulations and one thread.
#
#   Rscript tools/bench/questions.R
source("tools/bench/sbibm.R")
options(neuralsbi.threads = 1)
task <- sbibm_task("slcp")
fit <- npe(task$prior, task$simulator, 10000, seed = 1)
x_obs <- task$observations[1, ]

#' The exact log-likelihood of four points in the plane
#' @param theta Matrix.
#' @param x Numeric vector.
exact <- function(theta, x) {
  rho <- tanh(theta[, 5])
  u <- outer(-theta[, 1], x[c(1, 3, 5, 7)], `+`) / theta[, 3]^2
  v <- outer(-theta[, 2], x[c(2, 4, 6, 8)], `+`) / theta[, 4]^2
  -rowSums(u^2 - 2 * rho * u * v + v^2) / (2 * (1 - rho^2)) -
    4 * log(theta[, 3]^2 * theta[, 4]^2 * sqrt(1 - rho^2) * 2 * pi)
}

bell <- function(sd) prior_truncated(prior_normal(rep(0, 5), sd), -3, 3)
questions <- list(
  `a prior of sd 2` = list(prior = bell(2)), `a prior of sd 0.7` = list(prior = bell(0.7)),
  `one parameter fixed` = list(fixed = c(theta5 = 2.5)),
  `the exact likelihood` = list(log_lik = exact)
)
for (name in names(questions)) {
  post <- do.call(posterior, c(list(fit, x_obs), questions[[name]]))
  seconds <- system.time(draws <- sample(post, 10000, seed = 1))[[1]]
  how <- if (attr(draws, "reweighting")$is_moved) "SMC" else "rejection"
  cat(sprintf("10,000 draws with %s: %.2f s, by %s\n", name, seconds, how))
}
cat("C2ST with the exact likelihood:", c2st(task$reference(1), draws, seed = 1)$accuracy, "\n")

x <- simulate_for_sbi(task$simulator, task$prior, 1e5, seed = 2)$x
for (n in c(1e3, 1e4, 1e5)) {
  seconds <- system.time(suppressWarnings(predict(fit, x[seq_len(n), ], n = 50)))[[1]]
  cat(sprintf("predict() of %.0f data sets, 50 draws each: %.1f s\n", n, seconds))
}
