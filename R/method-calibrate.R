# Choosing the powers of method-reweight.R, and measuring the coverage that results. A network is
# tried only on simulations that it did not train on.

n_trial_draws <- 96L
blend_powers <- c(0, 0.25, 0.5, 0.75, 1)

#' The powers by which a new fit's networks are to be reweighted
#' @param fit A fit from `npe()`.
#' @param simulations List like that of `simulate_for_sbi()`: those that it was made from.
#' @param options List from `engine_options()`.
#' @return Named numbers, `blend` and `widening`, or `NULL` if the networks are best left alone.
#' @noRd
choose_recalibration <- function(fit, simulations, options) {
  parts <- parts_of(fit)
  rows <- lapply(parts, function(part) some_rows(part$de$held_out, 4000 / length(parts), fit))
  # An ODE's density costs too much to weigh each draw by, and APT's rows are not from the prior.
  if (length(unlist(rows)) < 20 || !identical(fit$de$model$loss, "likelihood")) {
    return(NULL)
  }
  blends <- !is.null(fit[["emulator"]]) && has_density(fit$prior)
  runs <- Map(held_runs, parts, list(simulations), rows)
  trials <- Map(function(part, runs) {
    network <- condition_network(part, runs$x, options, blends)
    c(new_trial(network, runs, fit), list(pilot = network$pilot()))
  }, parts, runs)
  # A row for each held-out simulation.
  over_trials <- function(blend, widening, measure) {
    do.call(rbind, lapply(trials, function(trial) {
      rule <- keeping_rule(trial$pilot, c(blend = blend, widening = widening), fit)
      cbind(measure(trial, rule(trial$terms)))
    }))
  }
  blend <- if (blends) choose_blend(over_trials) else 0
  # A blend averages two errors, which leaves this share of their variance.
  mended <- mended_by_mixing(parts, runs, options) * (blend^2 + (1 - blend)^2)
  powers <- c(blend = blend, widening = choose_widening(over_trials, blend, mended))
  if (any(powers != 0)) powers
}

#' The power of the likelihood under which the held-out parameters are most probable
#' @param over_trials Function of the two powers and a measure: see `choose_recalibration()`.
#' @noRd
choose_blend <- function(over_trials) {
  score <- function(trial, log_chance) {
    # A floor keeps one truth that the emulator cannot explain from deciding.
    pmax(log_chance[1, ], -7) - log(pmax(colMeans(draw_chances(trial, log_chance)), 1e-3))
  }
  totals <- vapply(blend_powers, function(blend) sum(over_trials(blend, 0.05, score)), 0)
  # Its posterior mean is steadier than its best value.
  blend <- stats::weighted.mean(blend_powers, exp(totals - max(totals)))
  if (totals[1] == max(totals)) 0 else blend
}

#' How far each truth lies out in a network's regions, less what is to be expected
#'
#' A few parameters far in the tails would sway a log-score, so this goes by ranks. It counts
#' levels from 70 to 100%, and the joint regions, which err more, twice as much as the margins.
#' @param trial List from `new_trial()`.
#' @param log_chance Matrix like its terms.
#' @noRd
excess_misses <- function(trial, log_chance = 0 * trial$terms$log_q) {
  chance <- draw_chances(trial, log_chance)
  joint <- weighted_ranks(list(is_below(-trial$terms$log_q - log_chance, trial$ties)), chance)
  margins <- abs(2 * weighted_ranks(trial$below, chance) - 1)
  (2 * pmax(joint - 0.7, 0) + rowMeans(pmax(margins - 0.7, 0))) / 0.9 - 0.15
}

#' The excess of misses that a single network has, and the mixture of all has not
#'
#' Where networks disagree, their mixture is both wider and better centred than any one. Together
#' that is worth nearly what one network misses of another's draws.
#' @param parts List from `parts_of()`.
#' @param runs List of each one's held-out simulations.
#' @inheritParams choose_recalibration
#' @noRd
mended_by_mixing <- function(parts, runs, options) {
  if (length(parts) == 1) {
    return(0)
  }
  misses <- Map(function(part, other, runs) {
    runs$theta <- condition_network(other, runs$x, options, FALSE)$draw(seq_len(nrow(runs$x)), 1L)
    excess_misses(new_trial(condition_network(part, runs$x, options, FALSE), runs, part))
  }, parts, c(parts[-1], parts[1]), runs)
  max(mean(unlist(misses), na.rm = TRUE), 0) * (1 - 1 / length(parts))
}

#' The widening under which regions hold the held-out parameters as often as they should
#'
#' It is the mode of a posterior, so that chance in the held-out rows does not spoil a good network.
#' The prior says that networks are far more often too sure than too unsure, and often neither.
#' @param blend Number.
#' @param mended Number from `mended_by_mixing()`.
#' @inheritParams choose_blend
#' @noRd
choose_widening <- function(over_trials, blend, mended) {
  excess <- over_trials(blend, 0, excess_misses)
  error <- stats::sd(excess) / sqrt(length(excess))
  # A few rows look too good, having chosen the weights, and to fall short is the worse mistake.
  aim <- mended - error * min(1, calibration_rows / length(excess))
  if (!isTRUE(abs(mean(excess) - aim) > error / 2)) {
    return(0)
  }
  tried <- if (mean(excess) > aim) c(0.1, 0.25, 0.5) else c(-0.1, -0.2)
  found <- vapply(tried, function(power) mean(over_trials(blend, power, excess_misses)), 0)
  curve <- stats::approx(c(0, tried), c(mean(excess), found) - aim, n = 101)
  # Where there is no blend, any widening also makes draws dearer.
  cost <- (curve$y / error)^2 + (curve$x / if (tried[1] > 0) 0.15 else 0.05)^2 +
    (blend == 0 & curve$x != 0)
  round(curve$x[which.min(cost)], 3)
}

