#' Draw from the posteriors of many data sets
#'
#' @param fit A fit from [npe()].
#' @param x_obs The data sets: the rows of a numeric matrix or [data frame][data-input], or the
#'   elements of a list. [Sets and series][data-forms] come as a list.
#' @param n Whole number of draws for each.
#' @inheritParams npe
#' @return An array of data set by draw by parameter. Its first dimension has the names of the list
#'   or the rows, and its last has the parameters'.
#' @examples
#' fit <- npe(prior_normal(c(mu = 0)), function(mu) rnorm(1, mu), max_epochs = 20)
#' draws <- sample_batch(fit, list(low = -1, middle = 0, high = 2), n = 500)
#' apply(draws, c(1, 3), mean)
#' @export
sample_batch <- function(fit, x_obs, n = 1000, seed = NULL,
                         threads = getOption("neuralsbi.threads", 2)) {
  ensure_fit(ensure_class(fit, "nsbi_npe", "a fit from `npe()`"))
  n <- ensure_count(n)
  options <- engine_options(threads)
  sets <- read_data_sets(x_obs, fit, "x_obs")
  ensure_size(as.double(n) * nrow(sets), fit$dim_theta, "n")
  if (is_sequential(fit)) ensure_own_observation(unique(sets), fit, "x_obs")
  ensure_covered(sets, fit, "x_obs")
  warn_if_unusual(fit, sets, "x_obs")
  with_seed(seed, draw_batch(fit, sets, n, options))
}

#' An array of data set by draw by parameter
#' @param sets Matrix of rows or of sequences.
#' @inheritParams draw_posterior
#' @noRd
draw_batch <- function(fit, sets, n, options) {
  draws <- engine_draw(fit$de, as_context(sets, fit, options), n, options)
  rejected <- which(!is_acceptable(fit, draws))
  for (rows in split(rejected, (rejected - 1) %% nrow(sets))) {
    set <- sets[(rows[1] - 1) %% nrow(sets) + 1, , drop = FALSE]
    draws[rows, ] <- draw_posterior(fit, set, length(rows), options)
  }
  dim(draws) <- c(nrow(sets), n, fit$dim_theta)
  dimnames(draws) <- list(rownames(sets), NULL, fit$param_names)
  draws
}
