# A data form says what one data set is: a row of numbers (data-form-rows.R), a set or a series
# (data-form-sequences.R), or a list of sources (data-form-sources.R), among which may be images
# (data-form-images.R). Whatever the form, data are held as a matrix `x` with a row for each data
# set, so that `x[rows, , drop = FALSE]` takes some and `rbind()` joins them.
#
# A fit keeps a form, made by `new_form()`, which also knows its columns, covariates and gaps. The
# generics of the second group dispatch on that. Those of the first need only the data.

#' An empty form of the kind that some data have
#' @param x Matrix of data sets.
#' @noRd
form_of <- function(x) {
  example <- if (is.list(x)) first_present(x)
  empty_forms[[if (!is.list(x)) 1 else if (is.list(example)) 4 else max(2, length(dim(example)))]]
}

empty_forms <- lapply(rlang::set_names(c("rows", "sequences", "images", "sources")), function(own) {
  structure(list(), class = c(paste0("nsbi_", own), "nsbi_form"))
})

#' The kind of a form, such as `"rows"`
#' @param form A form.
#' @noRd
form_name <- function(form) sub("nsbi_", "", class(form)[1])

#' Whether a data set that is held in a list is no failed run. It may still be empty.
#' @param set An element of that list.
#' @noRd
is_present <- function(set) is.list(set) || is.array(set)

#' The same of each data set
#' @inheritParams form_of
#' @noRd
are_present <- function(x) vapply(x, is_present, NA, USE.NAMES = FALSE)

#' The first of those, or `NULL`
#' @inheritParams form_of
#' @noRd
first_present <- function(x) Find(is_present, x)

#' Which data sets are wholly finite. The others are failed runs.
#' @inheritParams form_of
#' @noRd
finite_rows <- function(x) UseMethod("finite_rows", form_of(x))

#' The data as users get them
#' @inheritParams form_of
#' @noRd
plain_data <- function(x) UseMethod("plain_data", form_of(x))

#' A table with the columns of the data. For a single data set, that is the data set itself.
#' @inheritParams form_of
#' @noRd
data_example <- function(x) UseMethod("data_example", form_of(x))

#' The `width` and the `names` of the data's columns
#' @inheritParams form_of
#' @noRd
data_columns <- function(x) UseMethod("data_columns", form_of(x))

#' @export
data_columns.nsbi_form <- function(x) {
  list(width = ncol(data_example(x)), names = colnames(data_example(x)))
}

#' A row of named numbers for each data set, by which data sets can be compared
#' @inheritParams form_of
#' @noRd
data_features <- function(x) UseMethod("data_features", form_of(x))

#' What embeddings read element by element, in a column for each embedding, or `NULL`
#' @inheritParams form_of
#' @noRd
sequences_in <- function(x) UseMethod("sequences_in", form_of(x))

#' Data with further columns, each of which is constant within a data set
#' @param values Matrix with named columns, and a row for each data set.
#' @inheritParams form_of
#' @noRd
append_columns <- function(x, values) UseMethod("append_columns", form_of(x))

#' Data without some columns
#' @inheritParams constant_columns
#' @noRd
drop_columns <- function(x, names) UseMethod("drop_columns", form_of(x))

#' A row of each data set, with the values of some columns that are constant within it
#' @param names Character vector.
#' @inheritParams form_of
#' @noRd
constant_columns <- function(x, names) UseMethod("constant_columns", form_of(x))

#' Data in which one column of each data set comes from another
#' @param j Integer: the column.
#' @param others Integer vector: the other data set for each.
#' @inheritParams form_of
#' @noRd
swap_column <- function(x, j, others) UseMethod("swap_column", form_of(x))

#' The mean of one column in each data set
#' @inheritParams swap_column
#' @noRd
column_means <- function(x, j) UseMethod("column_means", form_of(x))

#' Give a new form what is particular to its kind
#' @param form A form.
#' @param missing Number or `NULL`: the largest share of values to hide in training.
#' @param embedding List: the `summary` of a network's specification, or `NULL`.
#' @inheritParams form_of
#' @noRd
complete_form <- function(form, x, missing, embedding) UseMethod("complete_form")

#' Read one observation, and hold it as data
#' @param value Anything that `as_table()` reads.
#' @param arg String: the argument's name.
#' @inheritParams complete_form
#' @noRd
read_data <- function(form, value, arg) UseMethod("read_data")

#' Read several data sets that are given as one table, and not as a list
#' @inheritParams read_data
#' @noRd
read_table_of_sets <- function(form, value, arg) UseMethod("read_table_of_sets")

#' Whether a list is one data set, and not several
#' @inheritParams read_data
#' @noRd
is_one_data_set <- function(form, value) UseMethod("is_one_data_set")

#' @export
is_one_data_set.nsbi_form <- function(form, value) {
  all(lengths(value) == 1) && (form$dim_x > 1 || any(names(value) %in% form$x_names))
}

#' The sets, series and images within data: a list with the `form` and the data `x` of each
#' @inheritParams complete_form
#' @noRd
sequence_sources <- function(form, x) UseMethod("sequence_sources")

#' @export
sequence_sources.nsbi_form <- function(form, x) if (is.list(x)) list(list(form = form, x = x))

#' Hold a table that `data_example()` gave as data again
#' @param table Matrix.
#' @inheritParams complete_form
#' @noRd
hold_table <- function(form, table) UseMethod("hold_table")

#' Simulated data of any form in this one, with their columns matched to it
#' @inheritParams complete_form
#' @inheritParams read_data
#' @noRd
conform_data <- function(form, x, arg) UseMethod("conform_data")

#' The row that a network is given for each data set, beside what an embedding makes of it
#' @inheritParams complete_form
#' @noRd
fixed_context <- function(form, x) UseMethod("fixed_context")

#' Hide up to the form's share of the outputs at random, as `NA`
#' @inheritParams complete_form
#' @noRd
hide_at_random <- function(form, x) UseMethod("hide_at_random")

#' Hide the outputs that an observation lacks
#' @param observed The observation, as `data_example()` gives it.
#' @inheritParams complete_form
#' @noRd
hide_like <- function(form, x, observed) UseMethod("hide_like")

#' Hide values as a fit is to learn them: those that its one observation lacks, or else at random
#' @inheritParams complete_form
#' @noRd
hide_for_training <- function(form, x) {
  if (is.null(form$missing$like)) hide_at_random(form, x) else hide_like(form, x, form$missing$like)
}

#' The numbers of columns of the `context`, and of the `elements` that an embedding reads
#' @inheritParams complete_form
#' @noRd
input_widths <- function(form) UseMethod("input_widths")

#' Whether data are held in a list, as all but rows are
#' @inheritParams form_of
#' @noRd
are_sequences <- function(x) is.list(x)
