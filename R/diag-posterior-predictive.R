#' Simulate data from a posterior
#'
#' Runs the simulator once on each of `n` posterior draws. If the model suits the data, the
#' observation looks like one of the rows.
#'
#' @param post A [posterior()]. For a multilevel model, see [predict.nsbi_multilevel()].
#' @param n Whole number of draws.
#' @param sim_args Named list of further arguments for the simulator. The fit's own fill in any that
#'   are not given here.
#' @inheritParams log_prob
#' @inheritParams simulate_for_sbi
#' @return A matrix with a column for each output, and a row for each run that did not fail. Sets
#'   and series come as a list of matrices, which for series has the attribute `series`.
#'   Covariates are those of the observation. If it has several trials, the rows go through their
#'   covariates in turn, and a run that fails is repeated, so that the design stays as observed.
#' @examples
#' simulator <- function(theta) c(y = rnorm(1, theta))
#' fit <- npe(prior_normal(0), simulator, max_epochs = 20)
#' quantile(posterior_predictive(posterior(fit, x_obs = 1), simulator))
#' @export
posterior_predictive <- function(post, simulator, n = 1000L, x = NULL, sim_args = list(),
                                 x_obs = NULL, seed = NULL,
                                 threads = getOption("neuralsbi.threads", 8)) {
  if (missing(post)) ensure_posterior(post)
  UseMethod("posterior_predictive")
}

#' @export
posterior_predictive.default <- function(post, simulator, n = 1000L, x = NULL, sim_args = list(),
                                         x_obs = NULL, seed = NULL,
                                         threads = getOption("neuralsbi.threads", 8)) {
  post <- ensure_posterior(post)
  ensure_simulator(simulator, sim_args)
  n <- ensure_count(n)
  options <- engine_options(threads)
  fit <- post$fit
  observation <- observation_of(post, x = x, x_obs = x_obs)
  ensure_size(n, max(fit$dim_theta, fit$dim_x), "n")
  with_seed(seed, {
    theta <- plain_draws(post, observation, n, options)
    design <- observed_design(fit, observation)
    data <- plain_data(if (NROW(design) > 1) {
      replicate_design(fit, simulator, theta, sim_args, design)
    } else {
      runs <- resimulate(fit, simulator, theta, sim_args, draw_covariates(design, n))
      if (are_sources(runs$x)) conform_data(fit$form, runs$x, "simulator") else runs$x
    })
    if (fit$form$is_ordered) attr(data, "series") <- TRUE
    data
  })
}

#' Simulate one row from each row of parameters, going through the observed covariates in turn
#' @param design Matrix from `observed_design()`.
#' @inheritParams resimulate
#' @noRd
replicate_design <- function(fit, simulator, theta, sim_args, design) {
  n_obs <- nrow(design)
  # A last, partial turn takes a random subset, because the observation may be sorted.
  rows <- c(
    rep(seq_len(n_obs), nrow(theta) %/% n_obs), sort(sample.int(n_obs, nrow(theta) %% n_obs))
  )
  x <- simulate_rows(fit, simulator, sim_args, theta, design[rows, , drop = FALSE], retry = TRUE)
  kept <- finite_rows(x)
  if (!all(kept)) warn_dropped(sum(!kept), sum(kept))
  x[kept, , drop = FALSE]
}