#' How often each parameter's central 90% interval holds the truth, in rows that nothing has used
#' @inheritParams choose_recalibration
#' @return A list of each parameter's `share` and the number `n` of rows, or `NULL` if there are
#'   few.
#' @noRd
measure_coverage <- function(fit, simulations, options) {
  rows <- some_rows(fit$de[["unused"]], if (solves_ode(fit$de)) 100 else 500, fit)
  if (length(rows) < 20 || identical(fit$de$model$loss, "apt")) {
    return(NULL)
  }
  runs <- held_runs(fit, simulations, rows)
  ties <- stats::runif(length(rows))
  below <- total <- 0
  for (network in weighted_networks(fit, runs$x, options)) {
    trial <- truths_and_draws(network, runs, fit, ties)
    log_chance <- network$weigh(trial$theta, seq_along(rows))$log_chance
    chance <- draw_chances(trial, matrix(log_chance, ncol = length(rows)))
    # The truth counts once, and not once for each network.
    chance[1, ] <- chance[1, ] / (1 + length(fit[["replicas"]]))
    below <- below + colSums(chance) * weighted_ranks(trial$below, chance)
    total <- total + colSums(chance)
  }
  list(share = colMeans(abs(below / pmax(total, 1e-300) - 0.5) < 0.45), n = length(rows))
}

#' At most `most` of some rows, and fewer for many parameters
#' @param rows Integer vector.
#' @param most Number.
#' @param fit A fit.
#' @noRd
some_rows <- function(rows, most, fit) {
  c(thin_rows(cbind(as.integer(rows)), most * min(1, sqrt(10 / fit$dim_theta))))
}

#' Some simulations, with gaps if the fit is for data with gaps
#'
#' Those of a later round come from the prior within a region, and have the function that says what
#' it `contains`. Draws outside it must not count, or a posterior that is right for the whole prior
#' would look too wide.
#' @inheritParams some_rows
#' @inheritParams choose_recalibration
#' @noRd
held_runs <- function(fit, simulations, rows) {
  runs <- take_rows(simulations[c("theta", "x")], rows)
  if (!is.null(fit$missing)) runs$x <- hide_for_training(fit$form, runs$x)
  c(runs, list(contains = attr(simulations, "contains")))
}

#' Each data set's true parameters, followed by draws from a network
#' @param network List from `condition_network()`.
#' @param runs List from `held_runs()`.
#' @param ties Numeric vector: a uniform number for each data set.
#' @inheritParams some_rows
#' @return A list of those rows as `theta`, whether each `is_allowed` by the prior, the `ties`, and
#'   `below`, which has `is_below()` for each parameter.
#' @noRd
truths_and_draws <- function(network, runs, fit, ties = stats::runif(nrow(runs$x))) {
  sets <- seq_len(nrow(runs$x))
  theta <- rbind(runs$theta, network$draw(sets, n_trial_draws))
  theta <- theta[order(c(sets, rep(sets, each = n_trial_draws))), , drop = FALSE]
  below <- lapply(seq_len(ncol(theta)), function(j) {
    is_below(matrix(theta[, j], ncol = length(sets)), ties)
  })
  is_allowed <- is_acceptable(fit, theta)
  if (!is.null(runs$contains)) is_allowed[is_allowed] <- runs$contains(keep_rows(theta, is_allowed))
  list(theta = theta, is_allowed = is_allowed, ties = ties, below = below)
}

#' The same, with the network's `terms` for those rows
#' @inheritParams truths_and_draws
#' @noRd
new_trial <- function(network, runs, fit) {
  trial <- truths_and_draws(network, runs, fit)
  c(trial, list(terms = network$terms(trial$theta, seq_len(nrow(runs$x)))))
}

#' The chance that each of a trial's rows would be kept, with a column for each data set
#' @inheritParams excess_misses
#' @noRd
draw_chances <- function(trial, log_chance) exp(log_chance) * trial$is_allowed

#' Whether each value lies below the first of its column. One that equals it counts in part.
#' @param values Matrix.
#' @inheritParams truths_and_draws
#' @noRd
is_below <- function(values, ties) {
  first <- rep(values[1, ], each = nrow(values))
  below <- (values < first) + (values == first) * rep(ties, each = nrow(values))
  replace(below, is.na(below), 0)
}

#' The share of the kept draws that lie below the truth
#'
#' The truth counts as one of them, which makes a right posterior's ranks exactly uniform.
#' @param below List of matrices from `is_below()`.
#' @param chance Matrix of the draws' chances, with a column for each data set.
#' @return A matrix with a row for each data set, and a column for each of `below`.
#' @noRd
weighted_ranks <- function(below, chance) {
  do.call(cbind, lapply(below, function(is) colSums(is * chance))) / pmax(colSums(chance), 1e-300)
}
