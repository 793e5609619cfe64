# A prior is a product of independent blocks. A block is plain data: the name of a family in
# `prior_family()`, that family's `args`, its `lower` and `upper` bounds (one for each of its
# parameters) and, if those cut the family's support, the `log_mass` that is left.

#' Assemble a prior
#' @param type String: the constructor's suffix.
#' @param params List of the constructor's arguments.
#' @param blocks List of blocks.
#' @param param_names Character vector or `NULL`.
#' @noRd
new_prior <- function(type, params, blocks, param_names = NULL) {
  if (anyDuplicated(param_names)) {
    abort("Parameter names must differ, but {.code {param_names[duplicated(param_names)][1]}} is
           used twice.")
  }
  lower <- unlist(lapply(blocks, `[[`, "lower"), use.names = FALSE)
  upper <- unlist(lapply(blocks, `[[`, "upper"), use.names = FALSE)
  with_methods(structure(
    list(
      dim = length(lower), param_names = param_names,
      lower = if (any(is.finite(lower))) lower, upper = if (any(is.finite(upper))) upper,
      type = type, params = params, blocks = blocks
    ),
    class = "nsbi_prior"
  ))
}

#' Add the fields `sample` and `log_prob`
#'
#' They are saved with a fit, so they call exported functions only.
#' @param prior A prior without them.
#' @noRd
with_methods <- function(prior) {
  methods <- list(
    sample = function(n) sample_prior(prior, n),
    log_prob = function(theta) log_prob(prior, theta)
  )
  structure(c(prior, methods), class = class(prior))
}

#' One block of a prior
#' @param family String.
#' @param args List of the family's arguments.
#' @param lower,upper Numeric vectors: the support.
#' @noRd
new_block <- function(family, args, lower, upper) {
  list(family = family, args = args, lower = as.double(lower), upper = as.double(upper))
}

#' A block's arguments, with the centre of zero that a half prior leaves out
#' @param block A block.
#' @noRd
full_arguments <- function(block) {
  c(if (block$family %in% c("normal", "cauchy") && length(block$args) == 1) 0, block$args)
}

#' The family of each block
#' @param prior A prior.
#' @noRd
block_families <- function(prior) {
  vapply(prior$blocks, `[[`, character(1), "family")
}

#' The columns of each block
#' @param prior A prior.
#' @noRd
block_columns <- function(prior) {
  sizes <- lengths(lapply(prior$blocks, `[[`, "lower"), use.names = FALSE)
  Map(seq.int, cumsum(sizes) - sizes + 1L, cumsum(sizes))
}

#' Apply a function to each block and its columns of `theta`
#' @param prior A prior.
#' @param theta Matrix.
#' @param f Function of a block and a matrix.
#' @noRd
map_blocks <- function(prior, theta, f) {
  Map(function(block, j) f(block, theta[, j, drop = FALSE]), prior$blocks, block_columns(prior))
}

#' Check a prior
#' @param prior The argument's value, of any type.
#' @param arg String: the argument's name.
#' @noRd
check_prior <- function(prior, arg = "prior") {
  check_class(prior, "nsbi_prior", "a prior, such as `prior_uniform()` gives", arg)
}

#' Read parameter values
#' @param theta Anything that `as_table()` reads.
#' @param prior A prior.
#' @param names Character vector of parameter names, or `NULL`.
#' @noRd
as_parameters <- function(theta, prior, names = prior$param_names) {
  as_table(theta, "theta", prior$dim, names)
}

#' Draw from a prior, and evaluate it
#'
#' @param prior,post A [prior][priors].
#' @param n Whole number of draws.
#' @param theta Numeric vector, matrix or data frame of parameter values, one set a row. Columns
#'   are [matched by name][data-input].
#' @param x,... Not used.
#' @return
#' * `sample_prior()`: a matrix of `n` rows, with a column for each parameter.
#' * `within_support()`: a logical for each row of `theta`. Bounds are inclusive.
#' * `log_prob()`: the log-density of each row of `theta`, which is `-Inf` outside the support.
#' @examples
#' prior <- prior_uniform(c(a = 0, b = 0), c(a = 1, b = 10))
#' sample_prior(prior, 3)
#' within_support(prior, c(b = 5, a = 2))
#' log_prob(prior, c(0.5, 5))
#' @export
sample_prior <- function(prior, n) {
  check_prior(prior)
  if (missing(n)) abort("{.arg n} is missing. Give the number of draws.")
  n <- check_count(n)
  check_size(n, prior$dim, "n")
  theta <- matrix(0, n, prior$dim)
  columns <- block_columns(prior)
  for (k in seq_along(columns)) theta[, columns[[k]]] <- draw_block(prior$blocks[[k]], n)
  name_columns(theta, prior$param_names)
}

#' @rdname sample_prior
#' @export
within_support <- function(prior, theta) {
  check_prior(prior)
  has_support(prior, as_parameters(theta, prior))
}

#' @rdname sample_prior
#' @export
log_prob.nsbi_prior <- function(post, theta, x = NULL, ...) { # nolint: object_name_linter.
  if (!is.null(x)) abort_argument(x, "NULL for a prior", "x")
  check_dots_empty(...)
  prior_density(post, as_parameters(theta, post))
}

#' The prior's log-density of each row
#' @inheritParams has_support
#' @noRd
prior_density <- function(prior, theta) {
  Reduce(`+`, map_blocks(prior, theta, block_log_density))
}

#' Which rows the prior allows
#' @param prior A prior.
#' @param theta Matrix, already checked.
#' @noRd
has_support <- function(prior, theta) {
  Reduce(`&`, map_blocks(prior, theta, block_contains))
}

#' Draw from one block
#' @param block A block.
#' @param n Integer.
#' @noRd
draw_block <- function(block, n) {
  if (!is.null(block$log_mass)) {
    return(draw_truncated(block, n))
  }
  do.call(prior_family(block$family)$draw, c(list(n), block$args))
}

#' Which rows lie within one block's support
#' @param block A block.
#' @param theta Matrix of the block's columns.
#' @noRd
block_contains <- function(block, theta) {
  inside <- within_bounds(theta, block$lower, block$upper)
  contains <- prior_family(block$family)$contains
  if (!is.null(contains) && any(inside)) {
    inside[inside] <- do.call(contains, c(list(theta[inside, , drop = FALSE]), block$args))
  }
  inside
}

#' Which rows are finite and within inclusive bounds
#' @param theta Matrix.
#' @param lower,upper Numeric vectors with a bound for each column.
#' @noRd
within_bounds <- function(theta, lower, upper) {
  inside <- finite_rows(theta)
  for (j in which(is.finite(lower) | is.finite(upper))) {
    values <- theta[, j]
    inside <- inside & values >= lower[j] & values <= upper[j]
  }
  unname(inside)
}

#' One block's log-density
#' @param block A block.
#' @param theta Matrix of the block's columns.
#' @noRd
block_log_density <- function(block, theta) {
  inside <- block_contains(block, theta)
  density <- rep(-Inf, nrow(theta))
  if (any(inside)) {
    arguments <- c(list(theta[inside, , drop = FALSE]), block$args)
    density[inside] <- do.call(prior_family(block$family)$log_density, arguments)
  }
  density - (block$log_mass %||% 0)
}

#' Parameter names for display
#' @param names Character vector or `NULL`.
#' @param dim Integer: the number of parameters.
#' @noRd
parameter_labels <- function(names, dim) {
  names %||% paste0("theta", seq_len(dim))
}

#' @export
print.nsbi_prior <- function(x, ...) {
  labels <- parameter_labels(x$param_names, x$dim)
  cat(sprintf("<nsbi_prior> %s, %d parameter%s\n", x$type, x$dim, if (x$dim > 1) "s" else ""))
  left <- vapply(block_columns(x), function(j) toString(labels[j], width = 40), character(1))
  cat(paste0("  ", format(left), " ~ ", vapply(x$blocks, format_block, character(1))), sep = "\n")
  invisible(x)
}

#' A block in one line
#' @param block A block.
#' @noRd
format_block <- function(block) {
  numbers <- function(values) toString(signif(values, 4), width = 40)
  shown <- Filter(function(arg) is.numeric(arg) && !is.matrix(arg), block$args)
  arguments <- paste(names(shown), "=", vapply(shown, numbers, character(1)), collapse = "; ")
  paste0(
    block$family,
    if (block$family != "custom") paste0("(", arguments, ")"),
    if (!is.null(block$log_mass)) paste(" from", numbers(block$lower), "to", numbers(block$upper))
  )
}
