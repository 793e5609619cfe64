# Outputs that are functions of other columns: a total, the last of some shares, a flag that repeats
# a cap. They add no information, and their density given the others is infinite, so a network's
# errors in it would swamp the likelihood. Leaving a column out is always valid: the likelihood of
# the rest is still a likelihood.

#' Find the outputs that follow from the columns that are kept
#'
#' @param x Matrix, whose last columns are any covariates.
#' @param n_outputs Integer.
#' @return A logical vector with an element for each output.
#' @noRd
are_derived <- function(x, n_outputs) {
  x <- thin_rows(x, 4000)
  kept <- which(!apply(x, 2, is_constant))
  is_derived <- logical(n_outputs)
  if (length(kept) < 2 || nrow(x) < 30 + 2 * length(kept)) {
    return(is_derived)
  }
  # The choice of which to leave out: outputs only, and a discrete one only as the last resort.
  is_discrete <- apply(x, 2, function(values) is_closed(tally(values)) || are_whole(values))
  ease <- ifelse(seq_len(ncol(x)) > n_outputs, 0, ifelse(is_discrete, 1, 2))
  for (find in list(linear_functions, power_functions, curves, extremes, quadratics, surfaces)) {
    if (length(kept) < 2) break
    found <- kept[find(x[, kept, drop = FALSE], ease[kept])]
    is_derived[found] <- TRUE
    kept <- setdiff(kept, found)
  }
  # An estimator needs something to model.
  if (!any(kept <= n_outputs)) is_derived[which.max(is_derived)] <- FALSE
  is_derived
}

#' Columns that are linear in the others, to within the rounding of their values
#'
#' @param x Matrix with no constant column.
#' @param ease Numeric vector: how readily each column is left out, with 0 for never.
#' @param steps Matrix like `x`: the unit that each value was rounded to.
#' @return An integer vector of columns.
#' @noRd
linear_functions <- function(x, ease, steps = apply(x, 2, rounding_steps)) {
  force(steps)
  x <- t(t(x) - apply(x, 2, stats::median))
  spreads <- apply(abs(x), 2, function(sizes) stats::median(sizes[sizes > 0]))
  # Far rows are scaled down, or a single one would make all columns look alike.
  weights <- 1 / pmax(row_maxima(t(t(abs(x)) / spreads)), 1)
  scaled <- function(table) t(t(table) / spreads) * weights
  # A rounding error is uniform over its step, so its variance is step^2 / 12.
  noise <- colSums(pmin(scaled(steps), 0.2)^2) / 12 + 1e-20 * nrow(x)
  residuals <- qr(qr.resid(qr(weights), scaled(x)), LAPACK = TRUE)
  root <- qr.R(residuals)[, order(residuals$pivot), drop = FALSE]
  kept <- seq_len(ncol(x))
  while (length(kept) > 1) {
    parts <- svd(root[, kept, drop = FALSE], nu = 0)
    loadings <- abs(parts$v[, length(kept)])
    if (parts$d[length(kept)]^2 > 1.5 * sum(loadings^2 * noise[kept])) break
    # A total has the largest loading, and of equal shares the last goes.
    preference <- (loadings > 0.05) * (2 * ease[kept] + loadings + 0.1 * kept / ncol(x))
    kept <- kept[-which.max(preference)]
  }
  setdiff(which(ease > 0), kept)
}

#' The unit to which each value of a column seems to have been rounded
#'
#' @param values Numeric vector.
#' @noRd
rounding_steps <- function(values) {
  some <- utils::head(values, 100)
  decimals <- Position(function(digits) all(some == round(some, digits)), 0:9, nomatch = 1) - 1
  digits <- Position(function(digits) all(some == signif(some, digits)), 1:9, nomatch = 15)
  mantissas <- some * 2^(23 - floor(log2(abs(some) + (some == 0))))
  if (are_whole(some)) {
    digits <- 15
  } else if (all(mantissas %% 1 == 0)) {
    digits <- min(digits, 7) # stored in single precision
  }
  pmax(if (decimals > 0) 10^-decimals else 0, 10^(floor(log10(abs(values))) + 1 - digits))
}

