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
