# Values that a column takes again and again. An atom is a single value with a probability of its
# own: a zero, a deadline, a code such as -99. A lattice is a set of evenly spaced values: counts,
# or measurements that were rounded coarsely.

max_atoms <- 64

#' A column's distinct values in order, and how often each occurs
#'
#' @param values Numeric vector.
#' @return A list of `values` and `counts`. Values that differ only by rounding error count as one.
#' @noRd
tally <- function(values) {
  sorted <- sort(values)
  first <- which(c(TRUE, diff(sorted) > 16 * .Machine$double.eps * abs(sorted[-1])))
  list(values = sorted[first], counts = diff(c(first, length(sorted) + 1)))
}

#' Whether numbers are whole, and small enough for that to matter
#'
#' @param values Numeric vector.
#' @noRd
are_whole <- function(values) {
  # Past 2^24, float32 cannot tell neighbouring counts apart, and neither can the data.
  all(values == round(values)) && min(abs(values)) < 2^24
}

#' The lattice that a column lies on, if it is one of whole numbers or too coarse for a density
#'
#' @param seen List from `tally()`.
#' @return A list of `origin` and `step`, or `NULL`. Up to three repeated values may lie beside it.
#' @noRd
find_lattice <- function(seen) {
  values <- seen$values
  whole <- if (are_whole(values)) list(origin = 0, step = 1)
  common <- sort(seen$counts, decreasing = TRUE)[-(1:3)]
  if (length(common) == 0 || common[1] < max(10, 0.01 * sum(common))) {
    return(whole)
  }
  gaps <- diff(values)
  step <- stats::quantile(gaps, 0.25, type = 1, names = FALSE)
  step <- mean(gaps[abs(gaps / step - 1) < 0.1])
  middle <- values[ceiling(length(values) / 2)]
  origin <- middle - step * round(middle / step)
  lattice <- list(origin = if (abs(origin) < 0.01 * step) 0 else origin, step = step)
  is_off <- lattice_index(values, lattice) %% 1 != 0
  fits <- sum(is_off) <= 3 && all(seen$counts[is_off] >= 3) && all(diff(which(!is_off)) == 1)
  if (fits) lattice else whole
}

#' The positions of values on a lattice, which are whole unless a value lies between two points
#'
#' @param values Numeric vector.
#' @param lattice List of `origin` and `step`.
#' @noRd
lattice_index <- function(values, lattice) {
  index <- (values - lattice$origin) / lattice$step
  ifelse(abs(index - round(index)) < 0.01, round(index), index)
}

#' The atoms of a column
#'
#' @param seen List from `tally()`.
#' @param lattice List from `find_lattice()`, or `NULL`.
#' @return A sorted numeric vector.
#' @noRd
find_atoms <- function(seen, lattice) {
  counts <- seen$counts
  if (max(counts) < 3) {
    return(numeric())
  }
  is_atom <- if (is.null(lattice)) are_spikes(counts) else are_odd_points(seen, lattice)
  atoms <- which(counts >= 3 & is_atom)
  seen$values[sort(utils::head(atoms[order(-counts[atoms])], max_atoms))]
}

#' Which of a continuous column's values occur more often than fine rounding explains
#'
#' @param counts Integer vector: how often each value occurs, in order of the values.
#' @noRd
are_spikes <- function(counts) {
  if (mean(counts == 2) < 0.005) {
    return(rep(TRUE, length(counts)))
  }
  nearby <- stats::runmed(c(rep(1, 5), counts, rep(1, 5)), 11)[5 + seq_along(counts)]
  # The ends have neighbours on one side only, so they go by the nearest that have both.
  inner <- pmin(pmax(seq_along(counts), 6), max(length(counts) - 5, 1))
  is_heap(counts, pmax(nearby, nearby[inner], na.rm = TRUE)) | counts >= max(10, 0.01 * sum(counts))
}

#' Which points of a lattice a smooth distribution on it could not follow
#'
#' Those are codes apart from the other values, and heaps among them. A heap at either end needs no
#' atom, because the end points take all the mass beyond them.
#'
#' @inheritParams find_atoms
#' @noRd
are_odd_points <- function(seen, lattice) {
  index <- lattice_index(seen$values, lattice)
  cluster <- cumsum(c(TRUE, diff(index) > 4))
  sizes <- tabulate(cluster)
  is_code <- sizes <= 4 & !seq_along(sizes) %in% c(which.max(sizes), cluster[seen$counts < 6])
  beside <- function(by) c(seen$counts, 0)[match(index + by, index, length(index) + 1)]
  is_inner <- seq_along(index) > 1 & seq_along(index) < length(index)
  index %% 1 != 0 | is_code[cluster] |
    (is_inner & is_heap(seen$counts, pmax(beside(-1), beside(1), 2)))
}

#' Whether counts are several times those of their neighbours, by more than chance
#'
#' @param counts,nearby Numeric vectors of one length.
#' @noRd
is_heap <- function(counts, nearby) {
  counts > 3 * nearby + 5 * sqrt(nearby)
}
