#' Benchmark problems
#'
#' Four problems from the sbibm benchmark (Lueckmann et al., 2021), for trying out methods.
#'
#' * `task_gaussian_linear()`: a normal prior and normal noise, with an exact posterior.
#' * `task_two_moons()`: two parameters, whose posterior is two thin crescents.
#' * `task_slcp()`: five parameters that set the mean and covariance of four points in the plane.
#'   The posterior has four modes.
#' * `task_sir()`: the contact and recovery rates of an epidemic. The outputs are the shares
#'   infected in samples of the population, at evenly spaced days from day 0.
#'
#' @param dim Whole number of parameters, and of outputs.
#' @param prior_var,noise_var Positive numbers: the variances of the prior and of the noise.
#' @param N Number above 1: the size of the population, of whom one is infected at first.
#' @param days Positive number: the latest day that may be sampled.
#' @param n_points Whole number of days sampled.
#' @param n_obs_draws Whole number of people in each sample.
#' @return A list of class `nsbi_task`:
#' * `name`, `prior`, `simulator`.
#' * `dim_theta`, `dim_x`: the numbers of parameters and outputs.
#' * `reference_posterior`: for `task_gaussian_linear()`, a function of `x_obs` and `n` that gives
#'   exact draws. Otherwise `NULL`.
#' @inherit c2st references
#' @examples
#' task <- task_gaussian_linear(dim = 2)
#' fit <- npe(task$prior, task$simulator, density_estimator = "linear_gaussian")
#' x_obs <- c(0.3, -0.2)
#' c2st(task$reference_posterior(x_obs, 1000), sample(posterior(fit, x_obs), 1000))$accuracy
#'
#' for (task in list(task_two_moons(), task_slcp(), task_sir())) {
#'   str(simulate_for_sbi(task$simulator, task$prior, 5)$x)
#' }
#' @name tasks
NULL

#' @rdname tasks
#' @export
task_gaussian_linear <- function(dim = 10L, prior_var = 0.1, noise_var = 0.1) {
  dim <- ensure_count(dim, max = 1e4)
  shrinkage <- ensure_positive(prior_var) / (prior_var + ensure_positive(noise_var))
  new_task(
    "gaussian_linear", prior_normal(rep(0, dim), sqrt(prior_var)), dim,
    simulator = function(theta) stats::rnorm(dim, theta, sqrt(noise_var)),
    reference_posterior = function(x_obs, n = 10000L) {
      x_obs <- as_table(x_obs, "x_obs", dim)
      if (nrow(x_obs) > 1) abort("{.arg x_obs} must be one row, not {nrow(x_obs)}.")
      sample_prior(prior_normal(shrinkage * as.vector(x_obs), sqrt(shrinkage * noise_var)), n)
    }
  )
}

#' @rdname tasks
#' @export
task_two_moons <- function() {
  new_task("two_moons", prior_uniform(c(-1, -1), c(1, 1)), 2L, function(theta) {
    angle <- stats::runif(1, -pi / 2, pi / 2)
    radius <- stats::rnorm(1, 0.1, 0.01)
    shift <- c(-abs(theta[[1]] + theta[[2]]), theta[[2]] - theta[[1]]) / sqrt(2)
    radius * c(cos(angle), sin(angle)) + c(0.25, 0) + shift
  })
}

#' @rdname tasks
#' @export
task_slcp <- function() {
  new_task("slcp", prior_uniform(rep(-3, 5), rep(3, 5)), 8L, function(theta) {
    sds <- sqrt(c(theta[[3]], theta[[4]])^4 + 1e-6)
    correlation <- tanh(theta[[5]]) * (theta[[3]] * theta[[4]])^2 / prod(sds)
    first <- stats::rnorm(4)
    second <- correlation * first + sqrt(1 - correlation^2) * stats::rnorm(4)
    as.vector(rbind(theta[[1]] + sds[1] * first, theta[[2]] + sds[2] * second))
  })
}

#' @rdname tasks
#' @export
task_sir <- function(N = 1e6, days = 160, n_points = 10L, n_obs_draws = 1000L) { # nolint
  if (ensure_positive(N) <= 1) abort_argument(N, "above 1", "N")
  n_points <- ensure_count(n_points, min = 2, max = max_outputs)
  n_obs_draws <- ensure_count(n_obs_draws)
  gap <- ensure_positive(days) / (n_points - 1)
  if (gap > 1) gap <- floor(gap)
  prior <- prior_lognormal(log(c(0.4, 0.125)), c(0.5, 0.2))
  new_task("sir", prior, n_points, function(theta) {
    infected <- solve_sir(theta[[1]], theta[[2]], 1 / N, gap, n_points)
    stats::rbinom(n_points, n_obs_draws, pmin(infected, 1)) / n_obs_draws
  })
}

#' The share infected in an SIR epidemic
#'
#' Fourth-order Runge-Kutta on the logarithms of the shares, which keeps them positive.
#' @param beta,gamma Numbers: the contact and recovery rates.
#' @param initial Number: the share infected at time 0.
#' @param gap Number: the time between results.
#' @param n_points Integer: the number of results, from time 0.
#' @noRd
solve_sir <- function(beta, gamma, initial, gap, n_points) {
  steps <- ceiling(gap / min(0.5, 0.25 / beta))
  h <- gap / steps
  rates <- c(-beta, beta)
  recovery <- c(0, gamma)
  state <- log(c(1 - initial, initial))
  infected <- rep(initial, n_points)
  for (point in 2:n_points) {
    for (step in seq_len(steps)) {
      k1 <- rates * exp(state)[2:1] - recovery
      k2 <- rates * exp(state + h / 2 * k1)[2:1] - recovery
      k3 <- rates * exp(state + h / 2 * k2)[2:1] - recovery
      k4 <- rates * exp(state + h * k3)[2:1] - recovery
      state <- state + h / 6 * (k1 + 2 * (k2 + k3) + k4)
    }
    infected[point] <- exp(state[2])
  }
  infected
}

#' Assemble a task
#' @param name String.
#' @param prior A prior.
#' @param dim_x Integer.
#' @param simulator Function.
#' @param reference_posterior Function or `NULL`.
#' @noRd
new_task <- function(name, prior, dim_x, simulator, reference_posterior = NULL) {
  structure(
    list(
      name = name, prior = prior, simulator = simulator, dim_theta = prior$dim, dim_x = dim_x,
      reference_posterior = reference_posterior
    ),
    class = "nsbi_task"
  )
}

#' @export
print.nsbi_task <- function(x, ...) {
  print_fields(paste("<nsbi_task>", x$name), c(
    parameters = x$dim_theta, outputs = x$dim_x,
    `exact posterior` = if (is.null(x$reference_posterior)) "no" else "yes"
  ))
  invisible(x)
}
