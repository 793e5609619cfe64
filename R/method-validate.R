#' Check that a fit is whole, and of a format that this release reads
#' @param fit The argument's value, of any type.
#' @param arg String: how messages name it.
#' @noRd
ensure_fit <- function(fit, arg = "fit") {
  ensure_class(fit, fit_classes, "a fit from `npe()`, `nle()`, `nje()` or `nre()`", arg)
  if (rlang::is_reference(fit, the$checked_fit)) {
    return(fit)
  }
  version <- if (is.list(fit)) fit[["format_version"]]
  if (!rlang::is_scalar_integerish(version, finite = TRUE)) {
    abort(c(
      "{.arg {arg}} has no format version, so this package did not make it.",
      i = "A fit from the pure-R neuralsbi 0.x has to be trained again."
    ), "nsbi_fit_error")
  }
  if (version > format_version) {
    abort(c(
      "{.arg {arg}} has format version {version}, and this release reads up to {format_version}.",
      i = "Update neuralsbi."
    ), "nsbi_fit_error")
  }
  withCallingHandlers(ensure_fields(fit), error = function(error) {
    abort("{.arg {arg}} is damaged. Load another copy, or train it again.", "nsbi_fit_error",
          parent = error)
  })
  # A small query takes less time than these checks, so a fit passes freely until the next garbage
  # collection. That finalizes an environment which nothing refers to.
  if (is.null(the$checked_fit)) reg.finalizer(new.env(parent = emptyenv()), forget_checked_fit)
  the$checked_fit <- fit
  fit
}

#' Let go of the fit that was checked last
#' @param ... Not used.
#' @noRd
forget_checked_fit <- function(...) {
  the$checked_fit <- NULL
}

#' Stop at the first of a fit's fields that cannot be right
#' @param fit A list with the class of a fit.
#' @noRd
ensure_fields <- function(fit) {
  field <- function(name, is_valid, optional = TRUE) {
    value <- fit[[name]]
    if (!(optional && is.null(value)) && !isTRUE(is_valid(value))) {
      stop("Its `", name, "` is missing, malformed, or at odds with the rest.", call. = FALSE)
    }
  }
  field("dim_theta", is_width, optional = FALSE)
  field("dim_x", is_width, optional = FALSE)
  p <- fit[["dim_theta"]]
  d <- fit[["dim_x"]]
  field("prior", function(prior) is_whole_prior(prior, p), optional = FALSE)
  field("param_names", function(names) is.character(names) && length(names) == p)
  field("x_names", function(names) is.character(names) && length(names) == d)
  field("theta_reference", function(theta) is_table(theta, 1, p), inherits(fit, "nsbi_npe"))
  field("theta_range", function(range) is_limits(range, p), inherits(fit, "nsbi_npe"))
  field("x_lengths", function(range) is_numbers(range, 2) && range[1] <= range[2])
  field("x_lags", function(lags) is_numbers(lags, 1) && lags %in% 0:64, !reads_sequences(fit))
  field("x_obs", function(x) is_numbers(x) && length(x) %% d == 0)
  field("covariates", function(x) is_table(x) && ncol(x) < d && !is.null(colnames(x)))
  field("x_types", function(types) {
    is.character(types) && length(types) == d - count_given_covariates(fit)
  }, !inherits(fit, c("nsbi_nle", "nsbi_nje")))
  field("x_columns", function(columns) {
    length(columns) == length(fit$x_types) && all(vapply(columns, is_whole_column, TRUE, d))
  })
  field("missing", function(gaps) is_whole_gaps(gaps, if (!reads_sequences(fit)) d))
  field("x_range", function(range) is_whole_range(range, if (!reads_sequences(fit)) d), FALSE)
  field("simulations", function(kept) is_table(kept[["theta"]], NROW(kept[["x"]]), p))
  field("de", function(de) has_widths(de, expected_widths(fit)) && rlang::is_string(de$model$type),
        optional = FALSE)
  field("success", function(de) {
    has_widths(de, list(targets = 1, context = p + count_given_covariates(fit), elements = 0)) &&
      identical(de$transforms$domain[[1]]$levels, c(0, 1))
  })
  field("likelihood", function(other) inherits(other, "nsbi_nle") && ensure_fields(other))
  TRUE
}

#' The covariates that follow the parameters in the context of a fit's estimators
#' @param fit A fit.
#' @noRd
count_given_covariates <- function(fit) {
  if (inherits(fit, "nsbi_nle")) length(colnames(fit[["covariates"]])) else 0
}

#' The numbers of columns that a fit's estimator must have
#' @param fit A fit.
#' @noRd
expected_widths <- function(fit) {
  p <- fit$dim_theta
  d <- fit$dim_x
  given <- count_given_covariates(fit)
  encoded <- function() length(encoded_domain(described_outputs(fit)))
  switch(fit_class(fit),
    nsbi_npe = if (reads_sequences(fit)) {
      list(targets = p, context = 1 + (3 + fit$x_lags) * d, elements = d)
    } else {
      list(targets = p, context = if (is.null(fit[["missing"]])) d else 2 * d, elements = 0)
    },
    nsbi_nle = list(targets = encoded(), context = p + given, elements = 0),
    nsbi_nje = list(targets = p + encoded(), context = 1, elements = 0),
    nsbi_nre = list(targets = d, context = p, elements = 0)
  )
}

#' Whether an estimator has these numbers of columns. It is an error if the engine cannot read it.
#' @param de The field's value, of any type.
#' @param widths List like that of `estimator_widths()`.
#' @noRd
has_widths <- function(de, widths) {
  all(unlist(estimator_widths(de)[names(widths)]) == unlist(widths))
}

