#' Refuse parameters outside the prior's support, and warn if they do not follow the prior
#'
#' That matters because a fit takes the distribution of its training parameters for the prior.
#' @param prior A prior.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @return Whether they seem to follow it.
#' @noRd
ensure_from_prior <- function(prior, simulations) {
  theta <- simulations$theta
  inside <- map_blocks(prior, theta, block_contains)
  block <- Position(Negate(all), inside)
  if (!is.na(block)) {
    columns <- block_columns(prior)[[block]]
    outside <- which(!inside[[block]])
    abort(c(
      "{.arg theta} is outside the prior's support in {length(outside)} row{?s}. The first has
       {describe(signif(theta[outside[1], columns], 6))} for
       {column_labels(colnames(theta) %||% prior$param_names, columns)}.",
      i = "Give the prior that these parameters were drawn from."
    ), rows = outside, columns = columns)
  }

  # The failed runs were drawn from the prior too, so they count in proportion.
  failed <- rbind(finite_failures(simulations), simulations$missing_theta)
  share <- min(1, 5000 / (nrow(theta) + nrow(failed)))
  drawn <- rbind(thin_rows(theta, share * nrow(theta)), thin_rows(failed, share * nrow(failed)))
  reference <- with_fixed_stream(sample_prior(prior, 5000))
  n <- if (anyDuplicated(row_ids(reference))) nrow(drawn) else effective_rows(drawn)
  distance <- vapply(seq_len(prior$dim), function(j) ks_distance(drawn[, j], reference[, j]), 0)
  # Kolmogorov's bound, for one false alarm in 10,000 fits
  columns <- which(distance > sqrt(log(2e4 * prior$dim) / 2 * (1 / n + 1 / nrow(reference))))
  margins_agree <- length(columns) == 0
  if (margins_agree) columns <- unlike_dependence(drawn, reference, n)
  if (length(columns) > 0) {
    warn(c(
      paste(
        "{.arg theta} does not follow the prior in", if (margins_agree) "the dependence between",
        "{cli::qty(length(columns))}column{?s}
         {column_labels(colnames(theta) %||% prior$param_names, columns)}."
      ),
      i = "A fit knows only the parameters that it saw, and for {.fn npe} and {.fn nje} they act as
           the prior. Give their distribution as {.arg prior}, or simulate again.",
      i = "If failed runs were removed, keep them as rows of NA in {.arg x}."
    ), "nsbi_prior_mismatch")
  }
  length(columns) == 0
}

#' How many independent draws a table is worth, if its equal rows are replicates of one draw
#'
#' That is `sum(m)^2 / sum(m^2)`, where `m` counts the copies of each distinct row. It is at least
#' 30, so that a few values, which cannot stand for a continuous prior, are always noticed.
#' @param theta Matrix.
#' @noRd
effective_rows <- function(theta) {
  max(nrow(theta)^2 / sum(tabulate(row_ids(theta))^2), min(nrow(theta), 30))
}

#' The columns that depend on each other differently in two samples with the same margins
#'
#' It compares the means of products such as cos(pi u) cos(2 pi v), where u and v are the ranks in
#' two columns, from 0 to 1. Each cos(k pi u) is a "wave": k = 1 finds a trend, and k = 2 a curve or
#' a changing spread.
#' @param drawn,reference Matrices of one width.
#' @param n Number of independent rows in `drawn`.
#' @noRd
unlike_dependence <- function(drawn, reference, n) {
  dim <- ncol(drawn)
  if (dim == 1) {
    return(integer())
  }
  sorted <- apply(thin_rows(reference, 500), 2, sort)
  most <- max(300, 4e5 / dim)
  drawn <- rank_waves(thin_rows(drawn, most), sorted)
  reference <- rank_waves(thin_rows(reference, min(most, max(1500, 2 * n))), sorted)
  mean_products <- function(single, paired) {
    cbind(crossprod(single), crossprod(single, paired)) / nrow(single)
  }
  expected <- mean_products(reference$single, reference$paired)
  variance <- pmax(mean_products(reference$single^2, reference$paired^2) - expected^2, 0)
  # Bernstein's bound for products between -1 and 1, for one false alarm in 100,000 fits
  log_odds <- log(2e5 * length(expected))
  share <- 1 / min(n, nrow(drawn$single)) + 1 / nrow(reference$single)
  jump <- (1 + abs(expected)) * log_odds * share / 3
  limit <- jump + sqrt(jump^2 + 2 * variance * share * log_odds)
  unlike <- which(abs(mean_products(drawn$single, drawn$paired) - expected) > limit, arr.ind = TRUE)
  columns <- cbind(drawn$columns[unlike[, 1], 1], drawn$columns[unlike[, 2], , drop = FALSE])
  sort(unique(c(columns[columns[, 1] != columns[, 2] & columns[, 1] != columns[, 3], ])))
}

#' The waves cos(k pi u) of each column's ranks u, and for 3 to 10 columns the products of two
#' @param theta Matrix.
#' @param sorted Matrix of sorted columns, among which to rank.
#' @return A list of the `single` and the `paired` waves, with one in each column, and a matrix of
#'   the two `columns` that each of these comes from.
#' @noRd
rank_waves <- function(theta, sorted) {
  dim <- ncol(theta)
  ranks <- rank_among(theta, sorted) / (2 * nrow(sorted))
  orders <- seq_len(if (dim <= 30) 4 else 2)
  single <- do.call(cbind, lapply(orders, function(order) cos(order * pi * ranks)))
  column <- rep(seq_len(dim), length(orders))
  pairs <- column_pairs(if (dim %in% 3:10) 2 * dim else 1)
  pairs <- pairs[column[pairs[, 1]] != column[pairs[, 2]], , drop = FALSE]
  list(
    single = single,
    paired = single[, pairs[, 1], drop = FALSE] * single[, pairs[, 2], drop = FALSE],
    columns = rbind(cbind(column, column), matrix(column[pairs], ncol = 2))
  )
}

#' The largest gap between two samples' distribution functions
#' @param a,b Numeric vectors.
#' @noRd
ks_distance <- function(a, b) {
  a <- sort(a)
  b <- sort(b)
  at <- c(a, b)
  max(abs(findInterval(at, a) / length(a) - findInterval(at, b) / length(b)))
}
