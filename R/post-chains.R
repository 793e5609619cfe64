# The posterior of a likelihood or a ratio: a product of factors, which is sampled by MCMC.

# nolint start: object_name_linter, object_length_linter.
#' @export
draw_sets.nsbi_mcmc_posterior <- function(post, x, n, options, n_sets = NULL, report = identity) {
  if (is.null(n_sets)) {
    return(draw_mcmc(post, x, n, options))
  }
  pool <- pooled_posteriors(post)
  runs <- lapply(seq_along(pool), function(k) {
    run_chains_for_sets(pool[[k]], x, ceiling(n / length(pool)), options, n_sets, function(done) {
      report(((k - 1) * n_sets + done) %/% length(pool))
    })
  })
  by_set <- do.call(Map, c(list, runs))
  sampled <- which(vapply(by_set, function(own) all(lengths(lapply(own, `[[`, "theta")) > 0), NA))
  draws <- array(0, c(length(sampled), n, post$fit$dim_theta))
  for (k in seq_along(sampled)) {
    draws[k, , ] <- in_turns(lapply(by_set[[sampled[k]]], `[[`, "theta"), pool[[1]], n)
  }
  lag_one <- vapply(by_set[sampled], function(own) mean(vapply(own, `[[`, 0, "autocorrelation")), 0)
  structure(matrix(draws, ncol = post$fit$dim_theta), sampled = sampled, unmixed = lag_one > 0.7)
}

#' @export
log_density_of.nsbi_mcmc_posterior <- function(post, x, options, n_sets = 1) {
  by_set <- function(table) split_sets(table, n_sets)
  pool <- pooled_posteriors(post)
  factors <- lapply(pool, function(own) lapply(by_set(x), posterior_factors, post = own))
  offsets <- pooling_offsets(pool, x, options, n_sets)
  function(theta) {
    each <- lapply(factors, function(own) {
      unlist(Map(log_product, own, nrow(x) / n_sets, by_set(theta), list(options)), FALSE, FALSE)
    })
    sets <- rep(seq_len(n_sets), each = nrow(theta) / n_sets)
    log_sum_exp(do.call(cbind, each) + offsets[sets, , drop = FALSE])
  }
}

#' @export
log_mass_of.nsbi_mcmc_posterior <- function(post, x, n, options) {
  offsets <- pooling_offsets(pooled_posteriors(post), x, options, 1)
  post$batch_control$settles <- TRUE
  log_sum_exp(pooled_evidence(pooled_posteriors(post), x, options, 1) + offsets)
}
# nolint end

#' What to add to each pooled posterior's log-density, so that all have the same mass
#' @param pool List from `pooled_posteriors()`.
#' @inheritParams draw_sets
#' @return A matrix with a row for each data set, and a column for each posterior.
#' @noRd
pooling_offsets <- function(pool, x, options, n_sets) {
  if (length(pool) == 1) {
    return(matrix(0, n_sets))
  }
  inputs <- lapply(pool, function(post) {
    list(density_fields(post$fit), post$prior$blocks, post$batch_control)
  })
  log_evidence <- remembered("log_evidence", list(inputs, x, n_sets), {
    with_fixed_stream(pooled_evidence(pool, x, options, n_sets))
  })
  offsets <- rowMeans(log_evidence) - log_evidence
  replace(offsets, !is.finite(offsets), 0) - log(length(pool))
}

#' The log of each pooled posterior's integral, by sequential Monte Carlo
#' @inherit pooling_offsets params return
#' @noRd
pooled_evidence <- function(pool, x, options, n_sets) {
  do.call(cbind, lapply(pool, function(post) {
    post$sampler <- "slice"
    post$batch_control[c("n_chains", "warmup", "thin")] <- list(2L, 0L, 1L)
    vapply(run_chains_for_sets(post, x, 1, options, n_sets), function(run) {
      if (length(run$theta) > 0) run$log_evidence else -Inf
    }, 0)
  }))
}

#' Run the engine's chains for each of several data sets
#' @inheritParams draw_sets
#' @return A list like that of `run_chains()` for each.
#' @noRd
run_chains_for_sets <- function(post, x, n, options, n_sets, report = identity) {
  control <- utils::modifyList(post$control, as.list(post$batch_control))
  control[c("sampler", "n_draws")] <- list(post$sampler, ceiling(n / control$n_chains))
  pool <- sample_prior(post$prior, control$n_pool)
  # SMC brings in a data set's trials a few at a time, so they must be in random order.
  sets <- rep(seq_len(n_sets), each = nrow(x) / n_sets)
  if (nrow(x) > n_sets) x <- x[order(sets, stats::runif(nrow(x))), , drop = FALSE]
  engine_mcmc_batch(sampler_target(post, x, pool), nrow(x) / n_sets, pool, control, report, options)
}

