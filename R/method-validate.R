#' Ensure that a fit is whole, and of a format that this release reads
#' @param fit The argument's value, of any type.
#' @param arg String: how messages name it.
#' @noRd
ensure_fit <- function(fit, arg = "fit") {
  expected <- "a fit from `npe()`, `nle()`, `nje()` or `nre()`"
  ensure_class(fit, c(fit_classes, "nsbi_fit"), expected, arg)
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
  withCallingHandlers(ensure_fields(fit <- upgrade_fit(fit)), error = function(error) {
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
  field <- function(...) ensure_field(fit, ...)
  field("dim_theta", is_width, optional = FALSE)
  field("dim_x", is_width, optional = FALSE)
  p <- fit[["dim_theta"]]
  d <- fit[["dim_x"]]
  field("spec", function(spec) inherits(fit, paste0("nsbi_", spec$method$name)), optional = FALSE)
  field("form", function(form) identical(form[form_fields], fit[form_fields]), optional = FALSE)
  form <- fit$form
  has_rows <- form_name(form) == "rows"
  widths <- method_widths(fit$spec$method, p, form, fit[["x_columns"]])
  field("embedder", function(de) has_widths(de, widths))
  view <- fit$de[["view"]]
  field("de", function(de) {
    is.null(view) || is_whole_view(view, d) || identical(class(view$form), class(form))
  }, FALSE)
  if (!is.null(view$form)) {
    widths$elements <- 0
    form$dim_x <- input_widths(view$form)$context
  } else if (!is.null(view)) {
    form$dim_x <- view_width(view, d)
    widths <- method_widths(fit$spec$method, p, form, NULL)
  }
  field("prior", function(prior) is_whole_prior(prior, p), optional = FALSE)
  field("proposal", function(prior) is_whole_prior(prior, p))
  field("rotation", function(rotation) {
    all(vapply(rotation, function(own) {
      own$column %in% seq_len(p) && is_limits(cbind(own$period), 1) &&
        has_widths(own$de, replace(widths, "targets", 1))
    }, NA))
  })
  field("param_names", function(names) is.character(names) && length(names) == p)
  field("x_names", function(names) is.character(names) && length(names) == d)
  field("theta_reference", function(theta) is_table(theta, 1, p), !form$has_trials)
  field("theta_range", function(range) is_limits(range, p), !form$has_trials)
  ensure_data_fields(fit, d)
  field("covariates", function(x) is_table(x) && ncol(x) < d && !is.null(colnames(x)))
  field("x_types", function(types) {
    is.character(types) && length(types) == d - max(widths$context - p, 0)
  }, !"x_types" %in% names(fit$spec$method))
  field("x_columns", function(columns) {
    length(columns) == length(fit$x_types) && all(vapply(columns, is_whole_column, TRUE, d))
  })
  field("missing", function(gaps) is_whole_gaps(gaps, if (has_rows) d))
  field("x_range", function(range) is_whole_range(range, if (has_rows) d), FALSE)
  field("simulations", function(kept) is_table(kept[["theta"]], NROW(kept[["x"]]), p))
  field("de", function(de) has_widths(de, widths) && rlang::is_string(de$model$type), FALSE)
  field("success", function(de) {
    has_widths(de, list(targets = 1, context = widths$context)) &&
      identical(de$transforms$domain[[1]]$levels, c(0, 1))
  })
  field("marginal", function(de) has_widths(de, list(targets = p, context = 1)))
  ensure_calibration_fields(fit, form$dim_x)
  if (inherits(fit, "nsbi_comparison")) ensure_comparison_fields(fit)
  field("likelihood", function(other) {
    inherits(other, "nsbi_nle") && ensure_fields(upgrade_fit(other))
  })
  TRUE
}

#' Stop if one field cannot be right
#' @param name String.
#' @param is_valid Function of its value.
#' @param optional Flag: may it be `NULL`?
#' @inheritParams ensure_fields
#' @noRd
ensure_field <- function(fit, name, is_valid, optional = TRUE) {
  value <- fit[[name]]
  if (!(optional && is.null(value)) && !isTRUE(is_valid(value))) {
    stop("Its `", name, "` is missing, malformed, or at odds with the rest.", call. = FALSE)
  }
}

#' The same of the fields by which a fit corrects its own error
#' @param width Number of columns that its estimator reads.
#' @inheritParams ensure_fields
#' @noRd
ensure_calibration_fields <- function(fit, width) {
  field <- function(...) ensure_field(fit, ...)
  p <- fit$dim_theta
  field("emulator", function(emulator) is_whole_emulator(emulator, p, width))
  field("recalibration", function(powers) {
    is_numbers(powers[c("blend", "widening")], 2) && all(abs(powers) <= 1) &&
      (powers[["blend"]] == 0 || !is.null(fit[["emulator"]]))
  })
  field("coverage", function(found) is_numbers(found[["n"]], 1) && is_numbers(found[["share"]], p))
  field("replicas", function(replicas) {
    all(unlist(lapply(replicas, names)) %in% replica_fields) &&
      all(vapply(parts_of(fit)[-1], ensure_fields, NA))
  })
}

#' The same of a comparison's own fields
#' @inheritParams ensure_fields
#' @noRd
ensure_comparison_fields <- function(fit) {
  field <- function(...) ensure_field(fit, ..., optional = FALSE)
  size <- length(model_names(fit))
  field("models", function(models) is_numbers(models[["log_share"]], size))
  field("odds", function(odds) {
    is_numbers(odds[["coefficients"]], 3 * size) && is_numbers(odds[["counts"]], size) &&
      is_table(odds[["covariance"]], 3 * size, 3 * size)
  })
  field("performance", function(found) is_table(found[["confusion"]], size, size))
  field("examples", function(runs) is_table(runs[["theta"]], NROW(runs[["x"]]), 1))
}

#' Whether an estimator has these numbers of columns. It is an error if the engine cannot read it.
#' @param de The field's value, of any type.
#' @param widths List like that of `estimator_widths()`.
#' @noRd
has_widths <- function(de, widths) {
  widths <- utils::modifyList(list(elements = 0), widths)
  all(unlist(estimator_widths(de)[names(widths)]) == unlist(widths))
}

#' Whether a view is plain data that fits some columns
#' @param view The field's value, of any type.
#' @param width Number of columns.
#' @noRd
is_whole_view <- function(view, width) {
  is_plain(view) && is_width(view[["outputs"]]) && all(
    view$outputs <= width, view$columns %in% seq_len(view$outputs),
    view$summaries %in% seq_len(n_row_summaries),
    is.null(view$warps) || is_warps(view$warps, view$outputs),
    is.null(view$loadings) ||
      (is_table(view$loadings, view$outputs) && is_numbers(view$center, view$outputs))
  )
}

#' Whether an emulator is whole
#' @param emulator The field's value, of any type.
#' @param dim Number of parameters.
#' @inheritParams is_whole_view
#' @noRd
is_whole_emulator <- function(emulator, dim, width) {
  columns <- emulator$columns
  is_described <- length(columns) == width && all(vapply(columns, is_whole_column, NA, width)) &&
    is_numbers(emulator$fillers, length(encoded_domain(columns)))
  widths <- if (is_described) c(length(emulator$fillers), dim) else c(width, dim + width)
  (is_described || is.null(columns)) && is_whole_trend(emulator$trend, widths[1], dim) &&
    has_widths(emulator$de, list(targets = widths[1], context = widths[2])) &&
    (is.null(emulator$success) || has_widths(emulator$success, list(targets = 1, context = dim)))
}

#' Whether an emulator's trend is whole, if it has one
#' @param trend The field's value, of any type.
#' @inheritParams is_whole_emulator
#' @noRd
is_whole_trend <- function(trend, width, dim) {
  is.null(trend) || all(
    is_numbers(c(trend$centre, trend$scale, trend$width), 2 * dim + 1),
    is_table(trend$knots, columns = dim), trend$columns %in% seq_len(width),
    is_numbers(trend$means, length(trend$columns)),
    is_table(trend$coefficients, 1 + dim + NROW(trend$knots), length(trend$columns))
  )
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
  has_bounds && rlang::is_string(block[["family"]]) && is_plain(block[["kinds"]]) &&
    length(block[["kinds"]]) %in% c(0, size) && switch(block$family,
    custom = {
      is.function(block$args$sample_fn) && is.function(block$args$log_prob_fn %||% identity)
    },
    learned = has_widths(block$args$de, list(targets = size, context = 1)),
    conditional = is_whole_block(block$args$block) && is_numbers(block$args$particles),
    all(vapply(block[["args"]], is_numbers, TRUE))
  )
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

#' Refuse a fit whose lengths, lags or observation are malformed
#' @param width Integer: the columns of its data.
#' @inheritParams ensure_fields
#' @noRd
ensure_data_fields <- function(fit, width) {
  kind <- form_name(fit$form)
  ensure_field(fit, "x_lengths", function(range) is_numbers(range, 2) && range[1] <= range[2])
  ensure_field(fit, "x_lags", function(n) is_numbers(n, 1) && n %in% 0:64, kind != "sequences")
  ensure_field(fit, "x_obs", function(x) {
    is_plain(x) && is.numeric(unlist(x)) && (kind != "rows" || length(x) %% width == 0)
  })
}
