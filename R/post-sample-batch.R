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
  fit <- ensure_fit(ensure_class(fit, "nsbi_npe", "a fit from `npe()`"))
  n <- ensure_count(n)
  options <- engine_options(threads)
  sets <- read_data_sets(fit$form, x_obs, "x_obs")
  ensure_size(as.double(n) * nrow(sets), fit$dim_theta, "n")
  if (is_sequential(fit)) ensure_own_observation(unique(sets), fit, "x_obs")
  warn_if_unusual(fit, ensure_covered(sets, fit, "x_obs"), "x_obs")
  draws <- with_seed(seed, draw_sets(new_posterior(fit), sets, n, options, nrow(sets)))
  dim(draws) <- c(nrow(sets), n, fit$dim_theta)
  dimnames(draws) <- list(rownames(sets), NULL, fit$param_names)
  draws
}
