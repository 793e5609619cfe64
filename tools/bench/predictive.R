# The level and power of misspecification_test() on series.
# Rscript tools/bench/predictive.R [repeats]
library(neuralsbi)
options(neuralsbi.threads = 1)
repeats <- as.integer(c(commandArgs(TRUE), 100)[1])

prior <- prior_uniform(c(rho = 0), c(rho = 0.95))
series <- function(rho) {
  shocks <- c(rnorm(1, sd = 1 / sqrt(1 - rho^2)), rnorm(99))
  c(stats::filter(shocks, rho, "recursive")) + rnorm(100, sd = 0.5)
}
typical <- function() series(runif(1, 0, 0.95))
observations <- list(
  model = typical,
  sorted = function() sort(series(0.8)),
  shuffled = function() base::sample(series(0.8)),
  zigzag = function() sort(series(0.8))[c(rbind(1:50, 100:51))],
  shifted = function() series(0.3) + 1.5,
  shrunk = function() 0.8 * series(0.3),
  stretched = function() 1.3 * series(0.3),
  spike = function() replace(series(0.3), 40, 6)
)

rejections <- function(embedding) {
  fit <- npe(prior, series, 2000, embedding_net = embedding, max_epochs = 20, emulate = FALSE,
             density_estimator = "mdn", seed = 1)
  pool <- simulate_for_sbi(series, prior, 5000, seed = 2)
  vapply(names(observations), function(name) {
    mean(vapply(seq_len(repeats * if (name == "model") 5 else 1), function(k) {
      set.seed(k)
      x_obs <- observations[[name]]()
      rows <- base::sample(5000, 499)
      runs <- list(theta = pool$theta[rows, , drop = FALSE], x = pool$x[rows, ])
      suppressWarnings(misspecification_test(fit, x_obs = x_obs, simulations = runs))$p_value
    }, numeric(1)) <= 0.05)
  }, numeric(1))
}
print(rbind(row = rejections(NULL), cnn = rejections(embedding_cnn())))
