#' @rdname sample
#' @param refresh Flag. It has no effect, because every call makes new draws.
#' @export
sample.nsbi_mcmc_posterior <- function(x, size = 1000, n = size, obs = NULL, # nolint
                                       refresh = FALSE, verbose = FALSE, ..., x_obs = NULL,
                                       seed = NULL, threads = getOption("neuralsbi.threads", 2)) {
  ensure_dots_empty(...)
  n <- ensure_count(n, arg = if (missing(n)) "size" else "n")
  ensure_flag(refresh)
  ensure_flag(verbose)
  options <- engine_options(threads)
  observation <- observation_of(x, obs = obs, x_obs = x_obs)
  ensure_size(n, x$fit$dim_theta, "n")
  draws <- with_seed(seed %||% x$control$seed, draw_mcmc(x, observation, n, options))
  if (verbose) print(attr(draws, "diagnostics"))
  new_samples(draws, x$fit$param_names)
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
  iterations <- control$n_chains * (control$warmup + control$n_draws * control$thin)
  with_progress_bar(iterations, "Sampling", function(report) {
    withCallingHandlers(
      engine_mcmc(target, pool, control, report, options),
      `nsbi::NoLikelihood` = function(error) {
        abort(
          "No draw from the prior gives the observation any likelihood. Check its units.",
          "nsbi_sampling_error"
        )
      }
    )
  })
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
