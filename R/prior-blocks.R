# A prior is a product of independent blocks. A block is plain data: the name of a family in
# `prior_family()`, that family's `args`, its `lower` and `upper` bounds (one for each of its
# parameters) and, if those cut the family's support, the `log_mass` that is left. It may also have
# `kinds`: see prior-kinds.R.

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
  lower <- block_bounds(blocks, "lower")
  upper <- block_bounds(blocks, "upper")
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
#' They are saved with a fit, so they call exported functions only, which later releases keep.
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

#' A block of the values that have any probability, in order
#' @param values,prob Numeric vectors of one length.
#' @noRd
categorical_block <- function(values, prob) {
  kept <- which(prob > 0)[order(values[prob > 0])]
  args <- list(values = values[kept], prob = prob[kept] / sum(prob))
  new_block("categorical", args, min(args$values), max(args$values))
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
  if (length(prior$blocks) == prior$dim) {
    return(as.list(seq_len(prior$dim)))
  }
  sizes <- lengths(lapply(prior$blocks, `[[`, "lower"), use.names = FALSE)
  Map(seq.int, cumsum(sizes) - sizes + 1L, cumsum(sizes))
}

#' One bound of each parameter
#' @param blocks List of blocks.
#' @param side String: `"lower"` or `"upper"`.
#' @noRd
block_bounds <- function(blocks, side) {
  unlist(lapply(blocks, `[[`, side), use.names = FALSE)
}

#' Apply a function to each block and its columns of `theta`
#' @param prior A prior.
#' @param theta Matrix.
#' @param f Function of a block and a matrix.
#' @noRd
map_blocks <- function(prior, theta, f) {
  columns <- block_columns(prior)
  lapply(seq_along(columns), function(k) f(prior$blocks[[k]], theta[, columns[[k]], drop = FALSE]))
}

#' Validate a prior
#' @param prior The argument's value, of any type.
#' @param arg String: the argument's name.
#' @noRd
ensure_prior <- function(prior, arg = "prior") {
  ensure_class(prior, "nsbi_prior", "a prior, such as `prior_uniform()` gives", arg)
}

#' Read parameter values
#' @param theta Anything that `as_table()` reads.
#' @param prior A prior.
#' @param names Character vector of parameter names, or `NULL`.
#' @noRd
as_parameters <- function(theta, prior, names = prior$param_names) {
  as_table(number_labels(theta, prior, "theta"), "theta", prior$dim, names)
}

#' @export
print.nsbi_prior <- function(x, ...) {
  labels <- parameter_labels(x$param_names, x$dim)
  cat(sprintf("<nsbi_prior> %s, %d parameter%s\n", x$type, x$dim, if (x$dim > 1) "s" else ""))
  left <- vapply(block_columns(x), function(j) format_items(labels[j], 40), character(1))
  cat(paste0("  ", format(left), " ~ ", vapply(x$blocks, format_block, character(1))), sep = "\n")
  invisible(x)
}

#' A block in one line
#' @param block A block.
#' @noRd
format_block <- function(block) {
  numbers <- function(values) format_items(signif(values, 4), 40)
  shown <- Filter(function(arg) is.numeric(arg) && !is.matrix(arg), block$args)
  shown <- vapply(shown, numbers, character(1))
  kind <- block[["kinds"]][[1]]
  if (block$family == "categorical" && !is.null(kind)) {
    shown[["values"]] <- format_items(kind$labels[match(block$args$values, kind$values)], 40)
  }
  is_bounded <- !is.null(block$log_mass) || block$family == "learned"
  paste0(
    if (block$family == "uniform" && !is.null(kind$period)) "periodic" else block$family,
    if (!block$family %in% families_in_r) {
      paste0("(", paste(names(shown), "=", shown, collapse = "; "), ")")
    },
    if (is_bounded) paste(" from", numbers(block$lower), "to", numbers(block$upper))
  )
}
