# The posterior of npe(): the draws that its networks keep, as method-reweight.R describes. Each
# network offers equally many.

# The values to hold at once, over the candidates' parameters and their copies of the data.
max_candidate_values <- 2^22

# nolint start: object_name_linter.
#' @export
draw_sets.nsbi_posterior <- function(post, x, n, options, n_sets = NULL, report = identity) {
  draws <- draw_posterior(post$fit, x, n, options, post$max_batches %||% 100L)
  if (is.null(n_sets)) draws else structure(draws, acceptance_rate = NULL)
}

#' @export
log_density_of.nsbi_posterior <- function(post, x, options, n_sets = 1) {
  density <- offered_density(weighted_networks(post$fit, x, options), nrow(x))
  function(theta) replace(density(theta), !has_support(post$prior, theta), -Inf)
}

#' @export
log_mass_of.nsbi_posterior <- function(post, x, n, options) {
  log_offered_mass(post$fit, x, n, options)
}
# nolint end

#' The log-density of the draws that some networks keep, which the pilot draws nearly normalise
#' @param networks List from `weighted_networks()`.
#' @param n_sets Integer: the number of their data sets.
#' @return A function of a matrix of parameters, with equally many consecutive rows for each set.
#' @noRd
offered_density <- function(networks, n_sets) {
  sets <- seq_len(n_sets)
  function(theta) {
    kept <- do.call(cbind, lapply(networks, function(network) {
      weighed <- network$weigh(theta, sets)
      (weighed$log_q %||% network$log_density(theta, sets)) + weighed$log_chance
    }))
    log_sum_exp(kept) - rep(log(total_rate(networks)), each = nrow(theta) / n_sets)
  }
}

#' For each data set, about how many draws are kept if each network offers one
#' @inheritParams offered_density
#' @noRd
total_rate <- function(networks) Reduce(`+`, lapply(networks, `[[`, "rate"))

#' Exactly `n` draws for each data set
#' @param fit A fit.
#' @param x Matrix of data sets.
#' @param n,max_batches Integers.
#' @param options List from `engine_options()`.
#' @return A matrix in which the data sets take turns. Its attribute `acceptance_rate` is the share
#'   of the networks' draws that the prior allowed.
#' @noRd
draw_posterior <- function(fit, x, n, options, max_batches = 100L) {
  is_plain_network <- all(lengths(fit[c("recalibration", "replicas", "rotation")]) == 0)
  if (is_plain_network && !needs_rejection(fit$prior)) {
    draws <- engine_draw(fit$de, as_context(x, fit, options), n, options)
    if (all(finite_rows(draws))) {
      return(structure(draws, acceptance_rate = 1))
    }
  }
  most <- max_candidate_values / (fit$dim_theta + length(fit[["emulator"]]$de$transforms$domain))
  sets <- seq_len(nrow(x))
  draws <- matrix(0, nrow(x) * n, fit$dim_theta)
  counts <- c(allowed = 0, drawn = 0)
  for (block in split(sets, (sets - 1) %/% max(1, most %/% max(n_pilot_draws, 4 * n)))) {
    networks <- weighted_networks(fit, x[block, , drop = FALSE], options)
    found <- integer(length(block))
    rate <- total_rate(networks)
    batches <- 0
    while (any(found < n)) {
      if (batches == max_batches) abort_rejection(counts[["allowed"]], counts[["drawn"]])
      allowed <- (counts[["allowed"]] + 1) / (counts[["drawn"]] + 1)
      wanted <- (n - found + sqrt((n - found) * (1 - rate / length(networks)))) / rate
      wanted <- pmin(wanted / allowed, pmax(wanted, 20000 / length(block)), most)
      batch <- offer_draws(networks, ceiling(wanted), fit)
      place <- found[batch$set] + occurrence(batch$set)
      is_needed <- place <= n
      rows <- block[batch$set] + (place - 1) * nrow(x)
      draws[rows[is_needed], ] <- keep_rows(batch$theta, is_needed)
      found <- pmin(found + tabulate(batch$set, length(block)), n)
      counts <- counts + batch$counts
      batches <- batches + (batch$counts[["allowed"]] < batch$counts[["drawn"]])
    }
  }
  structure(draws, acceptance_rate = counts[["allowed"]] / counts[["drawn"]])
}

#' Have each network draw about so many for each data set, and keep some
#' @param wanted Integer vector, by data set.
#' @inheritParams offered_density
#' @inheritParams draw_posterior
#' @return A list of the kept draws `theta`, the `set` of each, and the `counts` of those that the
#'   prior allowed and of all.
#' @noRd
offer_draws <- function(networks, wanted, fit) {
  # The engine draws equally many for each context, so one that wants more is listed more often.
  size <- ceiling(stats::median(wanted[wanted > 0]) / 16)
  sets <- rep(seq_along(wanted), ceiling(wanted / size))
  offers <- lapply(networks, function(network) {
    theta <- network$draw(sets, size)
    is_allowed <- is_acceptable(fit, theta)
    chance <- exp(network$weigh(theta, sets)$log_chance)
    kept <- which(is_allowed & stats::runif(nrow(theta)) < chance)
    list(theta = theta[kept, , drop = FALSE], set = sets[(kept - 1) %/% size + 1], sum(is_allowed))
  })
  theta <- do.call(rbind, lapply(offers, `[[`, "theta"))
  set <- unlist(lapply(offers, `[[`, "set"))
  if (length(networks) > 1) {
    mixed <- sample.int(length(set))
    theta <- theta[mixed, , drop = FALSE]
    set <- set[mixed]
  }
  list(
    theta = theta, set = set,
    counts = c(
      allowed = sum(vapply(offers, `[[`, 0, 3)), drawn = length(networks) * length(sets) * size
    )
  )
}

#' The log of the mass of `offered_density()` where the prior allows it, at one observation
#' @param n Integer: the draws from each network by which it is measured.
#' @inheritParams draw_posterior
#' @noRd
log_offered_mass <- function(fit, x, n, options) {
  if (is.null(fit[["recalibration"]]) && !needs_rejection(fit$prior)) {
    return(0)
  }
  remembered("log_mass", list(density_fields(fit), x, n), {
    networks <- weighted_networks(fit, x, options)
    mass <- with_fixed_stream(sum(vapply(networks, function(network) {
      theta <- network$draw(1, n)
      mean(is_acceptable(fit, theta) * exp(network$weigh(theta, 1)$log_chance))
    }, 0)))
    if (mass == 0) abort_rejection(0, n)
    log(mass / total_rate(networks))
  })
}

#' Stop because the estimator puts its mass where the prior has none
#' @param accepted,drawn Numbers of draws.
#' @noRd
abort_rejection <- function(accepted, drawn) {
  abort(c(
    "Only {big(accepted)} of {big(drawn)} draws fell where the prior has density.",
    i = "Check that the observation is like the simulations, and give {.fn prior_custom} its bounds.
         If some draws were accepted, raise {.arg max_sampling_batches}."
  ), "nsbi_sampling_error")
}
