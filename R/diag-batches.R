# Posterior draws for many data sets, made a batch at a time so that they are never all in memory.
# A batch is a list of data sets (see diag-data-sets.R) with the further field `values`. That has a
# matrix for each parameter, with a row for each data set: first the truth, and then the draws.

#' Validate the number of posterior draws for each data set
#' @param n_posterior_samples The argument's value, of any type.
#' @param fit A fit.
#' @param least Integer.
#' @noRd
ensure_draws_each <- function(n_posterior_samples, fit, least = 1) {
  ensure_count(n_posterior_samples, least, floor(1e8 / fit$dim_theta))
}

#' Draw from the posterior of every data set, and keep only what `reduce` makes of the draws
#' @param post A posterior from `checked_posterior()`.
#' @param data_sets List of data sets.
#' @param n_draws Integer: the draws for each.
#' @param options List from `engine_options()`.
#' @param reduce Function of a batch. It gives a named list of matrices with a row for each data
#'   set.
#' @return The data sets that could be sampled, with those matrices as further fields.
#' @noRd
reduce_data_sets <- function(post, data_sets, n_draws, options, reduce) {
  post <- unseen_by(post, data_sets)
  n <- nrow(data_sets$theta)
  rows <- max(n_draws, post$control$n_chains)
  size <- max(1, min(1000, floor(2^20 / (rows * ncol(data_sets$theta)))))
  reduce_from <- function(done, report) {
    batch <- load_data_sets(take_data_sets(data_sets, (done + 1):min(n, done + size)))
    n_sets <- nrow(batch$theta)
    draws <- draw_sets(post, batch$x, n_draws, options, n_sets, function(more) report(done + more))
    sampled <- attr(draws, "sampled") %||% seq_len(n_sets)
    batch <- take_data_sets(batch, sampled)
    batch$values <- lapply(seq_len(ncol(batch$theta)), function(j) {
      matrix(c(batch$theta[, j], draws[, j]), ncol = 1 + n_draws)
    })
    report(min(n, done + size))
    list(
      sampled = done + sampled, unmixed = attr(draws, "unmixed"),
      figures = if (length(sampled) > 0) reduce(batch)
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

#' Warn if thinning left many data sets' draws far from independent
#' @param unmixed Logical for each data set, or `NULL` without MCMC.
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
#' @noRd
batch_points <- function(batch, i) {
  points <- vapply(batch$values, function(values) values[i, ], numeric(ncol(batch$values[[1]])))
  name_columns(points, colnames(batch$theta))
}

#' Apply a function to each parameter's values, and bind the results as columns
#' @param batch A batch.
#' @param f Function of a matrix.
#' @noRd
by_parameter <- function(batch, f) {
  do.call(cbind, lapply(batch$values, f))
}
