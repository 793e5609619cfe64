#' A posterior as the engine takes it
#' @param post An MCMC posterior.
#' @param x Matrix of trials, in random order.
#' @param pool Matrix of draws from the prior.
#' @noRd
engine_target <- function(post, x, pool) {
  fit <- post$fit
  is_joint <- inherits(fit, "nsbi_nje")
  c(likelihood_terms(fit, x), list(
    prior = engine_prior(post$prior),
    training_prior = if (is_joint) engine_prior(simulated_prior(fit)) else list(),
    domain = cover_parameters(prior_domain(post$prior), pool),
    calls_r = "custom" %in% c(block_families(post$prior), if (is_joint) block_families(fit$prior))
  ))
}

#' A fit's prior, cut to the range of its simulations and not renormalised
#'
#' A joint density is divided by the prior for each trial. Beyond that range its tails may be the
#' heavier, and the quotient would grow without limit.
#' @param fit A fit.
#' @noRd
simulated_prior <- function(fit) {
  prior <- fit$prior
  prior$blocks <- Map(function(block, j) {
    utils::modifyList(block, list(lower = fit$theta_range[1, j], upper = fit$theta_range[2, j]))
  }, prior$blocks, block_columns(prior))
  prior
}

#' A prior's blocks as the engine takes them
#' @param prior A prior.
#' @noRd
engine_prior <- function(prior) {
  lapply(prior$blocks, function(block) {
    args <- if (block$family == "custom") {
      function(theta) block_log_density(block, theta)
    } else {
      lapply(full_arguments(block), as.matrix)
    }
    list(family = block$family, args = args, bounds = cbind(block$lower, block$upper))
  })
}
