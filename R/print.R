#' Print a heading and aligned fields
#' @param heading String.
#' @param fields Named character vector.
#' @noRd
print_fields <- function(heading, fields) {
  cat(heading, paste0("  ", format(paste0(names(fields), ":")), " ", fields), sep = "\n")
}

#' A number of columns, with their names if they have any
#' @param n Integer.
#' @param names Character vector or `NULL`.
#' @noRd
format_columns <- function(n, names) {
  paste0(n, if (!is.null(names)) paste0(" (", toString(names, width = 60), ")"))
}

#' One set of parameters in a line
#' @param theta Numeric vector, which may have names.
#' @noRd
format_parameters <- function(theta) {
  toString(paste(parameter_labels(names(theta), length(theta)), "=", signif(theta, 6)), width = 200)
}

#' The size of a check, in a line
#' @param n,n_dropped,n_obs Integers: the trials kept and dropped, and the rows in each.
#' @noRd
format_trials <- function(n, n_dropped, n_obs) {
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