#' Whether a prior's blocks are plain data of the right sizes
#' @param prior The field's value, of any type.
#' @param dim Number of parameters.
#' @noRd
is_whole_prior <- function(prior, dim) {
  inherits(prior, "nsbi_prior") && prior[["dim"]] == dim && rlang::is_string(prior[["type"]]) &&
    length(prior[["param_names"]]) %in% c(0, dim) &&
    all(vapply(prior[["blocks"]], is_whole_block, TRUE)) &&
    length(block_bounds(prior[["blocks"]], "lower")) == dim &&
    is_readable_prior(as_factor(prior))
}

#' The same of one block
#' @param block An element of a prior's `blocks`, of any type.
#' @noRd
is_whole_block <- function(block) {
  size <- length(block[["lower"]])
  has_bounds <- is_numbers(block[["lower"]]) && is_numbers(block[["upper"]], size) &&
    all(block$lower <= block$upper) && is_numbers(block[["log_mass"]] %||% 0, 1)
  has_bounds && rlang::is_string(block[["family"]]) && if (block$family == "custom") {
    is.function(block$args$sample_fn) && is.function(block$args$log_prob_fn %||% identity)
  } else {
    all(vapply(block[["args"]], is_numbers, TRUE))
  }
}

#' Whether the description of an output is plain data, which names only columns that exist
#' @param column An element of a fit's `x_columns`, of any type.
#' @param width Number of columns.
#' @noRd
is_whole_column <- function(column, width) {
  sources <- c(column[["base"]], column[["rule"]]$source)
  all(
    is_plain(column), isTRUE(column[["type"]] %in% x_type_names),
    isTRUE(column[["relation"]] %in% c("free", "above", "below", "share")),
    is_numbers(sources), sources %in% 0:width,
    is_numbers(c(0, column$atoms, column$tolerance), 1 + 2 * length(column$atoms)),
    column$type == "derived" || (
      is_numbers(c(column$margin$lower, column$margin$upper), 2) &&
        is_numbers(c(0, column$margin$levels)) && rlang::is_bool(column$margin$whole)
    )
  )
}

#' Whether a fit's record of gaps is whole
#' @param gaps The field's value, of any type.
#' @param width Number of outputs, or `NULL` for sequences.
#' @noRd
is_whole_gaps <- function(gaps, width) {
  is_numbers(gaps[["share"]], 1) && gaps$share > 0 && gaps$share <= 1 && (is.null(width) || (
    is_warps(gaps[["warps"]], width) &&
      (is.null(gaps[["precision"]]) || is_table(gaps$precision, width, width))
  ))
}

#' Whether a fit's record of its data's range is whole
#' @param range The field's value, of any type.
#' @inheritParams is_whole_gaps
#' @noRd
is_whole_range <- function(range, width = NULL) {
  width <- width %||% NROW(range[["warps"]])
  holes <- rbind(range[["holes"]], range[["rare"]])
  columns <- c(range[["known"]], range[["whole"]], holes[, "column"], range[["near"]]$columns)
  all(
    is_warps(range[["warps"]], width), is_limits(range[["margins"]], width), !anyNA(holes),
    columns %in% seq_len(width), is_numbers(range[["n"]] %||% 1, 1),
    is.null(range[["contrasts"]]) ||
      (is_table(range$contrasts, width, width) && is_limits(range[["residuals"]], width)),
    is.null(range[["near"]]) || is_whole_neighbourhood(range$near),
    is.null(range[["elements"]]) || is_whole_range(range$elements)
  )
}

#' Whether the record of the simulations' neighbourhoods is whole
#' @param near The field's value, of any type.
#' @noRd
is_whole_neighbourhood <- function(near) {
  width <- length(near$columns)
  all(
    is_table(near$quantiles, columns = width), is.raw(near$ranks), NROW(near$ranks) > 0,
    NCOL(near$ranks) == width, is_numbers(near$limits, length(near$groups)),
    lengths(near$groups) > 0, unlist(near$groups) %in% seq_len(width)
  )
}

#' Whether a value and all within it are bare lists and vectors
#' @inheritParams is_numbers
#' @noRd
is_plain <- function(value) {
  !is.object(value) &&
    if (is.list(value)) all(vapply(value, is_plain, TRUE)) else is.null(value) || is.atomic(value)
}

#' Whether a value is one or more plain numbers with no `NA`
#' @param value Any object.
#' @param n The length that it must have.
#' @noRd
is_numbers <- function(value, n = length(value)) {
  is.numeric(value) && !is.object(value) && n > 0 && length(value) == n && !anyNA(value)
}

#' Whether a value is a matrix of those
#' @inheritParams is_numbers
#' @param rows,columns The numbers that it must have.
#' @noRd
is_table <- function(value, rows = nrow(value), columns = ncol(value)) {
  is.matrix(value) && is_numbers(value) && nrow(value) == rows && ncol(value) == columns
}

#' Whether a value is a number of columns
#' @inheritParams is_numbers
#' @noRd
is_width <- function(value) {
  is_numbers(value, 1) && value >= 1 && value == round(value)
}

#' Whether a value holds a lower and an upper limit for each column
#' @inheritParams is_table
#' @noRd
is_limits <- function(value, columns) {
  is_table(value, 2, columns) && all(value[1, ] <= value[2, ])
}

#' Whether a value holds warps
#' @inheritParams is_table
#' @noRd
is_warps <- function(value, rows) {
  is_table(value, rows) && all(value[, c("scale", "sd")] > 0) &&
    identical(colnames(value), c("center", "scale", "curved", "mean", "sd"))
}
