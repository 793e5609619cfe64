# A data form says what one data set is: a row of numbers (data-form-rows.R), or a set or a series
# (data-form-sequences.R). Whatever the form, data are held as a matrix `x` with a row for each data
# set, so that `x[rows, , drop = FALSE]` takes some and `rbind()` joins them.
#
# A fit keeps a form, made by `new_form()`, which also knows its columns, covariates and gaps. The
# generics of the second group dispatch on that. Those of the first need only the data.

#' An empty form of the kind that some data have
#' @param x Matrix of data sets.
#' @noRd
form_of <- function(x) if (are_sequences(x)) sequences_form else rows_form

rows_form <- structure(list(), class = c("nsbi_rows", "nsbi_form"))
sequences_form <- structure(list(), class = c("nsbi_sequences", "nsbi_form"))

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

#' A row of named numbers for each data set, by which data sets can be compared
#' @inheritParams form_of
#' @noRd
data_features <- function(x) UseMethod("data_features", form_of(x))

#' The tables that an embedding reads element by element, or `NULL` if there are none
#' @inheritParams form_of
#' @noRd
sequences_in <- function(x) UseMethod("sequences_in", form_of(x))

#' Change each table of the data
#' @param f Function of a table, and of the number of the data set that each of its rows is in.
#' @inheritParams form_of
#' @noRd
map_tables <- function(x, f) UseMethod("map_tables", form_of(x))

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
#' @inheritParams form_of
#' @noRd
complete_form <- function(form, x, missing) UseMethod("complete_form")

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
#' @param gaps Logical matrix: where the observation's table is `NA`.
#' @inheritParams complete_form
#' @noRd
hide_like <- function(form, x, gaps) UseMethod("hide_like")

#' The numbers of columns of the `context`, and of the `elements` that an embedding reads
#' @inheritParams complete_form
#' @noRd
input_widths <- function(form) UseMethod("input_widths")

#' Whether data are sequences. Code that asks this has to be extended for a new form.
#' @inheritParams form_of
#' @noRd
are_sequences <- function(x) is.list(x)
