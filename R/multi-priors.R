# A multilevel model's priors are those of its `fixed` values, and one for the `spreads` of each
# part with a grouping: its sds, and then its correlations.

#' The priors of a multilevel model
#' @param model List of its `fit`, `parts`, `layout` and `links`.
#' @param given The value of the argument `priors`, of any type.
#' @noRd
model_priors <- function(model, given) {
  if (length(given) > 0 && !(rlang::is_bare_list(given) && rlang::is_named(given))) {
    abort_argument(given, "a list of priors, named by their variables", "priors")
  }
  names <- parameter_labels(model$fit$param_names, model$fit$dim_theta)
  defaults <- Map(function(part, cells) {
    link <- model$links[[part$parameter]]
    columns <- cells$columns[model$layout$cell, , drop = FALSE]
    if (!is.null(part$group)) {
      spread_priors(part, columns, link, names[part$parameter])
    } else if (!isTRUE(part$is_shared)) {
      stats::setNames(coefficient_priors(columns, link), part$variables)
    }
  }, model$parts, model$layout$parts)
  shared <- unlist(lapply(model$parts, function(part) if (isTRUE(part$is_shared)) part$variables))
  known <- c(shared, unlist(lapply(defaults, base::names)))
  if (anyDuplicated(known)) {
    abort("{.arg formulas} gives {.code {known[duplicated(known)][1]}} twice. Let each coefficient
           vary by a grouping in one term.")
  }
  ensure_known_names(names(given), known, "priors", "variable")
  Map(ensure_scalar_prior, given, names(given))

  is_varying <- are_varying(model$parts)
  fixed <- c(do.call(c, defaults[!is_varying]), given[intersect(shared, names(given))])
  kept <- setdiff(shared, names(given))
  blocks <- c(
    chosen_blocks(fixed, given), marginal_blocks(model$fit$prior, match(kept, names))
  )
  list(
    fixed = new_prior("independent", list(), blocks, c(names(fixed), kept)),
    spreads = lapply(defaults[is_varying], function(own) {
      # A given prior holds only where its default does: above zero, or from -1 to 1.
      for (name in intersect(names(given), names(own))) {
        own[[name]] <- restrict_prior(given[[name]], own[[name]]$blocks[[1]], name)
      }
      new_prior("independent", list(), chosen_blocks(own, list()), names(own))
    })
  )
}

#' The block of each default prior, or of the one that is given in its place
#' @param defaults,given Named lists of priors of one value each.
#' @noRd
chosen_blocks <- function(defaults, given) {
  lapply(names(defaults), function(name) (given[[name]] %||% defaults[[name]])$blocks[[1]])
}

#' Refuse a prior that is not the density of one continuous value
#' @param prior An element of `priors`, of any type.
#' @param name String.
#' @noRd
ensure_scalar_prior <- function(prior, name) {
  arg <- paste0("priors$", name)
  if (ensure_prior(prior, arg)$dim != 1 || level_counts(prior_domain(prior)) > 0) {
    abort(
      "{.arg {arg}} must be the prior of one continuous value, such as {.fn prior_normal} gives."
    )
  }
  ensure_density(prior)
}

#' A prior, cut to some bounds
#' @param bounds List of `lower` and `upper`.
#' @inheritParams ensure_scalar_prior
#' @noRd
restrict_prior <- function(prior, bounds, name) {
  margin <- prior_domain(prior)[[1]]
  if (margin$lower >= bounds$lower && margin$upper <= bounds$upper) {
    return(prior)
  }
  blame(paste0("priors$", name), prior_truncated(prior, bounds$lower, bounds$upper))
}

#' The coefficients by which some columns add up to one in every row, as nearly as they can
#' @param columns Matrix.
#' @noRd
constant_coefficients <- function(columns) {
  if (ncol(columns) == 0) numeric() else qr.coef(qr(columns, tol = 1e-10), rep(1, nrow(columns)))
}

#' By how many of a parameter's prior sds each coefficient may be expected to vary
#'
#' A slope may move the parameter by one sd over two sds of its predictor, as a balanced dummy's
#' would. An intercept lies where the predictors are zero, so it also takes up the slopes over the
#' distance from there to the data.
#' @inheritParams constant_coefficients
#' @return A list of those `sizes`, and of which coefficients `are_intercepts`.
#' @noRd
coefficient_sizes <- function(columns) {
  ones <- constant_coefficients(columns)
  are_intercepts <- abs(ones - 1) < 1e-6 & all(abs(columns %*% ones - 1) < 1e-6)
  slopes <- 1 / (2 * apply(columns, 2, stats::sd))
  distances <- pmax(apply(columns, 2, min), -apply(columns, 2, max), 0)
  reach <- sqrt(1 + sum((distances * slopes)[!are_intercepts]^2))
  list(sizes = ifelse(are_intercepts, reach, slopes), are_intercepts = are_intercepts)
}

#' The default priors of fixed coefficients
#' @param link A link.
#' @inheritParams constant_coefficients
#' @noRd
coefficient_priors <- function(columns, link) {
  own <- if (ncol(columns) > 0) coefficient_sizes(columns)
  Map(prior_normal, link$centre * own$are_intercepts, signif(link$scale * own$sizes, 2))
}

#' The default priors of a part's sds and correlations
#' @param part A part.
#' @param name String: its parameter's.
#' @inheritParams coefficient_priors
#' @noRd
spread_priors <- function(part, columns, link, name) {
  labels <- paste0(name, "_", part$coefs)
  pairs <- which(lower.tri(diag(length(labels))), arr.ind = TRUE)
  stats::setNames(
    c(
      lapply(signif(link$scale * coefficient_sizes(columns)$sizes, 2), prior_half_normal),
      rep(list(prior_uniform(-1, 1)), nrow(pairs))
    ),
    c(
      sprintf("sd_%s__%s", part$group, labels),
      sprintf("cor_%s__%s__%s", part$group, labels[pairs[, 2]], labels[pairs[, 1]])
    )
  )
}

#' The blocks of a prior's margin over some of its parameters
#' @param prior A prior.
#' @param columns Integer vector, in order.
#' @noRd
marginal_blocks <- function(prior, columns) {
  do.call(c, Map(function(block, own) {
    kept <- own %in% columns
    if (!any(kept) || all(kept) && has_density(list(blocks = list(block)))) {
      return(if (any(kept)) list(block))
    }
    if (block$family == "mvnormal" && is.null(block$log_mass)) {
      return(prior_mvnormal(block$args$mean[kept], block$args$cov[kept, kept, drop = FALSE])$blocks)
    }
    with_fixed_stream({
      draws <- unname(cbind(draw_block(block, 20000)))
      prior_from_draws(draws[, kept, drop = FALSE])$blocks
    })
  }, prior$blocks, block_columns(prior)))
}

#' Draw a part's sds and correlations from their prior
#' @param prior A prior.
#' @param width Integer: the number of sds.
#' @param n Integer.
#' @noRd
draw_spreads <- function(prior, width, n) {
  draws <- sample_prior(prior, n)
  if (width <= 2) {
    return(draws)
  }
  # These matrices are uniform over the valid ones, and each correlation's own prior weighs them.
  pool <- t(apply(stats::rWishart(max(20000, 20 * n), width + 1, diag(width)), 3, function(square) {
    stats::cov2cor(square)[lower.tri(square)]
  }))
  weights <- prior_density(new_prior("independent", list(), prior$blocks[-seq_len(width)]), pool)
  draws[, -seq_len(width)] <- pool[sample.int(nrow(pool), n, TRUE, exp(weights - max(weights))), ]
  draws
}

#' Draw the effects of some new levels, given each draw of their sds and correlations
#' @param spreads Matrix.
#' @param n_levels Integer.
#' @inheritParams draw_spreads
#' @return A matrix with a row for each of `spreads`, and the levels of each coefficient in turn.
#' @noRd
draw_effects <- function(spreads, width, n_levels) {
  effects <- apply(spreads, 1, function(own) {
    correlations <- diag(width)
    correlations[lower.tri(correlations)] <- own[-seq_len(width)]
    root <- chol(t(correlations)) * rep(own[seq_len(width)], each = width)
    matrix(stats::rnorm(n_levels * width), n_levels) %*% root
  })
  matrix(effects, nrow(spreads), byrow = TRUE)
}
