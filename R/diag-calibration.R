# The tests that diagnose() makes of the ranks. Given the data, a right posterior's ranks are
# uniform. So their normal scores, qnorm(rank as a fraction), are standard normal and independent of
# the data.

max_pairs <- 2000
kept_draws <- 20L

#' What these tests need of a batch, beyond the figures of `sbc()`
#' @param batch A batch: see diag-batches.R.
#' @param standard The same from `standardise_batch()`.
#' @noRd
calibration_figures <- function(batch, standard) {
  n_draws <- min(ncol(batch$values[[1]]) - 1, 50)
  values <- lapply(standard$values, function(values) values[, 1 + 0:n_draws, drop = FALSE])
  pairs <- utils::head(column_pairs(length(values)), max_pairs)
  # For standardised a and b, |a + b| and |a - b| grow and shrink with their correlation.
  diagonals <- function(sign) {
    ranks <- vapply(seq_len(nrow(pairs)), function(k) {
      engine_rank_first(abs(values[[pairs[k, 1]]] + sign * values[[pairs[k, 2]]]))
    }, integer(nrow(batch$theta)))
    matrix(rank_fractions(ranks, n_draws), nrow(batch$theta))
  }
  list(
    sums = diagonals(1), differences = diagonals(-1),
    draws = by_parameter(batch, function(values) values[, 1 + seq_len(kept_draws), drop = FALSE])
  )
}

#' Measure and test the calibration of each parameter and pair
#' @param data_sets List of data sets from `diagnose_data_sets()`.
#' @param results List of the `sbc` and `tarp` results.
#' @param options List from `engine_options()`.
#' @return A list of the parameters' `measures`, whether each `learns`, the `pairs`, and for each
#'   check its `p_values`.
#' @noRd
test_calibration <- function(data_sets, results, options) {
  sbc <- results$sbc
  fractions <- rank_fractions(sbc$ranks, sbc$n_posterior_samples)
  scores <- normal_scores(fractions)
  tests <- apply(scores, 2, score_tests)
  basis <- data_basis(summarise_data(data_sets, options))
  pair_test <- function(fractions) zero_mean_test(normal_scores(fractions))
  draws <- array(data_sets$draws, c(sbc$n_sbc, kept_draws, ncol(scores)))
  list(
    measures = data.frame(
      bias = -colMeans(scores), width = 1 / apply(scores, 2, stats::sd), recovery_measures(sbc),
      row.names = NULL
    ),
    learns = apply(draws, 3, concentration) > 0.02,
    pairs = utils::head(column_pairs(ncol(scores)), max_pairs),
    p_values = list(
      bias = zero_mean_test(scores), width = tests["spread", ], shape = tests["shape", ],
      `use of the data` = 2 * pmin(
        regression_test(scores, basis),
        regression_test(normal_scores(abs(2 * fractions - 1)), basis)
      ),
      dependence = if (ncol(scores) > 1) {
        2 * pmin(pair_test(data_sets$sums), pair_test(data_sets$differences))
      },
      `joint coverage` = uniformity_test(rank_fractions(sbc$joint_ranks, sbc$n_joint_samples)),
      TARP = results$tarp$p_value
    )
  )
}

#' Each parameter's `contraction` and `recovery`, which `?diagnose` defines
#' @param sbc The result of `sbc()`.
#' @noRd
recovery_measures <- function(sbc) {
  measures <- vapply(seq_len(ncol(sbc$theta)), function(j) {
    truth <- sbc$theta[, j]
    centre <- sbc$estimates$q50[, j]
    if (is_constant(truth)) {
      return(c(NA, NA))
    }
    # Prior variance = variance of the posterior means + mean posterior variance. That estimate is
    # far less noisy than the variance of the truths.
    between <- stats::var(sbc$estimates$mean[, j])
    c(
      between / (between + mean(sbc$estimates$sd[, j]^2)),
      if (is_constant(centre)) 0 else stats::cor(truth, centre, method = "spearman")
    )
  }, numeric(2))
  data.frame(contraction = measures[1, ], recovery = measures[2, ])
}

#' How much the data tell about a parameter, from 0 to 1
#'
#' All draws are ranked together. The result is 1 - (mean gap between two ranks of one data set) /
#' (mean gap between any two), which is zero only if the posterior is the same for all data.
#' Contraction would be zero too where the data give a parameter's size but not its sign.
#' @param draws Matrix with a row for each data set.
#' @noRd
concentration <- function(draws) {
  ranks <- array(rank(draws), dim(draws))
  mean_gap <- function(sorted) {
    n <- nrow(sorted)
    mean(crossprod(2 * seq_len(n) - n - 1, sorted)) / choose(n, 2)
  }
  within <- mean_gap(matrix(ranks[order(row(ranks), ranks)], ncol(ranks)))
  between <- mean_gap(cbind(sort(ranks)))
  if (between > 0) 1 - within / between else 0
}

#' A design for regressions on the data sets: their summaries, with squares and products
#'
#' It keeps the leading principal components, at most one for every five data sets.
#' @param summaries Matrix from `summarise_data()`.
#' @noRd
data_basis <- function(summaries) {
  most <- nrow(summaries) %/% 5
  pairs <- column_pairs(if (choose(ncol(summaries) + 2, 2) <= most) ncol(summaries) else 1)
  features <- cbind(summaries, summaries^2 / 2, summaries[, pairs[, 1]] * summaries[, pairs[, 2]])
  qr(cbind(1, principal_scores(features, most)))
}

#' The p-value of the F-test that a basis predicts each column
#' @param scores Matrix.
#' @param basis The `qr()` of a design whose first column is constant.
#' @noRd
regression_test <- function(scores, basis) {
  terms <- basis$rank - 1
  if (terms == 0) {
    return(rep(1, ncol(scores)))
  }
  effects <- qr.qty(basis, scores)[-1, , drop = FALSE]^2
  explained <- colMeans(effects[seq_len(terms), , drop = FALSE])
  left <- colMeans(effects[-seq_len(terms), , drop = FALSE])
  stats::pf(explained / left, terms, nrow(effects) - terms, lower.tail = FALSE)
}
