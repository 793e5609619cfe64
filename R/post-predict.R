#' Summarise the posteriors of many data sets
#'
#' Draws for a few data sets at a time, so time is linear in their number and memory is that of the
#' result. Quantiles are those that hold the truth as often as they say, however few the draws.
#'
#' @param object A fit, or a [posterior()]. For [compare_models()], see [model_probabilities()].
#' @param newdata The data sets, as [sample_batch()] takes them. For a fit that takes trials, each
#'   row of a table is a data set of one trial, and each element of a list is one of several. It may
#'   also be the result of [simulate_for_sbi()], or the name of a [checkpoint][large-simulations].
#' @param probs Numeric vector of probabilities, for the quantiles.
#' @param n Whole number of draws for each data set, at least 20.
#' @param ... Arguments for [posterior()], such as a new `prior`.
#' @inheritParams npe
#' @return A data frame with a row for each data set. A parameter `mu` has the columns `mu_mean`,
#'   `mu_sd`, `mu_q2.5` and so on. A [choice][prior_categorical] `kind` has the probability of each
#'   label, as in `kind_a`. A data set that could not be sampled has `NA`, with a warning.
#' @examples
#' fit <- npe(prior_normal(c(mu = 0)), function(mu) rnorm(1, mu), max_epochs = 20)
#' predict(fit, c(-1, 0, 2), probs = c(0.05, 0.95))
#' @importFrom stats predict
#' @export
predict.nsbi_fit <- function(object, newdata, probs = c(0.025, 0.5, 0.975), ..., n = 500L,
                             seed = NULL, threads = getOption("neuralsbi.threads", 8)) {
  predict(posterior(object, NULL, ...), newdata, probs, n = n, seed = seed, threads = threads)
}

#' @rdname predict.nsbi_fit
#' @export
predict.nsbi_posterior <- function(object, newdata, probs = c(0.025, 0.5, 0.975), ..., n = 500L,
                                   seed = NULL, threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  post <- ensure_posterior(object)
  fit <- post$fit
  ensure_probabilities(probs, least = 0)
  n <- ensure_count(n, 20, 1e6)
  options <- engine_options(threads)
  if (is_simulations(newdata)) {
    return(with_seed(seed, predict_runs(open_simulations(newdata), function(x) {
      predict(post, plain_data(x), probs, n = n, threads = threads)
    })))
  }
  sets <- read_observations(fit, newdata, "newdata")
  sizes <- attr(sets, "sizes")
  labels <- parameter_labels(fit$param_names, fit$dim_theta)
  kinds <- parameter_kinds(fit$prior)
  summarise <- function(draws, count) {
    do.call(cbind, lapply(seq_along(labels), function(j) {
      summarise_parameter(matrix(draws[, j], count, n), labels[j], kinds[[j]], probs, options)
    }))
  }
  figures <- summarise(matrix(1, n, fit$dim_theta), 1)
  ensure_size(length(sizes), ncol(figures), "newdata")
  figures <- figures[rep(NA_integer_, length(sizes)), , drop = FALSE]

  # The data sets of a batch have equally many rows.
  each <- max(1, min(1000, 2^20 %/% (n * fit$dim_theta)))
  batches <- split(seq_along(sizes), list(sizes, (occurrence(sizes) - 1) %/% each), drop = TRUE)
  first <- cumsum(sizes) - sizes + 1
  done <- 0
  with_seed(seed, with_progress_bar(length(sizes), "Predicting", function(report) {
    for (batch in batches) {
      x <- sets[sequence(sizes[batch], first[batch]), , drop = FALSE]
      draws <- draw_sets(post, x, n, options, length(batch))
      sampled <- batch[attr(draws, "sampled") %||% TRUE]
      if (length(sampled) > 0) figures[sampled, ] <<- summarise(draws, length(sampled))
      report(done <<- done + length(batch))
    }
  }))
  warn_unsampled(which(is.na(figures[, 1])))
  data.frame(figures, row.names = unique_labels(attr(sets, "labels")), check.names = FALSE)
}

#' Predict for simulations. Stored ones are read in blocks, whose warnings are gathered.
#' @param runs List from `open_simulations()`.
#' @param predict_data Function of data.
#' @noRd
predict_runs <- function(runs, predict_data) {
  if (is.null(attr(runs, "store"))) {
    return(predict_data(held_data(runs$x)))
  }
  done <- 0
  unusual <- NULL
  table <- by_block(runs$x, attr(runs, "store"), function(x) {
    on.exit(done <<- done + nrow(x))
    withCallingHandlers(
      suppressWarnings(predict_data(x), "nsbi_unsampled_data"),
      nsbi_unusual_observation = function(warning) {
        unusual <<- union(unusual, done + warning$rows)
        tryInvokeRestart("muffleWarning")
      }
    )
  })
  if (length(unusual) > 0) {
    warn(
      "Of {.arg newdata}, {big(length(unusual))} {cli::qty(length(unusual))}data set{?s} {?is/are}
       unlike the fit's simulations, so the posterior cannot be trusted there. The first is number
       {big(min(unusual))}.", "nsbi_unusual_observation", rows = sort(unusual)
    )
  }
  warn_unsampled(which(is.na(table[[1]])))
  table
}

#' One parameter's columns of `predict()`
#' @param values Matrix of draws, with a row for each data set.
#' @param label String.
#' @param kind The parameter's entry of `parameter_kinds()`.
#' @param probs Numeric vector.
#' @param options List from `engine_options()`.
#' @noRd
summarise_parameter <- function(values, label, kind, probs, options) {
  if (!is.null(kind$period)) values <- unwrap_rows(values, kind$period)
  # The k-th of n draws has on average k / (n + 1) of the posterior below it.
  places <- pmin(pmax((probs * (ncol(values) + 1) - 1) / (ncol(values) - 1), 0), 1)
  figures <- cbind(
    if (!isTRUE(kind$is_text)) {
      name_columns(engine_summarise_rows(values, places, options), summary_names(probs))
    },
    do.call(cbind, lapply(stats::setNames(as.list(kind$values), kind$labels), function(value) {
      rowMeans(values == value)
    }))
  )
  name_columns(figures, paste0(label, "_", colnames(figures)))
}

#' Warn of data sets that have no draws
#' @param sets Integer vector.
#' @noRd
warn_unsampled <- function(sets) {
  if (length(sets) > 0) {
    warn(
      "{length(sets)} data set{?s} could not be sampled, and {?has/have} NA. The first is number
       {sets[1]}. For the reason, give it to {.fn posterior}.",
      "nsbi_unsampled_data", rows = sets
    )
  }
}
