# Labels are parsed and drawn, and never evaluated.

greek_letters <- c(
  "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda",
  "mu", "nu", "xi", "omicron", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega"
)

# The plotmath that may be used, with the numbers of arguments that it can draw.
math_arguments <- c(
  lapply(rlang::set_names(c("[", "^", "*", "/", "==", "%.%", "%*%", "frac")), function(name) 2),
  lapply(rlang::set_names(c("+", "-", "~")), function(name) 1:2),
  lapply(rlang::set_names(c(
    "(", "{", "hat", "widehat", "bar", "tilde", "dot", "sqrt", "abs", "bold", "italic", "plain",
    "log", "exp", "logit"
  )), function(name) 1),
  list(paste = 1:20, list = 1:20)
)

#' Validate the labels of some columns
#' @param labels The argument's value, of any type.
#' @param table Matrix.
#' @param prefix String that starts the label of a column without a name.
#' @noRd
ensure_labels <- function(labels, table, prefix) {
  if (is.null(labels)) {
    return(filled_names(table, prefix))
  }
  if (is.expression(labels)) labels <- vapply(labels, deparse1, character(1))
  if (!is.character(labels) || length(labels) != ncol(table) || anyNA(labels)) {
    abort_argument(labels, paste(ncol(table), "strings, one for each column"), "labels")
  }
  unname(labels[match_names(names(labels), colnames(table), "labels") %||% TRUE])
}

#' A labeller for facets made by `panel_column()`
#' @param labels Character vector.
#' @param width Number of characters that fit in a line.
#' @noRd
panel_labeller <- function(labels, width) {
  shown <- lapply(labels, function(label) as_math(label) %||% wrap_label(label, width))
  keys <- levels(panel_column(labels))
  structure(
    function(facets) lapply(unname(facets), function(key) shown[match(key, keys)]),
    class = "labeller"
  )
}

#' A label as plotmath, or `NULL` if it should stay text
#' @param label String.
#' @noRd
as_math <- function(label) {
  # Plotmath would draw `theta1` as a variant of the letter, and `theta2` as it is spelt.
  label <- sub(paste0("^(", paste(greek_letters, collapse = "|"), ")([0-9]+)$"), "\\1[\\2]", label)
  # Without any of these, a name such as `k-on` is a name and not a formula.
  is_formula <- grepl("[[^(~*]", label) && !grepl("#", label, fixed = TRUE)
  if (!is_formula && !tolower(label) %in% greek_letters) {
    return(NULL)
  }
  parsed <- tryCatch(suppressWarnings(str2expression(label)), error = function(error) NULL)
  if (length(parsed) == 1 && is_drawable(parsed[[1]])) parsed
}

#' Whether plotmath can draw all of an expression
#' @param term A call, a symbol or a constant.
#' @noRd
is_drawable <- function(term) {
  if (!is.call(term)) {
    return(!is.null(term) && !identical(term, rlang::missing_arg()))
  }
  is.symbol(term[[1]]) && is.null(names(term)) &&
    (length(term) - 1) %in% math_arguments[[as.character(term[[1]])]] &&
    all(vapply(as.list(term)[-1], is_drawable, logical(1)))
}

#' Break a long label into lines, after spaces or punctuation where it has any
#' @param label String.
#' @param width Number of characters.
#' @noRd
wrap_label <- function(label, width) {
  width <- max(8, floor(width))
  if (!isTRUE(nchar(label, allowNA = TRUE) > width)) {
    return(label)
  }
  pattern <- sprintf(".{1,%d}$|.{1,%d}[ _.-]|.{%d}", width, width - 1, width)
  paste(trimws(regmatches(label, gregexpr(pattern, label, perl = TRUE))[[1]]), collapse = "\n")
}
