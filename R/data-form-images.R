# A source that is an image: an array of height, width and channels, in which NA is a masked pixel.
# It is always part of a list of sources, so it has only the methods that data-form-sources.R calls.
# nolint start: object_name_linter, object_length_linter.

#' @export
data_columns.nsbi_images <- function(x) {
  list(width = dim(x[[1]])[3], names = complete_names(dimnames(x[[1]])[[3]]))
}

#' @export
data_features.nsbi_images <- function(x) {
  columns <- data_columns(x)
  kinds <- replace(character(20), c(1, 2, 4:8, 12, 13), c(
    "mean", "sd", "skewness", "log kurtosis", "roughness down", "roughness across", "curvature",
    "roughness 4 down", "roughness 4 across"
  ))
  labels <- columns$names %||% paste("channel", seq_len(columns$width))
  channels <- if (columns$width == 1) "" else paste(" of", labels)
  names <- c("log height", "log width", paste0(kinds, rep(channels, each = length(kinds))))
  is_named <- c(TRUE, TRUE, rep(kinds != "", columns$width))
  name_columns(engine_describe_images(x), names)[, is_named, drop = FALSE]
}

#' @export
sequences_in.nsbi_images <- function(x) x

#' @export
complete_form.nsbi_images <- function(form, x, missing, embedding) {
  replace(form, "missing", list(if (!is.null(missing)) list(share = missing)))
}

#' @export
fixed_context.nsbi_images <- function(form, x) engine_describe_images(x)

# Half of the time pixels are lost singly, and otherwise as one rectangle. One always remains.
#' @export
hide_at_random.nsbi_images <- function(form, x) {
  x[] <- lapply(x, function(image) {
    share <- max(0, stats::runif(1, -0.15, 1)) * form$missing$share
    stretch <- function(n) (stats::runif(1) + seq_len(n) / n) %% 1 < sqrt(share)
    hidden <- if (stats::runif(1) < 0.5) {
      stats::runif(nrow(image) * ncol(image)) < share
    } else {
      outer(stretch(nrow(image)), stretch(ncol(image)), `&`)
    }
    hide_pixels(image, c(hidden))
  })
  x
}

#' @export
hide_like.nsbi_images <- function(form, x, observed) {
  x[] <- lapply(x, function(image) {
    # The pattern is stretched to each image's size.
    near <- function(k) ceiling(seq_len(dim(image)[k]) * dim(observed)[k] / dim(image)[k])
    hide_pixels(image, is.na(observed[near(1), near(2), ]))
  })
  x
}

#' @export
input_widths.nsbi_images <- function(form) {
  list(context = 2 + 20 * form$dim_x, elements = form$dim_x)
}

#' @export
format.nsbi_images <- function(x, ...) {
  outputs <- cli::pluralize("an image of {x$dim_x} channel{?s}")
  c(outputs = outputs, lengths = format_range(x$x_lengths))
}
# nolint end

#' An image without some of its values, unless a channel would have none left
#' @param image Array.
#' @param hidden Logical vector, which is recycled.
#' @noRd
hide_pixels <- function(image, hidden) {
  masked <- replace(image, hidden, NA)
  if (has_every_column(masked)) masked else image
}

#' Whether each column of a table, or each channel of an image, has a value that is not missing
#' @param values Matrix or array.
#' @noRd
has_every_column <- function(values) {
  !anyNA(values) || all(colSums(!is.na(values), dims = length(dim(values)) - 1) > 0)
}
