# An estimator's density as Stan statements: the transforms that docs/format.md describes, around
# the graph of its network. A warp is a monotone map of one column: see `engine_choose_warps()`.

#' Write an estimator's log-density of each row
#' @param out List from `stan_writer()`.
#' @param de An estimator.
#' @param data Character vector: a Stan vector for each column of the targets.
#' @param n_parameters Integer. Any further columns of the context are the last ones of `x`.
#' @param has_jacobian Flag: `FALSE` for a ratio.
#' @return Character vector of one-row matrices that sum to it.
#' @noRd
stan_estimator <- function(out, de, data, n_parameters, has_jacobian = TRUE) {
  transforms <- de$transforms
  warped <- stan_context(out, transforms$context_warps, n_parameters)
  columns <- stan_columns(out, transforms, data)
  inputs <- lapply(columns, function(column) stan_rows(column, 1, column$width - 1))
  jacobians <- vapply(columns, function(column) stan_rows(column, column$width)$name, "")
  kinds <- vapply(transforms$domain, margin_kind, "")

  stack <- function(above, below) {
    expression <- sprintf("append_row(%s, %s)", above$name, below$name)
    out$declare(above$width + below$width, above$varies, expression)
  }
  context <- warped
  target <- Reduce(stack, inputs[kinds == "real"])
  dim <- length(transforms$intercept)
  if (dim > 0) {
    slopes <- out$matrix(t(transforms$coefficients))
    prediction <- sprintf(
      "%s * %s + rep_matrix(%s, cols(%2$s))", slopes, warped$name, out$segment(transforms$intercept)
    )
    location <- out$declare(dim, warped$varies, prediction)
    context <- stack(warped, location)
    whitener <- forwardsolve(transforms$cholesky, diag(dim))
    residual <- sprintf("%s * (%s - %s)", out$matrix(whitener), target$name, stan_spread(location))
    target <- out$declare(dim, TRUE, residual)
    jacobians <- c(jacobians, sprintf("rep_matrix(%s, N)", out$segment(sum(log(diag(whitener))))))
  }

  density <- if (length(networks_of(de)) == 0) {
    out$declare(1, TRUE, out$call("normal", target$name))
  } else {
    context <- out$declare(context$width, context$varies, out$call("limit", context$name))
    discrete <- c(inputs[kinds == "choice"], inputs[kinds == "bin"])
    members <- networks_of(de)
    outputs <- lapply(members, stan_graph, out = out, c(list(context), discrete, list(target)))
    stan_pool(out, outputs, vapply(members, function(member) member$share %||% 1, 0), has_jacobian)
  }
  c(stan_spread(density), if (has_jacobian) jacobians)
}

#' Warp the parameters, and any covariates
#' @param warps Matrix with a warp in each row.
#' @inheritParams stan_estimator
#' @noRd
stan_context <- function(out, warps, n_parameters) {
  constants <- function(rows) out$segment(stan_warps(warps[rows, , drop = FALSE]))
  own <- seq_len(n_parameters)
  theta <- out$declare(n_parameters, FALSE, out$call("context", "theta", constants(own)))
  if (nrow(warps) == n_parameters) {
    return(theta)
  }
  covariates <- out$call("covariates", "x", nrow(warps) - n_parameters, constants(-own))
  out$declare(nrow(warps), TRUE, sprintf("append_row(%s, %s)", stan_spread(theta), covariates))
}

#' Pool the outputs of an estimator's networks
#' @param out List from `stan_writer()`.
#' @param outputs List of values.
#' @param shares Numeric vector.
#' @param are_densities Flag: mix them as densities, and not average them as log-ratios?
#' @noRd
stan_pool <- function(out, outputs, shares, are_densities) {
  if (length(outputs) == 1) {
    return(outputs[[1]])
  }
  rows <- Reduce(function(a, b) sprintf("append_row(%s, %s)", a, b), lapply(outputs, stan_spread))
  out$declare(1, TRUE, if (are_densities) {
    out$call("blend", rows, out$segment(log(shares)))
  } else {
    paste(out$matrix(rbind(shares)), "*", rows)
  })
}

#' Warps as the Stan functions take them: one in each column, with `1 / scale`, which is finite
#' @param warps Matrix with a warp in each row.
#' @noRd
stan_warps <- function(warps) {
  warps[, "scale"] <- 1 / warps[, "scale"]
  t(warps)
}

#' Write each column of data as a network's inputs, followed by a row for its log-Jacobian
#' @param transforms List: an estimator's `transforms`.
#' @inheritParams stan_estimator
#' @noRd
stan_columns <- function(out, transforms, data) {
  kinds <- vapply(transforms$domain, margin_kind, "")
  Map(function(margin, kind, j) {
    warps <- if (kind == "real") transforms$target_warps else transforms$count_warps
    warp <- if (kind != "choice") stan_warps(warps)[, sum(kinds[seq_len(j)] == kind)]
    encoder <- if (kind != "bin") kind else if (margin$whole) "count" else "sliver"
    constants <- switch(encoder,
      choice = c(level_tolerance(margin$levels), margin$levels),
      count = c(margin$lower, margin$upper, warp),
      c(margin$lower, margin$upper, margin$edge, warp)
    )
    inputs <- out$call(paste0("encode_", encoder), data[j], out$segment(constants))
    # An optional value may be absent. The column before it says whether it is.
    if (isTRUE(margin$optional)) inputs <- out$call("absent", inputs, data[j - 1])
    out$declare(switch(kind, real = 2, bin = 4, choice = length(margin$levels) + 1), TRUE, inputs)
  }, transforms$domain, kinds, seq_along(kinds))
}
