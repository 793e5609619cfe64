# Rows, columns and names of matrices that have already been read.

#' The first rows of a table, with no copy if they are all of it
#' @param table Matrix.
#' @param n Number, at most its height.
#' @noRd
head_rows <- function(table, n) {
  if (n == nrow(table)) table else table[seq_len(n), , drop = FALSE]
}

#' Some rows of a table, with no copy if they are all of it
#' @param table Matrix.
#' @param kept Logical vector with an element for each row.
#' @noRd
keep_rows <- function(table, kept) {
  if (all(kept)) table else table[kept, , drop = FALSE]
}

#' At most `n` rows, spread over the table
#' @param table Matrix.
#' @param n Number.
#' @noRd
thin_rows <- function(table, n) {
  if (nrow(table) <= n) {
    return(table)
  }
  # At random, because every k-th row could fall in step with a pattern that repeats in the table.
  table[with_fixed_stream(sample.int(nrow(table), ceiling(n))), , drop = FALSE]
}

#' The largest value of each row
#' @param table Matrix with no `NA`.
#' @noRd
row_maxima <- function(table) {
  table[cbind(seq_len(nrow(table)), max.col(table, "first"))]
}

#' An id for each row, which equal rows share: the number of the first of them
#' @param table Matrix.
#' @noRd
row_ids <- function(table) {
  ids <- match(table[, 1], table[, 1])
  for (j in seq_len(ncol(table))[-1]) {
    if (identical(ids, seq_along(ids))) break
    ids <- pair_ids(ids, match(table[, j], table[, j]))
  }
  ids
}

#' An id for each pair `(a[i], b[i])`, which equal pairs share: the position of the first of them
#' @param a,b Integer vectors of one length, with values from 0 to that length.
#' @noRd
pair_ids <- function(a, b) {
  ranked <- order(a, b)
  is_new <- c(TRUE, diff(a[ranked]) != 0 | diff(b[ranked]) != 0)
  replace(a, ranked, ranked[is_new][cumsum(is_new)])
}

#' For each id, how often it has come so far: `c(4, 1, 4)` gives `c(1, 1, 2)`
#' @param ids Vector of positive integers.
#' @noRd
occurrence <- function(ids) {
  replace(ids, order(ids), sequence(tabulate(ids)))
}

#' Every pair of columns, with neighbours first
#' @param n Integer: the number of columns.
#' @return A matrix with a pair in each row.
#' @noRd
column_pairs <- function(n) {
  pairs <- unname(which(upper.tri(diag(n)), arr.ind = TRUE))
  pairs[order(pairs[, 2] - pairs[, 1]), , drop = FALSE]
}

#' Set column names, leaving no empty dimnames behind
#' @param table Matrix.
#' @param names Character vector or `NULL`.
#' @noRd
name_columns <- function(table, names) {
  dimnames <- if (!is.null(names)) list(NULL, names)
  if (!identical(dimnames(table), dimnames)) dimnames(table) <- dimnames
  table
}

#' The names if every element has one, and otherwise `NULL`
#' @param names Character vector or `NULL`.
#' @noRd
complete_names <- function(names) {
  if (!anyNA(names) && all(nzchar(names))) names
}

#' The names of a table's columns, with numbered ones where it has none
#' @param table Matrix.
#' @param prefix String.
#' @noRd
filled_names <- function(table, prefix = "theta") {
  names <- colnames(table) %||% character(ncol(table))
  ifelse(is.na(names) | names == "", paste0(prefix, seq_along(names)), names)
}

#' Whether numbers differ by no more than rounding
#' @param values Numeric vector.
#' @noRd
is_constant <- function(values) {
  ends <- c(min(values), max(values)) # range() would copy them
  ends[2] - ends[1] <= 1024 * .Machine$double.eps * max(abs(ends))
}

#' Some rows of each of several tables
#' @param tables List of matrices, and perhaps `NULL`s.
#' @param rows Integer vector.
#' @noRd
take_rows <- function(tables, rows) lapply(tables, function(table) table[rows, , drop = FALSE])

#' The log of the sum of the exponentials in each row
#' @param table Matrix.
#' @noRd
log_sum_exp <- function(table) {
  top <- row_maxima(table)
  top[!is.finite(top)] <- 0
  if (ncol(table) == 1) c(table) else top + log(rowSums(exp(table - top)))
}

#' A table cut into a list of equal stretches of rows
#' @param table Matrix.
#' @param n_sets Integer.
#' @noRd
split_sets <- function(table, n_sets) {
  split.data.frame(table, rep(seq_len(n_sets), each = nrow(table) / n_sets))
}

#' Labels that can be a data frame's row names, or `NULL`
#' @param labels Character vector or `NULL`.
#' @noRd
unique_labels <- function(labels) if (!is.null(complete_names(labels))) make.unique(labels)
