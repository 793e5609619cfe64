#' Find a posterior's mode
#'
#' Climbs the density from the best few of `n_init` draws. The search stays within the range of the
#' draws, because a learned density is not to be trusted beyond them. The result is the same every
#' time, and your random stream is untouched.
#'
#' @param post A [posterior()].
#' @param n_init Whole number of draws to choose the starting points from.
#' @inheritParams log_prob
#' @return A numeric vector with the parameters' names, within the prior's support.
#' @examples
#' fit <- npe(prior_normal(c(mu = 0)), function(mu) rnorm(1, mu), max_epochs = 20)
#' map_estimate(posterior(fit, x_obs = 1))
#' @export
map_estimate <- function(post, x = NULL, n_init = 1000L, x_obs = NULL,
                         threads = getOption("neuralsbi.threads", 8)) {
  post <- ensure_posterior(post)
  n_init <- ensure_count(n_init, max = 1e6)
  options <- engine_options(threads)
  fit <- post$fit
  observation <- observation_of(post, x = x, x_obs = x_obs)
  domain <- prior_domain(post$prior)
  density <- log_density_of(post, observation, options)
  draws <- with_fixed_stream(plain_draws(post, observation, max(n_init, 1000L), options))
  ranked <- order(density(draws[seq_len(n_init), , drop = FALSE]), decreasing = TRUE)
  peaks <- lapply(utils::head(ranked, 3), function(row) {
    climb(density, draws[row, ], draws, domain)
  })
  candidates <- rbind(do.call(rbind, peaks), draws[ranked[1], ])
  stats::setNames(candidates[which.max(density(candidates)), ], fit$param_names)
}

#' Climb a log-density over the continuous parameters, within the range of some draws
#' @param density Function of a matrix of parameters.
#' @param start Numeric vector.
#' @param draws Matrix, which also sets the scale of the steps.
#' @param domain List of margins.
#' @noRd
climb <- function(density, start, draws, domain) {
  scale <- apply(draws, 2, stats::IQR)
  free <- which(level_counts(domain) == 0 & scale > 0 & is.finite(scale))
  height <- density(rbind(start))
  if (length(free) == 0 || !is.finite(height)) {
    return(start)
  }
  ends <- apply(draws[, free, drop = FALSE], 2, range)
  limits <- t((t(ends) - start[free]) / scale[free])
  simplex <- vapply(domain, `[[`, numeric(1), "simplex")

  # Each column of `steps` is a move from the start, in interquartile ranges.
  position <- function(steps) {
    theta <- matrix(start, NCOL(steps), length(start), byrow = TRUE)
    theta[, free] <- t(pmin(pmax(start[free] + scale[free] * cbind(steps), ends[1, ]), ends[2, ]))
    for (shares in split(which(simplex > 0), simplex[simplex > 0])) {
      theta[, shares] <- theta[, shares] / rowSums(theta[, shares, drop = FALSE])
    }
    theta
  }
  # L-BFGS-B needs finite values outside the support.
  drop_from_start <- function(steps) pmin(height - density(position(steps)), 100)
  # The steps are wide because the network computes in float32, and go in one batch.
  gradient <- function(step) {
    nudges <- diag(0.005, length(free))
    sides <- matrix(drop_from_start(cbind(step + nudges, step - nudges)), ncol = 2)
    (sides[, 1] - sides[, 2]) / 0.01
  }
  best <- stats::optim(
    numeric(length(free)), drop_from_start, gradient,
    method = "L-BFGS-B", lower = limits[1, ], upper = limits[2, ], control = list(factr = 1e9)
  )
  position(best$par)[1, ]
}
