# A sequence is a set or a series: a matrix with one element a row. Several are held as a list with
# the dimensions of one column, so that they are taken and bound by rows as other data are. A failed
# run is NULL, and an empty set has no rows. Users see a plain list.

#' Hold sequences as one column
#' @param tables List of matrices.
#' @noRd
new_sequences <- function(tables) {
  matrix(tables, ncol = 1)
}

#' The number of elements in each set or series, or of pixels in each image
#' @param x Matrix of sequences.
#' @noRd
sequence_lengths <- function(x) {
  c(lengths(x, use.names = FALSE)) %/% max(1L, data_columns(x)$width)
}

#' Read one sequence
#' @inheritParams as_table
#' @return A matrix, or `NULL` for a bare `NA` where values need not be finite.
#' @noRd
read_sequence <- function(value, arg, width = NULL, names = NULL, finite = TRUE) {
  if (!finite && is_all_na(value)) {
    return(NULL)
  }
  if (!is.null(value) && NROW(value) == 0) {
    return(empty_sequence(value, width %||% NCOL(value), names %||% colnames(value)))
  }
  table <- as_table(value, arg, width, names, finite)
  ensure_sequence_length(table, arg)
  name_columns(table, names %||% complete_names(colnames(table)))
}

#' A set with no rows
#' @param value What was given for it, whose covariates it keeps.
#' @inheritParams as_table
#' @noRd
empty_sequence <- function(value, width, names) {
  structure(name_columns(matrix(0, 0, width), names), known = attr(value, "known"))
}

#' Give the empty sets the columns of the others, which they may have come without
#' @param x Matrix of sequences.
#' @noRd
shape_empty_sets <- function(x) {
  example <- data_example(x)
  empty <- which(lengths(x) == 0 & are_present(x))
  x[empty] <- lapply(x[empty], empty_sequence, ncol(example), colnames(example))
  x
}

#' Refuse a sequence with too many elements
#' @param table Matrix.
#' @param arg String: how messages name it.
#' @param most Number: its embedding's own limit, or `NULL`.
#' @noRd
ensure_sequence_length <- function(table, arg, most = NULL) {
  if (nrow(table) > (most %||% max_length)) {
    abort("{.arg {arg}} has {big(nrow(table))} rows, over the limit of {big(most %||% max_length)}
           for {if (is.null(most)) 'a set or a series' else 'attention'}. Thin or summarise it.")
  }
}

#' A quick reader for sequences in the plainest forms, as nearly all are
#' @inheritParams as_table
#' @return A function of one. It gives a matrix, or `NULL` if `read_sequence()` has to look at it.
#' @noRd
plain_sequence_reader <- function(width, names) {
  dimnames <- if (!is.null(names)) list(NULL, names)
  function(value) {
    rows <- length(value) %/% width
    if (!is.numeric(value) || rows == 0 || rows > max_length || is.na(value[1])) {
      return(NULL)
    }
    form <- attributes(value)
    is_plain <- if (is.null(form)) {
      width == 1
    } else {
      identical(form$dim, c(rows, width)) && identical(form$dimnames, dimnames) && !is.object(value)
    }
    if (is_plain) `attributes<-`(as.double(value), list(dim = c(rows, width), dimnames = dimnames))
  }
}

#' Read a list of sequences, with the columns of the first unless those are given
#' @param tables List.
#' @inheritParams as_table
#' @noRd
read_sequences <- function(tables, arg, width = NULL, names = NULL, finite = TRUE) {
  sequences <- new_sequences(vector("list", length(tables)))
  read_plain <- NULL
  for (k in which(finite | !vapply(tables, is.null, NA))) {
    table <- (if (!is.null(read_plain)) read_plain(tables[[k]])) %||%
      read_sequence(tables[[k]], sprintf("%s[[%d]]", arg, k), width, names, finite)
    if (is.null(table)) next
    sequences[[k]] <- table
    if (nrow(table) == 0) next
    if (is.null(width)) names <- colnames(table)
    width <- ncol(table)
    if (!finite && is.null(read_plain)) read_plain <- plain_sequence_reader(width, names)
  }
  shape_empty_sets(sequences)
}

#' Whether data are given as a list of tables, and not as one
#' @param value Any object.
#' @noRd
is_list_of_tables <- function(value) {
  rlang::is_bare_list(value) && length(value) > 0 &&
    !(rlang::is_named(value) && all(lengths(value) == 1))
}

#' Sequences of one column and one length as the rows of a matrix, and any others as they are
#' @inheritParams plain_data
#' @noRd
flatten_columns <- function(x) {
  if (!are_sequences(x)) return(x)
  example <- data_example(x)
  done <- which(are_present(x))
  if (!identical(ncol(example), 1L) || any(lengths(x)[done] != nrow(example))) {
    return(x)
  }
  rows <- name_columns(matrix(NA_real_, nrow(x), nrow(example)), attr(example, "labels"))
  rows[done, ] <- matrix(unlist(x), ncol = nrow(example), byrow = TRUE)
  rows
}

#' Each finite row of a matrix as a sequence
#' @param x Matrix.
#' @param as_column Flag: is a row a sequence of single values, and not one element?
#' @noRd
rows_as_sequences <- function(x, as_column = FALSE) {
  sequences <- new_sequences(vector("list", nrow(x)))
  rows <- which(finite_rows(x))
  form <- attributes(if (as_column) matrix(x[1, ]) else name_columns(t(x[1, ]), colnames(x)))
  sequences[rows] <- lapply(rows, function(i) `attributes<-`(x[i, ], form))
  sequences
}

#' Data as sequences, or as rows
#' @param x Matrix of rows or of sequences.
#' @param as_sequences Flag.
#' @param covariates Character vector of their names, or `NULL`.
#' @noRd
as_form <- function(x, as_sequences, covariates) {
  if (are_sources(x)) x <- flatten_sources(x)
  if (are_sequences(x) == as_sequences) {
    return(x)
  }
  outputs <- drop_covariates(x, covariates)
  outputs <- if (as_sequences) rows_as_sequences(outputs, TRUE) else flatten_columns(outputs)
  if (are_sequences(outputs) != as_sequences) abort_no_embedding("{.arg x} is a list of tables.")
  bind_covariates(outputs, covariates_of(x, covariates))
}

#' Stop because sequences have nothing to read them
#' @param found String: a cli template.
#' @param env Environment in which it is evaluated.
#' @noRd
abort_no_embedding <- function(found, env = parent.frame()) {
  abort(c(
    found,
    i = "For sets or series, give {.fn npe} an {.arg embedding_net}: {.fn embedding_deepset},
         {.fn embedding_cnn}, {.fn embedding_gru} or {.fn embedding_attention}.",
    i = "For images, give it {.fn embedding_image}. For a named list, give a list of embeddings.",
    i = "Otherwise a simulation is one row of data. Summarise or flatten several."
  ), env = env)
}

#' Whether a result is nothing but `NA`, whatever its length: a failed run
#' @param value What the simulator returned.
#' @noRd
is_all_na <- function(value) {
  is.atomic(value) && length(value) > 0 && is.na(value[[1]]) && all(is.na(value))
}