#' Columns that are products of powers of the others, such as a ratio
#'
#' @inheritParams linear_functions
#' @noRd
power_functions <- function(x, ease) {
  columns <- which(colSums(x == 0) == 0 & !apply(abs(x), 2, is_constant))
  if (length(columns) < 2) {
    return(integer())
  }
  x <- x[, columns, drop = FALSE]
  steps <- apply(x, 2, rounding_steps) / abs(x)
  # Logarithms show only a column's size, so its sign must be known too: fixed, or another's.
  agreement <- abs(crossprod(cbind(1, sign(x))))[-1, ]
  has_known_sign <- rowSums(agreement == nrow(x)) > 1
  columns[linear_functions(log(abs(x)), ease[columns] * has_known_sign, steps)]
}

#' Leave out columns one at a time, the easiest and the last first
#'
#' @param follows Function of a column's number and those of the others that are still kept.
#' @inheritParams linear_functions
#' @noRd
leave_out <- function(ease, follows) {
  kept <- seq_along(ease)
  for (j in utils::head(order(-ease, -kept), sum(ease > 0))) {
    if (length(kept) > 1 && follows(j, setdiff(kept, j))) kept <- setdiff(kept, j)
  }
  setdiff(seq_along(ease), kept)
}

#' Columns that are functions of one other column, or of which of two is the larger
#'
#' @inheritParams linear_functions
#' @noRd
curves <- function(x, ease) {
  # A few rows rule out most pairs: along a curve, neighbours in one column are near in the other.
  ranks <- apply(head_rows(x, min(nrow(x), 100)), 2, rank)
  jumps <- apply(ranks, 2, function(along) colMeans(abs(diff(ranks[order(along), ]))))
  leave_out(ease, function(j, others) {
    pairs <- column_pairs(if (ease[j] == 1 && length(others) <= 12) length(others) else 1)
    sources <- cbind(
      x[, others[jumps[j, others] < 15], drop = FALSE],
      sign(x[, others[pairs[, 1]], drop = FALSE] - x[, others[pairs[, 2]], drop = FALSE])
    )
    any(apply(sources, 2, is_curve, x[, j]))
  })
}

#' Whether one column is a function of another
#'
#' In order of the source, a function turns from rising to falling only a few times, and noise makes
#' it turn at two rows in three.
#'
#' @param source,values Numeric vectors of one length.
#' @noRd
is_curve <- function(source, values) {
  group <- match(source, source)
  sizes <- tabulate(group, length(group))[group]
  # Fine rounding makes small groups whose values may differ. Those of a common value may not.
  is_common <- sizes >= max(3, 0.01 * length(source))
  unusual <- values != stats::quantile(values, 0.5, type = 1)
  if (sum(unusual) < 5 || any(values[is_common] != values[group[is_common]])) {
    return(FALSE)
  }
  turns <- function(ties) {
    directions <- sign(diff(values[order(source, ties)]))
    sum(diff(directions[directions != 0]) != 0)
  }
  all(is_common[unusual]) || min(turns(values), turns(-values)) <= 1 + sum(unusual) / 200
}

#' Columns that are the largest or the smallest of several others
#'
#' @inheritParams linear_functions
#' @noRd
extremes <- function(x, ease) {
  few <- head_rows(x, min(nrow(x), 20))
  leave_out(ease, function(j, others) {
    all(rowSums(few[, others, drop = FALSE] == few[, j]) > 0) && any(vapply(c(1, -1), function(by) {
      below <- by * x[, others, drop = FALSE]
      below <- below[, colSums(below > by * x[, j]) == 0, drop = FALSE]
      ncol(below) > 1 && all(row_maxima(below) == by * x[, j])
    }, logical(1)))
  })
}

#' Columns such as a variance or an sd, which are or whose squares are quadratic in up to 20 others
#' @inheritParams linear_functions
#' @noRd
quadratics <- function(x, ease) {
  n_terms <- choose(ncol(x) + 1, 2)
  if (!ncol(x) %in% 4:21 || nrow(x) < n_terms + 50) {
    return(integer())
  }
  x <- head_rows(x, n_terms + 50)
  leave_out(ease * (ease == 2 & colSums(x < 0) == 0), function(j, others) {
    z <- scale(x[, others, drop = FALSE])
    pairs <- column_pairs(length(others))
    z[is.nan(z)] <- 0
    basis <- qr(cbind(1, z, z^2, z[, pairs[, 1]] * z[, pairs[, 2]]))
    targets <- cbind(x[, j], x[, j]^2)
    # In every row, so that a few huge values cannot pass for a fit.
    any(colSums(abs(qr.resid(basis, targets)) >= 1e-7 * targets) == 0)
  })
}

