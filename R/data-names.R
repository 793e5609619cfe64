# Names that do not match exactly: changed by a file, or unrelated.

#' Names without the case, spacing, punctuation and byte-order mark that files change
#' @param names Character vector.
#' @noRd
loose_names <- function(names) {
  names <- sub("^(\ufeff|X\\.U\\.FEFF\\.|\u00ef\\.\\.|X\\.\\.\\.)", "", enc2utf8(names))
  sub("(.)\\.+$", "\\1", tolower(make.names(trimws(names))))
}

#' Match the names that a file may have changed, and refuse where that could go two ways
#' @param given,expected Character vectors.
#' @param positions Integer vector: where `given` has each of `expected` exactly, or `NA`.
#' @param arg String: how messages name the data.
#' @return `positions`, with those filled in.
#' @noRd
match_changed_names <- function(given, expected, positions, arg) {
  # `read.csv()` makes `CD4.` and `CD4..1` of `CD4+` and `CD4-`, whichever comes first.
  keys <- loose_names(given)
  stems <- loose_names(sub("\\.[0-9]+$", "", given))
  wanted <- loose_names(expected)
  # Punctuation that is still there has to agree: `CD4-` is not `CD4+`.
  signs <- function(names) gsub("[^-+*/<>=%^~!&|]", "", names, useBytes = TRUE)
  given_signs <- signs(given)
  is_free <- !seq_along(given) %in% positions
  for (k in which(is.na(positions) & wanted %in% keys)) {
    own_signs <- signs(expected[k])
    fits <- is_free & (given_signs == "" | own_signs == "" | given_signs == own_signs)
    found <- which(fits & keys == wanted[k])
    if (length(found) == 0) next
    copies <- which(fits & stems == wanted[k] & !keys %in% wanted)
    rivals <- expected[wanted == wanted[k] & !expected %in% given]
    if (length(copies) > 0 || length(rivals) > 1) {
      abort(c(
        "{.arg {arg}} has {.code {given[c(found, copies)]}}, and there is no telling which is
         {.or {.code {rivals}}}.",
        i = "Give the names exactly. {.fn read.csv} keeps them with {.code check.names = FALSE}."
      ))
    }
    positions[k] <- found[1]
  }
  positions
}

#' Say that columns are matched by position, because their names are unrelated to those expected
#' @param given,expected,carried Character vectors or `NULL`, the last as for `as_table()`.
#' @param arg String: how messages name the data.
#' @noRd
note_ignored_names <- function(given, expected, arg, carried = NULL) {
  # Names that R or arithmetic made up say nothing about the order.
  are_chosen <- function(names) {
    is_default <- grepl("^(V|X|x|theta|Series |\\.\\.\\.)?\\.?[0-9]*$", names, useBytes = TRUE)
    !all(is.na(names) | is_default | names %in% carried)
  }
  # A function's result, such as `simulator()`, is read again on every call.
  is_repeated <- endsWith(arg, ")")
  # A grid for one parameter is named after its variable, as in `cbind(grid)`.
  is_grid <- arg == "theta" && length(given) == 1
  is_by_position <- length(given) == length(expected) && !identical(given, expected)
  if (is_by_position && !any(is_repeated, is_grid) && are_chosen(given) && are_chosen(expected)) {
    inform(
      "The names in {.arg {arg}} are ignored: by position, {.code {given}} {?is/are} read as
       {.code {expected}}.",
      class = "nsbi_ignored_names"
    )
  }
}

#' Evaluate code that reads many tables, and let only the first say that its names are ignored
#' @param code An expression.
#' @noRd
noting_names_once <- function(code) {
  is_said <- FALSE
  withCallingHandlers(code, nsbi_ignored_names = function(message) {
    if (is_said) invokeRestart("muffleMessage")
    is_said <<- TRUE
  })
}
