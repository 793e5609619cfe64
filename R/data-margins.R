#' One parameter's margin
#' @param lower,upper Numbers.
#' @param simplex Integer that the shares of one whole have in common, or 0.
#' @param levels Sorted numeric vector: the values of a discrete margin.
#' @param whole Flag: does it take whole numbers only?
#' @noRd
new_margin <- function(lower = -Inf, upper = Inf, simplex = 0L, levels = numeric(), whole = FALSE) {
  list(
    lower = lower, upper = upper, on_log_scale = FALSE, edge = .Machine$double.xmin,
    levels = levels, simplex = simplex, whole = whole
  )
}

#' The number of levels of each margin, which is 0 unless it is a choice
#' @param domain List of margins.
#' @noRd
level_counts <- function(domain) {
  lengths(lapply(domain, `[[`, "levels"))
}

#' How the engine encodes a margin: as a `"choice"`, a `"count"` or a `"real"`
#' @param margin List from `new_margin()`.
#' @noRd
margin_kind <- function(margin) {
  if (margin$whole) "count" else if (length(margin$levels) > 0) "choice" else "real"
}

#' The number of continuous margins
#' @param domain List of margins.
#' @noRd
count_reals <- function(domain) {
  sum(vapply(domain, margin_kind, "") == "real")
}
