# A learned likelihood errs in the same way for every trial, so with many trials its posterior is
# narrow and wrong. Replicas that learned from halves of the simulations differ from it about as
# much as it differs from the truth. Pooling all their posteriors adds that error to the answer.

#' The posteriors that an MCMC posterior pools in equal shares: one for each of its fit's estimators
#' @param post An MCMC posterior.
#' @noRd
pooled_posteriors <- function(post) {
  parts <- parts_of(post$fit)
  # Chance evens out among them, so each needs fewer chains, and for a check fewer particles too.
  share <- function(count, least) as.integer(max(least, ceiling(count / sqrt(length(parts)))))
  post$control$n_chains <- share(post$control$n_chains, 2)
  post$batch_control$n_pool <- share(post$control$n_pool, 10 * post$fit$dim_theta)
  lapply(parts, function(part) replace(post, "fit", list(part)))
}

#' How many times as wide pooling made each parameter's posterior. If that is much, say what helps.
#' @param runs List of each posterior's draws.
#' @param names Character vector or `NULL`.
#' @param n_simulations,n_trials Integers.
#' @noRd
report_widening <- function(runs, names, n_simulations, n_trials) {
  variances <- function(theta) apply(theta, 2, stats::var)
  ratio <- variances(do.call(rbind, runs)) / (Reduce(`+`, lapply(runs, variances)) / length(runs))
  ratio <- pmax(ratio, 1, na.rm = TRUE)
  worst <- which.max(ratio)
  if (ratio[worst] > 1.5) {
    # The error's variance falls as one over the number of simulations.
    needed <- signif(n_simulations * (ratio[worst] - 1) / (1.1^2 - 1), 1)
    inform(c(
      "Given {n_trials} trial{?s}, the fit's own error makes the posterior of
       {column_labels(names, worst)} {signif(sqrt(ratio[worst]), 2)} times as wide.",
      i = if (is.finite(needed)) "About {big(needed)} simulations would bring that down to 1.1."
    ), class = "nsbi_likelihood_error")
  }
  sqrt(ratio)
}
