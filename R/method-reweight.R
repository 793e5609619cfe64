# The posterior of npe() is its network's density q, reweighted by two powers that held-out
# simulations chose:
#
#   (prior likelihood / q)^blend  (prior / q)^widening
#
# The first moves q towards the posterior of the emulator's likelihood, whose errors are largely
# independent of its own. The second moves it towards the prior, which widens each mode in place.
#
# A draw from q is kept with the chance min(weight / cap, 1), so draws are exact and distinct, and
# their density is q times that chance. The cap is set by a few pilot draws, which depend on the
# data alone. It bounds the cost of a draw, and how far a poor emulator can move the posterior.

n_pilot_draws <- 48L
# No region that the network believes in is ruled out by the emulator.
least_log_chance <- log(1e-6)

#' Data sets as the contexts of a posterior's estimator
#' @param x Matrix of data sets.
#' @param fit A fit from `npe()`.
#' @param options List from `engine_options()`.
#' @noRd
as_context <- function(x, fit, options) {
  cbind(
    fixed_context(fit$form, apply_view(fit$de$view, x)),
    engine_summarise(fit$de, sequences_in(x), options)
  )
}

#' One of a fit's networks, given some data sets
#' @param part An element of `parts_of()`.
#' @param blends Flag: evaluate its emulator too?
#' @inheritParams as_context
#' @return A list of functions. `sets` numbers data sets, and `theta` has equally many consecutive
#'   rows for each of those.
#' * `draw(sets, n)` gives such a `theta`.
#' * `log_density(theta, sets)` is the network's own.
#' * `terms(theta, sets)` gives a list of that as `log_q`, of `log_prior` and of `log_lik`. Each is
#'   a matrix with a column for each of `sets`.
#' * `steady_draws(n)` gives a `theta` for all data sets, which depends on the data alone.
#' * `pilot()` gives the terms of the pilot draws of all data sets.
#' @noRd
condition_network <- function(part, x, options, blends) {
  context <- as_context(x, part, options)
  log_lik <- if (blends) emulated_log_lik(part$emulator, apply_view(part$de$view, x), options)
  turn <- turner(
    part[["rotation"]], fixed_context(part$form, apply_view(part$de$view, x)), sequences_in(x),
    options
  )
  turned <- function(theta, sets, sign) {
    turn(theta, rep(sets, each = nrow(theta) / length(sets)), sign)
  }
  log_density <- function(theta, sets) {
    engine_log_density(part$de, turned(theta, sets, 1), context[sets, , drop = FALSE], options)
  }
  terms <- function(theta, sets) {
    each <- nrow(theta) / length(sets)
    log_q <- log_density(theta, sets)
    # Where the prior has no density to evaluate, the network is widened towards a flat one.
    log_prior <- if (has_density(part$prior)) prior_density(part$prior, theta) else 0 * log_q
    terms <- list(log_q = log_q, log_prior = log_prior)
    if (blends) terms$log_lik <- log_lik(theta, rep(sets, each = each))
    lapply(terms, matrix, nrow = each)
  }
  steady_draws <- function(n) {
    turned(engine_pilot_draws(part$de, context, n, options), seq_len(nrow(x)), -1)
  }
  list(
    draw = function(sets, n) {
      theta <- engine_draw(part$de, context[sets, , drop = FALSE], n, options)
      turned(theta[t(matrix(seq_len(nrow(theta)), length(sets))), , drop = FALSE], sets, -1)
    },
    log_density = log_density, terms = terms,
    steady_draws = steady_draws,
    pilot = function() terms(steady_draws(n_pilot_draws), seq_len(nrow(x)))
  )
}

#' The least share of a network's draws to keep. A fit for one observation can afford many draws.
#' @param fit A fit.
#' @noRd
least_acceptance <- function(fit) if (isTRUE(fit$spec$training$is_local)) 1 / 20 else 1 / 3

#' The rule by which a network's draws are kept
#' @param pilot List from a network's `pilot()`.
#' @param powers Named numbers: the `blend` and the `widening`.
#' @inheritParams least_acceptance
#' @return A function of a list of terms and the `sets` that they are for, which gives a matrix of
#'   the log of each draw's chance.
#' @noRd
keeping_rule <- function(pilot, powers, fit) {
  # Data that the emulator cannot give are left to the network.
  blend <- powers[["blend"]] * (colSums(is.finite(pilot$log_lik %||% pilot$log_q)) > 0)
  log_weights <- function(terms, sets) {
    own <- rep(blend[sets], each = nrow(terms$log_q))
    weights <- (own + powers[["widening"]]) * (terms$log_prior - terms$log_q)
    if (powers[["blend"]] > 0) weights <- weights + own * pmax(terms$log_lik, -1e100)
    replace(weights, is.na(weights) | terms$log_prior == -Inf, -Inf)
  }
  caps <- engine_weight_caps(log_weights(pilot, seq_along(blend)), least_acceptance(fit))
  function(terms, sets = seq_along(blend)) {
    chances <- log_weights(terms, sets) - rep(pmax(caps[sets], -1e300), each = nrow(terms$log_q))
    pmin(pmax(chances, least_log_chance), 0)
  }
}

#' A fit's networks given some data sets, each with the chance that it keeps a draw
#' @inheritParams as_context
#' @return A list of lists from `condition_network()`, which also have:
#' * `weigh(theta, sets)`: gives a list of the vectors `log_chance` and, unless every chance is 1,
#'   `log_q`.
#' * `rate`: about what share of draws it keeps, for each data set.
#' @noRd
weighted_networks <- function(fit, x, options) {
  powers <- fit[["recalibration"]]
  lapply(parts_of(fit), function(part) {
    network <- condition_network(part, x, options, isTRUE(powers[["blend"]] > 0))
    if (is.null(powers)) {
      weigh <- function(theta, sets) list(log_chance = numeric(nrow(theta)))
      return(c(network, list(weigh = weigh, rate = rep(1, nrow(x)))))
    }
    pilot <- network$pilot()
    rule <- keeping_rule(pilot, powers, fit)
    weigh <- function(theta, sets) {
      terms <- network$terms(theta, sets)
      list(log_chance = c(rule(terms, sets)), log_q = c(terms$log_q))
    }
    c(network, list(weigh = weigh, rate = colMeans(exp(rule(pilot)))))
  })
}

#' Which of a network's draws the prior allows
#' @param fit A fit.
#' @param draws Matrix.
#' @noRd
is_acceptable <- function(fit, draws) {
  if (needs_rejection(fit$prior)) has_support(fit$prior, draws) else finite_rows(draws)
}
