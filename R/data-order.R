# Columns that bound one another: sorted values, or a time that is cut off at each subject's own
# follow-up. A density would blur that edge and could not put mass on a tie, so the later column is
# measured from the other, which is its base.

#' Give a column its `base`, `relation` and `ties`, if another column bounds it or ties with it
#'
#' @param column List from `new_column()`.
#' @inheritParams describe_column
#' @noRd
relate_column <- function(column, x, j, bases) {
  is_whole <- !is.null(column$lattice)
  # Counts can be measured from others only if no point of their lattice is taken by an atom.
  if (length(bases) == 0 || (is_whole && length(column$atoms) > 0)) {
    return(column)
  }
  rows <- which(atom_numbers(x[, j], column) == 0)
  some <- c(thin_rows(cbind(rows), min(1000, 3e4 / length(bases))))
  gaps <- x[some, j] - x[some, bases, drop = FALSE]
  ties <- if (is_whole) 0 * bases else colSums(gaps == 0)
  is_bound <- colSums(gaps < 0) == 0 | (!is_whole & colSums(gaps > 0) == 0)
  nearest <- order(-ties, colSums(abs(gaps)))
  for (base in utils::head(bases[intersect(nearest, which(is_bound | ties >= 2))], 3)) {
    relation <- if (is_whole) {
      relate_counts(x[rows, j], x[rows, base], column$lattice)
    } else {
      relate_reals(x[rows, j], x[rows, base])
    }
    if (!is.null(relation)) {
      return(utils::modifyList(column, c(list(base = base), relation)))
    }
  }
  column
}

#' How counts are measured from a base that they often equal and never fall below, or `NULL`
#'
#' @param values,base Numeric vectors of one length.
#' @param lattice List: that of the values.
#' @noRd
relate_counts <- function(values, base, lattice) {
  lattice$origin <- 0
  gaps <- lattice_index(values - base, lattice)
  # Ties at the least value would arise if the two were unrelated.
  if (all(gaps >= 0 & gaps %% 1 == 0) && sum(gaps == 0 & base > min(base)) >= 10 && any(gaps > 0)) {
    list(relation = "above", lattice = lattice)
  }
}

#' How continuous values are measured from a base, or `NULL` if they need not be
#'
#' @inheritParams relate_counts
#' @noRd
relate_reals <- function(values, base) {
  gaps <- values - base
  apart <- sort(abs(gaps[gaps != 0]))
  n_ties <- length(gaps) - length(apart)
  if (length(apart) < 10) {
    return(NULL)
  }
  touches <- n_ties >= 3 || (begins_abruptly(apart) && loose_limit(apart) <= 0)
  if (touches && (all(gaps >= 0) || all(gaps <= 0))) {
    relation <- if (all(gaps >= 0)) "above" else if (all(values > 0)) "share" else "below"
    return(list(relation = relation, ties = n_ties >= 3))
  }
  # Rounded values tie by chance, about as often as they are one step apart.
  if (n_ties >= 3 * sum(apart < 1.5 * apart[1])) list(ties = TRUE)
}
