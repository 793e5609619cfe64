#' Draw from the posteriors of many data sets
#'
#' @param fit A fit from [npe()], or a [posterior()] of one.
#' @param x_obs The data sets: the rows of a numeric matrix or [data frame][data-input], or the
#'   elements of a list. [Sets and series][data-forms] come as a list.
#' @param n Whole number of draws for each.
#' @inheritParams npe
#' @return An array of data set by draw by parameter. Its first dimension has the names of the list
#'   or the rows, and its last has the parameters'.
#' @seealso [predict()][predict.nsbi_fit] keeps only their summaries.
#' @examples
#' fit <- npe(prior_normal(c(mu = 0)), function(mu) rnorm(1, mu), max_epochs = 20)
#' draws <- sample_batch(fit, list(low = -1, middle = 0, high = 2), n = 500)
#' apply(draws, c(1, 3), mean)
#' @export
sample_batch <- function(fit, x_obs, n = 1000, seed = NULL,
                         threads = getOption("neuralsbi.threads", 8)) {
  is_posterior <- !missing(fit) && inherits(fit, "nsbi_posterior")
  ensure_class(if (is_posterior) fit$fit else fit, "nsbi_npe", "a fit from `npe()`", "fit")
  post <- if (is_posterior) ensure_posterior(fit) else posterior(fit)
  fit <- post$fit
  n <- ensure_count(n)
  options <- engine_options(threads)
  sets <- read_observations(fit, x_obs, "x_obs")
  ensure_size(as.double(n) * nrow(sets), fit$dim_theta, "n")
  draws <- with_seed(seed, draw_sets(post, sets, n, options, nrow(sets)))
  sampled <- attr(draws, "sampled") %||% seq_len(nrow(sets))
  attributes(draws) <- list(dim = c(length(sampled), n, fit$dim_theta))
  if (length(sampled) < nrow(sets)) {
    warn_unsampled(setdiff(seq_len(nrow(sets)), sampled))
    draws <- draws[match(seq_len(nrow(sets)), sampled), , , drop = FALSE]
  }
  dimnames(draws) <- list(attr(sets, "labels"), NULL, fit$param_names)
  draws
}
