#' The summaries that a fit has learned
#'
#' They serve as the summary statistics of another method, such as rejection ABC, or to plot data
#' sets side by side. The same data always give the same values.
#'
#' * With an `embedding_net`, they are its outputs. For sets, series and images, the ready-made
#'   summaries that the network reads beside them follow.
#' * Otherwise for [npe()] they are the posterior means of the parameters, of the labels of text,
#'   and of the cosines and sines of angles.
#' * Otherwise for [compare_models()] they are the logs of the models' probabilities.
#'
#' @param fit A fit from [npe()] or [compare_models()], or from [nre()] with an embedding.
#' @param x The data sets, as [sample_batch()] takes them.
#' @inheritParams npe
#' @return A numeric matrix with a row for each data set.
#' @examples
#' simulator <- function(mu) rnorm(10, mu)
#' fit <- npe(prior_normal(0), simulator, embedding_net = embedding_mlp(2), max_epochs = 20)
#' summary_statistics(fit, rbind(simulator(-1), simulator(1)))
#' @export
summary_statistics <- function(fit, x, threads = getOption("neuralsbi.threads", 8)) {
  fit <- as_trained(ensure_fit(fit))
  options <- engine_options(threads)
  x <- read_data_sets(fit$form, x, "x")
  labels <- attr(x, "labels")
  numbered <- function(table, stem) name_columns(table, paste0(stem, seq_len(ncol(table))))
  learned <- embedded(fit, x, options)
  summaries <- if (length(learned) == 0) {
    own_summaries(fit$spec$method, fit, x, options)
  } else {
    described <- if (!is.null(sequences_in(x))) numbered(fixed_context(fit$form, x), "described")
    cbind(numbered(learned, "learned"), described)
  }
  if (length(labels) == nrow(summaries)) rownames(summaries) <- labels
  summaries
}

#' What a fit's embedding makes of data sets. With no embedding, the result is empty.
#' @inheritParams embed_rows
#' @noRd
embedded <- function(fit, x, options) {
  engine_summarise(fit[["embedder"]] %||% fit$de, sequences_in(x), options) %||%
    if (length(fit$de$model$embedding) > 0) embed_rows(fit$spec$method, fit, x, options)
}

#' The summaries of a fit that has no embedding
#' @inheritParams embed_rows
#' @noRd
own_summaries <- function(method, fit, x, options) UseMethod("own_summaries")

#' A function of data sets that gives the posterior means of some features, as a matrix
#' @param of Function of a matrix of parameters, which gives a matrix of their features.
#' @inheritParams embed_rows
#' @noRd
feature_means <- function(method, fit, of, options) UseMethod("feature_means")

# nolint start: object_name_linter, object_length_linter.
#' @export
own_summaries.nsbi_method <- function(method, fit, x, options) {
  abort("{.arg fit} is from {.fn {method$name}} with no embedding, so it has learned no summaries.
         Use {.fn npe}.")
}

#' @export
own_summaries.nsbi_method_comparison <- function(method, fit, x, options) {
  estimate <- relative_evidence(fit, x, options)$estimate
  name_columns(estimate - log_sum_exp(estimate), model_names(fit))
}

#' @export
own_summaries.nsbi_method_npe <- function(method, fit, x, options) {
  labels <- parameter_labels(fit$param_names, fit$dim_theta)
  kinds <- parameter_kinds(fit$prior)
  of <- function(theta) {
    do.call(cbind, lapply(seq_along(labels), function(j) {
      kind <- kinds[[j]]
      values <- name_columns(theta[, j, drop = FALSE], labels[j])
      if (is.null(kind$period)) {
        return(spread_labels(values, kind))
      }
      radians <- as_radians(c(values), kind$period)
      name_columns(cbind(cos(radians), sin(radians)), paste0(c("cos(", "sin("), labels[j], ")"))
    }))
  }
  network_means(fit, x, of, options, function(network, n_sets) network$steady_draws(400L))
}

#' @export
feature_means.nsbi_method_npe <- function(method, fit, of, options) {
  function(x) {
    network_means(fit, x, of, options, function(network, n_sets) network$draw(seq_len(n_sets), 50L))
  }
}

#' @export
feature_means.nsbi_method_comparison <- function(method, fit, of, options) {
  function(x) exp(network_chances(fit, x, options))
}

# One trial leaves a wide posterior, so draws from the prior can be weighted to it.
#' @export
feature_means.nsbi_method <- function(method, fit, of, options) {
  pool <- sample_prior(fit$prior, 1000)
  features <- of(pool)
  function(x) {
    log_lik <- pmax(t(learned_log_lik(fit, pool, x, FALSE, options)), -1e100)
    exp(log_lik - log_sum_exp(log_lik)) %*% features
  }
}
# nolint end

#' The means of some features over draws from a fit's first network, a few data sets at a time
#' @param draw Function of a list from `condition_network()` and its number of data sets.
#' @inheritParams feature_means
#' @inheritParams embed_rows
#' @noRd
network_means <- function(fit, x, of, options, draw) {
  sets <- seq_len(nrow(x))
  do.call(rbind, lapply(split(sets, (sets - 1) %/% ceiling(2000 / fit$dim_theta)), function(block) {
    network <- condition_network(fit, x[block, , drop = FALSE], options, FALSE)
    features <- of(draw(network, length(block)))
    each <- nrow(features) / length(block)
    name_columns(rowsum(features, rep(block, each = each)) / each, colnames(features))
  }))
}
