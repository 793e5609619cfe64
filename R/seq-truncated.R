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
  x_obs <- own_observation(fit)
  context <- as_context(x_obs, fit, session$options)
  log_posterior <- function(theta) engine_log_density(fit$de, theta, context, session$options)
  draws <- draw_posterior(fit, x_obs, truncation$n_draws, session$options)
  threshold <- stats::quantile(log_posterior(draws), truncation$epsilon, names = FALSE, type = 1)
  contains <- function(theta) log_posterior(theta) >= threshold

  # Candidates, and how likely each is to be kept.
  candidates <- function() {
    theta <- sample_prior(prior, proposal_batch)
    list(theta = theta, chance = contains(theta))
  }
  acceptance <- mean(candidates()$chance)
  if (acceptance < 0.05 && has_density(prior)) {
    log_target <- function(theta) ifelse(contains(theta), prior_density(prior, theta), -Inf)
    envelope <- fit_envelope(log_target, fit$de, context, session)
    candidates <- envelope$candidates
    acceptance <- envelope$mass
  }

  draw <- function(n) {
    batches <- 0
    draw_until(n, function(needed) {
      batches <<- batches + 1
      if (batches > truncation$max_batches * max(1, n / 1000)) {
        abort_proposal(n - needed, batches - 1)
      }
      batch <- candidates()
      batch$theta[stats::runif(proposal_batch) < batch$chance, , drop = FALSE]
    })
  }
  list(draw = draw, contains = contains, acceptance = acceptance, threshold = threshold)
}

#' An envelope for rejection sampling, grown from a posterior until it covers the target
#'
#' The posterior itself would not serve: in several dimensions most of the region lies in its far
#' tails, and the few draws there would leave the proposal, and then the next posterior, too narrow.
#' @param log_target Function of a matrix of parameters.
#' @param de The posterior's estimator.
#' @param context Matrix of one row: its observation.
#' @param session List from `session_spec()`.
#' @return A list of `candidates()` and the target's `mass`.
#' @noRd
fit_envelope <- function(log_target, de, context, session) {
  weighted_draws <- function() {
    theta <- engine_draw(de, context, proposal_batch, session$options)
    theta[!finite_rows(theta), ] <- 0
    log_weight <- log_target(theta) - engine_log_density(de, theta, context, session$options)
    list(theta = theta, log_weight = replace(log_weight, !is.finite(log_weight), -Inf))
  }
  effective_share <- function(weight) mean(weight)^2 / mean(weight^2)

  domain <- de$transforms$domain
  net <- network_spec("mdn", hidden = 8)
  training <- training_spec(max_epochs = 40, lr = 0.02)
  session$verbose <- FALSE
  for (step in 0:12) {
    batch <- weighted_draws()
    top <- max(batch$log_weight)
    if (top == -Inf) abort_proposal(0, 1)
    weight <- exp(batch$log_weight - top)
    if (step == 12 || (step > 0 && effective_share(weight) > 0.2)) break
    # Tempered weights move the envelope as far as this batch can support.
    while (effective_share(weight) < 0.25 * mean(weight > 0)) weight <- weight^0.85
    rows <- sample.int(proposal_batch, 4000, replace = TRUE, prob = weight)
    cases <- list(targets = batch$theta[rows, , drop = FALSE], context = matrix(0, length(rows)))
    de <- fit_estimator(domain, cases, net, training, session, "Fitting the proposal")
    context <- matrix(0)
  }

  # A cap below the largest weight loses 2% of the target, at its edges, and saves many candidates.
  sorted <- sort(weight, decreasing = TRUE)
  lost <- cumsum(sorted) - seq_along(sorted) * sorted
  log_cap <- top + log(min(sorted[lost <= 0.02 * sum(sorted)]))
  list(
    candidates = function() {
      batch <- weighted_draws()
      list(theta = batch$theta, chance = exp(batch$log_weight - log_cap))
    },
    mass = exp(top) * mean(weight)
  )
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
