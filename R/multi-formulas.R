# A parameter's linear predictor is a sum of parts. A part is a list of:
#
# * `parameter`: its number.
# * `terms`, `xlevels`, `contrasts`: how `model.matrix()` makes its columns.
# * `kept`, `coefs`: the numbers and the names of those that are its own.
# * `group`: the name of its grouping, or `NULL` if its coefficients are the same for all rows.
# * `factors`, `keys`, `levels`: the expressions that give a row's level, and the levels in the
#   data.
# * `variables`: a matrix with the name of each level's coefficient of each column.

max_fixed <- 300

#' Validate formulas, and give each parameter's or `NULL`
#' @param formulas The argument's value, of any type.
#' @param names Character vector: the fit's parameters.
#' @noRd
read_formulas <- function(formulas, names) {
  if (inherits(formulas, "formula")) formulas <- list(formulas)
  is_whole <- function(formula) rlang::is_formula(formula, lhs = TRUE) && is.name(formula[[2]])
  if (!rlang::is_bare_list(formulas) || !all(vapply(formulas, is_whole, NA))) {
    expected <- paste0("a list of formulas with one parameter on the left, such as `", names[1],
                       " ~ 1 + (1 | subject)`")
    abort_argument(formulas, expected, "formulas")
  }
  left <- vapply(formulas, function(formula) as.character(formula[[2]]), "")
  ensure_known_names(left, names, "formulas", "parameter")
  unname(formulas[match(names, left)])
}

#' Refuse names that are not among the known ones, or that repeat
#' @param given,known Character vectors.
#' @param arg String: the argument's name.
#' @param noun String: what is known.
#' @noRd
ensure_known_names <- function(given, known, arg, noun) {
  unknown <- setdiff(given, known)
  if (length(unknown) > 0) {
    abort(c(
      "{.arg {arg}} names {.code {unknown[1]}}, which is no {noun} of the model.",
      i = "Use one of {format_items(known, 400)}."
    ))
  }
  if (anyDuplicated(given)) {
    abort("{.arg {arg}} names {.code {given[duplicated(given)][1]}} twice. Give it once.")
  }
}