#' Continuous columns that are smooth functions of two or three others, among up to a dozen
#'
#' @inheritParams linear_functions
#' @noRd
surfaces <- function(x, ease) {
  if (!ncol(x) %in% 3:12 || nrow(x) < 500) {
    return(integer())
  }
  ranks <- apply(x, 2, rank)
  sources <- unlist(recursive = FALSE, lapply(if (ncol(x) %in% 4:7) 2:3 else 2, function(size) {
    utils::combn(ncol(x), size, simplify = FALSE)
  }))
  quartics <- lapply(1:3, function(size) {
    powers <- arrayInd(seq_len(5^size), rep(5, size)) - 1
    powers[rowSums(powers) <= 4, , drop = FALSE]
  })
  follows <- vapply(sources, function(source) {
    fits <- local_fitter(x, t(ranks[, source]), source, quartics[[length(source)]])
    # Most sources are ruled out at the first three places.
    is_exact <- function(rows) vapply(rows, fits, logical(ncol(x)))
    if (any(is_exact(1:3)[-source, ])) rowMeans(is_exact(4:23)) >= 0.5 else logical(ncol(x))
  }, logical(ncol(x)))
  leave_out(ease * (ease == 2), function(j, others) {
    any(vapply(sources[follows[j, ]], function(source) all(source %in% others), logical(1)))
  })
}

#' A function of a row: which columns a polynomial in some others fits all but exactly, near it
#'
#' @param x Matrix.
#' @param ranks Matrix of those others' ranks, with one of them in each row.
#' @param source Integer vector: their numbers.
#' @param powers Matrix with a row for each term of the polynomial.
#' @noRd
local_fitter <- function(x, ranks, source, powers) {
  n <- 2 * nrow(powers) + 10
  function(row) {
    near <- x[order(colSums((ranks - ranks[, row])^2))[seq_len(n)], ]
    near <- near - rep(colMeans(near), each = n)
    near <- near / rep(sqrt(colMeans(near^2)), each = n)
    near[is.nan(near)] <- 0
    terms <- 1
    for (k in seq_along(source)) {
      terms <- terms * outer(near[, source[k]], 0:4, `^`)[, powers[, k] + 1]
    }
    colSums(stats::.lm.fit(terms, near)$residuals^2) < 1e-6 * colSums(near^2)
  }
}

#' How a derived flag follows from one other column, so that data which contradict it are noticed
#'
#' @param x Matrix.
#' @param j Integer: the flag's column.
#' @param sources Integer vector of the columns that are kept.
#' @return `NULL`, or a list of the `source`, a `tolerance` for rounding, and `stretches`: a matrix
#'   of the `from` and `to` of each stretch of the source, and the flag's `value` there.
#' @noRd
flag_rule <- function(x, j, sources) {
  if (length(unique(x[, j])) > 12) {
    return(NULL)
  }
  for (source in sources) {
    rows <- order(x[, source])
    runs <- rle(x[rows, j])
    last <- cumsum(runs$lengths)
    ends <- cbind(from = x[rows[last - runs$lengths + 1], source], to = x[rows[last], source])
    if (length(last) <= 24 && all(ends[-1, "from"] > ends[-length(last), "to"])) {
      return(list(
        source = source, stretches = cbind(ends, value = unname(runs$values)),
        tolerance = level_tolerance(sort(unique(runs$values)))
      ))
    }
  }
}

#' Which rows have the flag that their source implies
#'
#' @param rule List from `flag_rule()`, or `NULL`.
#' @inheritParams flag_rule
#' @noRd
follows_rule <- function(x, j, rule) {
  if (is.null(rule)) {
    return(rep(TRUE, nrow(x)))
  }
  source <- x[, rule$source]
  stretch <- pmax(findInterval(source, rule$stretches[, "from"]), 1)
  expected <- rule$stretches[stretch, , drop = FALSE]
  source < expected[, "from"] | source > expected[, "to"] |
    abs(x[, j] - expected[, "value"]) <= rule$tolerance
}
