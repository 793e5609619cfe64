#' Check that parameters were drawn from the prior: whatever they came from acts as the prior
#' @param prior A prior.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @return Whether they seem to have been.
#' @noRd
check_from_prior <- function(prior, simulations) {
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
  failed <- finite_failures(simulations)
  share <- min(1, 5000 / (nrow(theta) + nrow(failed)))
  drawn <- rbind(thin_rows(theta, share * nrow(theta)), thin_rows(failed, share * nrow(failed)))
  reference <- with_fixed_stream(sample_prior(prior, 5000))
  distance <- vapply(seq_len(prior$dim), function(j) ks_distance(drawn[, j], reference[, j]), 0)
  # Kolmogorov's bound, for one false alarm in 10,000 fits
  limit <- sqrt(log(2e4 * prior$dim) / 2 * (1 / nrow(drawn) + 1 / nrow(reference)))
  if (any(distance > limit)) {
    warn(c(
      "{.arg theta} does not follow the prior in column{?s}
       {column_labels(colnames(theta) %||% prior$param_names, which(distance > limit))}.",
      i = "A fit knows only the parameters that it saw, and for {.fn npe} and {.fn nje} they act as
           the prior. Give their distribution as {.arg prior}, or simulate again.",
      i = "If failed runs were removed, keep them as rows of NA in {.arg x}."
    ), "nsbi_prior_mismatch")
  }
  all(distance <= limit)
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
