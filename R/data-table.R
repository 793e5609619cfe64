# The one reader of numbers from users: observations, parameters, draws and simulator output.

#' Read data as a double matrix with one case a row
#' @param value A numeric or logical vector, matrix, table, time series or data frame, a named
#'   list of scalars, or draws of the posterior package.
#' @param arg String: how messages name it.
#' @param width Integer: the number of columns expected. With `NULL`, a vector is one column.
#' @param names Character vector of the column names expected, or `NULL`.
#' @param finite Flag: refuse `NA` and infinite values?
#' @param wanted String that completes "Keep only the columns that".
#' @param carried Character vector of the parameters' names. Data such as `theta + noise` have them
#'   by accident, so no message is given when they are ignored.
#' @return A matrix with no row names, and with the column names that `value` had.
#' @noRd
as_table <- function(value, arg, width = NULL, names = NULL, finite = TRUE,
                     wanted = "you mean to give", carried = NULL) {
  if (missing(value)) abort("{.arg {arg}} is missing. Give it as a vector, matrix or data frame.")
  table <- as_rectangle(value, arg, width, names)
  if (is.data.frame(table)) {
    table <- review_file_table(table, attr(value, "spec"), arg, width, names)
  }
  if (any(dim(table) == 0)) abort("{.arg {arg}} is empty. It needs at least one row of values.")

  columns <- match_names(colnames(table), names, arg)
  if (!is.null(columns) && !identical(columns, seq_len(ncol(table)))) {
    table <- table[, columns, drop = FALSE]
  }
  table <- as_double_matrix(table, arg)
  if (is.null(columns)) note_ignored_names(colnames(table), names, arg, carried)
  if (!is.null(width) && ncol(table) != width) {
    if (!identical(dim(table), as.integer(c(width, 1)))) {
      abort_width(table, arg, width, names, wanted)
    }
    return(as_table(t(table), arg, width, names, finite, carried = carried))
  }
  if (finite) ensure_finite(table, arg)
  if (!is.null(rownames(table))) rownames(table) <- NULL
  table
}

#' Turn any accepted input into a matrix or a data frame
#' @inheritParams as_table
#' @noRd
as_rectangle <- function(value, arg, width, names) {
  if (inherits(value, "draws")) {
    # Without the columns in which the posterior package numbers the chains and weighs the draws.
    value <- posterior::as_draws_matrix(value)
    variables <- posterior::variables(value)
    return(name_columns(unclass(value)[, variables, drop = FALSE], variables))
  }
  if (is.data.frame(value)) {
    return(as.data.frame(value))
  }
  if (is.list(value) && rlang::is_named(value) && all(lengths(value) == 1)) {
    return(list2DF(as.list(value)))
  }
  value <- join_vectors(value, names)
  ensure_has_no_unit(value, "{.arg {arg}}", arg)
  if (!is_number_like(value) || length(dim(value)) > 2) {
    expected <- "a numeric vector, matrix or data frame, or a named list of single numbers"
    abort_argument(value, expected, arg)
  }
  if (length(dim(value)) == 2) {
    return(as_double_matrix(value, arg))
  }
  # A sequence such as 1:2e9 takes no memory until it is converted.
  ensure_size(length(value), 1, arg)
  labels <- base::names(value)
  picks_by_name <- length(names) > 0 && sum(labels %in% names) == 1
  if (is.null(width) || (width == 1 && !picks_by_name)) {
    matrix(as_numbers(value), ncol = 1)
  } else {
    matrix(as_numbers(value), nrow = 1, dimnames = list(NULL, labels))
  }
}

#' Whether a value is a named list of vectors of numbers, which with no embedding is one row
#' @param value Any object.
#' @noRd
is_list_of_vectors <- function(value) {
  rlang::is_bare_list(value) && rlang::is_named(value) && all(lengths(value) > 0) &&
    all(vapply(value, function(own) rlang::is_bare_numeric(own) && is.null(dim(own)), NA))
}

