# Posterior draws for many data sets, made a batch at a time so that they are never all in memory.
# A batch is a list of data sets (see diag-data-sets.R) with the further field `values`. That has a
# matrix for each parameter, with a row for each data set: first the truth, and then the draws.

#' The posterior, with no observation yet, that a check applies to each simulated data set
#' @param fit,prior The arguments' values, of any type.
#' @param ... Arguments for `posterior()`.
#' @noRd
trial_posterior <- function(fit, prior, ...) {
  if (is_sequential(ensure_fit(fit))) {
    abort(c(
      "{.arg fit} was trained for one observation, so it cannot be checked over the whole prior.",
      i = "Use {.fn diagnose}, {.fn posterior_predictive} or {.fn misspecification_test}."
    ), c("nsbi_sequential_fit", "nsbi_input_error"))
  }
  if (ensure_prior(prior)$dim != fit$dim_theta) {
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
  # With `thin = 0` the engine chooses the thinning by a pilot run, which also serves as warm-up.
  needs_little <- post$sampler == "slice" && post$control$init_strategy == "resample"
  defaults <- list(sampler = post$sampler, thin = 0L, warmup = if (needs_little) 10L)
  unset <- setdiff(names(Filter(length, defaults)), intersect(...names(), c("thin", "warmup")))
  post$batch_control <- utils::modifyList(post$control, defaults[unset])
  post
}

#' Validate the number of draws for each data set
#' @param n_posterior_samples The argument's value, of any type.
#' @param fit A fit.
#' @param least Integer.
#' @noRd
ensure_trial_draws <- function(n_posterior_samples, fit, least = 1) {
  ensure_count(n_posterior_samples, least, floor(1e8 / fit$dim_theta))
}

#' Draw from the posterior of every data set, and keep only what `reduce` makes of the draws
#' @param post A posterior from `trial_posterior()`.
#' @param data_sets List of data sets.
#' @param n_draws Integer: the draws for each.
#' @param options List from `engine_options()`.
#' @param reduce Function of a batch. It gives a named list of matrices with a row for each data
#'   set.
#' @return The data sets that could be sampled, with those matrices as further fields.
#' @noRd
reduce_data_sets <- function(post, data_sets, n_draws, options, reduce) {
  n <- nrow(data_sets$theta)
  rows <- max(n_draws, post$control$n_chains)
  size <- max(1, min(1000, floor(2^20 / (rows * ncol(data_sets$theta)))))
  draw <- if (inherits(post, "nsbi_mcmc_posterior")) draw_trials_mcmc else draw_directly
  reduce_from <- function(done, report) {
    batch <- take_data_sets(data_sets, (done + 1):min(n, done + size))
    drawn <- draw(post, batch, n_draws, options, function(more) report(done + more))
    batch <- take_data_sets(batch, drawn$sampled)
    batch$values <- lapply(seq_len(ncol(batch$theta)), function(j) {
      matrix(c(batch$theta[, j], drawn$draws[, , j]), ncol = 1 + n_draws)
    })
    report(min(n, done + size))
    list(
      sampled = done + drawn$sampled, unmixed = drawn$unmixed,
      figures = if (length(drawn$sampled) > 0) reduce(batch)
    )
  }
  parts <- keeping(as_simulations(data_sets), with_progress_bar(n, "Checking", function(report) {
    lapply(seq(0, n - 1, by = size), reduce_from, report)
  }))
  gather <- function(field) lapply(parts, `[[`, field)
  lost <- !seq_len(n) %in% unlist(gather("sampled"))
  if (all(lost)) {
    abort("The fit gives none of the simulated data any likelihood. Check {.arg simulator}.",
          "nsbi_sampling_error")
  }
  warn_unmixed_batches(unlist(gather("unmixed")))
  figures <- do.call(Map, c(list(rbind), Filter(length, gather("figures"))))
  c(drop_data_sets(data_sets, lost, "have no likelihood under the fit"), figures)
}

#' Independent draws for a batch of data sets
#' @param report Function to call with the number of data sets done.
#' @inheritParams reduce_data_sets
#' @return A list: the numbers of the data sets `sampled`, their `draws` as an array of data set by
#'   draw by parameter, and for MCMC whether each is `unmixed`.
#' @noRd
draw_directly <- function(post, data_sets, n_draws, options, report) {
  draws <- draw_batch(post$fit, data_sets$x, n_draws, options)
  list(sampled = seq_len(nrow(draws)), draws = draws)
}

#' Draws by MCMC for a batch of data sets
#' @inheritParams draw_directly
#' @noRd
draw_trials_mcmc <- function(post, data_sets, n_draws, options, report) {
  control <- post$batch_control
  control$n_draws <- ceiling(n_draws / control$n_chains)
  pool <- sample_prior(post$prior, control$n_pool)
  target <- sampler_target(post, data_sets$x, pool)
  runs <- engine_mcmc_batch(target, data_sets$n_obs, pool, control, report, options)
  sampled <- which(vapply(runs, function(run) nrow(run$theta) > 0, logical(1)))

  # The chains take turns, so that neighbouring draws are independent.
  by_turn <- order(rep(seq_len(control$n_draws), control$n_chains))[seq_len(n_draws)]
  draws <- array(0, c(length(sampled), n_draws, ncol(pool)))
  for (k in seq_along(sampled)) draws[k, , ] <- runs[[sampled[k]]]$theta[by_turn, ]
  list(
    sampled = sampled, draws = draws,
    unmixed = vapply(runs[sampled], `[[`, numeric(1), "autocorrelation") > 0.7
  )
}

#' Warn if thinning left many data sets' draws far from independent
#' @param unmixed Logical vector, or `NULL`.
#' @noRd
warn_unmixed_batches <- function(unmixed) {
  if (sum(unmixed) > 0.1 * length(unmixed)) {
    warn(c(
      "The chains mixed slowly in {sum(unmixed)} of {length(unmixed)} data sets, which can make
       the fit look too narrow.",
      i = "Raise {.arg n_chains}, {.arg thin} or {.arg n_pool}."
    ), "nsbi_unmixed_chains")
  }
}

#' The truth and the draws of one data set of a batch, as rows
#' @param batch A batch.
#' @param i Integer.
#' @param columns Integer vector: which of them.
#' @noRd
batch_points <- function(batch, i, columns = seq_len(ncol(batch$values[[1]]))) {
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
