# The drift-diffusion model of a choice and its response time.

prior <- prior_uniform(c(drift = -2, gap = 0.5, start = 0.3, delay = 0.2), c(2, 2, 0.7, 0.8))

# Small steps, with the chance that the path crossed a boundary between two of them.
simulator <- vectorized(function(theta, dt = 5e-4) {
  position <- theta[, "start"] * theta[, "gap"]
  result <- cbind(choice = rep(NA_real_, nrow(theta)), time = NA_real_)
  running <- seq_len(nrow(theta))
  time <- dt / 2
  while (length(running) > 0) {
    gap <- theta[running, "gap"]
    moved <- position + rnorm(length(running), theta[running, "drift"] * dt, sqrt(dt))
    chance <- runif(length(running))
    upper <- chance < exp(-2 * (gap - position) * (gap - moved) / dt)
    ended <- upper | chance < exp(-2 * position * moved / dt)
    result[running[ended], ] <- cbind(upper[ended], time + theta[running[ended], "delay"])
    running <- running[!ended]
    position <- moved[!ended]
    time <- time + dt
  }
  result
})

list(prior = prior, simulator = simulator)
