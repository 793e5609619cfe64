# The Normal-Gamma experiment: train on the prior's data and on 32 unlabelled data sets from
# N(0, 10^2), and compare with exact posteriors on 100 new ones.
#
#   Rscript tools/bench/self_consistency.R [seed]
library(neuralsbi)
source("tools/bench/normal_gamma.R")
seed <- as.integer(c(commandArgs(TRUE), 1)[1])
options(neuralsbi.threads = 1, warn = 1)

set.seed(seed)
wide_sets <- function(n) replicate(n, rnorm(10, 0, 10), simplify = FALSE)
unlabelled <- wide_sets(32)
fresh <- wide_sets(100)
log_lik <- function(theta, x) {
  length(x) / 2 * log(theta[, "tau"]) - theta[, "tau"] / 2 * colSums(outer(x, theta[, "mu"], "-")^2)
}
simulator <- vectorized(
  function(theta) matrix(rnorm(10 * nrow(theta), theta[, 1], 1 / sqrt(theta[, 2])), ncol = 10)
)

# An epoch is 50 batches of 64 new simulations.
epochs <- 30
online <- list(
  simulator, n_simulations = 3556, online = TRUE, batch_size = 64, max_epochs = epochs,
  patience = Inf, seed = seed
)

#' Train, and print one row of the table
#' @param label String.
#' @param train Function: `npe` or `continue_training`.
#' @param from A prior or a fit.
#' @param ... Further arguments, of any type.
run <- function(label, train, from, ...) {
  time <- system.time(fit <- do.call(train, c(list(from), online, list(...))))
  gaps <- posterior_gaps(fit, fresh, normal_gamma_posterior) # nolint: object_usage_linter.
  check <- sbc(fit, simulator, n_sbc = 1000, n_posterior_samples = 199, joint = FALSE, seed = seed)
  both <- function(values) paste(sprintf("%.2f", values), collapse = ", ")
  cat(sprintf(
    "| %s | %s | %s | %s | %.1f |\n", label, both(apply(gaps$error, 2, median)),
    both(apply(gaps$ratio, 2, median)), both(unlist(expected_coverage(check, 0.9)[-1])),
    1000 * sum(time[1:2]) / (50 * epochs)
  ))
  invisible(fit)
}

cat("| Training | Median error | Median ratio of sds | 90% coverage | ms a step |\n")
cat("|---|---|---|---|---|\n")
first <- run("Simulations alone", npe, normal_gamma_prior, embedding_net = embedding_deepset())
run("Then as long again", continue_training, first)
second_phase <- function(label, ...) {
  run(label, continue_training, first, consistency = self_consistency(unlabelled, ...))
}
second_phase("Then with the analytic likelihood", log_lik)
likelihood <- nle(normal_gamma_prior, normal_rows, 50000, list(n = 1), seed = seed)
second_phase("Then with a likelihood learned before", likelihood)
second_phase("The same, with `extrapolate = TRUE`", likelihood, extrapolate = TRUE)
second_phase("Then with one learned alongside")
wide_prior <- prior_independent(mu = prior_normal(0, 10), tau = prior_lognormal(-3, 2))
wide_likelihood <- nle(wide_prior, normal_rows, 50000, list(n = 1), seed = seed)
second_phase("Then with one learned on a wider prior", wide_likelihood)
run(
  "The analytic likelihood from the start", npe, normal_gamma_prior,
  embedding_net = embedding_deepset(), consistency = self_consistency(unlabelled, log_lik)
)
