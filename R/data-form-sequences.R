# A data set that is a set or a series, held as data-sequences.R describes. data-form.R documents
# the generics.

# With more columns, their quantiles would make too wide a context.
max_detailed_columns <- 8

# nolint start: object_name_linter, object_length_linter.

#' @export
finite_rows.nsbi_sequences <- function(x) {
  vapply(x, function(table) is.matrix(table) && all(is.finite(table)), TRUE, USE.NAMES = FALSE)
}

#' @export
plain_data.nsbi_sequences <- function(x) c(x)

#' @export
data_example.nsbi_sequences <- function(x) {
  Find(function(table) is.matrix(table) && nrow(table) > 0, x) %||% first_present(x)
}

# Each sequence's log-length, and its columns' means and sds.
#' @export
data_features.nsbi_sequences <- function(x) {
  labels <- filled_names(data_example(x), "x")
  kinds <- c("", rep(c("mean of", "sd of", "gaps"), length(labels)))
  names <- c("log length", paste(kinds[-1], rep(labels, each = 3)))
  features <- name_columns(engine_describe(x, 0L), names)[, kinds != "gaps", drop = FALSE]
  replace(features, is.nan(features) & sequence_lengths(x) == 0, 0)
}

#' @export
sequences_in.nsbi_sequences <- function(x) x

# An empty table has no row to hold constant columns in, so it has them as its attribute `known`.
#' @export
append_columns.nsbi_sequences <- function(x, values) {
  labels <- c(filled_names(data_example(x), "x"), colnames(values))
  for (i in which(are_present(x))) {
    table <- name_columns(cbind(x[[i]], values[rep(i, nrow(x[[i]])), , drop = FALSE]), labels)
    x[[i]] <- if (nrow(table) == 0) structure(table, known = values[i, , drop = FALSE]) else table
  }
  x
}

#' @export
drop_columns.nsbi_sequences <- function(x, names) {
  for (i in which(are_present(x))) x[[i]] <- drop_columns(x[[i]], names)
  x
}

#' @export
constant_columns.nsbi_sequences <- function(x, names) {
  first <- function(table) {
    if (NROW(table) == 0) table <- attr(table, "known")
    if (is.matrix(table)) table[1, names] else rep(NA_real_, length(names))
  }
  name_columns(matrix(vapply(x, first, numeric(length(names))), nrow(x), byrow = TRUE), names)
}

#' @export
swap_column.nsbi_sequences <- function(x, j, others) {
  map_tables(x, function(table, i) {
    if (nrow(x[[others[i]]]) > 0) table[, j] <- rep_len(x[[others[i]]][, j], nrow(table))
    table
  })
}

#' @export
column_means.nsbi_sequences <- function(x, j) {
  vapply(x, function(table) mean(table[, j], na.rm = TRUE), 0)
}

#' @export
complete_form.nsbi_sequences <- function(form, x, missing, embedding) {
  form$is_ordered <- isTRUE(embedding$type %in% c("cnn", "gru"))
  form[c("x_lags", "missing", "max_rows", "x_time", "x_details")] <- list(
    if (form$is_ordered) 8L else 0L, if (!is.null(missing)) list(share = missing),
    if (identical(embedding$type, "attention")) max_attended,
    if (!is.null(embedding$time)) pick_columns(embedding$time, data_example(x), "time"),
    form$dim_x <= max_detailed_columns
  )
  ensure_sequence_length(x[[which.max(lengths(x))]], "x", form$max_rows)
  if (form$x_lengths[2] == 0) abort("Every simulated set is empty. Check {.arg simulator}.")
  # An empty set gets typical figures, so that they do not distort the scale of the others.
  if (form$x_lengths[1] == 0) {
    described <- fixed_context(form, thin_rows(x[lengths(x) > 0, , drop = FALSE], 2000))
    form$x_fillers <- apply(described, 2, stats::median)
  }
  form
}

