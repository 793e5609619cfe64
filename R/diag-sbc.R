#' Simulation-based calibration
#'
#' Draws parameters from the prior, simulates a data set from each, and ranks them among the
#' posterior draws for that data set. If the fit is right, the ranks are uniform (Talts et al.,
#' 2018).
#'
#' | Ranks | The posterior is |
#' |---|---|
#' | U-shaped | too narrow |
#' | humped | too wide |
#' | mostly low | biased high |
#' | mostly high | biased low |
#'
#' The test of uniformity turns each rank into `qnorm((rank + U) / (n_posterior_samples + 1))`, with
#' `U` uniform on (0, 1), and combines exact tests of the mean, variance and shape of those scores.
#' So it keeps its level with any number of draws.
#'
#' A fit that returns the prior has uniform ranks too. To expose it, rank a quantity that depends on
#' the data, or use [diagnose()].
#'
#' The rstan package has a function of this name, to which this one hands Stan's models. If you
#' attach rstan after neuralsbi, write `neuralsbi::sbc()`.
#'
#' @section MCMC:
#' Data sets are sampled in parallel, each by its own chains. Unless you give `thin`, a short pilot
#' chain sets it for each data set, up to 10, aiming at an autocorrelation of 0.25. A warning says
#' if it stays above 0.7 in a tenth of the data sets. Unless you give `warmup`, the slice sampler
#' has 10 warmup iterations before the pilot. With a [prior_custom()], whose density is R code, data
#' sets are sampled in turn. The time grows with `n_obs`.
#'
#' @section Failed simulations:
#' A data set in which any simulation fails is dropped, with a warning. That is the right test, as
#' a posterior is conditioned on the success of its runs. For a fit made with
#' `correct_failures = FALSE`, failed runs are repeated instead, as that fit assumes.
#'
#' With an `x_obs` of many rows, nearly every data set may hold a failure. If fewer than 100 are
#' left, and under a quarter, the check learns the chance of success from those runs. It then
#' simulates again, from parameters drawn in proportion to the chance that all their runs succeed,
#' and repeats the failed runs.
#'
#' @section Covariates:
#' In a check with an `x_obs`, each simulated data set has exactly its covariates, row for row.
#' Otherwise they are drawn from those of the training.
#'
#' From `simulations`, the rows with the observed covariates are picked out among those with equal
#' parameters. If `x_obs` is one row and fewer than 100 runs share its covariates, all runs are
#' used, and the covariates count as outputs.
#'
#' @param fit A fit from [npe()], [nle()], [nje()] or [nre()], or its [posterior()]. A posterior
#'   brings its own prior, sampler and observation. For a multilevel model, see
#'   [sbc.nsbi_multilevel()].
#' @param simulator The [simulator][simulate_for_sbi]: a function. It is not needed with
#'   `simulations`. With neither, the check uses the simulations that the fit held out, a tenth by
#'   default. That serves data sets of one row, set or series, and not a sequential fit.
#' @param prior The [prior][priors] to draw from. A posterior sampled by MCMC uses it too. One from
#'   [npe()] cannot, and is calibrated only over the prior that it was trained on.
#' @param n_sbc Whole number of data sets. By default all of `simulations` are used. A smaller
#'   number takes a random subset.
#' @param n_posterior_samples Whole number of posterior draws for each data set.
#' @param sim_args Named list of further arguments for the simulator. The fit's own fill in any that
#'   are not given here.
#' @param seed Whole number that makes the result reproducible, or `NULL`. The seed that trained the
#'   fit gives other simulations here.
#' @param ... Arguments for [posterior()][posterior.nsbi_nle], such as `sampler` or `n_chains`.
#' @param n_obs Whole number of rows in each data set, for fits that take independent trials. Use as
#'   many as you observed, because a likelihood's errors add up over them.
#' @param quantities A `function(theta, x)`, or a named list of them, whose values are ranked too.
#'   `theta` is a named vector, and the result one or more numbers. A [vectorized()] function gets a
#'   matrix of draws, and returns a value or a row for each. `x` is the data set: a vector, or a
#'   matrix if `n_obs` is above 1.
#' @param simulations A list like that of [simulate_for_sbi()], to use in place of new simulations.
#'   They must not have trained the fit. A data set is `n_obs` consecutive rows with equal
#'   parameters.
#' @param joint Flag: rank the posterior density too, for joint [expected_coverage()]?
#' @inheritParams npe
#' @return A list of class `nsbi_sbc`, which [plot_sbc()] and [plot_recovery()] draw:
#' * `ranks`: a matrix of data sets by parameters, and then quantities. A rank counts the draws
#'   below the truth, with ties broken at random.
#' * `uniformity_pvalue`: a p-value for each column.
#' * `joint_ranks`, `n_joint_samples`: the rank of the truth's density among those of this many
#'   draws, which is at most 250. They are `NULL` if `joint` is `FALSE`.
#' * `theta`: the true parameters.
#' * `data_averaged`: one posterior draw for each data set. These should be distributed as `theta`
#'   is.
#' * `estimates`: matrices of each posterior's `mean`, `sd`, `q5`, `q50` and `q95`.
#' * `n_sbc`, `n_dropped`: the numbers of data sets kept and dropped.
#' * `n_posterior_samples`, `n_obs`: as given.
#' @references Talts, S., Betancourt, M., Simpson, D., Vehtari, A. and Gelman, A. (2018). Validating
#'   Bayesian inference algorithms with simulation-based calibration. arXiv:1804.06788.
#' @examples
#' simulator <- function(mu) c(y = rnorm(1, mu))
#' fit <- npe(prior_normal(c(mu = 0)), simulator, density_estimator = "linear_gaussian", seed = 1)
#' error <- function(theta, x) abs(theta[["mu"]] - x[["y"]])
#' sbc(fit, simulator, n_posterior_samples = 100, quantities = list(error = error), seed = 1)
#' @export
sbc <- function(fit, ...) {
  if (is_for_rstan(fit)) {
    return(hand_over(quote(rstan::sbc)))
  }
  if (missing(fit)) checked_fit(fit)
  UseMethod("sbc", fit)
}

