# A data set that is a set or a series, held as data-sequences.R describes. data-form.R documents
# the generics.
# nolint start: object_name_linter, object_length_linter.

#' @export
finite_rows.nsbi_sequences <- function(x) {
  vapply(x, function(table) length(table) > 0 && all(is.finite(table)), TRUE, USE.NAMES = FALSE)
}

#' @export
plain_data.nsbi_sequences <- function(x) c(x)

#' @export
data_example.nsbi_sequences <- function(x) x[[which.max(lengths(x) > 0)]]

# Each sequence's log-length, and its columns' means and sds.
#' @export
data_features.nsbi_sequences <- function(x) {
  labels <- filled_names(data_example(x), "x")
  kinds <- c("", rep(c("mean of", "sd of", "gaps"), length(labels)))
  names <- c("log length", paste(kinds[-1], rep(labels, each = 3)))
  name_columns(engine_describe(x, 0L), names)[, kinds != "gaps", drop = FALSE]
}

#' @export
sequences_in.nsbi_sequences <- function(x) x

#' @export
map_tables.nsbi_sequences <- function(x, f) {
  for (i in which(lengths(x) > 0)) x[[i]] <- f(x[[i]], rep(i, nrow(x[[i]])))
  x
}

#' @export
constant_columns.nsbi_sequences <- function(x, names) {
  first <- function(table) if (is.null(table)) rep(NA_real_, length(names)) else table[1, names]
  name_columns(matrix(vapply(x, first, numeric(length(names))), nrow(x), byrow = TRUE), names)
}

#' @export
swap_column.nsbi_sequences <- function(x, j, others) {
  map_tables(x, function(table, set) {
    table[, j] <- rep_len(x[[others[set[1]]]][, j], nrow(table))
    table
  })
}

#' @export
column_means.nsbi_sequences <- function(x, j) {
  vapply(x, function(table) mean(table[, j], na.rm = TRUE), 0)
}

#' @export
complete_form.nsbi_sequences <- function(form, x, missing) {
  form[c("x_lags", "missing")] <- list(
    if (form$is_ordered) 8L else 0L, if (!is.null(missing)) list(share = missing)
  )
  form
}

#' @export
read_data.nsbi_sequences <- function(form, value, arg) {
  if (is_series_by_row(form, value) && nrow(value) == 1) value <- c(value)
  table <- read_columns(form, value, arg)
  ensure_sequence_length(table, arg)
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
fixed_context.nsbi_sequences <- function(form, x) engine_describe(x, form$x_lags)

#' @export
hide_at_random.nsbi_sequences <- function(form, x) {
  outputs <- output_columns(form)
  map_tables(x, function(table, set) {
    hidden <- t(random_gaps(length(outputs), nrow(table), form$missing$share))
    # Half of the time whole elements are lost, and one always remains.
    if (stats::runif(1) < 0.5) hidden[] <- hidden[, 1]
    hidden[sample.int(nrow(table), 1), ] <- FALSE
    table[, outputs][hidden] <- NA
    table
  })
}

#' @export
hide_like.nsbi_sequences <- function(form, x, gaps) {
  if (!form$is_ordered) gaps <- gaps[do.call(order, unname(asplit(gaps, 2))), , drop = FALSE]
  map_tables(x, function(table, set) {
    # The pattern is stretched to each sequence's length, and leaves a value in every column.
    hidden <- gaps[ceiling(seq_len(nrow(table)) * nrow(gaps) / nrow(table)), , drop = FALSE]
    hidden[1, colSums(!hidden) == 0] <- FALSE
    replace(table, hidden, NA)
  })
}

#' @export
input_widths.nsbi_sequences <- function(form) {
  list(context = 1 + (3 + form$x_lags) * form$dim_x, elements = form$dim_x)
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
