# The user's own functions, whose values the checks rank: the `quantities` of sbc(), and
# the `statistics` of the predictive checks.

#' Validate the argument `quantities`
#' @param quantities The argument's value, of any type.
#' @return A named list of functions.
#' @noRd
ensure_quantities <- function(quantities) {
  functions <- if (is.function(quantities)) list(quantities) else quantities %||% list()
  takes_two <- function(f) {
    is.function(f) && (length(formal_names(f)) > 1 || "..." %in% formal_names(f))
  }
  if (!is.list(functions) || !all(vapply(functions, takes_two, logical(1)))) {
    abort_argument(quantities, "a `function(theta, x)`, or a named list of them", "quantities")
  }
  stats::setNames(functions, rlang::names2(functions))
}

#' The rank of each quantity at the truth, among its values at the draws
#' @param quantities Named list of functions.
#' @param batch A batch: see diag-batches.R.
#' @return A matrix of data sets by values, with a name on every column.
#' @noRd
quantity_ranks <- function(quantities, batch) {
  ranks <- lapply(seq_len(nrow(batch$theta)), function(i) {
    values <- do.call(cbind, unname(Map(
      evaluate_quantity, quantities, names(quantities),
      MoreArgs = list(points = batch_points(batch, i), x = as_given(take_data_sets(batch, i)$x))
    )))
    stats::setNames(engine_rank_first(t(values)), filled_names(values, "quantity"))
  })
  if (length(unique(lengths(ranks))) > 1) {
    abort("{.arg quantities} must return as many values for every data set.")
  }
  do.call(rbind, ranks)
}

#' One quantity at each row of parameters
#' @param f Function.
#' @param name String, which may be empty.
#' @param points Matrix.
#' @param x Numeric vector or matrix: one data set.
#' @noRd
evaluate_quantity <- function(f, name, points, x) {
  hint <- "{.arg theta} is one named vector. For a matrix of draws, use {.fn vectorized}."
  by_row <- !inherits(f, "nsbi_vectorized")
  values <- withCallingHandlers(
    if (by_row) {
      rows <- lapply(seq_len(nrow(points)), function(k) f(points[k, ], x))
      if (length(unique(lengths(rows))) == 1) do.call(rbind, rows)
    } else {
      f(points, x)
    },
    error = function(error) {
      abort(c("{.arg quantities} failed.", i = if (by_row) hint), parent = error)
    }
  )
  if (is.data.frame(values)) values <- as.matrix(values)
  if (!is_number_like(values) || NROW(values) != nrow(points) || NCOL(values) == 0 ||
        anyNA(values)) {
    abort("{.arg quantities} must give as many numbers for each draw, and no NA, but gave
           {describe(values)} for {nrow(points)} draws.")
  }
  # `theta["a"] * 2` is still named "a". Such names are accidents, and would clash with parameters.
  own <- rlang::names2(cbind(values)[1, ])
  own[own %in% c(colnames(points), names(x), "values")] <- ""
  if (name != "") {
    own <- if (length(own) == 1) name else paste0(name, "_", ifelse(own == "", seq_along(own), own))
  }
  matrix(as.double(values), nrow(points), dimnames = list(NULL, own))
}

#' Validate the argument `statistics`
#' @param statistics Its value, of any type.
#' @param observation Matrix or `NULL`.
#' @noRd
ensure_statistics <- function(statistics, observation) {
  if (is.null(statistics)) {
    return()
  }
  if (!is.function(statistics) || length(formal_names(statistics)) == 0) {
    abort_argument(statistics, "a function of one data set that gives named numbers", "statistics")
  }
  if (is.null(observation)) {
    abort("{.arg statistics} compares an observation with simulations. Give {.arg x_obs} too.")
  }
}

#' The user's statistics of one data set, as a named vector
#' @param statistics Function.
#' @param x Matrix of the data set's rows, or of one sequence.
#' @param where String: how messages name the data set.
#' @noRd
evaluate_statistics <- function(statistics, x, where = "the observation") {
  values <- withCallingHandlers(statistics(as_given(x)), error = function(error) {
    abort("{.arg statistics} failed on {where}.", parent = error)
  })
  if (is.list(values) && all(vapply(values, is_number_like, logical(1)))) values <- unlist(values)
  if (!is_number_like(values) || length(values) == 0) {
    abort("{.arg statistics} must give named numbers, but gave {describe(values)} for {where}.")
  }
  labels <- filled_names(rbind(c(values)), "statistic ")
  bad <- which(!is.finite(values))[1]
  if (!is.na(bad)) {
    abort(c(
      "{.arg statistics} gave {values[[bad]]} as {.val {labels[bad]}} for {where}.",
      i = "Make it give a finite number for every data set that the model can produce."
    ))
  }
  stats::setNames(as.double(values), make.unique(labels))
}

#' The user's statistics, with a row for each simulated data set and a last for the observation
#' @param statistics Function.
#' @param data_sets List of data sets.
#' @param observed Named vector: the statistics of the observation.
#' @noRd
statistics_table <- function(statistics, data_sets, observed) {
  rows <- keeping(as_simulations(data_sets), lapply(seq_len(nrow(data_sets$theta)), function(i) {
    x <- load_data_sets(take_data_sets(data_sets, i))$x
    values <- evaluate_statistics(statistics, x, paste("simulated data set", i))
    if (!setequal(names(values), names(observed))) {
      abort(c(
        "{.arg statistics} must give as many numbers, with the same names, for every data set.",
        x = "It gave {format_columns(length(observed), names(observed))} for the observation, and
             {format_columns(length(values), names(values))} for simulated data set {i}."
      ))
    }
    values[names(observed)]
  }))
  do.call(rbind, c(rows, list(observed)))
}