#' The first `n` draws of some runs, in which their chains take turns
#'
#' So neighbouring draws are independent, and every run has an equal share.
#' @param runs List of matrices, each chain after chain.
#' @inheritParams draw_sets
#' @noRd
in_turns <- function(runs, post, n) {
  size <- nrow(runs[[1]])
  n_chains <- post$control$n_chains
  turn <- rep(matrix(seq_len(size), ncol = n_chains, byrow = TRUE), length(runs))
  if (length(runs) > 1) turn <- turn + stats::runif(length(turn))
  do.call(rbind, runs)[utils::head(order(turn), n), , drop = FALSE]
}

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
  pool <- pooled_posteriors(post)
  control <- pool[[1]]$control
  # Chains any shorter could not be diagnosed.
  control$n_draws <- max(ceiling(n / control$n_chains / length(pool)), 50)
  run <- if (post$sampler == "stan") run_stan else run_chains
  results <- lapply(pool, run, observation, control, options)
  runs <- lapply(results, `[[`, "theta")
  total <- function(name) Reduce(`+`, lapply(results, `[[`, name))

  chains <- lapply(runs, function(theta) {
    array(theta, c(nrow(theta) / control$n_chains, control$n_chains, ncol(theta)))
  })
  names <- post$fit$param_names
  diagnostics <- diagnose_chains(chains, names)
  # Chains that never move have no R-hat. That is right only for a discrete parameter.
  is_stuck <- all(is.na(diagnostics$rhat)) && any(runs[[1]] != round(runs[[1]]))
  warn_if_unmixed(
    diagnostics, names, length(runs) * nrow(runs[[1]]), total("n_divergent"),
    "Raise {.arg warmup}, {.arg thin} or {.arg n_pool} in {.fn posterior}.",
    "Use {.code sampler = \"slice\"}.", is_stuck
  )
  if (length(pool) > 1) {
    diagnostics$widening <- report_widening(runs, names, post$fit$n_simulations, nrow(observation))
  }
  structure(
    in_turns(runs, pool[[1]], n),
    diagnostics = structure(diagnostics, n_evals = if (post$sampler != "stan") total("n_evals")),
    n_chains = post$control$n_chains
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

#' R-hat and effective sample sizes
#' @param chains List of arrays of iteration by chain by parameter: one for each pooled posterior.
#'   Those are meant to differ, so chains are compared only within each.
#' @param names Character vector or `NULL`.
#' @noRd
diagnose_chains <- function(chains, names) {
  # posterior warns when it caps the size of an antithetic sample, which is no fault.
  mean_of <- function(measure) {
    each <- suppressWarnings(do.call(cbind, lapply(chains, apply, 3, measure)))
    replace(rowMeans(each, na.rm = TRUE), rowSums(!is.na(each)) == 0, NA)
  }
  data.frame(
    rhat = mean_of(posterior::rhat), ess_bulk = length(chains) * mean_of(posterior::ess_bulk),
    row.names = parameter_labels(names, dim(chains[[1]])[3])
  )
}

#' Warn if chains have mixed poorly, or diverged
#' @param diagnostics Data frame from `diagnose_chains()`.
#' @param n,n_divergent Integers: the draws of all chains, and those that diverged.
#' @param to_mix,to_converge Strings: the remedy for each fault.
#' @param is_stuck Flag: is it a fault that no variable has an R-hat?
#' @inheritParams diagnose_chains
#' @noRd
warn_if_unmixed <- function(diagnostics, names, n, n_divergent, to_mix, to_converge,
                            is_stuck = all(is.na(diagnostics$rhat))) {
  poor <- which(is_stuck | diagnostics$rhat > 1.05 | diagnostics$ess_bulk < min(100, n / 10))
  if (length(poor) > 0) {
    warn(c(
      "The chains have not mixed for {format_items(column_labels(names, poor), 120)}: R-hat is up to
       {round(max(diagnostics$rhat[poor]), 2)}, and the ESS down to
       {round(min(diagnostics$ess_bulk[poor]))}.",
      i = to_mix
    ), "nsbi_unmixed_chains")
  } else if (n_divergent > 0.01 * n) {
    warn(c(
      "{n_divergent} of the sampler's trajectories diverged, so it may miss part of the posterior.",
      i = to_converge
    ), "nsbi_unmixed_chains")
  }
}