#' Such a list as one vector, if that has none but the expected names. Other values stay as they
#' are.
#' @param names Character vector, or `NULL`.
#' @param value Any object.
#' @noRd
join_vectors <- function(value, names) {
  is_row <- is_list_of_vectors(value) && all(base::names(unlist(value)) %in% names)
  if (is_row) unlist(value) else value
}

#' Whether a vector holds numbers
#' @param value Any object.
#' @noRd
is_number_like <- function(value) {
  is.numeric(value) || is.logical(value)
}

#' Numbers without their class
#' @param value Numeric or logical vector or matrix.
#' @noRd
as_numbers <- function(value) {
  # Without bit64's method, which `readRDS()` does not load, the bits would be read as a double.
  if (inherits(value, "integer64")) loadNamespace("bit64")
  as.double(value)
}

#' Refuse dates, durations and the like, whose bare numbers depend on a unit or an origin
#' @param value Any object.
#' @param subject String: a cli template that names it, perhaps by `arg` and `column`.
#' @param arg,column Strings.
#' @noRd
ensure_has_no_unit <- function(value, subject, arg, column = NULL) {
  if (inherits(value, c("difftime", "Date", "POSIXt", "units"))) {
    abort(c(
      paste(subject, "must be plain numbers, not {.cls {class(value)[1]}}."),
      i = if (inherits(value, "units")) {
        "Convert it to one unit, the same for simulations and observations, and drop the class."
      } else if (inherits(value, "difftime")) {
        "Its unit varies with its size. Fix one, as in {.code as.numeric(x, units = \"days\")}."
      } else {
        "Give the time since a start, as in {.code as.numeric(x - start, units = \"days\")}."
      }
    ))
  }
}

#' Find the expected names among those given
#' @param given,expected Character vectors or `NULL`.
#' @param arg String: how messages name the data.
#' @return The positions in `given` of `expected`, or `NULL` to go by position.
#' @noRd
match_names <- function(given, expected, arg) {
  if (is.null(given) || is.null(expected) || anyDuplicated(expected)) {
    return(NULL)
  }
  positions <- match(expected, given)
  key <- if (anyNA(positions) && !anyDuplicated(loose_names(expected))) loose_names else identity
  if (anyNA(positions)) positions <- match_changed_names(given, expected, positions, arg)
  if (all(is.na(positions))) {
    return(NULL)
  }
  if (anyNA(positions)) {
    abort(c(
      "{.arg {arg}} has {.code {given[stats::na.omit(positions)]}} but lacks
       {.code {expected[is.na(positions)]}}.",
      i = "Name all of {.code {expected}}, or use {.fn unname} to go by position."
    ))
  }
  extra <- setdiff(seq_along(given), positions)
  repeated <- given[extra][key(given[extra]) %in% key(expected)]
  if (length(repeated) > 0) {
    abort("{.arg {arg}} has {.code {unique(repeated)}} more than once. Give each name once.")
  }
  if (length(extra) > 0) {
    inform("Left out of {.arg {arg}}, as not needed: column{?s} {column_labels(given, extra)}.")
  }
  positions
}

#' Convert to a plain double matrix, without copying one that is already
#' @param table Matrix or data frame.
#' @param arg String: how messages name it.
#' @noRd
as_double_matrix <- function(table, arg) {
  if (is.data.frame(table)) {
    for (j in which(vapply(table, is.object, logical(1)))) {
      subject <- "Column {column} of {.arg {arg}}"
      ensure_has_no_unit(table[[j]], subject, arg, column_labels(names(table), j))
    }
    for (j in which(!vapply(table, is_number_like, logical(1)))) abort_text_column(table, j, arg)
    # as.matrix() would misread classes such as integer64.
    table[] <- lapply(table, function(column) {
      if (is.matrix(column)) as_double_matrix(column, arg) else as_numbers(column)
    })
    table <- as.matrix(table)
  }
  ensure_has_no_unit(table, "{.arg {arg}}", arg)
  if (is.double(table) && all(names(attributes(table)) %in% c("dim", "dimnames"))) {
    return(table)
  }
  matrix(as_numbers(table), nrow(table), dimnames = unname(dimnames(table)))
}

