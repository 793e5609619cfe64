# A strategy says how the rounds after the first go. It is a list of its `name`, any `settings` that
# a checkpoint must share, and two functions:
#
# * `focus(fit)` gives a proposal: a list with `draw(n)`, and perhaps an `acceptance` and a
#   `threshold`.
# * `learn(fit, rounds, proposal, is_last)` gives the next fit, from each round's simulations so
#   far. Only the last is an answer, so only that needs replicas.

#' Truncated proposals
#' @param plan List from `new_plan()`.
#' @param truncation List of `epsilon`, `n_draws` and `max_batches`.
#' @noRd
truncated_rounds <- function(plan, truncation) {
  list(
    name = "tsnpe",
    settings = list(epsilon = truncation$epsilon, n_truncation_samples = truncation$n_draws),
    focus = function(fit) truncated_prior(fit, truncation, plan$session),
    learn = function(fit, rounds, proposal, is_last) {
      # Within the region, every round's parameters follow the prior.
      simulations <- pool_simulations(rounds, proposal$contains)
      is_too_few <- nrow(simulations$x) < max(10, nrow(rounds[[1]]$x) / 10)
      simulations <- if (is_too_few) {
        pool_simulations(rounds)
      } else {
        structure(simulations, contains = proposal$contains)
      }
      # Draws from the region are costly, so the emulator reuses them. It gives each copy new data.
      recycled <- function(n) {
        theta <- proposal$draw(min(n, 30000))
        theta[rep_len(seq_len(nrow(theta)), n), , drop = FALSE]
      }
      plan$training$is_local <- is_last
      plan$method$gaps_like <- fit$form$missing$like
      learn(plan, simulations, propose = recycled, has_replicas = is_last)
    }
  )
}

#' Automatic posterior transformation
#'
#' Its loss compares only parameters that were simulated, so it is slow to remove mass from where
#' few were, which is where an earlier, wider fit has left some. Maximum likelihood sees all mass,
#' but learns the posterior under the proposals, which is too narrow, and with many parameters APT's
#' loss does not widen it again. So each round trains with APT's loss from both starts: the last
#' fit, and that fit after maximum likelihood. The held-out loss chooses.
#' @inheritParams truncated_rounds
#' @noRd
apt_rounds <- function(plan) {
  prior <- plan$prior
  options <- plan$session$options
  if (!plan$net$type %in% c("maf", "mdn", "nsf", "coupling")) {
    abort("{.arg method} {.val apt} cannot train {.val {plan$net$type}}. Use {.val tsnpe}, or
           another {.arg density_estimator}.")
  }
  ensure_density(prior)
  plan$method$emulate <- FALSE
  uncorrected <- plan
  plan$net[c("loss", "num_atoms")] <- list("apt", 10L)
  plan$training[c("lr", "effort")] <- list(plan$training$lr / 4, 0.3)

  learn_round <- function(fit, rounds, proposal, is_last) {
    simulations <- pool_simulations(rounds)
    from_prior <- seq_len(nrow(simulations$x)) <= nrow(rounds[[1]]$x)
    # The first round's losses are of another kind, so later rounds validate, if they have the rows.
    n_new <- nrow(rounds[[length(rounds)]]$x)
    held_out <- seq_len(nrow(simulations$x) - n_new) %in%
      if (length(rounds) > 2 || n_new < 10) fit$de$held_out
    narrowed <- learn(uncorrected, simulations, start = fit, earlier = list(held_out))

    # The runs that were kept have the prior times the chance of success as their prior.
    log_prior <- prior_density(prior, simulations$theta)
    success <- fit_success(simulations, plan$session)
    if (!is.null(success)) {
      log_prior <- log_prior + log_success(success, simulations$theta, options)
    }
    simulations$prior <- cbind(pmin(log_prior - stats::median(log_prior), 1e4), from_prior)
    held_out <- seq_along(from_prior) %in% narrowed$de$held_out
    # With one seed, both are validated against the same atoms.
    key <- draw_key()
    fits <- lapply(list(narrowed, fit), function(start) {
      with_seed(key, learn(plan, simulations, start = start, earlier = list(held_out)))
    })
    fits[[which.min(vapply(fits, function(own) own$de$best_val_loss, numeric(1)))]]
  }
  draw <- function(fit, n) draw_posterior(fit, own_observation(fit), n, options)
  focus <- function(fit) list(draw = function(n) draw(fit, n))
  list(name = "apt", focus = focus, learn = learn_round)
}

#' Proposals by MCMC, for a likelihood or a ratio
#' @param name String.
#' @inheritParams truncated_rounds
#' @noRd
mcmc_rounds <- function(plan, name) {
  ensure_density(plan$prior)
  draw <- function(fit, n) {
    x <- own_observation(fit)
    # A likelihood's error counts once for each trial, and its slope is learned only from parameters
    # that differ. So with many trials, the proposals are the wider posteriors of a few of them.
    sizes <- unique(ceiling(nrow(x) / c(4, 16)))
    counts <- diff(round(seq(0, n, length.out = length(sizes) + 1)))
    # Any proposal is valid, so one that has mixed badly does no harm.
    suppressWarnings(classes = c("nsbi_unmixed_chains", "nsbi_unusual_observation"), {
      do.call(rbind, Map(function(size, count) {
        some <- if (size < nrow(x)) x[sample.int(nrow(x), size), , drop = FALSE] else x
        plain_draws(posterior(fit), some, count, plan$session$options)
      }, sizes, counts))
    })
  }
  list(
    name = name, focus = function(fit) list(draw = function(n) draw(fit, n)),
    learn = function(fit, rounds, proposal, is_last) {
      learn(plan, structure(pool_simulations(rounds), off_prior = TRUE), has_replicas = is_last)
    }
  )
}
