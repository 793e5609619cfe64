# A data set that is a list of sources, held as data-sources.R describes. Each source has a form of
# its own among the form's `sources`, and counts as one of its columns. data-form.R documents the
# generics.
# nolint start: object_name_linter, object_length_linter.

# Within a table or an image NA is a gap, which the embedding is told of.
#' @export
finite_rows.nsbi_sources <- function(x) {
  is_whole <- function(values) {
    all(is.finite(values)) ||
      !is.null(dim(values)) && !any(is.infinite(values)) && has_every_column(values)
  }
  vapply(x, function(set) is.list(set) && all(vapply(set, is_whole, NA)), NA, USE.NAMES = FALSE)
}

#' @export
plain_data.nsbi_sources <- function(x) {
  example <- data_example(x)
  is_image <- identical(names(example), "image") && length(dim(example$image)) == 3
  if (is_image) lapply(x, `[[`, "image") else c(x)
}

#' @export
data_example.nsbi_sources <- function(x) first_present(x)

#' @export
data_columns.nsbi_sources <- function(x) {
  list(width = length(data_example(x)), names = names(data_example(x)))
}

#' @export
data_features.nsbi_sources <- function(x) {
  sources <- split_sources(x)
  do.call(cbind, unname(Map(function(own, name) {
    features <- data_features(own)
    labels <- if (ncol(features) > 1) paste0(name, ": ", filled_names(features, "")) else name
    name_columns(features, labels)
  }, sources, names(sources))))
}

#' @export
sequences_in.nsbi_sources <- function(x) {
  read <- names(Filter(is.array, x[[1]]))
  matrix(do.call(c, lapply(read, function(name) lapply(x, `[[`, name))), nrow(x))
}

#' @export
constant_columns.nsbi_sources <- function(x, names) {
  own <- function(set) if (is.list(set)) as.double(set[names]) else rep(NA_real_, length(names))
  name_columns(matrix(vapply(x, own, numeric(length(names))), nrow(x), byrow = TRUE), names)
}

#' @export
append_columns.nsbi_sources <- function(x, values) {
  for (i in which(are_present(x))) x[[i]][colnames(values)] <- as.list(unname(values[i, ]))
  x
}

#' @export
drop_columns.nsbi_sources <- function(x, names) {
  x[] <- lapply(x, function(set) set[!names(set) %in% names])
  x
}

#' @export
swap_column.nsbi_sources <- function(x, j, others) {
  x[] <- Map(function(set, other) replace(set, j, other[j]), x, x[others])
  x
}

#' @export
column_means.nsbi_sources <- function(x, j) vapply(x, function(set) mean(set[[j]], na.rm = TRUE), 0)

#' @export
complete_form.nsbi_sources <- function(form, x, missing, embedding) {
  sources <- split_sources(x)
  form[c("missing", "sources")] <- list(
    if (!is.null(missing)) list(share = missing),
    Map(function(own, name) {
      is_output <- !name %in% colnames(form$covariates)
      source <- new_form(own, NULL, if (is_output) missing, embedding = embedding$sources[[name]])
      replace(source, "has_gaps", anyNA(own, recursive = TRUE))
    }, sources, names(sources))
  )
  form
}

#' @export
read_data.nsbi_sources <- function(form, value, arg) {
  if (missing(value)) as_table(value, arg)
  if (is.data.frame(value) && identical(form$x_names, "image")) {
    value <- as_table(value, arg, finite = FALSE)
  }
  set <- read_source_list(value, arg)
  order <- match_names(names(set), form$x_names, arg)
  if (!is.null(order)) set <- stats::setNames(set[order], form$x_names)
  x <- conform_data(form, hold_table(form, set), arg)
  args <- if (form$dim_x > 1) paste0(arg, "$", form$x_names) else arg
  Map(ensure_usable_source, x[[1]], form$sources, args)
  x
}

#' @export
read_table_of_sets.nsbi_sources <- function(form, value, arg) read_data(form, value, arg)

#' @export
is_one_data_set.nsbi_sources <- function(form, value) any(names(value) %in% form$x_names)

#' @export
hold_table.nsbi_sources <- function(form, table) new_sequences(list(table))

#' @export
conform_data.nsbi_sources <- function(form, x, arg) {
  kinds <- vapply(form$sources, form_name, "")
  as_sources(x, kinds[kinds != "rows"], form$sources, colnames(form$covariates), arg)
}

#' @export
fixed_context.nsbi_sources <- function(form, x) {
  # A view may have described them already.
  if (is.list(x)) unname(do.call(cbind, Map(fixed_context, form$sources, split_sources(x)))) else x
}

#' @export
hide_at_random.nsbi_sources <- function(form, x) {
  map_sources(x, function(own, name) {
    source <- form$sources[[name]]
    if (is.null(source$missing)) own else hide_at_random(source, own)
  })
}

#' @export
hide_like.nsbi_sources <- function(form, x, observed) {
  map_sources(x, function(own, name) {
    if (anyNA(observed[[name]])) hide_like(form$sources[[name]], own, observed[[name]]) else own
  })
}

#' @export
input_widths.nsbi_sources <- function(form) {
  as.list(rowSums(vapply(form$sources, function(own) unlist(input_widths(own)), c(0, 0))))
}

#' @export
sequence_sources.nsbi_sources <- function(form, x) {
  read <- Filter(function(own) !inherits(own, "nsbi_rows"), form$sources)
  Map(function(own, data) list(form = own, x = data), read, split_sources(x)[names(read)])
}

#' @export
format.nsbi_sources <- function(x, ...) {
  vapply(x$sources, function(own) {
    shown <- format(own)
    unit <- if (inherits(own, "nsbi_images")) "pixels" else "rows"
    if (length(shown) == 1) shown else sprintf("%s, with %s %s", shown[1], shown[2], unit)
  }, "")
}
# nolint end

#' Refuse an observed source with values that its fit cannot read
#' @param values Vector, matrix or array.
#' @param form Its form.
#' @param arg String: how messages name it.
#' @noRd
ensure_usable_source <- function(values, form, arg) {
  takes_gaps <- form$has_gaps || !is.null(form$missing)
  wrong <- which(is.infinite(values) | is.na(values) & !takes_gaps)[1]
  if (!is.na(wrong)) {
    abort(c(
      "{.arg {arg}} must be finite, but holds {values[wrong]} at
       [{toString(arrayInd(wrong, dim(values) %||% length(values)))}].",
      i = if (is.na(values[wrong])) {
        "To use data with gaps, train {.fn npe} with {.code missing = TRUE}, or have the simulator
         mask the same pixels."
      }
    ))
  }
  if (!is.null(dim(values)) && !has_every_column(values)) {
    abort("{.arg {arg}} has a column or a channel with no value. Each needs at least one.")
  }
  if (is.matrix(values)) ensure_sequence_length(values, arg, form$max_rows)
  if (!form$has_gaps && anyNA(values) && !is.null(dim(values))) {
    warn_of_gaps(mean(is.na(values)), form, arg)
  }
}
