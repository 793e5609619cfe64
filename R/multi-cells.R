# The parts of multi-formulas.R at some rows of data, and the parameters that they give there.

max_width <- 20
max_crossed <- 1000

#' Some data as cells: sets of rows with the same predictors, and so the same parameters
#' @param parts List of all parts.
#' @inheritParams ensure_variables
#' @return A list of `cell`, which numbers each row's, and of `parts`, which has for each part the
#'   cells' `columns`, `offset` and `level`. A level beyond the part's own is new, and `NA` is none.
#' @noRd
lay_out <- function(parts, data, arg) {
  rows <- lapply(parts, function(part) {
    level <- rep(1L, nrow(data))
    if (!is.null(part$group)) {
      keys <- group_keys(group_values(part$factors, environment(part$terms), data, arg))
      level <- match(keys, union(part$keys, keys[!is.na(keys)]))
    }
    c(part_columns(part, data, arg), list(level = level))
  })
  ids <- row_ids(do.call(cbind, unlist(rows, recursive = FALSE)))
  first <- which(!duplicated(ids))
  list(cell = match(ids, ids[first]), parts = lapply(rows, function(own) {
    list(
      columns = own$columns[first, , drop = FALSE], offset = own$offset[first],
      level = own$level[first]
    )
  }))
}

#' Which parts have a grouping
#' @inheritParams lay_out
#' @noRd
are_varying <- function(parts) !vapply(parts, function(part) is.null(part$group), NA)

#' Refuse a model whose sampler would have too large a dense matrix to factorise at every step
#' @param layout List from `lay_out()`.
#' @inheritParams lay_out
#' @noRd
ensure_model_size <- function(parts, layout) {
  sizes <- lengths(lapply(parts, `[[`, "variables"))
  varying <- which(are_varying(parts))
  n_fixed <- sum(sizes[!are_varying(parts)])
  if (n_fixed == 0 || n_fixed > max_fixed) {
    abort("{.arg formulas} must have from 1 to {max_fixed} fixed coefficients, not {n_fixed}.")
  }
  counts <- lengths(lapply(parts, `[[`, "levels"))
  is_crossed <- function(k, finer) {
    pairs <- row_ids(cbind(layout$parts[[k]]$level, layout$parts[[finer]]$level))
    length(unique(pairs)) > counts[finer]
  }
  crossed <- 0
  for (k in varying) {
    if (length(parts[[k]]$coefs) > max_width) {
      abort("{.code {parts[[k]]$group}} has {length(parts[[k]]$coefs)} correlated effects, over the
             limit of {max_width}. Use fewer, or {.code ||} for effects with no correlation.")
    }
    finer <- varying[order(-counts[varying], vapply(parts[varying], `[[`, "", "group"))]
    finer <- finer[seq_len(match(k, finer) - 1)]
    if (any(vapply(finer, is_crossed, NA, k = k))) crossed <- crossed + sizes[k]
  }
  if (crossed > max_crossed) {
    abort("The smaller of the crossed groupings have {big(crossed)} effects, over the limit of
           {big(max_crossed)}. Let fewer coefficients vary by them.")
  }
}

#' The parameters of some cells at each draw
#' @param model A multilevel posterior.
#' @param values Matrix of draws of its variables, with named columns.
#' @param new_effects List from `effects_of_new_levels()`, or `NULL` if there are none.
#' @param cells Integer vector.
#' @inheritParams ensure_model_size
#' @return A matrix with a column for each parameter, and the draws of each cell in turn.
#' @noRd
cell_parameters <- function(model, values, layout, cells, new_effects = NULL) {
  n <- nrow(values)
  theta <- matrix(0, n * length(cells), length(model$links))
  for (k in seq_along(model$parts)) {
    part <- model$parts[[k]]
    own <- layout$parts[[k]]
    level <- own$level[cells]
    total <- rep(own$offset[cells], each = n)
    for (j in seq_along(part$coefs)) {
      is_old <- level <= nrow(part$variables) & !is.na(level)
      is_new <- !is_old & !is.na(level)
      effects <- matrix(0, n, length(cells))
      effects[, is_old] <- values[, part$variables[level[is_old], j]]
      if (any(is_new)) {
        effects[, is_new] <- new_effects[[k]][, level[is_new] - nrow(part$variables), j]
      }
      total <- total + effects * rep(own$columns[cells, j], each = n)
    }
    theta[, part$parameter] <- theta[, part$parameter] + total
  }
  for (j in seq_along(model$links)) theta[, j] <- invert_link(model$links[[j]], theta[, j])
  name_columns(theta, model$fit$param_names)
}

#' For each part, an array of draw by new level by coefficient, or `NULL`
#' @inheritParams cell_parameters
#' @noRd
effects_of_new_levels <- function(model, values, layout) {
  spreads <- replace(model$parts, are_varying(model$parts), model$priors$spreads)
  Map(function(part, own, prior) {
    count <- max(0, own$level, na.rm = TRUE) - nrow(part$variables)
    if (count > 0) {
      width <- length(part$coefs)
      ensure_size(nrow(values), count * width, "newdata")
      effects <- draw_effects(values[, prior$param_names, drop = FALSE], width, count)
      array(effects, c(nrow(values), count, width))
    }
  }, model$parts, layout$parts, spreads)
}

#' The offset of each of a model's cells, in a column for each parameter
#' @inheritParams cell_parameters
#' @noRd
cell_offsets <- function(model) {
  offsets <- do.call(rbind, lapply(model$layout$parts, `[[`, "offset"))
  unname(t(rowsum(offsets, vapply(model$parts, `[[`, 0L, "parameter"))))
}

#' The cells of a layout, in batches whose parameters at `n` draws take little memory
#' @param n Integer.
#' @inheritParams ensure_model_size
#' @noRd
cell_batches <- function(layout, n) {
  cells <- seq_len(max(layout$cell))
  unname(split(cells, (cells - 1) %/% max(1, 2^19 %/% n)))
}

#' The names of a model's variables that are no level's own
#' @inheritParams cell_parameters
#' @noRd
population_names <- function(model) {
  unlist(lapply(c(list(model$priors$fixed), model$priors$spreads), `[[`, "param_names"))
}

#' The names of the levels' effects
#' @inheritParams cell_parameters
#' @noRd
effect_names <- function(model) {
  unlist(lapply(model$parts[are_varying(model$parts)], `[[`, "variables"))
}