#' The parts of one parameter: its fixed part, and then one for each term with a bar
#' @param formula Formula, or `NULL` for a parameter that all rows share.
#' @param parameter Integer.
#' @param name String.
#' @param data Data frame.
#' @noRd
formula_parts <- function(formula, parameter, name, data) {
  if (is.null(formula)) {
    part <- new_part(1, baseenv(), parameter, data)
    return(list(c(part, list(variables = cbind(name), is_shared = TRUE))))
  }
  env <- environment(formula) %||% baseenv()
  ensure_variables(formula[[3]], env, data, "data")
  fixed <- new_part(blame("formulas", reformulas::nobars(formula))[[3]], env, parameter, data)
  fixed$variables <- rbind(sprintf("b_%s_%s", name, fixed$coefs))
  # lme4's own `findbars()` would leave the columns of a factor correlated, even before `||`.
  bars <- blame("formulas", reformulas::findbars_x(
    formula, specials = "diag", default.special = NULL, expand_doublevert_method = "diag_special"
  ))
  varying <- do.call(c, lapply(bars, function(bar) {
    is_diagonal <- rlang::is_call(bar, "diag")
    if (is_diagonal) bar <- bar[[2]]
    part <- c(new_part(bar[[2]], env, parameter, data), new_grouping(bar[[3]], formula, data))
    lapply(unname(split(part$kept, is_diagonal * part$kept)), function(kept) {
      part[c("kept", "coefs")] <- list(kept, part$coefs[kept])
      c(part, list(variables = outer(part$levels, part$coefs, function(level, coef) {
        sprintf("r_%s__%s[%s,%s]", part$group, name, level, coef)
      })))
    })
  }))
  if (length(fixed$coefs) + length(varying) == 0) {
    abort("The formula of {.code {name}} has no coefficient. To give it a known value, pass that
           to the simulator when you train the fit.")
  }
  c(list(fixed), varying)
}

#' Refuse variables that are not columns of the data, unless they are single numbers such as `pi`
#' @param code An expression.
#' @param env Environment: that of its formula.
#' @param arg String: the data's name.
#' @inheritParams formula_parts
#' @noRd
ensure_variables <- function(code, env, data, arg) {
  absent <- Filter(function(name) {
    value <- get0(name, env)
    !(is.numeric(value) && length(value) == 1)
  }, setdiff(all.vars(code), names(data)))
  if (length(absent) > 0) {
    abort(c(
      "{.arg {arg}} has no column {.code {absent}}, which the formulas use.",
      i = "Its columns are {format_items(names(data), 200)}."
    ))
  }
}

#' A part with no grouping and no names for its variables
#' @param code An expression: the right side of a formula.
#' @inheritParams ensure_variables
#' @inheritParams formula_parts
#' @noRd
new_part <- function(code, env, parameter, data) {
  frame <- part_frame(list(terms = rlang::new_formula(NULL, code, env)), data, "data")
  terms <- attr(frame, "terms")
  for (j in setdiff(seq_along(frame), attr(terms, "offset"))) {
    if (NROW(unique(frame[[j]])) == 1) {
      abort("{.code {names(frame)[j]}} is the same in every row of {.arg data}, so its effect cannot
             be told from the intercept. Leave it out of the formula.")
    }
  }
  columns <- blame("formulas", stats::model.matrix(terms, frame))
  part <- list(
    parameter = parameter, terms = terms, xlevels = stats::.getXlevels(terms, frame),
    contrasts = attr(columns, "contrasts"), kept = seq_len(ncol(columns)),
    coefs = coefficient_names(colnames(columns))
  )
  if (ncol(columns) > max_fixed) {
    abort("{.code {deparse1(code)}} has {big(ncol(columns))} coefficients, over the limit of
           {max_fixed}. Make a factor with many levels a grouping, as in {.code (1 | subject)}.")
  }
  solved <- qr(part_columns(part, data, "data")$columns, tol = 1e-10)
  if (solved$rank < ncol(columns)) {
    abort("In {.arg data}, {.code {colnames(columns)[solved$pivot[ncol(columns)]]}} follows from the
           other predictors, so its effect cannot be told from theirs. Leave one of them out.")
  }
  part
}

#' Columns of a model matrix, as brms names them
#' @param names Character vector or `NULL`.
#' @noRd
coefficient_names <- function(names) {
  names <- gsub("[][ (),\"'?]", "", as.character(names))
  letters <- c(`+` = "P", `-` = "M", `*` = "MU", `/` = "D", `^` = "E", `=` = "EQ")
  for (sign in names(letters)) names <- gsub(sign, letters[[sign]], names, fixed = TRUE)
  make.unique(names)
}

#' The model frame of a part, which must have no gaps
#' @param part A part.
#' @inheritParams ensure_variables
#' @noRd
part_frame <- function(part, data, arg) {
  ensure_variables(part$terms, environment(part$terms), data, arg)
  for (name in intersect(all.vars(part$terms), names(data))) ensure_filled(data[[name]], name, arg)
  blame(arg, {
    frame <- stats::model.frame(
      part$terms, data, na.action = stats::na.pass, drop.unused.levels = TRUE, xlev = part$xlevels
    )
    stats::.checkMFClasses(attr(part$terms, "dataClasses"), frame)
    frame
  })
}

#' Refuse a column with a missing value, or with the empty text that a blank cell is read as
#' @param values Vector or matrix.
#' @param name String.
#' @inheritParams ensure_variables
#' @noRd
ensure_filled <- function(values, name, arg) {
  is_absent <- if (is.numeric(values)) !is.finite(values) else is.na(values)
  if (is_text(values)) is_absent <- is_absent | clean_text(values) == ""
  row <- (which(is_absent)[1] - 1) %% NROW(values) + 1
  if (!is.na(row)) {
    abort(c(
      "{.code {name}} has no finite value in row {row} of {.arg {arg}}.",
      i = "Correct that value, or leave out the row."
    ), row = row)
  }
}

#' A part at each row of some data
#' @inheritParams part_frame
#' @return A list of its `columns` and `offset`.
#' @noRd
part_columns <- function(part, data, arg) {
  frame <- part_frame(part, data, arg)
  columns <- stats::model.matrix(part$terms, frame, contrasts.arg = part$contrasts)
  for (j in seq_len(ncol(columns))) ensure_filled(columns[, j], colnames(columns)[j], arg)
  offset <- stats::model.offset(frame) %||% numeric(nrow(data))
  ensure_filled(offset, "offset()", arg)
  list(columns = matrix(columns[, part$kept], nrow(data)), offset = c(offset))
}

#' The fields of a part that describe its grouping
#' @param code An expression: what follows a bar.
#' @inheritParams formula_parts
#' @noRd
new_grouping <- function(code, formula, data) {
  factors_in <- function(code) {
    if (rlang::is_call(code, c(":", "("))) unlist(lapply(code[-1], factors_in)) else list(code)
  }
  factors <- factors_in(code)
  # The parser writes `a/b` as `b:a`, and brms names it `a:b`.
  if (!grepl(deparse1(code), deparse1(formula), fixed = TRUE)) factors <- rev(factors)
  labels <- vapply(factors, deparse1, "", backtick = FALSE)
  group <- paste(labels, collapse = ":")
  values <- group_values(factors, environment(formula), data, "data")
  Map(ensure_filled, values, labels, "data")
  keys <- group_keys(values)
  rows <- do.call(order, c(values, method = "radix"))
  rows <- rows[!duplicated(keys[rows])]
  if (length(rows) < 2) {
    abort("{.code {group}} has one level in {.arg data}, so nothing varies between its levels. Leave
           its term out of the formula.")
  }
  levels <- make.unique(gsub("\r", "_", keys[rows], fixed = TRUE))
  list(group = group, factors = factors, keys = keys[rows], levels = levels)
}

#' The values of a grouping's factors in each row
#' @param factors List of expressions.
#' @inheritParams ensure_variables
#' @noRd
group_values <- function(factors, env, data, arg) {
  lapply(factors, function(code) {
    ensure_variables(code, emptyenv(), data, arg)
    values <- blame("formulas", eval(code, data, env))
    if (!is.atomic(values) || length(values) != nrow(data)) {
      abort("{.code {deparse1(code)}} must give a level for each row of {.arg {arg}}, not
             {describe(values)}.")
    }
    values
  })
}

#' A string for each row's level, or `NA` if it has none
#' @param values List from `group_values()`.
#' @noRd
group_keys <- function(values) {
  # The default would write 100000 as 1e+05 if it is a double, and not if it is an integer.
  texts <- lapply(values, function(own) {
    if (rlang::is_bare_double(own)) sprintf("%.16g", own) else clean_text(own)
  })
  replace(do.call(paste, c(texts, sep = "\r")), Reduce(`|`, lapply(values, is.na)), NA)
}
