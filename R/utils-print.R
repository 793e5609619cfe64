#' Print a heading and aligned fields
#' @param heading String.
#' @param fields Named character vector.
#' @noRd
print_fields <- function(heading, fields) {
  cat(heading, paste0("  ", format(paste0(names(fields), ":")), " ", fields), sep = "\n")
}

#' A list in a line, cut between its items if it is too long
#' @param items Vector.
#' @param width Number of characters. The first item is shown whatever its length.
#' @noRd
format_items <- function(items, width = 60) {
  items <- paste(items)
  ends <- cumsum(nchar(encodeString(items), "width") + 2)
  if (length(items) < 2 || ends[length(ends)] - 2 <= width) {
    return(toString(items))
  }
  rest <- function(n) paste("and", big(n), "more")
  shown <- max(1, sum(ends + nchar(rest(length(items))) <= width))
  toString(c(items[seq_len(shown)], rest(length(items) - shown)))
}

#' A number of columns, with their names if they have any
#' @param n Integer.
#' @param names Character vector or `NULL`.
#' @noRd
format_columns <- function(n, names) {
  paste0(n, if (!is.null(names)) paste0(" (", format_items(names), ")"))
}

#' One set of parameters in a line
#' @param theta Numeric vector, which may have names.
#' @noRd
format_parameters <- function(theta) {
  format_items(paste(parameter_labels(names(theta), length(theta)), "=", signif(theta, 6)), 200)
}

#' How many data sets or runs were kept and dropped, in a line
#' @param n,n_dropped,n_obs Integers: the data sets kept and dropped, and the rows in each.
#' @noRd
format_kept <- function(n, n_dropped, n_obs) {
  paste0(
    big(n), if (isTRUE(n_obs > 1)) paste(" of", big(n_obs), "rows each"),
    if (n_dropped > 0) paste0(", and ", big(n_dropped), " dropped")
  )
}

#' A p-value in a few characters
#' @param p Numeric vector.
#' @noRd
format_p <- function(p) {
  ifelse(p < 1e-3, "<0.001", sprintf("%.3f", p))
}

#' The range of some counts
#' @param counts Numeric vector.
#' @noRd
format_range <- function(counts) {
  paste(big(unique(range(counts))), collapse = " to ")
}

#' Parameter names for display
#' @param names Character vector or `NULL`.
#' @param dim Integer: the number of parameters.
#' @noRd
parameter_labels <- function(names, dim) {
  names %||% paste0("theta", seq_len(dim))
}
