proposal_batch <- 20000L

#' The prior, cut to the region that holds nearly all of a sequential fit's posterior
#' @param fit A fit from `npe_sequential()`.
#' @param truncation List of `epsilon`, `n_draws` and `max_batches`.
#' @param session List from `session_spec()`.
#' @return A list of `draw(n)`, `contains(theta)`, the region's prior mass as `acceptance`, and the
#'   posterior log-density at its edge as `threshold`.
#' @noRd
truncated_prior <- function(fit, truncation, session) {
  prior <- fit$prior
  region <- posterior_region(fit, truncation, session$options)
  acceptance <- mean(region$contains(sample_prior(prior, proposal_batch)))
  sampler <- if (acceptance < 0.05 && has_density(prior)) {
    tempered_sampler(prior, region, session$options)
  } else {
    # With a density, the rate of acceptance is known to be high enough.
    max_batches <- if (has_density(prior)) Inf else truncation$max_batches
    list(draw = rejection_sampler(prior, region, max_batches), acceptance = acceptance)
  }
  c(sampler, region[c("contains", "threshold")])
}

#' The region where the density of a fit's posterior is above its `epsilon` quantile
#' @param options List from `engine_options()`.
#' @inheritParams truncated_prior
#' @return A list of `contains(theta)`, the posterior's `log_density(theta)` and its `threshold`,
#'   the parameters' `domain`, some `draws` within the region, and the density's integral over it as
#'   `share`.
#' @noRd
posterior_region <- function(fit, truncation, options) {
  # What is cut off is lost to all later rounds, and a poor emulator can rule out the truth. So the
  # region is the network's own, widened if it was too sure.
  widening <- max(0, fit[["recalibration"]][["widening"]])
  fit["recalibration"] <- list(if (widening > 0) c(blend = 0, widening = widening))
  networks <- weighted_networks(fit, own_observation(fit), options)
  log_density <- remember_last(offered_density(networks, 1))
  n_particles <- count_particles(fit$prior)
  rate <- total_rate(networks)
  offer <- offer_draws(networks, ceiling(max(truncation$n_draws, n_particles) / rate), fit)
  draws <- offer$theta

  # A network that has next to no mass where the prior has any cannot say what to leave out.
  is_lost <- nrow(draws) < 10 * fit$dim_theta
  threshold <- if (is_lost) {
    -Inf
  } else {
    densities <- utils::head(log_density(draws), truncation$n_draws)
    stats::quantile(densities, truncation$epsilon, names = FALSE, type = 1)
  }
  contains <- function(theta) log_density(theta) >= threshold
  inside <- if (!is_lost) which(contains(draws))
  list(
    contains = contains, log_density = log_density, threshold = threshold,
    domain = fit$de$transforms$domain,
    share = length(inside) * length(networks) / offer$counts[["drawn"]] / rate,
    draws = if (!is_lost) draws[utils::head(inside, 10 * n_particles), , drop = FALSE]
  )
}

#' The number of particles that can weigh modes to about 1%, and estimate their covariances
#'
#' In few dimensions they are cheap, and most of them lie in thin arms of the region between modes.
#' @param prior A prior.
#' @noRd
count_particles <- function(prior) max(4000, 24000 %/% prior$dim, 100 * prior$dim)

#' Sample the prior within a region of any size, by sequential Monte Carlo from the network's draws
#'
#' Resampling those draws would not serve: in several dimensions most of the region lies in the
#' network's far tails, and the few draws there would leave the proposal too narrow.
#' @param prior A prior with a density.
#' @param region List from `posterior_region()`.
#' @inheritParams posterior_region
#' @return A list of `draw(n)` and the region's prior mass, as `acceptance`.
#' @noRd
tempered_sampler <- function(prior, region, options) {
  target <- list(
    factors = list(as_factor(prior), function_factor(function(theta) log(region$contains(theta)))),
    domain = region$domain
  )
  start <- function_factor(function(theta) region$log_density(theta) - log(region$share))
  particles <- engine_smc(target, start, region$draws, count_particles(prior), options, FALSE)
  list(
    draw = function(n) engine_spread(target, particles$theta, n, options),
    acceptance = exp(particles$log_evidence)
  )
}

#' A function of `n` that keeps that many of a prior's draws within a region
#' @param prior A prior.
#' @param max_batches Number: the most batches of candidates for each 1,000 draws.
#' @inheritParams tempered_sampler
#' @noRd
rejection_sampler <- function(prior, region, max_batches) {
  function(n) {
    batches <- 0
    draw_until(n, function(needed) {
      if (batches + 1 > max_batches * max(1, n / 1000)) abort_proposal(n - needed, batches)
      batches <<- batches + 1
      theta <- sample_prior(prior, proposal_batch)
      theta[region$contains(theta), , drop = FALSE]
    })
  }
}

#' Stop because too few candidates fall in the region
#' @param found,batches Numbers.
#' @noRd
abort_proposal <- function(found, batches) {
  abort(c(
    "Only {big(found)} of {big(batches * proposal_batch)} candidates fell near the posterior.",
    i = "Give {.fn prior_custom} its {.arg log_prob_fn}, or raise {.arg max_proposal_batches}."
  ), "nsbi_sampling_error")
}
