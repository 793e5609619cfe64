x_type_names <- c("real", "positive", "proportion", "count", "integer", "choice")

#' Check the types that the user gives to the outputs
#' @param x_types Character vector or `NULL`.
#' @noRd
check_x_types <- function(x_types) {
  if (!is.null(x_types) && !(is.character(x_types) && all(x_types %in% c(x_type_names, NA)))) {
    abort_argument(
      x_types, paste("NULL, or any of", toString(dQuote(x_type_names, FALSE))), "x_types"
    )
  }
  x_types
}

#' The type of each output: as given, or else inferred
#' @param x Matrix of simulated data.
#' @param given Character vector or `NULL`.
#' @param gaussian Flag: is the estimator one that models real values only?
#' @noRd
resolve_x_types <- function(x, given, gaussian) {
  types <- rep(NA_character_, ncol(x))
  if (!is.null(names(given))) {
    unknown <- setdiff(names(given), colnames(x))
    if (length(unknown) > 0) {
      abort("{.arg x_types} names {.code {unknown}}, but no output is called that.")
    }
    types[match(names(given), colnames(x))] <- given
  } else if (!is.null(given)) {
    types <- per_parameter(given, "x_types", ncol(x), NULL, "output")
  }
  for (j in which(is.na(types))) {
    types[j] <- infer_x_type(x[, j])
    # A logarithm would bend a relation that is exactly linear.
    if (gaussian && types[j] %in% c("positive", "proportion")) types[j] <- "real"
  }
  discrete <- which(types %in% c("count", "integer", "choice") & !apply(x, 2, is_constant))
  if (gaussian && length(discrete) > 0) {
    abort(c(
      "{.val linear_gaussian} cannot model discrete data, as in {cli::qty(length(discrete))}
       column{?s} {column_labels(colnames(x), discrete)}.",
      i = "Use another {.arg density_estimator}, or {.code x_types = \"real\"} to approximate them."
    ))
  }
  stats::setNames(types, complete_names(colnames(x)))
}

#' The narrowest type that new data are sure to have too
#' @param values Numeric vector.
#' @noRd
infer_x_type <- function(values) {
  distinct <- unique(values)
  counts <- tabulate(match(values, distinct))
  # If no value is rare, none is likely to be missing.
  is_closed <- length(distinct) <= 2 || (length(distinct) <= 12 && min(counts) >= 10)
  # Past 2^24, float32 cannot tell neighbouring counts apart, and neither can the data.
  is_whole <- all(distinct == round(distinct)) && min(abs(distinct)) < 2^24
  if (is_closed || is_constant(values)) {
    "choice"
  } else if (is_whole) {
    if (min(values) >= 0) "count" else "integer"
  } else if (min(values) < 0 || min(values) > max(values) / 2) {
    "real"
  } else if (max(values) <= 1 && sum(values > 0.98) >= 10) {
    "proportion"
  } else {
    "positive"
  }
}

#' The set that the data lie in, as the engine takes it
#' @param x Matrix of simulated data.
#' @param types Character vector from `resolve_x_types()`.
#' @noRd
data_domain <- function(x, types) {
  lapply(seq_len(ncol(x)), function(j) {
    values <- x[, j]
    margin <- if (is_constant(values)) {
      new_margin(levels = values[1])
    } else {
      switch(types[[j]],
        real = new_margin(),
        positive = new_margin(0),
        proportion = new_margin(0, 1),
        count = new_margin(0, ceiling_of(values), whole = TRUE),
        integer = new_margin(whole = TRUE),
        choice = new_margin(levels = sort(unique(values)))
      )
    }
    wrong <- values[!is_possible(values, margin)]
    if (length(wrong) > 0 || length(margin$levels) > max_levels) {
      abort(c(
        "{.arg x_types} makes column {column_labels(colnames(x), j)} {.val {types[[j]]}}, but it
         holds {if (length(wrong) > 0) signif(wrong[1], 6) else 'too many different values'}.",
        i = "Give it another type."
      ))
    }
    margin
  })
}

#' The largest possible count: the largest seen, if it is too common to be a tail
#' @param counts Numeric vector.
#' @noRd
ceiling_of <- function(counts) {
  if (sum(counts == max(counts)) >= 10) max(counts) else Inf
}

#' Which values lie in a margin
#' @param values Numeric vector.
#' @param margin List from `new_margin()`.
#' @noRd
is_possible <- function(values, margin) {
  if (length(margin$levels) > 0) {
    return(snap_to_levels(values, margin$levels) %in% margin$levels)
  }
  values >= margin$lower & values <= margin$upper & (!margin$whole | values == round(values))
}

#' Take values that differ from a level only by rounding to that level
#' @param values,levels Numeric vectors, the second sorted.
#' @noRd
snap_to_levels <- function(values, levels) {
  nearest <- levels[findInterval(values, levels[-1] - diff(levels) / 2) + 1]
  ifelse(abs(values - nearest) <= level_tolerance(levels), nearest, values)
}

#' How far rounding may have moved a value from its level
#' @param levels Sorted numeric vector.
#' @noRd
level_tolerance <- function(levels) {
  if (length(levels) == 1) 1e-6 * abs(levels) else 1e-4 * min(diff(levels))
}

#' Snap each discrete column to its levels
#' @param x Matrix.
#' @param domain List of its columns' margins.
#' @noRd
snap_columns <- function(x, domain) {
  for (j in which(level_counts(domain) > 0)) {
    x[, j] <- snap_to_levels(x[, j], domain[[j]]$levels)
  }
  x
}
