#' Test coverage with random points
#'
#' TARP (Lemos et al., 2023) checks all parameters together, and needs no density. For each data set
#' it draws a reference point, and counts the posterior draws that are nearer to it than the truth
#' is. If the fit is right, that share is uniform, and the coverage curve is the diagonal.
#'
#' Distances are in units of the prior's central 98% range, so the parameters' units do not matter.
#' The references do not depend on the data, so a fit that returns the prior passes. [diagnose()]
#' catches that.
#'
#' @inheritSection sbc MCMC
#' @inheritSection sbc Failed simulations
#' @inheritParams sbc
#' @param n_tarp Whole number of data sets. By default all of `simulations` are used. A smaller
#'   number takes a random subset.
#' @param references String: draw the reference points from a `"uniform"` distribution on that
#'   range, or from the `"prior"`.
#' @return A list of class `nsbi_tarp`, which [plot_tarp()] draws:
#' * `coverage_values`: each data set's share of nearer draws. To make it continuous, it is
#'   `(count + U) / (n_posterior_samples + 1)`, with `U` uniform on (0, 1).
#' * `levels`, `ecp`: credibility levels from 0 to 1, and the coverage at each.
#' * `p_value`: of the test of uniformity that [sbc()] describes.
#' * `n_tarp`, `n_dropped`: the numbers of data sets kept and dropped.
#' * `n_posterior_samples`, `references`, `n_obs`: as given.
#' @references Lemos, P., Coogan, A., Hezaveh, Y. and Perreault-Levasseur, L. (2023). Sampling-based
#'   accuracy testing of posterior estimators for general inference. *ICML*, PMLR 202.
#' @examples
#' task <- task_gaussian_linear(dim = 3)
#' fit <- npe(task$prior, task$simulator, density_estimator = "linear_gaussian", seed = 1)
#' tarp(fit, task$simulator, seed = 1)
#' @export
tarp <- function(fit, simulator = NULL, prior = fit$prior, n_tarp = 200L,
                 n_posterior_samples = 1000L, references = c("uniform", "prior"),
                 sim_args = list(), seed = NULL, ..., n_obs = 1L, simulations = NULL,
                 threads = getOption("neuralsbi.threads", 8)) {
  post <- ensure_amortised(checked_posterior(fit, ..., prior = prior))
  n_draws <- ensure_draws_each(n_posterior_samples, post$fit)
  references <- ensure_choice(references, c("uniform", "prior"))
  options <- engine_options(threads)
  get_data_sets <- data_set_source(
    post$fit, simulator, sim_args, simulations, n_tarp, missing(n_tarp), n_obs, 1, prior
  )
  with_own_stream(seed, {
    data_sets <- get_data_sets()
    figures <- tarp_figures(post$fit, prior, references)
    new_tarp(reduce_data_sets(post, data_sets, n_draws, options, figures), n_draws, references)
  })
}

#' A function that ranks a batch's truths by their distance from random points
#' @param fit A fit.
#' @param prior A prior.
#' @param references String.
#' @noRd
tarp_figures <- function(fit, prior, references) {
  draw_prior <- function(n) as_parameters(sample_prior(prior, n), prior, fit$param_names)
  # The range comes from new prior draws, because a reference must not depend on its truth.
  box <- apply(draw_prior(2000), 2, function(values) {
    ends <- stats::quantile(values, c(0.01, 0.99), names = FALSE)
    if (ends[1] < ends[2]) ends else range(values)
  })
  width <- ifelse(box[1, ] < box[2, ], box[2, ] - box[1, ], Inf)
  function(batch) {
    n <- nrow(batch$theta)
    points <- if (references == "prior") draw_prior(n)
    distances <- 0
    for (j in which(is.finite(width))) {
      point <- if (references == "prior") points[, j] else box[1, j] + width[j] * stats::runif(n)
      distances <- distances + ((batch$values[[j]] - point) / width[j])^2
    }
    list(tarp_ranks = cbind(engine_rank_first(array(distances, dim(batch$values[[1]])))))
  }
}

#' Assemble the result of `tarp()`
#' @param data_sets List of data sets, with the figures of `tarp_figures()`.
#' @param n_draws Integer.
#' @param references String.
#' @noRd
new_tarp <- function(data_sets, n_draws, references) {
  values <- rank_fractions(c(data_sets$tarp_ranks), n_draws)
  levels <- seq(0, 1, by = 0.05)
  structure(
    list(
      coverage_values = values, levels = levels, ecp = stats::ecdf(values)(levels),
      n_tarp = length(values), n_dropped = data_sets$n_dropped, n_posterior_samples = n_draws,
      references = references, n_obs = data_sets$n_obs, p_value = uniformity_test(values)
    ),
    class = "nsbi_tarp"
  )
}

#' @export
print.nsbi_tarp <- function(x, ...) {
  print_fields("<nsbi_tarp> TARP coverage test", c(
    `data sets` = format_kept(x$n_tarp, x$n_dropped, x$n_obs), draws = big(x$n_posterior_samples),
    references = x$references, `largest gap` = sprintf("%.3f", max(abs(x$ecp - x$levels))),
    `p-value` = format_p(x$p_value)
  ))
  invisible(x)
}