#' @rdname sbc
#' @export
sbc.default <- function(fit, simulator = NULL, prior = fit$prior, n_sbc = 200L,
                        n_posterior_samples = 1000L, sim_args = list(), seed = NULL, ...,
                        n_obs = 1L, quantities = NULL, simulations = NULL, joint = TRUE,
                        threads = getOption("neuralsbi.threads", 8)) {
  post <- ensure_amortised(checked_posterior(fit, ..., prior = prior))
  n_draws <- ensure_draws_each(n_posterior_samples, post$fit)
  quantities <- ensure_quantities(quantities)
  ensure_flag(joint)
  options <- engine_options(threads)
  get_data_sets <- data_set_source(
    post$fit, simulator, sim_args, simulations, n_sbc, missing(n_sbc), n_obs, 1, prior
  )
  with_own_stream(seed, {
    data_sets <- reduce_data_sets(post, get_data_sets(), n_draws, options, function(batch) {
      sbc_figures(post, batch, quantities, joint, options)
    })
    new_sbc(data_sets, n_draws)
  })
}

# A density can cost far more than a draw, and coverage needs no finer ranks.
max_joint_draws <- 250L

#' The ranks and posterior summaries that `sbc()` keeps of a batch
#' @param post A posterior.
#' @param batch A batch: see diag-batches.R.
#' @param quantities List of functions.
#' @param joint Flag.
#' @param options List from `engine_options()`.
#' @noRd
sbc_figures <- function(post, batch, quantities, joint, options) {
  ranks <- name_columns(by_parameter(batch, engine_rank_first), colnames(batch$theta))
  if (length(quantities) > 0) ranks <- cbind(ranks, quantity_ranks(quantities, batch))
  Filter(length, list(
    ranks = ranks,
    data_averaged = by_parameter(batch, function(values) values[, 2]),
    summaries = by_parameter(batch, function(values) {
      engine_summarise_rows(values[, -1, drop = FALSE], c(0.05, 0.5, 0.95), options)
    }),
    joint_ranks = if (joint) cbind(density_ranks(post, batch, options))
  ))
}

#' The rank of each truth's posterior density among those of its draws
#' @inheritParams sbc_figures
#' @noRd
density_ranks <- function(post, batch, options) {
  columns <- seq_len(min(ncol(batch$values[[1]]), 1 + max_joint_draws))
  points <- by_parameter(batch, function(values) c(t(values[, columns, drop = FALSE])))
  densities <- log_density_of(unseen_by(post, batch), batch$x, options, nrow(batch$theta))(points)
  # Equal points must tie, whatever the rounding.
  engine_rank_first(matrix(round(densities, 6), ncol = length(columns), byrow = TRUE))
}

#' Assemble the result of `sbc()`
#' @param data_sets List of data sets, with the figures of `sbc_figures()`.
#' @param n_draws Integer.
#' @noRd
new_sbc <- function(data_sets, n_draws) {
  named <- function(table) name_columns(table, colnames(data_sets$theta))
  estimates <- lapply(c(mean = 1, sd = 2, q5 = 3, q50 = 4, q95 = 5), function(k) {
    named(data_sets$summaries[, seq(k, ncol(data_sets$summaries), by = 5), drop = FALSE])
  })
  structure(
    list(
      ranks = data_sets$ranks,
      uniformity_pvalue = apply(rank_fractions(data_sets$ranks, n_draws), 2, uniformity_test),
      n_sbc = nrow(data_sets$theta), n_posterior_samples = n_draws, n_dropped = data_sets$n_dropped,
      n_obs = data_sets$n_obs, joint_ranks = c(data_sets$joint_ranks),
      n_joint_samples = if (!is.null(data_sets$joint_ranks)) min(n_draws, max_joint_draws),
      theta = data_sets$theta, data_averaged = named(data_sets$data_averaged), estimates = estimates
    ),
    class = "nsbi_sbc"
  )
}

#' Read the result of a check, or take it from that of `diagnose()`
#' @param result The argument's value, of any type.
#' @param check String: `"sbc"` or `"tarp"`.
#' @noRd
as_result <- function(result, check) {
  if (!missing(result) && inherits(result, "nsbi_diagnosis")) result <- result[[check]] %||% result
  expected <- paste0("the result of `", check, "()`")
  ensure_class(result, paste0("nsbi_", check), expected, paste0(check, "_result"))
}

#' @export
print.nsbi_sbc <- function(x, ...) {
  print_fields("<nsbi_sbc> Simulation-based calibration", c(
    `data sets` = format_kept(x$n_sbc, x$n_dropped, x$n_obs), draws = big(x$n_posterior_samples)
  ))
  coverage <- as.matrix(expected_coverage(x, c(0.5, 0.9))[-1])
  print(data.frame(
    `uniformity p` = format_p(x$uniformity_pvalue), `50% covers` = sprintf("%.2f", coverage[1, ]),
    `90% covers` = sprintf("%.2f", coverage[2, ]), row.names = make.unique(filled_names(x$ranks)),
    check.names = FALSE
  ))
  invisible(x)
}
