#' One parameter's margin
#' @param lower,upper Numbers.
#' @param simplex Integer that the shares of one whole have in common, or 0.
#' @param levels Sorted numeric vector: the values of a discrete margin.
#' @param whole Flag: does it take whole numbers only?
#' @param optional Flag: may a value be absent, as `NaN`?
#' @param ordered Flag: are its levels or whole numbers modelled as alike when they are near?
#' @noRd
new_margin <- function(lower = -Inf, upper = Inf, simplex = 0L, levels = numeric(), whole = FALSE,
                       optional = FALSE, ordered = FALSE) {
  list(
    lower = lower, upper = upper, on_log_scale = FALSE, edge = .Machine$double.xmin,
    levels = levels, simplex = simplex, whole = whole, optional = optional, ordered = ordered
  )
}

# A softmax learns this many values well enough one by one, whatever their order means.
max_unordered_levels <- 16

#' The margin that takes these values only
#' @param levels Sorted numeric vector.
#' @noRd
listed_margin <- function(levels) {
  new_margin(
    min(levels), max(levels), levels = as.double(levels),
    ordered = length(levels) > max_unordered_levels
  )
}

#' The number of levels of each margin, which is 0 unless it is a choice or is ordered
#' @param domain List of margins.
#' @noRd
level_counts <- function(domain) {
  vapply(domain, function(margin) {
    is_unlisted <- margin$whole && isTRUE(margin$ordered)
    if (is_unlisted) margin$upper - margin$lower + 1 else length(margin$levels)
  }, numeric(1))
}

#' How the engine encodes a margin: as a `"choice"`, a `"bin"` or a `"real"`
#' @param margin List from `new_margin()`.
#' @noRd
margin_kind <- function(margin) {
  is_binned <- margin$whole || isTRUE(margin$optional) || isTRUE(margin$ordered)
  if (is_binned) "bin" else if (length(margin$levels) > 0) "choice" else "real"
}

#' The number of continuous margins
#' @param domain List of margins.
#' @noRd
count_reals <- function(domain) {
  sum(vapply(domain, margin_kind, "") == "real")
}

#' Which values lie in a margin
#' @param values Numeric vector.
#' @param margin List from `new_margin()`.
#' @noRd
is_possible <- function(values, margin) {
  if (length(margin$levels) > 0) {
    return(snap_to_levels(values, margin$levels) %in% margin$levels)
  }
  is_within <- values >= margin$lower & values <= margin$upper
  is.nan(values) | (is_within & (!margin$whole | values == round(values)))
}

#' Take values that differ from a level only by rounding to that level
#' @param values,levels Numeric vectors, the second sorted.
#' @noRd
snap_to_levels <- function(values, levels) {
  nearest <- levels[findInterval(values, levels[-1] - diff(levels) / 2) + 1]
  ifelse(abs(values - nearest) <= level_tolerance(levels), nearest, values)
}

#' How far rounding may have moved a value from its level
#' @param levels Sorted numeric vector.
#' @noRd
level_tolerance <- function(levels) {
  if (length(levels) == 1) 1e-6 * abs(levels) else 1e-4 * min(diff(levels))
}

#' Which rows lie in a domain
#' @param targets Matrix.
#' @param domain List of margins.
#' @noRd
are_possible <- function(targets, domain) {
  Reduce(`&`, lapply(seq_along(domain), function(j) is_possible(targets[, j], domain[[j]])))
}
