# Writes a network as Stan statements, from the same graph that the engine runs. Every value is a
# matrix with a column for each row of data, or with one column if it depends on the parameters
# alone. All learned numbers go into one vector, `w`.

#' Collects statements, and the weights that they read
#' @param name String: the prefix of the Stan functions.
#' @noRd
stan_writer <- function(name) {
  lines <- character()
  weights <- list()
  used <- 0
  segment <- function(values) {
    weights[[length(weights) + 1]] <<- pmin(pmax(as.vector(values), -1e300), 1e300)
    used <<- used + length(values)
    sprintf("segment(w, %.0f, %d)", used - length(values) + 1, length(values))
  }
  list(
    segment = segment,
    matrix = function(values) {
      sprintf("to_matrix(%s, %d, %d)", segment(values), nrow(values), ncol(values))
    },
    call = function(op, ...) sprintf("%s_%s(%s)", name, op, paste(..., sep = ", ")),
    # Declares a value, and returns its `name`, `width` and whether it `varies` by row.
    declare = function(width, varies, expression) {
      force(expression) # which may declare values of its own
      value <- list(name = paste0("v", length(lines) + 1), width = width, varies = varies)
      lines <<- c(
        lines,
        sprintf("matrix[%d, %s] %s = %s;", width, if (varies) "N" else "1", value$name, expression)
      )
      value
    },
    lines = function() lines,
    weights = function() unlist(weights)
  )
}

#' A value as an expression with a column for each row of data, if `varies` asks for that
#' @param value List from a writer's `declare()`.
#' @param varies Flag.
#' @noRd
stan_spread <- function(value, varies = TRUE) {
  if (value$varies || !varies) value$name else sprintf("rep_matrix(col(%s, 1), N)", value$name)
}

#' Some rows of a value, as a value
#' @param value List from a writer's `declare()`.
#' @param first,last Integers.
#' @noRd
stan_rows <- function(value, first, last = first) {
  list(
    name = sprintf("%s[%d:%d]", value$name, first, last), width = last - first + 1,
    varies = value$varies
  )
}

#' Write a graph's nodes
#' @param network List with a `graph` and its `weights`.
#' @param inputs List of values, in the order of the graph's inputs.
#' @inheritParams stan_estimator
#' @return The graph's output.
#' @noRd
stan_graph <- function(out, network, inputs) {
  values <- list()
  for (node in network$graph) {
    if (node$op == "input") {
      values <- c(values, inputs[1])
      inputs <- inputs[-1]
    } else {
      p <- if (node$p >= 0) values[[node$p + 1]]
      values <- c(values, stan_node(out, node, values[[node$x + 1]], p, network$weights))
    }
  }
  values[[length(values)]]
}

#' Write one node
#' @param out List from `stan_writer()`.
#' @param node List.
#' @param x,p Values; `p` may be `NULL`.
#' @param weights List of the layers' matrices.
#' @return A list of the values that it makes.
#' @noRd
stan_node <- function(out, node, x, p, weights) {
  varies <- x$varies || isTRUE(p$varies)
  spread <- function(value) stan_spread(value, varies)
  declare <- function(width, expression) list(out$declare(width, varies, expression))
  bijection <- function(...) {
    both <- out$declare(x$width + 1, varies, out$call(node$op, x$name, p$name, ...))
    list(stan_rows(both, 1, x$width), stan_rows(both, x$width + 1))
  }
  bound <- stan_number(node$bound)

  switch(node$op,
    linear = {
      layer <- weights[[node$name]]
      sum <- sprintf(
        "%s * %s + rep_matrix(%s, %s)", out$matrix(t(layer[-nrow(layer), , drop = FALSE])), x$name,
        out$segment(layer[nrow(layer), ]), if (x$varies) "N" else "1"
      )
      if (!is.null(p)) {
        sum <- paste(spread(out$declare(ncol(layer), x$varies, sum)), "+", spread(p))
      }
      declare(
        ncol(layer), if (node$activation == "identity") sum else out$call(node$activation, sum)
      )
    },
    add = declare(x$width, paste(spread(x), "+", spread(p))),
    multiply = declare(x$width, paste(spread(x), ".*", spread(p))),
    permute = declare(x$width, sprintf("%s[{%s}]", x$name, toString(node$index + 1))),
    affine = bijection(bound),
    spline = bijection(node$count, bound),
    normal = declare(1, out$call("normal", x$name)),
    categorical = declare(1, out$call("categorical", x$name, p$name)),
    mixture = ,
    binned = declare(1, out$call(node$op, x$name, p$name, node$count, bound))
  )
}

#' Numbers as Stan's real literals, to full precision
#' @param values Finite numeric vector.
#' @noRd
stan_number <- function(values) {
  text <- sprintf("%.15g", values)
  inexact <- as.numeric(text) != values
  text[inexact] <- sprintf("%.17g", values[inexact])
  ifelse(grepl("[.e]", text), text, paste0(text, ".0"))
}
