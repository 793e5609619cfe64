# Reading the observations of a multilevel model, and the predictors that go with them.

#' Validate a data frame of predictors
#' @param data The argument's value, of any type.
#' @param arg String: the argument's name.
#' @noRd
ensure_predictors <- function(data, arg) {
  if (!missing(data) && is.matrix(data)) data <- as.data.frame(data)
  data <- as.data.frame(ensure_class(data, "data.frame", "a data frame", arg))
  if (nrow(data) == 0) abort("{.arg {arg}} is empty. It needs at least one row.")
  # Spaces around a label are a slip, and would make another level of it.
  for (j in which(vapply(data, is.character, NA))) data[[j]] <- clean_text(data[[j]])
  for (j in which(vapply(data, is.factor, NA))) {
    if (any(levels(data[[j]]) != clean_text(levels(data[[j]])), na.rm = TRUE)) {
      levels(data[[j]]) <- clean_text(levels(data[[j]]))
    }
  }
  for (j in which(vapply(data, inherits, NA, "integer64"))) data[[j]] <- as_numbers(data[[j]])
  data
}

#' The observations of a multilevel model, and their predictors
#' @param predictors Character vector: the variables of the formulas.
#' @inheritParams multilevel
#' @return A list of `x`, a matrix of trials or of data sets, and `data` with a row for each.
#' @noRd
read_groups_data <- function(fit, data, x_obs, predictors) {
  if (is.null(x_obs)) {
    table <- output_table(fit, data, predictors)
    read <- if (fit$form$has_trials) as_observation(table, fit, "data")
    return(list(x = read %||% read_observations(fit, table, "data")[, , drop = FALSE], data = data))
  }
  if (rlang::is_bare_list(x_obs) && length(x_obs) == nrow(data)) {
    x_obs <- x_obs[match_by_column(names(x_obs), data)]
  }
  x <- read_observations(fit, add_covariates(x_obs, data, fit$form), "x_obs")
  sizes <- attr(x, "sizes")
  if (length(sizes) != nrow(data)) {
    abort("{.arg x_obs} has {big(length(sizes))} data sets, but {.arg data} has {big(nrow(data))}
           rows. Give it one row for each.")
  }
  list(x = x[, , drop = FALSE], data = data[rep(seq_along(sizes), sizes), , drop = FALSE])
}

#' The columns of `data` that are a fit's outputs and covariates
#' @inheritParams read_groups_data
#' @noRd
output_table <- function(fit, data, predictors) {
  if (form_name(fit$form) != "rows") {
    abort(c(
      "{.arg fit} reads whole data sets, so {.arg x_obs} must give them.",
      i = "Use a list such as {.code split(table, table$subject)}, and give {.arg data} one row for
           each."
    ))
  }
  absent <- fit$x_names[!loose_names(fit$x_names %||% character()) %in% loose_names(names(data))]
  if (!is.null(fit$x_names) && length(absent) == 0) {
    return(data[suppressMessages(match_names(names(data), fit$x_names, "data"))])
  }
  # Outputs that the simulator did not name are the columns that nothing else uses.
  covariates <- colnames(fit$form$covariates)
  outputs <- setdiff(names(data), c(predictors, covariates))
  is_unnamed <- all(absent %in% paste0("x", output_columns(fit$form)))
  if (!is_unnamed || length(outputs) != length(output_columns(fit$form))) {
    abort(c(
      if (is_unnamed) {
        "The fit's outputs have no names, so they cannot be told among {.code {outputs}}."
      } else {
        "{.arg data} has no column {.code {absent}}, which the fit was trained on."
      },
      i = "Give {.arg data} the fit's outputs and covariates, or give them as {.arg x_obs}."
    ))
  }
  data[c(outputs, covariates)]
}

#' The order in which some data sets go with the rows of `data`
#' @param labels Character vector or `NULL`: their names.
#' @inheritParams read_groups_data
#' @noRd
match_by_column <- function(labels, data) {
  orders <- lapply(data, function(column) match(as.character(column), labels))
  orders <- Filter(function(order) !anyNA(order) && !anyDuplicated(order), orders)
  if (length(unique(orders)) > 1) {
    abort(c(
      "The names of {.arg x_obs} match the columns {.code {names(orders)}}, in different orders.",
      i = "Put {.arg x_obs} in the order of the rows of {.arg data}, and {.fn unname} it."
    ))
  }
  if (length(orders) > 0) orders[[1]] else seq_len(nrow(data))
}

#' Data sets with the covariates that they lack and `data` has
#' @param form A form.
#' @inheritParams multilevel
#' @noRd
add_covariates <- function(x_obs, data, form) {
  names <- colnames(form$covariates)
  example <- if (rlang::is_bare_list(x_obs) && length(x_obs) > 0) x_obs[[1]] else x_obs
  is_given <- any(names %in% c(colnames(example), names(example)))
  if (is.null(names) || is_given || !all(names %in% names(data))) {
    return(x_obs)
  }
  if (!rlang::is_bare_list(x_obs)) {
    return(with_covariates(x_obs, data[names], form))
  }
  Map(function(set, row) {
    with_covariates(set, data[min(row, nrow(data)), names, drop = FALSE], form)
  }, x_obs, seq_along(x_obs))
}
