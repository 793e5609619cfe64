#' A posterior as the engine takes it
#' @param post An MCMC posterior.
#' @param x Matrix of trials, in random order.
#' @param pool Matrix of draws from the prior.
#' @noRd
sampler_target <- function(post, x, pool) {
  list(
    factors = posterior_factors(post, x), rows = nrow(x),
    domain = cover_parameters(prior_domain(post$prior), pool)
  )
}

#' The factors of an unnormalised posterior: the prior, and the likelihood of some trials
#' @inheritParams sampler_target
#' @noRd
posterior_factors <- function(post, x) {
  fit <- post$fit
  c(list(as_factor(post$prior)), likelihood_factors(fit, x), if (inherits(fit, "nsbi_nje")) {
    # A joint density holds the prior that it was trained on, once for each trial.
    list(repeated_factor(as_factor(simulated_prior(fit)), power = -1))
  })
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

#' A prior as a factor
#' @param prior A prior.
#' @noRd
as_factor <- function(prior) {
  prior_factor(lapply(prior$blocks, function(block) {
    args <- if (block$family == "custom") {
      function(theta) block_log_density(block, theta)
    } else {
      lapply(full_arguments(block), as.matrix)
    }
    list(
      family = block$family, args = args, bounds = cbind(as.double(block$lower), block$upper),
      log_mass = block$log_mass %||% 0
    )
  }))
}
