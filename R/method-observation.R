# Whether a fit can take an observation: one that its simulations could have given, and lie near.

#' Read one observation for a fit
#' @param value Anything that `as_table()` reads.
#' @param fit A fit.
#' @param arg String: the argument's name.
#' @noRd
as_observation <- function(value, fit, arg) {
  if (missing(value)) as_table(value, arg)
  x <- ensure_covered(read_data(fit$form, value, arg), fit, arg)
  ensure_possible(x, fit, arg)
  ensure_own_observation(x, fit, arg)
  warn_if_unusual(fit, x, arg, jointly = TRUE)
  x
}

#' Read several data sets for a fit
#' @inheritParams as_observation
#' @return Their matrix, with the number of rows of each as `sizes`, and any `labels` as attributes.
#' @noRd
read_observations <- function(fit, value, arg) {
  sets <- read_data_sets(fit$form, value, arg)
  sizes <- attr(sets, "sizes")
  if (is_sequential(fit)) {
    each <- split.data.frame(sets, rep(seq_along(sizes), sizes))
    for (own in unique(each)) ensure_own_observation(own, fit, arg)
  }
  ensure_covered(sets, fit, arg)
  ensure_possible(sets, fit, arg)
  warn_if_unusual(fit, sets, arg)
  sets
}

#' The observation for a posterior to keep: as given, or a sequential fit's own, or `NULL`
#' @param x_obs,covariates Anything that `as_table()` reads, or `NULL`.
#' @param fit A fit.
#' @noRd
stored_observation <- function(x_obs, fit, covariates = NULL) {
  x_obs <- with_covariates(x_obs, covariates, fit$form) %||% fit[["x_obs"]]
  if (!is.null(x_obs)) data_example(as_observation(x_obs, fit, "x_obs"))
}

#' Refuse trials that a fit gives no probability
#' @param x Matrix.
#' @inheritParams as_observation
#' @noRd
ensure_possible <- function(x, fit, arg) {
  columns <- fit[["x_columns"]]
  for (j in seq_along(columns)) {
    row <- which(!is_possible_value(x, j, columns[[j]]))[1]
    if (!is.na(row)) {
      abort(c(
        "{.arg {arg}} holds {x[row, j]} in row {row} of column {column_labels(fit$x_names, j)},
         which no simulation could have given.",
        i = "In the simulations that column is:
             {format_column(columns[[j]], filled_names(x, 'x'))}.",
        i = "Check how the data are coded, and that the simulator can give such a row."
      ))
    }
  }
}

#' Warn of observations that are unlike the simulations
#' @param fit A fit.
#' @param x Matrix of observations.
#' @param arg String: how messages name them.
#' @param jointly Flag: are the rows trials of one data set?
#' @noRd
warn_if_unusual <- function(fit, x, arg, jointly = FALSE) {
  sources <- sequence_sources(fit$form, x)
  for (k in seq_along(sources)) {
    label <- paste(c(arg, if (fit$dim_x > 1) names(sources)[k]), collapse = "$")
    if (warn_of_length(sources[[k]]$form, sources[[k]]$x, label)) {
      return(invisible())
    }
  }
  range <- fit$x_range
  found <- find_unusual(data_features(x), range, if (jointly) nrow(x) else rep(1L, nrow(x)))
  if (is.null(found) && !is.null(range[["elements"]]) && any(lengths(x) > 0)) {
    elements <- drop_covariates(do.call(rbind, x), colnames(fit$form$covariates))
    found <- find_unusual(elements, range$elements, sequence_lengths(x))
    found$rows <- found$sets
  }
  if (length(found) == 0) {
    return(invisible())
  }
  warn(c(
    "{.arg {arg}} {unusual_phrases[[found$kind]]} the simulations, in
     {cli::qty(length(found$columns))}column{?s} {column_labels(found$names, found$columns)}.",
    i = if (nrow(x) > 1) "This concerns row{?s} {as.character(found$rows)}.",
    i = if (found$kind == "rare") {
      "The fit has seen too few such runs to be trusted there. Run more simulations."
    } else {
      "The posterior cannot be trusted there. Check the units and the order of the columns, or
       widen the prior."
    }
  ), "nsbi_unusual_observation", rows = found$rows, columns = found$columns)
}

unusual_phrases <- c(
  outside = "is outside the range of", between = "falls between the values of",
  rare = "has a value that is very rare in", combined = "is a combination unlike any of"
)

#' Refuse data whose covariates the simulations do not cover
#' @param x Matrix of rows or of sequences, with named columns.
#' @param fit A fit. One of an earlier format has no design to check.
#' @param arg String: how messages name the data.
#' @return `x`.
#' @noRd
ensure_covered <- function(x, fit, arg) {
  design <- fit$x_range[["design"]]
  if (is.null(design)) {
    return(x)
  }
  covariates <- covariates_of(x, colnames(fit$form$covariates))
  refuse <- function(row, columns, reason) {
    values <- paste(colnames(covariates)[columns], "=", signif(covariates[row, columns], 7))
    abort(c(
      paste0(
        "{.arg {arg}} has {.code {values}}", if (nrow(x) > 1) " in row {row}",
        ", which the simulations do not cover."
      ),
      i = "{reason}",
      i = "Train with {.arg covariates} that include it: the observed design as a data frame, or a
           prior over the whole range."
    ), row = row, columns = columns, values = values)
  }
  for (j in seq_along(design$columns)) {
    row <- which(!is_covered(covariates[, j], design$columns[[j]]))[1]
    if (!is.na(row)) refuse(row, j, describe_covered(design$columns[[j]]))
  }
  new <- find_new_combination(covariates, design)
  if (!is.na(new$row)) refuse(new$row, new$columns, "They had such values, but never together.")
  x
}

#' Warn of sequences that are shorter or longer than those simulated
#' @param form A form.
#' @param sequences Matrix of sequences or of images.
#' @inheritParams warn_if_unusual
#' @return Whether there are any.
#' @noRd
warn_of_length <- function(form, sequences, arg) {
  sizes <- sequence_lengths(sequences)
  rows <- which(sizes < form$x_lengths[1] | sizes > form$x_lengths[2])
  if (length(rows) > 0) {
    warn(c(
      "{.arg {arg}} has a length of {big(sizes[rows[1]])}, but the simulations had
       {format_range(form$x_lengths)} {if (form_name(form) == 'images') 'pixels' else 'rows'}.",
      i = if (length(sizes) > 1) "This concerns data set{?s} {as.character(rows)}.",
      i = "The posterior cannot be trusted there. Have the simulator cover that length."
    ), "nsbi_unusual_observation", rows = rows)
  }
  length(rows) > 0
}

#' A store whose data come in a fit's form
#' @param store List from `with_places()`, or `NULL`.
#' @inheritParams as_observation
#' @noRd
store_for <- function(fit, store, arg) {
  read <- store$read
  if (!is.null(store)) store$read <- function(places) conform_data(fit$form, read(places), arg)
  store
}
