# A data set may be a named list of sources. Each is a vector of plain numbers, a matrix that is a
# set or a series, or an array that is an image. Several such lists are held as sequences are, and a
# failed run is NULL. An image by itself is a list of one source, named `image`.

#' Whether a value is an image, or a list of sources
#' @param value Any object.
#' @noRd
is_source_list <- function(value) rlang::is_bare_list(value) || length(dim(value)) > 2

#' Lists of plain vectors as the rows of a matrix
#' @inheritParams are_sources
#' @noRd
flatten_sources <- function(x) {
  present <- are_present(x)
  if (!all(vapply(x[present], is_list_of_vectors, NA))) {
    abort_no_embedding("{.arg x} is a list of images, or of lists with tables in them.")
  }
  rows <- unlist(shape_sources(x, character(), NULL, "x")[present])
  names <- names(unlist(first_present(x)))
  table <- name_columns(matrix(NA_real_, nrow(x), length(names)), names)
  table[present, ] <- matrix(rows, ncol = length(names), byrow = TRUE)
  table
}

#' Whether data are lists of sources
#' @param x Matrix of data sets.
#' @noRd
are_sources <- function(x) is.list(x) && is.list(first_present(x))

#' Read one data set's sources, each in the shape that it was given
#' @param value A named list, or an image.
#' @param arg String: how messages name it.
#' @noRd
read_source_list <- function(value, arg) {
  if (!rlang::is_bare_list(value)) {
    return(list(image = read_source(value, arg)))
  }
  if (!rlang::is_named(value) || anyDuplicated(names(value))) {
    abort_argument(value, "a list with a different name on every source", arg)
  }
  for (name in names(value)) value[[name]] <- read_source(value[[name]], paste0(arg, "$", name))
  value
}

#' Read one source as a vector, a matrix or an array of doubles
#' @inheritParams read_source_list
#' @noRd
read_source <- function(value, arg) {
  if (length(dim(value)) > 3 || length(dim(value)) == 3 && !is_number_like(value)) {
    abort_argument(value, "numbers: a vector, a table, or an array of three dimensions", arg)
  }
  if (is.double(value) && !is.object(value) && length(dim(value)) != 1) {
    return(value)
  }
  if (length(dim(value)) == 3) {
    return(array(as_numbers(value), dim(value), dimnames(value)))
  }
  if (NROW(value) == 0) {
    if (is.null(dim(value))) return(numeric())
    return(empty_sequence(value, ncol(value), colnames(value)))
  }
  table <- as_table(value, arg, finite = FALSE)
  if (length(dim(value)) == 2) table else stats::setNames(c(table), names(value))
}

#' Read a list of data sets that are lists of sources or images
#' @param sets List. A bare `NA` or `NULL` is a failed run.
#' @inheritParams read_source_list
#' @noRd
read_source_lists <- function(sets, arg) {
  new_sequences(lapply(seq_along(sets), function(k) {
    if (!is.null(sets[[k]]) && !is_all_na(sets[[k]])) {
      read_source_list(sets[[k]], sprintf("%s[[%d]]", arg, k))
    }
  }))
}

#' Read data that are a list with an element for each run, or an array with a slice for each
#' @param value List or array.
#' @inheritParams as_table
#' @noRd
read_runs_list <- function(value, arg, finite = TRUE) {
  if (!is.list(value)) value <- image_slices(value)
  if (any(vapply(value, is_source_list, NA))) {
    read_source_lists(value, arg)
  } else {
    read_sequences(value, arg, finite = finite)
  }
}

#' The images in an array whose first dimension numbers them
#' @param values Array.
#' @noRd
image_slices <- function(values) {
  sizes <- c(dim(values)[-1], if (length(dim(values)) == 3) 1L)
  dim(values) <- c(nrow(values), prod(sizes))
  lapply(seq_len(nrow(values)), function(i) array(values[i, ], sizes))
}

#' Each source of some data sets, as data of its own form
#' @param x Matrix of lists of sources, none of which is a failed run. They must have one shape.
#' @noRd
split_sources <- function(x) {
  Map(function(name, example) {
    values <- lapply(x, `[[`, name)
    if (!is.null(dim(example))) {
      return(new_sequences(values))
    }
    name_columns(matrix(unlist(values, use.names = FALSE), nrow(x), byrow = TRUE), names(example))
  }, names(x[[1]]), x[[1]])
}

#' The reverse
#' @param sources Named list of matrices of data sets.
#' @noRd
join_sources <- function(sources) {
  by_source <- lapply(sources, function(own) {
    if (is.list(own)) c(own) else lapply(seq_len(nrow(own)), function(i) own[i, ])
  })
  new_sequences(.mapply(list, by_source, NULL))
}

#' Change each source of the data sets that did not fail
#' @param f Function of one source's data and its name.
#' @inheritParams are_sources
#' @noRd
map_sources <- function(x, f) {
  present <- are_present(x)
  sources <- split_sources(x[present, , drop = FALSE])
  x[present, ] <- join_sources(Map(f, sources, names(sources)))
  x
}

