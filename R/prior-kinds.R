# Parameters are always held as numbers, but some are not to be read as plain numbers. A block may
# have `kinds`, with an entry for each of its parameters that is `NULL` or one of these lists:
#
# * `values`, `labels` and `is_text`: a choice. If it is text, its values number its labels from 1,
#   and users and simulators see the labels.
# * `period`: the two ends of a circle.

#' The kind of a choice
#' @param values Numeric vector.
#' @param labels Character vector, or `NULL` to label the values by themselves.
#' @param is_text Flag.
#' @noRd
choice_kind <- function(values, labels = NULL, is_text = FALSE) {
  list(values = as.double(values), labels = labels %||% as.character(values), is_text = is_text)
}

#' The kind of each parameter, or `NULL` if all are plain numbers
#' @param prior A prior.
#' @noRd
parameter_kinds <- function(prior) {
  kinds <- do.call(c, lapply(prior$blocks, function(block) {
    is_short <- block$family == "categorical" && length(block$args$values) <= max_unordered_levels
    block[["kinds"]] %||%
      if (is_short) list(choice_kind(block$args$values)) else vector("list", length(block$lower))
  }))
  if (any(lengths(kinds) > 0)) kinds
}

#' The positions of the parameters whose kind has a field that is not `FALSE`
#' @param kinds List from `parameter_kinds()`.
#' @param field String: `"labels"`, `"is_text"` or `"period"`.
#' @noRd
kinds_with <- function(kinds, field) {
  which(vapply(kinds, function(kind) !isFALSE(kind[[field]] %||% FALSE), NA))
}

#' Whether any parameter is text
#' @inheritParams kinds_with
#' @noRd
has_text <- function(kinds) length(kinds_with(kinds, "is_text")) > 0

#' Parameters as a data frame in which text is shown
#' @param theta Matrix.
#' @param as_text Function of a factor.
#' @inheritParams kinds_with
#' @noRd
show_labels <- function(theta, kinds, as_text = identity) {
  table <- as.data.frame(theta)
  for (j in kinds_with(kinds, "is_text")) {
    table[[j]] <- as_text(factor(kinds[[j]]$labels[theta[, j]], kinds[[j]]$labels))
  }
  table
}

#' A parameter as it is, or if it is text, as a column of 0 or 1 for each label
#' @param values Matrix of one named column.
#' @param kind Its entry of `parameter_kinds()`.
#' @noRd
spread_labels <- function(values, kind) {
  if (!isTRUE(kind$is_text)) {
    return(values)
  }
  labels <- sprintf("%s[%s]", colnames(values), kind$labels)
  name_columns(outer(c(values), kind$values, `==`) + 0, labels)
}

#' Parameters from a user, with numbers in place of any labels
#' @param value The argument's value, of any type.
#' @param prior A prior, or `NULL`.
#' @param arg String: the argument's name.
#' @noRd
number_labels <- function(value, prior, arg) {
  kinds <- parameter_kinds(prior)
  if (missing(value)) as_table(value, arg)
  if (length(kinds_with(kinds, "labels")) == 0 || is_number_like(value)) {
    return(value)
  }
  if (is_text(value)) {
    value <- if (prior$dim == 1) list2DF(list(value)) else as.list(value)
  }
  for (k in which(vapply(if (is.list(value)) value, is_text, NA))) {
    j <- match(loose_names(rlang::names2(value)[k]), loose_names(prior$param_names %||% NA))
    kind <- kinds[[if (is.na(j)) min(k, prior$dim) else j]]
    text <- clean_text(value[[k]])
    numbers <- kind$values[match(text, clean_text(kind$labels))] %||%
      suppressWarnings(as.numeric(text))
    unknown <- text[is.na(numbers) & !is.na(text) & nzchar(text)]
    if (length(unknown) > 0 && !is.null(kind$labels)) {
      abort("{.arg {arg}} holds {.val {unknown[1]}}, which is not among the labels
             {.val {kind$labels}}.")
    }
    if (length(unknown) == 0) value[[k]] <- numbers
  }
  value
}

#' Whether a vector holds text
#' @param value Any object.
#' @noRd
is_text <- function(value) is.character(value) || is.factor(value)

#' Angles moved by whole turns to lie from `low` up to, but not at, `low + width`
#' @param angles,low Numeric vectors.
#' @param width Number.
#' @noRd
wrap_angles <- function(angles, low, width) {
  wrapped <- low + (angles - low) %% width
  wrapped - width * (wrapped >= low + width)
}

#' Angles in radians from the start of their circle
#' @param angles Numeric vector or matrix.
#' @param period Numeric vector of two.
#' @noRd
as_radians <- function(angles, period) 2 * pi * (angles - period[1]) / diff(period)

#' Each row of angles, cut open opposite its mean direction, so that plain summaries are circular
#' @param angles Matrix.
#' @inheritParams as_radians
#' @return A matrix whose rows have their means within the period.
#' @noRd
unwrap_rows <- function(angles, period) {
  radians <- as_radians(angles, period)
  width <- diff(period)
  centres <- period[1] + width * atan2(rowMeans(sin(radians)), rowMeans(cos(radians))) / (2 * pi)
  angles <- wrap_angles(angles, centres - width / 2, width)
  means <- rowMeans(angles)
  angles + wrap_angles(means, period[1], width) - means
}
