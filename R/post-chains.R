# The posterior of a likelihood or a ratio: a product of factors, which is sampled by MCMC.

# nolint start: object_name_linter, object_length_linter.
#' @export
draw_sets.nsbi_mcmc_posterior <- function(post, x, n, options, n_sets = NULL, report = identity) {
  if (is.null(n_sets)) {
    return(draw_mcmc(post, x, n, options))
  }
  control <- utils::modifyList(post$control, as.list(post$batch_control))
  control[c("sampler", "n_draws")] <- list(post$sampler, ceiling(n / control$n_chains))
  pool <- sample_prior(post$prior, control$n_pool)
  runs <- engine_mcmc_batch(
    sampler_target(post, x, pool), nrow(x) / n_sets, pool, control, report, options
  )
  sampled <- which(vapply(runs, function(run) nrow(run$theta) > 0, logical(1)))
  # The chains take turns, so that neighbouring draws are independent.
  by_turn <- order(rep(seq_len(control$n_draws), control$n_chains))[seq_len(n)]
  draws <- array(0, c(length(sampled), n, ncol(pool)))
  for (k in seq_along(sampled)) draws[k, , ] <- runs[[sampled[k]]]$theta[by_turn, ]
  structure(
    matrix(draws, ncol = ncol(pool)), sampled = sampled,
    unmixed = vapply(runs[sampled], `[[`, numeric(1), "autocorrelation") > 0.7
  )
}

#' @export
log_density_of.nsbi_mcmc_posterior <- function(post, x, options, n_sets = 1) {
  by_set <- function(table) {
    split.data.frame(table, rep(seq_len(n_sets), each = nrow(table) / n_sets))
  }
  factors <- lapply(by_set(x), posterior_factors, post = post)
  function(theta) {
    unlist(Map(log_product, factors, nrow(x) / n_sets, by_set(theta), list(options)), FALSE, FALSE)
  }
}
# nolint end

#' The factors of an unnormalised posterior: the prior, and the likelihood of some trials
#' @inheritParams draw_sets
#' @noRd
posterior_factors <- function(post, x) {
  c(list(as_factor(post$prior)), likelihood_factors(post$fit, x))
}

#' A posterior as the engine's samplers take it
#' @param pool Matrix of draws from the prior.
#' @inheritParams draw_sets
#' @noRd
sampler_target <- function(post, x, pool) {
  list(
    factors = posterior_factors(post, x), rows = nrow(x),
    domain = cover_parameters(prior_domain(post$prior), pool)
  )
}

#' Exactly `n` draws by MCMC
#' @param post An MCMC posterior.
#' @param observation Matrix of trials.
#' @param n Integer.
#' @param options List from `engine_options()`.
#' @return A matrix in which the chains take turns, with the attributes `diagnostics` and
#'   `n_chains`.
#' @noRd
draw_mcmc <- function(post, observation, n, options) {
  control <- post$control
  # Chains any shorter could not be diagnosed.
  control$n_draws <- max(ceiling(n / control$n_chains), 50)
  run <- if (post$sampler == "stan") run_stan else run_chains
  result <- run(post, observation, control, options)

  chains <- array(
    result$theta, c(nrow(result$theta) / control$n_chains, control$n_chains, post$fit$dim_theta)
  )
  diagnostics <- diagnose_chains(chains, post$fit$param_names, result$n_divergent)
  draws <- matrix(aperm(chains, c(2, 1, 3)), ncol = post$fit$dim_theta)
  structure(
    draws[seq_len(min(n, nrow(draws))), , drop = FALSE],
    diagnostics = structure(diagnostics, n_evals = result$n_evals), n_chains = control$n_chains
  )
}

#' Run the engine's chains
#' @param control List: the posterior's, with `n_draws` for each chain.
#' @inheritParams draw_mcmc
#' @return A list of `theta`, chain after chain, `n_divergent` and `n_evals`.
#' @noRd
run_chains <- function(post, observation, control, options) {
  pool <- sample_prior(post$prior, control$n_pool)
  target <- sampler_target(post, observation[sample.int(nrow(observation)), , drop = FALSE], pool)
  control$sampler <- post$sampler
  engine_mcmc(target, pool, control, options)
}

#' R-hat and effective sample sizes, with a warning if they are poor
#' @param chains Array of iteration by chain by parameter.
#' @param names Character vector or `NULL`.
#' @param n_divergent Integer.
#' @noRd
diagnose_chains <- function(chains, names, n_divergent) {
  # posterior warns when it caps the size of an antithetic sample, which is no fault.
  diagnostics <- suppressWarnings(data.frame(
    rhat = apply(chains, 3, posterior::rhat), ess_bulk = apply(chains, 3, posterior::ess_bulk),
    row.names = parameter_labels(names, dim(chains)[3])
  ))
  n <- prod(dim(chains)[1:2])
  # Chains that never move have no R-hat. That is right only for a discrete parameter.
  stuck <- all(is.na(diagnostics$rhat)) && any(chains != round(chains))
  poor <- which(stuck | diagnostics$rhat > 1.05 | diagnostics$ess_bulk < min(100, n / 10))
  if (length(poor) > 0) {
    warn(c(
      "The chains have not mixed for {column_labels(names, poor)}: R-hat is up to
       {round(max(diagnostics$rhat[poor]), 2)}, and the ESS down to
       {round(min(diagnostics$ess_bulk[poor]))}.",
      i = "Raise {.arg warmup}, {.arg thin} or {.arg n_pool} in {.fn posterior}."
    ), "nsbi_unmixed_chains")
  } else if (n_divergent > 0.01 * n) {
    warn(c(
      "{n_divergent} of the sampler's trajectories diverged, so it may miss part of the posterior.",
      i = "Use {.code sampler = \"slice\"}."
    ), "nsbi_unmixed_chains")
  }
  diagnostics
}