#' @export
read_data.nsbi_sequences <- function(form, value, arg) {
  if (!missing(value) && !is.null(value) && NROW(value) == 0) {
    x <- hold_table(form, empty_sequence(value, form$dim_x, form$x_names))
    if (anyNA(covariates_of(x, colnames(form$covariates)))) {
      abort("{.arg {arg}} is empty, so it cannot hold the covariates. Give them to {.fn posterior}
             as {.arg covariates}.")
    }
    return(x)
  }
  if (is_series_by_row(form, value) && nrow(value) == 1) value <- c(value)
  table <- read_columns(form, value, arg)
  ensure_sequence_length(table, arg, form$max_rows)
  gaps <- colMeans(is.na(table))
  if (any(gaps == 1)) {
    abort("{.arg {arg}} has no value in column{?s} {column_labels(form$x_names, which(gaps == 1))}.
           Each needs at least one.")
  }
  warn_of_gaps(max(gaps), form, arg)
  if (NROW(unique(covariates_of(table, colnames(form$covariates)))) > 1) {
    abort("The covariates of {.arg {arg}} must be the same in every row. Have the simulator return
           those that vary, as columns of its data.")
  }
  hold_table(form, table)
}

#' @export
read_table_of_sets.nsbi_sequences <- function(form, value, arg) {
  if (!is_series_by_row(form, value)) {
    return(read_data(form, value, arg))
  }
  read_list_of_sets(form, lapply(asplit(as_double_matrix(value, arg), 1), as.vector), arg)
}

#' @export
hold_table.nsbi_sequences <- function(form, table) new_sequences(list(table))

#' @export
conform_data.nsbi_sequences <- function(form, x, arg) {
  x <- as_form(x, TRUE, colnames(form$covariates))
  if (ncol(data_example(x)) == form$dim_x && identical(colnames(data_example(x)), form$x_names)) {
    return(x)
  }
  noting_names_once(read_sequences(x, arg, form$dim_x, form$x_names, finite = FALSE))
}

#' @export
fixed_context.nsbi_sequences <- function(form, x) {
  # A view may have described them already.
  if (!is.list(x)) {
    return(x)
  }
  described <- cbind(
    engine_describe(x, form$x_lags),
    if (isTRUE(form$x_details)) engine_describe_details(x, form$is_ordered, form$x_time)
  )
  unknown <- which(is.nan(described))
  replace(described, unknown, form$x_fillers[col(described)[unknown]] %||% 0)
}

#' @export
hide_at_random.nsbi_sequences <- function(form, x) {
  outputs <- setdiff(output_columns(form), form$x_time)
  map_tables(x, function(table, i) {
    hidden <- t(random_gaps(length(outputs), nrow(table), form$missing$share))
    # Half of the time whole elements are lost, and one always remains.
    if (stats::runif(1) < 0.5) hidden[] <- hidden[, 1]
    hidden[sample.int(nrow(table), 1), ] <- FALSE
    table[, outputs][hidden] <- NA
    table
  })
}

#' @export
hide_like.nsbi_sequences <- function(form, x, observed) {
  gaps <- is.na(observed)
  if (!form$is_ordered) gaps <- gaps[do.call(order, unname(asplit(gaps, 2))), , drop = FALSE]
  map_tables(x, function(table, i) {
    # The pattern is stretched to each sequence's length, and leaves a value in every column.
    hidden <- gaps[ceiling(seq_len(nrow(table)) * nrow(gaps) / nrow(table)), , drop = FALSE]
    hidden[1, colSums(!hidden) == 0] <- FALSE
    replace(table, hidden, NA)
  })
}

#' @export
input_widths.nsbi_sequences <- function(form) {
  blank <- hold_table(form, matrix(0, 1, form$dim_x))
  list(context = ncol(fixed_context(form, blank)), elements = form$dim_x)
}

#' @export
format.nsbi_sequences <- function(x, ...) {
  each <- if (x$is_ordered) "for each step" else "for each row"
  c(outputs = paste(format_columns(x$dim_x, x$x_names), each), lengths = format_range(x$x_lengths))
}
# nolint end

#' Whether a value is a matrix with a sequence of single numbers in each row
#' @inheritParams read_data
#' @noRd
is_series_by_row <- function(form, value) {
  form$dim_x == 1 && is.matrix(value) && ncol(value) > 1 && !any(form$x_names %in% colnames(value))
}

#' Change each table that has any rows
#' @param x Matrix of sequences.
#' @param f Function of a table and its number.
#' @noRd
map_tables <- function(x, f) {
  for (i in which(lengths(x) > 0)) x[[i]] <- f(x[[i]], i)
  x
}
