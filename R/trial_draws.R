# Posterior draws for many trials, a batch at a time, so that memory does not grow with their
# product. A batch is a set of trials with `values`: for each parameter a matrix of a row for each
# trial, whose first column is the truth and whose others are draws.

#' The posterior that a check over the prior tests
#' @param fit,prior The arguments' values, of any type.
#' @param ... Arguments for `posterior()`.
#' @noRd
trial_posterior <- function(fit, prior, ...) {
  if (is_sequential(check_fit(fit))) {
    abort(c(
      "{.arg fit} was trained for one observation, so it cannot be checked over the whole prior.",
      i = "Use {.fn diagnose}, {.fn posterior_predictive} or {.fn misspecification_test}."
    ), c("nsbi_sequential_fit", "nsbi_input_error"))
  }
  if (check_prior(prior)$dim != fit$dim_theta) {
    abort("{.arg prior} must have the fit's {fit$dim_theta} parameter{?s}, not {prior$dim}.")
  }
  if ("x_obs" %in% ...names()) {
    abort("This check simulates its own data, so it takes no {.arg x_obs}. See {.fn lc2st}.")
  }
  if (inherits(fit, "nsbi_npe")) {
    return(posterior(fit, NULL, ...))
  }
  post <- posterior(fit, NULL, ..., prior = if (!identical(prior, fit$prior)) prior)
  if (post$sampler == "stan") {
    abort("{.arg sampler} {.val stan} is too slow for so many data sets. Use {.val nuts}.")
  }
  # The engine chooses a thinning of 0 by a pilot run, which also serves as warm-up.
  needs_little <- post$sampler == "slice" && post$control$init_strategy == "resample"
  defaults <- list(sampler = post$sampler, thin = 0L, warmup = if (needs_little) 10L)
  unset <- setdiff(names(Filter(length, defaults)), intersect(...names(), c("thin", "warmup")))
  post$trial_control <- utils::modifyList(post$control, defaults[unset])
  post
}

#' Check the number of draws for each trial
#' @param n_posterior_samples The argument's value, of any type.
#' @param fit A fit.
#' @param least Integer.
#' @noRd
check_trial_draws <- function(n_posterior_samples, fit, least = 1) {
  check_count(n_posterior_samples, least, floor(1e8 / fit$dim_theta))
}

#' Draw for every trial, and keep only some figures
#' @param post A posterior from `trial_posterior()`.
#' @param trials List of trials.
#' @param n_draws Integer: the draws for each.
#' @param options List from `engine_options()`.
#' @param reduce Function of a batch. It gives a named list of matrices with a row for each trial.
#' @return The trials that could be sampled, with those matrices as further fields.
#' @noRd
reduce_trials <- function(post, trials, n_draws, options, reduce) {
  n <- nrow(trials$theta)
  rows <- max(n_draws, post$control$n_chains)
  size <- max(1, min(1000, floor(2^20 / (rows * ncol(trials$theta)))))
  draw <- if (inherits(post, "nsbi_mcmc_posterior")) draw_trials_mcmc else draw_trials_directly
  reduce_from <- function(done, report) {
    batch <- take_trials(trials, (done + 1):min(n, done + size))
    drawn <- draw(post, batch, n_draws, options, function(more) report(done + more))
    batch <- take_trials(batch, drawn$sampled)
    batch$values <- lapply(seq_len(ncol(batch$theta)), function(j) {
      matrix(c(batch$theta[, j], drawn$draws[, , j]), ncol = 1 + n_draws)
    })
    report(min(n, done + size))
    list(
      sampled = done + drawn$sampled, unmixed = drawn$unmixed,
      figures = if (length(drawn$sampled) > 0) reduce(batch)
    )
  }
  parts <- keeping(as_simulations(trials), with_progress_bar(n, "Checking", function(report) {
    lapply(seq(0, n - 1, by = size), reduce_from, report)
  }))
  gather <- function(field) lapply(parts, `[[`, field)
  lost <- !seq_len(n) %in% unlist(gather("sampled"))
  if (all(lost)) {
    abort("The fit gives none of the simulated data any likelihood. Check {.arg simulator}.",
          "nsbi_sampling_error")
  }
  warn_unmixed_trials(unlist(gather("unmixed")))
  figures <- do.call(Map, c(list(rbind), Filter(length, gather("figures"))))
  c(drop_trials(trials, lost, "have no likelihood under the fit"), figures)
}

#' Independent draws for a batch of trials
#' @param report Function to call with the number of trials done.
#' @inheritParams reduce_trials
#' @return A list: the numbers of the trials `sampled`, their `draws` as an array of trial by draw
#'   by parameter, and for MCMC whether each is `unmixed`.
#' @noRd
draw_trials_directly <- function(post, trials, n_draws, options, report) {
  draws <- draw_batch(post$fit, trials$x, n_draws, options)
  list(sampled = seq_len(nrow(draws)), draws = draws)
}

#' The same by MCMC
#' @inheritParams draw_trials_directly
#' @noRd
draw_trials_mcmc <- function(post, trials, n_draws, options, report) {
  control <- post$trial_control
  control$n_draws <- ceiling(n_draws / control$n_chains)
  pool <- sample_prior(post$prior, control$n_pool)
  target <- engine_target(post, trials$x, pool)
  runs <- engine_mcmc_batch(target, trials$n_obs, pool, control, report, options)
  sampled <- which(vapply(runs, function(run) nrow(run$theta) > 0, logical(1)))

  by_turn <- order(rep(seq_len(control$n_draws), control$n_chains))[seq_len(n_draws)]
  draws <- array(0, c(length(sampled), n_draws, ncol(pool)))
  for (k in seq_along(sampled)) draws[k, , ] <- runs[[sampled[k]]]$theta[by_turn, ]
  list(
    sampled = sampled, draws = draws,
    unmixed = vapply(runs[sampled], `[[`, numeric(1), "autocorrelation") > 0.7
  )
}

#' Warn if thinning left many trials' draws far from independent
#' @param unmixed Logical vector, or `NULL`.
#' @noRd
warn_unmixed_trials <- function(unmixed) {
  if (sum(unmixed) > 0.1 * length(unmixed)) {
    warn(c(
      "The chains mixed slowly in {sum(unmixed)} of {length(unmixed)} trials, which can make the fit
       look too narrow.",
      i = "Raise {.arg n_chains}, {.arg thin} or {.arg n_pool}."
    ), "nsbi_unmixed_chains")
  }
}

#' The truth and the draws of one trial of a batch, as rows
#' @param batch A batch.
#' @param i Integer.
#' @param columns Integer vector: which of them.
#' @noRd
trial_points <- function(batch, i, columns = seq_len(ncol(batch$values[[1]]))) {
  points <- vapply(batch$values, function(values) values[i, columns], numeric(length(columns)))
  name_columns(points, colnames(batch$theta))
}

#' Apply a function to each parameter's values, and bind the results as columns
#' @param batch A batch.
#' @param f Function of a matrix.
#' @noRd
by_parameter <- function(batch, f) {
  do.call(cbind, lapply(batch$values, f))
}
