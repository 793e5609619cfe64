# To fix parameters is to take a new prior: the old one, given their values.

#' A prior given the values of some of its parameters
#' @param prior A prior.
#' @param fixed The argument's value, of any type.
#' @param names Character vector of the parameters' names, or `NULL`.
#' @noRd
fix_parameters <- function(prior, fixed, names) {
  values <- read_fixed(fixed, prior, parameter_labels(names, prior$dim))
  blocks <- Map(function(block, columns) {
    own <- values[columns]
    if (all(is.na(own))) {
      list(block)
    } else if (anyNA(own)) {
      list(condition_block(block, own))
    } else {
      ensure_allowed(block_contains(block, rbind(own)), own)
      Map(categorical_block, unname(own), 1)
    }
  }, prior$blocks, block_columns(prior))
  new_prior("conditional", list(), do.call(c, blocks), prior$param_names)
}

#' Read the values at which to fix parameters
#' @param labels Character vector that names the parameters.
#' @inheritParams fix_parameters
#' @return A named vector with an element for each parameter, which is `NA` for a free one.
#' @noRd
read_fixed <- function(fixed, prior, labels) {
  given <- colnames(fixed) %||% names(fixed)
  if (length(given) == 0 || !all(given %in% labels) || anyDuplicated(given)) {
    abort("{.arg fixed} must name some of {.code {labels}}, each once, but
           {if (length(given) == 0) 'has no names' else paste('names', toString(given))}.")
  }
  if (length(given) == length(labels)) {
    abort("{.arg fixed} leaves no parameter free. For the density at a point, use {.fn log_prob}.")
  }
  prior$param_names <- labels
  row <- as_table(number_labels(fixed, prior, "fixed"), "fixed", length(given), given)
  if (nrow(row) > 1) abort("{.arg fixed} must have one row, not {nrow(row)}.")
  stats::setNames(row[1, ][match(labels, given)], labels)
}

#' Refuse values that the prior rules out
#' @param is_allowed Flag.
#' @param values Named numbers, with `NA` for the free parameters.
#' @noRd
ensure_allowed <- function(is_allowed, values) {
  if (!is_allowed) {
    abort("{.arg fixed} has {format_parameters(values[!is.na(values)])}, which the prior rules out.
           Choose values within its support.")
  }
}

#' A block of several parameters, given the values of some
#' @param block A block.
#' @inheritParams ensure_allowed
#' @noRd
condition_block <- function(block, values) {
  is_free <- is.na(values)
  domain <- block_domain(block, names(values))
  if (any(vapply(domain, `[[`, 0, "simplex") > 0)) {
    abort("{.arg fixed} cannot take part of a prior that has shares, which must sum to one. Give a
           new {.arg prior} that holds the share near its value.")
  }
  with_fixed_stream({
    draws <- draw_block(block, 4000)
    # The free parameters' own distribution covers every conditional one, so it makes a start.
    start <- learn_prior(
      draws[, is_free, drop = FALSE], NULL, block$lower[is_free], block$upper[is_free]
    )
    theta <- sample_prior(start, 20000)
    ensure_allowed(any(block_log_density(block, with_values(theta, values)) > -Inf), values)
    free <- prior_domain(start)
    values <- unname(values)
    target <- conditional_target(block, values, free)
    found <- engine_smc(target, as_factor(start), theta, 4000, prior_options())
  })
  args <- list(
    block = block, values = values, free = free, particles = found$theta,
    log_margin = found$log_evidence
  )
  new_block(
    "conditional", args, ifelse(is_free, block$lower, values), ifelse(is_free, block$upper, values)
  )
}
