# What spreadsheets, and the functions that read their files, do to a table of numbers.

#' Leave out the columns that saving a file adds, and point out signs that the file was misread
#' @param table Data frame.
#' @param spec The `spec` attribute that readr gave it, or `NULL`.
#' @inheritParams as_table
#' @noRd
review_file_table <- function(table, spec, arg, width, names) {
  ensure_split_rows(table, arg)
  grouped <- names(Filter(function(column) inherits(column, "collector_number"), spec$cols))
  if (length(grouped) > 0) {
    inform(c(
      `!` = "In {.arg {arg}}, readr took the commas or points of {.code {grouped}} for thousands
             separators.",
      i = "If they are decimal marks, read the file again with its {.code locale(decimal_mark =)}."
    ))
  }
  if (lacks_header(table) && is.null(match_names(names(table), names, arg))) {
    inform(c(`!` = "The column names of {.arg {arg}}, such as {.code {names(table)[1]}}, look like
                    numbers. If its file has no header, read it with {.code header = FALSE}."))
  }
  is_spare <- grepl("^(X|X\\.[0-9]+|\\.\\.\\.[0-9]+|)$", names(table)) & !names(table) %in% names
  is_spare[is_spare] <- vapply(table[is_spare], function(column) all(is.na(column)), logical(1))
  if (any(is_spare) && ncol(table) - sum(is_spare) >= (width %||% 1)) {
    inform("Left out of {.arg {arg}}, as empty: {.code {names(table)[is_spare]}}.")
    table <- table[!is_spare]
  }
  drop_row_numbers(table, arg, width, names)
}

#' Notice rows that `read.csv()` split at a decimal comma, taking the first part for a row name
#' @param table Data frame.
#' @param arg String: how messages name it.
#' @noRd
ensure_split_rows <- function(table, arg) {
  labels <- row_labels(table)
  if (is.null(labels) || ncol(table) != 1) {
    return()
  }
  found <- "Column {column_labels(names(table), 1)} of {.arg {arg}} has the row name
            {.val {labels[1]}} beside {.val {table[[1]][1]}}."
  remedy <- "If its file has decimal commas, or semicolons as separators, use {.fn read.csv2}."
  if (all(grepl("^-?[0-9]+;", labels, useBytes = TRUE))) abort(c(found, i = remedy))
  is_split <- all(grepl("^-?[0-9]+$", labels, useBytes = TRUE)) && is.integer(table[[1]]) &&
    (length(labels) == 1 || !identical(labels, as.character(seq_along(labels))))
  if (is_split) inform(c(`!` = found, i = remedy))
}

#' Whether a table's column names seem to be its first row of numbers
#' @param table Data frame.
#' @noRd
lacks_header <- function(table) {
  all(grepl("^(X\\.?|-)?[0-9][0-9.,]*$", names(table), useBytes = TRUE)) &&
    any(grepl("[0-9][.,][0-9]", names(table), useBytes = TRUE))
}

#' Leave out the row numbers that `write.csv()` saves as a first column
#' @param table Data frame.
#' @inheritParams as_table
#' @noRd
drop_row_numbers <- function(table, arg, width, names) {
  first <- colnames(table)[1]
  if (!first %in% setdiff(c("X", "...1"), names) || ncol(table) == 1) {
    return(table)
  }
  numbers <- stats::na.omit(table[[1]]) # blank rows have none
  counts_up <- rlang::is_integerish(numbers, finite = TRUE) &&
    !is.unsorted(numbers, strictly = TRUE)
  is_spare <- if (is.null(width)) length(numbers) > 2 else ncol(table) > width
  if (!counts_up || !is_spare) {
    return(table)
  }
  inform("Column {.code {first}} of {.arg {arg}} holds row numbers, and is left out.")
  table[-1]
}

decimal_comma <- "^[-+]?[0-9]*,[0-9]+([eE][-+]?[0-9]+)?$"

#' Stop at a column that does not hold numbers, and say why it may not
#' @param table Data frame.
#' @param j Integer: the column.
#' @param arg String: how messages name the data.
#' @noRd
abort_text_column <- function(table, j, arg) {
  text <- clean_text(table[[j]])
  is_filled <- !is.na(text) & text != ""
  is_text <- is_filled & is.na(suppressWarnings(as.numeric(text)))
  # Beside decimal commas, the cell to blame is one that has something else.
  is_worse <- is_text & !grepl(decimal_comma, text)
  row <- c(which(is_worse), which(is_text), which(is_filled), 1)[1]
  cause <- if (is_text[row]) {
    is_all_text <- !any(vapply(table, is_number_like, logical(1)))
    text_cause(text[row], is_all_text && all(which(is_worse) <= 5) && any(is_filled & !is_worse))
  } else if (any(grepl(".", text, fixed = TRUE))) {
    "If {.fn read.csv2} read it, the file's decimal mark is a point: add {.code dec = \".\"}."
  }
  abort(c(
    "Column {column_labels(names(table), j)} of {.arg {arg}} must be numeric, not
     {class(table[[j]])[1]}: row {row} holds {.val {text[row]}}.",
    i = cause %||% "Convert the column to numbers, or leave it out."
  ))
}

#' Why a cell was not read as a number, and what to do
#' @param cell String.
#' @param is_top Flag: is there text in every column, but here only in the first rows?
#' @return A cli template, or `NULL` if there is no telling.
#' @noRd
text_cause <- function(cell, is_top) {
  # Each is a pattern and its advice, and the first that matches wins.
  causes <- list(
    c("[;\t]", "The file's separator is not the one that was expected. For semicolons use
                {.fn read.csv2}, and for tabs {.fn read.delim}."),
    c("^-?[0-9]{1,3},[0-9]{3}$", "The comma is a decimal mark or a thousands separator. For the
      first use {.code dec = \",\"}, and otherwise save plain numbers."),
    c(decimal_comma, "The file's decimal mark is a comma. Use {.fn read.csv2}, or
                      {.code dec = \",\"}."),
    c("^-?[0-9]{1,3}([,.' \u00a0\u202f\u2019][0-9]{3})+([.,][0-9]+)?$",
      "It has a thousands separator. Save the column as plain numbers."),
    c("^[-0-9.eE]+(,[-0-9.eE]*)+$", "The file's separator is a comma. Use {.fn read.csv}."),
    c("^# ", "The file has comments above its header. Pass over them with {.code skip}."),
    c("^[\u2212\u2013][0-9.,]+$|^\\([0-9.,]+\\)$|^[0-9.,]+-$",
      "Write a negative number with a plain minus sign in front."),
    c("^#[A-Z/0]+[!?]?$", "That is a spreadsheet's error. Mend the formula, or name it in
                           {.code na.strings} if the run failed."),
    c("^-?[0-9.,]+ ?%$", "It is a percentage. Save the column as plain numbers."),
    c(if (is_top) "." else "^$", "The file seems to have a title, units or a second header above its
      numbers. Delete those rows, or pass over a title with {.code skip}."),
    c("(?i)^(n/?a|n\\.a\\.|null|none|missing|[-.?]+)$",
      "If that marks a missing value, name it in {.code na.strings}, or in readr's {.code na}."),
    c("[0-9\uff10-\uff19]",
      "It has a unit, or other characters than those of a plain number. Remove them.")
  )
  Find(function(cause) grepl(cause[1], cell), causes)[2]
}

#' A file's cells as valid UTF-8, without the spaces around them
#' @param cells Vector.
#' @noRd
clean_text <- function(cells) {
  trimws(iconv(enc2utf8(as.character(cells)), "UTF-8", "UTF-8", sub = "byte"))
}
