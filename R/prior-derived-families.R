# Families that are made from other things: a network, or another block. The engine cannot evaluate
# them by itself, and their `domain(...)` is not that of a box.

#' The family of `prior_from_draws()`, whose argument is an estimator with a constant context
#' @noRd
learned_family <- list(
  draw = function(n, de) engine_draw(de, matrix(0), n, prior_options()),
  log_density = function(theta, de) engine_log_density(de, theta, matrix(0), prior_options()),
  contains = function(theta, de) {
    domain <- de$transforms$domain
    simplex <- vapply(domain, `[[`, 0, "simplex")
    sums_to_one <- lapply(setdiff(simplex, 0), function(id) {
      dirichlet_family$contains(theta[, simplex == id, drop = FALSE], simplex[simplex == id])
    })
    Reduce(`&`, sums_to_one, are_possible(theta, domain))
  },
  domain = function(de) de$transforms$domain
)

#' The family of a block given the values of some of its parameters
#'
#' Its arguments are that `block`, the `values` with `NA` for the free parameters, the `free` ones'
#' margins, `particles` that follow their distribution, and the values' `log_margin`.
#' @noRd
conditional_family <- list(
  draw = function(n, block, values, free, particles, log_margin) {
    target <- conditional_target(block, values, free)
    with_values(engine_spread(target, particles, n, prior_options()), values)
  },
  log_density = function(theta, block, log_margin, ...) {
    block_log_density(block, theta) - log_margin
  },
  contains = function(theta, block, values, ...) {
    colSums(t(theta) != values, na.rm = TRUE) == 0 & block_contains(block, theta)
  },
  domain = function(values, free, ...) {
    replace(lapply(replace(values, is.na(values), 0), listed_margin), is.na(values), free)
  }
)

#' The density of a block as a function of its free parameters, as the engine's samplers take it
#' @param block A block.
#' @param values Numeric vector, with `NA` for the free parameters.
#' @param free List of their margins.
#' @noRd
conditional_target <- function(block, values, free) {
  density <- function(theta) block_log_density(block, with_values(theta, values))
  list(factors = list(function_factor(density)), domain = free)
}

#' The free parameters with the fixed ones put among them
#' @param theta Matrix.
#' @inheritParams conditional_target
#' @noRd
with_values <- function(theta, values) {
  whole <- matrix(values, nrow(theta), length(values), byrow = TRUE)
  whole[, is.na(values)] <- theta
  whole
}

#' A prior gives the same draws on any device, and may be asked for them from within the engine
#' @noRd
prior_options <- function() engine_options(1, "native", "cpu")
