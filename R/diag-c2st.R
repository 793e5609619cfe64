#' Classifier two-sample test
#'
#' How well can a classifier tell two samples apart? A held-out accuracy of 0.5 means not at all,
#' and 1 means always.
#'
#' The defaults follow the sbibm benchmark (Lueckmann et al., 2021), so scores on 10,000 draws each
#' compare with published ones: a perceptron with two ReLU layers, trained as scikit-learn's
#' `MLPClassifier` trains it, and scored over shuffled folds. Smaller samples, fewer epochs and the
#' logistic classifier, which sees only a difference in means, all give scores nearer 0.5.
#'
#' @param x,y Numeric matrices or [data frames][data-input] of draws, one a row. `x` is the
#'   reference, and sets the scaling. The larger sample is cut at random to the size of the smaller.
#' @param n_folds Whole number of folds.
#' @param classifier String: `"mlp"` or `"logistic"`.
#' @param z_score Flag: standardise both samples by the means and standard deviations of `x`?
#' @param noise_scale Number or `NULL`: the standard deviation of noise to add after scaling.
#' @param hidden Whole numbers: the widths of the hidden layers. `NULL` means two layers of ten
#'   units for each column.
#' @param max_epochs Whole number: the most passes over the data in each fold.
#' @inheritParams npe
#' @return A list:
#' * `accuracy`, `auc`: the held-out accuracy and area under the ROC curve, averaged over the folds.
#' * `fold_accuracy`, `fold_auc`: the same for each fold.
#' * `n`: the draws used from each sample.
#' * `classifier`: as given.
#' * `interpretation`: the result in words.
#' @references Lueckmann, J.-M., Boelts, J., Greenberg, D. S., Goncalves, P. J. and Macke, J. H.
#'   (2021). Benchmarking simulation-based inference. *AISTATS*, PMLR 130, 343-351.
#' @examples
#' c2st(rnorm(1000), rnorm(1000, mean = 1), seed = 1)$accuracy
#' @export
c2st <- function(x, y, n_folds = 5L, seed = NULL, classifier = c("mlp", "logistic"),
                 z_score = TRUE, noise_scale = NULL, hidden = NULL, max_epochs = 10000L,
                 device = getOption("neuralsbi.device", "cpu"),
                 threads = getOption("neuralsbi.threads", 8),
                 backend = getOption("neuralsbi.backend")) {
  x <- as_table(x, "x")
  y <- as_table(y, "y", ncol(x), complete_names(colnames(x)))
  n <- min(nrow(x), nrow(y))
  if (n < 2) abort("{.arg x} and {.arg y} need at least 2 rows each, not {n}.")
  n_folds <- ensure_count(n_folds, min = 2, max = n)
  classifier <- ensure_choice(classifier, c("mlp", "logistic"))
  ensure_flag(z_score)
  has_noise <- !is.null(noise_scale) && !isTRUE(noise_scale == 0)
  if (has_noise) ensure_positive(noise_scale)
  hidden <- if (classifier == "mlp") {
    ensure_count(hidden %||% rep(10 * ncol(x), 2), max = max_units, lengths = 1:16, arg = "hidden")
  }
  ensure_classifier_size(ncol(x), hidden)
  max_epochs <- ensure_count(max_epochs)
  options <- engine_options(threads, backend, device)

  scaling <- if (z_score) reference_scaling(x, y) else list(center = 0, scale = 1)
  prepare <- function(draws) {
    if (nrow(draws) > n) draws <- draws[sample.int(nrow(draws), n), , drop = FALSE]
    draws <- t((t(draws) - scaling$center) / scaling$scale)
    if (has_noise) draws <- draws + stats::rnorm(length(draws), sd = noise_scale)
    pmin(pmax(draws, -1e12), 1e12) # so that squares fit in float32
  }
  folds <- with_seed(
    seed, engine_c2st(lapply(list(x, y), prepare), n_folds, hidden, max_epochs, options)
  )
  accuracy <- mean(folds$accuracy)
  list(
    accuracy = accuracy, auc = mean(folds$auc, na.rm = TRUE),
    fold_accuracy = folds$accuracy, fold_auc = folds$auc, n = n, classifier = classifier,
    interpretation = interpret_accuracy(accuracy, n)
  )
}

#' Refuse a perceptron too large to train, before it is allocated
#' @param inputs Number of columns that it reads.
#' @param hidden Integer vector or `NULL`: the widths of its hidden layers.
#' @noRd
ensure_classifier_size <- function(inputs, hidden) {
  weights <- sum((c(inputs, hidden) + 1) * c(hidden, 1))
  if (weights > max_weights) {
    abort("{.arg hidden} gives the classifier {big(weights)} weights, over the limit of
           {big(max_weights)}. Use fewer or narrower layers.")
  }
}

#' The reference's means and standard deviations
#' @param x,y Matrices: the reference and the other sample.
#' @noRd
reference_scaling <- function(x, y) {
  scale <- vapply(seq_len(ncol(x)), function(j) {
    # A column that is constant in the reference can still differ in the other sample.
    values <- if (is_constant(x[, j])) c(x[, j], y[, j]) else x[, j]
    if (is_constant(values)) Inf else stats::sd(values)
  }, numeric(1))
  list(center = colMeans(x), scale = scale)
}

#' An accuracy in words
#' @param accuracy Number.
#' @param n Integer: the size of each sample.
#' @noRd
interpret_accuracy <- function(accuracy, n) {
  if (accuracy <= 0.5 + 3 * sqrt(0.25 / (2 * n))) {
    "indistinguishable: the accuracy is within chance"
  } else if (accuracy < 0.6) {
    "close: the samples differ slightly"
  } else {
    "distinguishable: the samples differ clearly"
  }
}
