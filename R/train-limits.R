# Tables and networks that are too small or too large to train.

#' Refuse networks too large to train, before they are allocated
#' @param weights Number: of all the networks that train together.
#' @noRd
ensure_weights <- function(weights) {
  if (weights > max_weights) {
    abort(c(
      if (is.finite(weights)) {
        "The fit would have {big(weights)} weights, over the limit of {big(max_weights)}."
      } else {
        "A layer would have millions of outputs, which is over the limit on a fit's weights."
      },
      i = "Lower {.arg hidden}, {.arg n_transforms}, {.arg n_components}, {.arg n_ensemble} or
           {.arg n_restarts}, use a smaller {.arg embedding_net}, or summarise the data."
    ))
  }
}

#' Refuse networks that are too large for these cases
#' @param members List from `plan_members()`.
#' @param n_restarts Integer. All restarts are held at once.
#' @inheritParams fit_estimator
#' @noRd
ensure_members_size <- function(members, n_restarts, domain, cases) {
  ensure_weights(n_restarts * sum(vapply(members, function(member) {
    columns <- utils::tail(c(1, dim(cases$sequences[[1]])), 1)
    count_weights(member$model, domain, ncol(cases$context), columns)
  }, 0)))
}

#' Refuse to train with no row to learn from, or none to validate on
#' @inheritParams fit_estimator
#' @noRd
ensure_split <- function(held_out) {
  held_out <- held_out[!is.na(held_out)]
  if (all(held_out) || !any(held_out)) {
    abort("Of {length(held_out)} simulation{?s}, {sum(held_out)} would be held out, but training
           needs some on each side. Raise {.arg n_simulations}.")
  }
}

#' Refuse data that are too few or too wide for an estimator
#' @param net List from `network_spec()`.
#' @param n Number of simulations.
#' @param dim_target,dim_context Numbers of columns.
#' @noRd
ensure_data_size <- function(net, n, dim_target, dim_context) {
  is_linear <- net$type == "linear_gaussian"
  least <- if (is_linear) dim_target + dim_context + 2 else 10
  if (n < least) {
    abort("{.val {net$type}} needs at least {least} simulations here, not {n}. Raise
           {.arg n_simulations}, or give more rows of {.arg theta} and {.arg x}.")
  }
  ensure_column_limit(net, dim_target, dim_context)
  if (net$type == "logistic") ensure_size(4 * n, (dim_target + dim_context + 2)^2, "classifier")
}

#' Refuse more columns than an estimator takes
#' @inheritParams ensure_data_size
#' @noRd
ensure_column_limit <- function(net, dim_target, dim_context) {
  most <- switch(
    net$type, linear_gaussian = max_linear_outputs, logistic = 30, linear = 1000, max_outputs
  )
  width <- if (net$type == "logistic") dim_target + dim_context else max(dim_target, dim_context)
  if (width > most) {
    abort("The simulations have {big(width)} columns, over the limit of {big(most)} for
           {.val {net$type}}. Summarise the data.")
  }
}

#' Refuse an estimator that is too large, from what is known before its simulations are all in
#' @param n_restarts Integer.
#' @inheritParams ensure_data_size
#' @noRd
ensure_network_size <- function(net, n_restarts, dim_target, dim_context) {
  ensure_column_limit(net, dim_target, dim_context)
  if (!is_closed_form(net)) {
    # The candidates of "auto" are chosen later, and are of about this size.
    net <- size_network(if (net$type == "auto") replace(net, "type", "nsf") else net, dim_target)
    weights <- count_weights(net, rep(list(new_margin()), dim_target), dim_context, dim_context)
    ensure_weights(prod(weights, net$n_ensemble, n_restarts))
  }
}