#' Give lists of sources one order, and each source the shape of its kind
#' @param kinds Named character vector: `"sequences"` or `"images"`. Other sources are plain
#'   numbers.
#' @param forms Named list of each source's form, or `NULL` to go by the first data set.
#' @inheritParams are_sources
#' @inheritParams read_source_list
#' @noRd
shape_sources <- function(x, kinds, forms, arg) {
  present <- which(are_present(x))
  names <- names(forms) %||% names(x[[present[1]]])
  for (found in unique(lapply(x[present], base::names))) {
    if (!setequal(found, names) || !all(names(kinds) %in% found)) {
      abort(c(
        "{.arg {arg}} has the source{?s} {.code {found}}, but must have
         {.code {union(names, names(kinds))}}.",
        i = "Give each data set as a list with those names, which {.arg embedding_net} uses too."
      ))
    }
  }
  x[present, ] <- join_sources(lapply(rlang::set_names(names), function(name) {
    shape <- switch(
      paste(kinds[name]), sequences = as_sequences_source, images = as_images_source,
      as_numbers_source
    )
    label <- if (identical(names, "image")) arg else paste0(arg, "$", name)
    shape(lapply(x[present], `[[`, name), forms[[name]], label)
  }))
  x
}

#' One source as sets or series
#' @param values List with an element for each data set.
#' @param form Its form, or `NULL`.
#' @inheritParams read_source_list
#' @noRd
as_sequences_source <- function(values, form, arg) {
  noting_names_once(read_sequences(values, arg, form$dim_x, form$x_names, finite = FALSE))
}

#' The same as images
#' @inheritParams as_sequences_source
#' @noRd
as_images_source <- function(values, form, arg) {
  channels <- form$dim_x %||% c(dim(values[[1]]), 1L)[3]
  # Images are many, and their shapes few.
  is_new <- !duplicated(lapply(values, attributes))
  orders <- lapply(values[is_new], channel_order, channels, form$x_names, arg)
  if (any(vapply(orders, is.unsorted, NA))) {
    values <- lapply(values, function(image) {
      order <- channel_order(image, channels, form$x_names, arg)
      if (is.unsorted(order)) image[, , order, drop = FALSE] else image
    })
  }
  is_matrix <- lengths(lapply(values, dim)) == 2
  values[is_matrix] <- lapply(values[is_matrix], function(image) `dim<-`(image, c(dim(image), 1L)))
  new_sequences(values)
}

#' Check the shape of an image, and find its channels by their names
#' @param image Any object.
#' @param channels Integer: how many it must have.
#' @param names Character vector of their names, or `NULL`.
#' @inheritParams read_source_list
#' @return Their positions, or `NULL` if they go by their order.
#' @noRd
channel_order <- function(image, channels, names, arg) {
  if (!isTRUE(c(dim(image), 1L)[3] == channels && length(image) > 0)) {
    abort_argument(image, paste0("a matrix, or an array of height, width and channels",
                                 if (!is.na(channels)) sprintf(" (%d here)", channels)), arg)
  }
  if (length(image) / channels > max_length) {
    abort("{.arg {arg}} has {big(length(image) / channels)} pixels, over the limit of
           {big(max_length)}. Crop it, or average blocks of pixels.")
  }
  match_names(dimnames(image)[3][[1]], names, arg)
}

#' The same as rows of plain numbers
#' @inheritParams as_sequences_source
#' @noRd
as_numbers_source <- function(values, form, arg) {
  width <- form$dim_x %||% length(values[[1]])
  wrong <- which(lengths(values) != width | width == 0)[1]
  if (!is.na(wrong)) {
    abort(c(
      "{.arg {arg}} has {length(values[[wrong]])} value{?s}, where {width} {?was/were} expected.",
      i = "A source whose size varies needs an entry in {.arg embedding_net}."
    ))
  }
  labels <- function(value) names(value) %||% if (NROW(value) == 1) colnames(value)
  names <- if (width > 1) form$x_names %||% complete_names(labels(values[[1]]))
  rows <- lapply(values, function(value) {
    own <- labels(value)
    if (is.null(names) || identical(own, names)) return(value)
    value[match_names(own, names, arg) %||% TRUE]
  })
  name_columns(matrix(unlist(rows, use.names = FALSE), ncol = width, byrow = TRUE), names)
}

#' Simulated data of any form as lists of sources
#' @param covariates Character vector of their names, or `NULL`.
#' @inheritParams shape_sources
#' @noRd
as_sources <- function(x, kinds, forms, covariates, arg) {
  if (!are_sources(x)) {
    if (!are_sequences(x) || !identical(kinds, c(image = "images"))) {
      abort("{.arg {arg}} gives a table or a row for each run, but {.arg embedding_net} reads
             {if (identical(names(kinds), 'image')) 'images' else 'a named list of sources'}.")
    }
    # With nothing to say otherwise, a matrix was read as a table.
    images <- drop_covariates(x, covariates)
    present <- are_present(images)
    images[!present] <- list(NULL)
    images[present] <- .mapply(list, list(image = images[present]), NULL)
    x <- bind_covariates(images, covariates_of(x, covariates))
  }
  shape_sources(x, kinds, forms, arg)
}

#' The number of values in each data set that is held in a list
#' @inheritParams are_sources
#' @noRd
count_values <- function(x) {
  if (are_sources(x)) vapply(x, function(set) sum(lengths(set)), 0) else as.double(lengths(x))
}

#' The number of values in all the data sets together
#' @param x Matrix of data sets, or `NULL`.
#' @noRd
total_values <- function(x) if (is.list(x)) sum(count_values(x)) else length(x)