#' Stop at data of the wrong width
#' @param table Matrix.
#' @inheritParams as_table
#' @noRd
abort_width <- function(table, arg, width, names, wanted) {
  is_table <- nrow(table) > 1 || !is.null(colnames(table))
  # One column as long as a case is read as that case.
  kept <- if (is_table && ncol(table) > width) width else if (nrow(table) == width && width > 1) 1
  abort(c(
    "{.arg {arg}} must have {width} value{?s} in a row, not {ncol(table)}.",
    i = if (!is.null(names)) "The columns are {.code {names}}.",
    i = if (is.null(kept)) {
      "Give one case as a vector, or several as the rows of a matrix or data frame."
    } else {
      paste0(
        if (!is.null(colnames(table))) "It has {.code {colnames(table)}}. ",
        "Keep only the {if (kept > 1) paste(kept, 'columns') else 'column'} that {wanted}."
      )
    }
  ))
}

#' Stop at the first value that is not finite
#' @param table Matrix.
#' @param arg String: how messages name it.
#' @param hint String or `NULL`: a further remedy.
#' @noRd
ensure_finite <- function(table, arg, hint = NULL) {
  row <- which(!finite_rows(table))[1]
  if (is.na(row)) {
    return(invisible())
  }
  column <- which(!is.finite(table[row, ]))[1]
  abort(c(
    "{.arg {arg}} must be finite, but column {column_labels(colnames(table), column)} holds
     {table[row, column]} in row {row}.",
    i = if (ncol(table) > 1 && all(is.na(table[row, ]))) {
      "The whole row is empty, as a spreadsheet's blank row would be. Leave it out."
    } else if (nrow(table) > 1 && all(is.na(table[, column]))) {
      "The whole column is empty. Fill it in, or leave it out."
    } else {
      "Correct that value, or leave out the row."
    },
    i = hint
  ), row = row, column = column)
}

#' A table's row names, unless they are only numbers
#' @param table Any object.
#' @noRd
row_labels <- function(table) {
  if (missing(table)) {
    return(NULL)
  }
  labels <- if (is.data.frame(table)) attr(table, "row.names") else rownames(table)
  if (is.character(labels)) labels
}

#' Give a vector one unnamed value for each parameter
#' @param value Numeric vector of length 1 or `dim`.
#' @param arg String: the argument's name.
#' @param dim Integer: the number of parameters.
#' @param names Character vector of their names, or `NULL`.
#' @param noun String: what has a value each.
#' @noRd
per_parameter <- function(value, arg, dim, names, noun = "parameter") {
  value <- value[match_names(names(value), names, arg) %||% TRUE]
  if (!length(value) %in% c(1, dim)) {
    abort("{.arg {arg}} must have 1 value, or 1 for each {noun} ({dim}), not
           {length(value)}.")
  }
  rep_len(unname(value), dim)
}

#' The positions of the columns asked for
#' @param param The argument's value, of any type.
#' @param table Matrix.
#' @param arg String: the argument's name.
#' @noRd
pick_columns <- function(param, table, arg = "param") {
  names <- filled_names(table)
  param <- param %||% seq_along(names)
  columns <- if (is.numeric(param)) {
    match(param, seq_along(names))
  } else if (is.character(param)) {
    match(param, c(names, filled_names(table, "param")))
  }
  if (length(columns) == 0 || anyNA(columns)) {
    known <- format_items(dQuote(names, FALSE), 80)
    abort_argument(param, paste0("from 1 to ", length(names), ", or among ", known), arg)
  }
  (columns - 1L) %% length(names) + 1L
}

#' Read a table in which a bare vector is one row, even of one column
#' @inheritParams as_table
#' @noRd
as_rows <- function(value, arg, width, names) {
  table <- as_table(value, arg, width, names)
  if (is.null(dim(value)) && nrow(table) > 1) {
    abort(c(
      "{.arg {arg}} is a vector of {nrow(table)} values, but a row has 1.",
      i = "Use {.fn cbind} to give several rows."
    ))
  }
  table
}
