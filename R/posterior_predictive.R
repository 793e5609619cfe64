#' Simulate data from a posterior
#'
#' Runs the simulator once on each of `n` posterior draws. If the model suits the data, the
#' observation looks like one of the rows.
#'
#' @param post A [posterior()].
#' @param n Whole number of draws.
#' @param sim_args Named list of further arguments for the simulator. The fit's own fill in any that
#'   are not given here.
#' @inheritParams log_prob
#' @inheritParams simulate_for_sbi
#' @return A matrix with a column for each output, and a row for each run that did not fail. Sets
#'   and series come as a list of matrices, which for series has the attribute `series`.
#'   Covariates are those of the observation.
#' @examples
#' simulator <- function(theta) c(y = rnorm(1, theta))
#' fit <- npe(prior_normal(0), simulator, max_epochs = 20)
#' quantile(posterior_predictive(posterior(fit, x_obs = 1), simulator))
#' @export
posterior_predictive <- function(post, simulator, n = 1000L, x = NULL, sim_args = list(),
                                 x_obs = NULL, seed = NULL,
                                 threads = getOption("neuralsbi.threads", 2)) {
  check_posterior(post)
  check_simulator(simulator, sim_args)
  n <- check_count(n)
  options <- engine_options(threads)
  fit <- post$fit
  observation <- observation_of(post, x = x, x_obs = x_obs)
  check_size(n, max(fit$dim_theta, fit$dim_x), "n")
  with_seed(seed, {
    theta <- plain_draws(post, observation, n, options)
    covariates <- draw_covariates(observed_covariates(fit, observation), n)
    data <- plain_data(resimulate(fit, simulator, theta, sim_args, covariates)$x)
    if (reads_series(fit)) attr(data, "series") <- TRUE
    data
  })
}

#' Run a simulator as it ran for a fit
#' @param fit A fit.
#' @param simulator Function.
#' @param theta Matrix.
#' @param sim_args Named list.
#' @param covariates Matrix with a row for each, or `NULL`.
#' @noRd
resimulate <- function(fit, simulator, theta, sim_args, covariates) {
  run_simulator(
    expect_sequences(simulator, reads_sequences(fit)), theta,
    inherit_sim_args(sim_args, fit, simulator), covariates = covariates
  )
}
