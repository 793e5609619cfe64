# A data set that is one row of numbers. For a likelihood or a ratio the row is a trial, and an
# observation may have many. data-form.R documents the generics.
# nolint start: object_name_linter, object_length_linter.

#' @export
finite_rows.nsbi_rows <- function(x) engine_within(x)

#' @export
plain_data.nsbi_rows <- function(x) x

#' @export
data_example.nsbi_rows <- function(x) x

#' @export
data_features.nsbi_rows <- function(x) x

#' @export
sequences_in.nsbi_rows <- function(x) NULL

#' @export
append_columns.nsbi_rows <- function(x, values) {
  name_columns(cbind(x, values), c(filled_names(x, "x"), colnames(values)))
}

#' @export
drop_columns.nsbi_rows <- function(x, names) x[, !colnames(x) %in% names, drop = FALSE]

#' @export
constant_columns.nsbi_rows <- function(x, names) x[, names, drop = FALSE]

#' @export
swap_column.nsbi_rows <- function(x, j, others) {
  x[, j] <- x[others, j]
  x
}

#' @export
column_means.nsbi_rows <- function(x, j) x[, j]

# A gap is filled with its mean given the rest of the row, as if the warped data were normal. The
# network is told of the gap too, but then starts from nearly the right answer.
#' @export
complete_form.nsbi_rows <- function(form, x, missing, embedding) {
  if (!is.null(missing)) {
    x <- thin_rows(x, 20000)
    warps <- engine_choose_warps(x)
    precision <- if (ncol(x) <= max_parameters) {
      solve(crossprod(engine_warp(warps, x)) / nrow(x) + diag(1e-3 + ncol(x) / nrow(x), ncol(x)))
    }
    form$missing <- list(share = missing, warps = warps, precision = precision)
  }
  form
}

#' @export
read_data.nsbi_rows <- function(form, value, arg) {
  x <- read_table_of_sets(form, value, arg)
  if (form$has_trials) x else ensure_one_row(x, arg)
}

#' @export
read_table_of_sets.nsbi_rows <- function(form, value, arg) {
  x <- read_columns(form, value, arg)
  n_outputs <- length(output_columns(form))
  if (anyNA(x)) warn_of_gaps(max(rowSums(is.na(x))) / n_outputs, form, arg, 0.5 / n_outputs)
  x
}

#' @export
hold_table.nsbi_rows <- function(form, table) table

#' @export
conform_data.nsbi_rows <- function(form, x, arg) {
  x <- as_form(x, FALSE, colnames(form$covariates))
  if (ncol(x) != form$dim_x && !(length(form$x_names) > 0 && all(form$x_names %in% colnames(x)))) {
    abort(c(
      "{.arg {arg}} gives {ncol(x)} output{?s}, but the fit was trained on {form$dim_x}.",
      i = "Use the simulator that made the fit, with the same {.arg sim_args}."
    ))
  }
  name_columns(as_table(x, arg, form$dim_x, form$x_names, carried = form$carried), form$x_names)
}

# With gaps, the filled values are followed by a column for each that is 1 at a gap.
#' @export
fixed_context.nsbi_rows <- function(form, x) {
  if (is.null(form$missing)) {
    return(x)
  }
  warped <- engine_warp(form$missing$warps, x)
  precision <- form$missing$precision
  filled <- if (is.null(precision)) {
    replace(warped, is.na(x), 0)
  } else {
    engine_impute(precision, warped)
  }
  cbind(filled, is.na(x), deparse.level = 0)
}

#' @export
hide_at_random.nsbi_rows <- function(form, x) {
  outputs <- output_columns(form)
  x[, outputs][random_gaps(nrow(x), length(outputs), form$missing$share)] <- NA
  x
}

#' @export
hide_like.nsbi_rows <- function(form, x, observed) replace(x, is.na(observed)[c(col(x))], NA)

#' @export
input_widths.nsbi_rows <- function(form) {
  list(context = form$dim_x * if (is.null(form$missing)) 1 else 2, elements = 0)
}

#' @export
format.nsbi_rows <- function(x, ...) c(outputs = format_columns(x$dim_x, x$x_names))
# nolint end

#' Refuse several rows where one is a whole data set
#' @param x Matrix.
#' @param arg String: the argument's name.
#' @noRd
ensure_one_row <- function(x, arg) {
  if (nrow(x) > 1) {
    abort(c(
      "{.arg {arg}} has {nrow(x)} rows, but an {.fn npe} posterior takes one row of {ncol(x)}
       value{?s}: a whole data set, as the simulator returns it.",
      i = "For a posterior from each row, use {.fn sample_batch}.",
      i = "For rows that are repeated trials, use {.fn nle}, or train {.fn npe} with
           {.fn embedding_deepset}."
    ))
  }
  x
}
