# Each method's rounds after the first, as `run_rounds()` takes them.

#' Truncated proposals
#' @param plan List from `plan_fit()`.
#' @param truncation List of `epsilon`, `n_draws` and `max_batches`.
#' @noRd
truncated_rounds <- function(plan, truncation) {
  list(
    focus = function(fit) truncated_prior(fit, truncation, plan$session),
    learn = function(fit, rounds, proposal) {
      # Within the region, every round's parameters follow the prior.
      simulations <- pool_simulations(rounds, proposal$contains)
      is_too_few <- nrow(simulations$x) < max(10, nrow(rounds[[1]]$x) / 10)
      if (is_too_few) simulations <- pool_simulations(rounds)
      # Draws from the region are costly, so the emulator reuses them. It gives each copy new data.
      recycled <- function(n) {
        theta <- proposal$draw(min(n, 30000))
        theta[rep_len(seq_len(nrow(theta)), n), , drop = FALSE]
      }
      plan$learn(simulations, plan$training, plan$session, list(propose = recycled))
    }
  )
}

#' Automatic posterior transformation
#' @inheritParams truncated_rounds
#' @noRd
apt_rounds <- function(plan) {
  prior <- plan$prior
  options <- plan$session$options
  if (!plan$model$type %in% c("maf", "mdn", "nsf", "coupling")) {
    abort("{.arg method} {.val apt} cannot train {.val {plan$model$type}}. Use {.val tsnpe}, or
           another {.arg density_estimator}.")
  }
  ensure_density(prior)
  model <- utils::modifyList(plan$model, list(loss = "apt", num_atoms = 10L))
  training <- utils::modifyList(plan$training, list(lr = plan$training$lr / 4, effort = 0.3))

  learn <- function(fit, rounds, proposal) {
    simulations <- pool_simulations(rounds)
    from_prior <- seq_len(nrow(simulations$x)) <= nrow(rounds[[1]]$x)
    # The first round's losses are of another kind, so later rounds validate, if they have the rows.
    n_new <- nrow(rounds[[length(rounds)]]$x)
    held_out <- seq_len(nrow(simulations$x) - n_new) %in%
      if (length(rounds) > 2 || n_new < 10) fit$de$held_out

    # The runs that were kept have the prior times the chance of success as their prior.
    log_prior <- prior_density(prior, simulations$theta)
    success <- fit_success(simulations, plan$session)
    if (!is.null(success)) {
      log_prior <- log_prior + log_success(success, simulations$theta, options)
    }
    as_cases <- function(pairs) {
      offsets <- cbind(pmin(log_prior - stats::median(log_prior), 1e4), from_prior)
      c(posterior_cases(pairs, fit), list(prior = offsets))
    }
    de <- fit_simulations(
      fit$de$transforms$domain, simulations, as_cases, model, training, plan$session,
      list(start = fit, held_out = held_out)
    )
    new_fit("nsbi_npe", prior, simulations, de, density_estimator = model$type,
            shape = c(data_shape(simulations), list(x_lags = fit[["x_lags"]])))
  }
  draw <- function(fit, n) draw_posterior(fit, own_observation(fit), n, options)
  list(focus = function(fit) list(draw = function(n) draw(fit, n)), learn = learn)
}

#' Proposals by MCMC, for a likelihood or a ratio
#' @inheritParams truncated_rounds
#' @noRd
mcmc_rounds <- function(plan) {
  ensure_density(plan$prior)
  draw <- function(fit, n) {
    # Any proposal is valid, so one that has mixed badly does no harm.
    suppressWarnings(classes = c("nsbi_unmixed_chains", "nsbi_unusual_observation"), {
      plain_draws(posterior(fit), own_observation(fit), n, plan$session$options)
    })
  }
  list(
    focus = function(fit) list(draw = function(n) draw(fit, n)),
    learn = function(fit, rounds, proposal) {
      plan$learn(structure(pool_simulations(rounds), off_prior = TRUE), plan$training, plan$session)
    }
  )
}
