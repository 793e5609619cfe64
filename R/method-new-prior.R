# A fit answers for priors other than the one that its simulations were drawn from. A fit that was
# given a `proposal` keeps that one there, and the prior that it is for as `prior`.

#' A fit with the prior that its simulations were drawn from
#' @param fit A fit.
#' @noRd
as_trained <- function(fit) {
  if (!is.null(fit[["proposal"]])) fit[c("prior", "proposal")] <- list(fit$proposal, NULL)
  fit
}

#' The reverse
#' @param prior The prior that it is to be for, or `NULL` to leave it as it is.
#' @inheritParams as_trained
#' @noRd
aim_at <- function(fit, prior) {
  if (!is.null(prior)) fit[c("prior", "proposal")] <- list(prior, fit$prior)
  fit
}

#' Validate the distribution that simulations come from, when it is not their prior
#' @param proposal The argument's value, of any type.
#' @param prior A prior.
#' @param source List from `simulation_spec()`.
#' @noRd
read_proposal <- function(proposal, prior, source) {
  if (is.null(prior)) abort("{.arg proposal} needs a {.arg prior}, which the fit is to be for.")
  ensure_density(ensure_prior(prior))
  if (identical(proposal, "learn")) {
    return(table_prior(source, "proposal", prior))
  }
  ensure_class(proposal, "nsbi_prior", 'a prior, "learn" or NULL')
  ensure_density(proposal)
  align_prior(proposal, prior, prior$param_names, "proposal")
}

#' The prior under which a posterior is asked for
#' @param prior,fixed The arguments' values, of any type.
#' @inheritParams as_trained
#' @noRd
asked_prior <- function(fit, prior, fixed) {
  if (is.null(prior) && is.null(fixed)) {
    return(fit$prior)
  }
  prior <- align_prior(prior %||% fit$prior, fit$prior, fit$param_names, "prior")
  arg <- if (is.null(fixed)) "prior" else "fixed"
  if (!is.null(fixed)) prior <- fix_parameters(prior, fixed, fit$param_names)
  # Rounds leave out the simulations that their observation rules out, whatever the prior.
  range <- if (!is_sequential(fit) || fit$form$has_trials) fit[["theta_range"]]
  ensure_simulated(prior, as_trained(fit)$prior, range, fit$n_simulations, arg)
  prior
}

#' A prior with its parameters in the order of another's, and its labels numbered as there
#' @param prior The argument's value, of any type.
#' @param other A prior.
#' @param names Character vector or `NULL`: the other's parameters.
#' @param arg String: the argument's name.
#' @noRd
align_prior <- function(prior, other, names, arg) {
  if (identical(ensure_prior(prior, arg), other)) {
    return(prior)
  }
  order <- suppressMessages(match_names(prior$param_names, names, arg))
  if (prior$dim != other$dim) {
    abort("{.arg {arg}} must have the fit's {other$dim} parameter{?s}, not {prior$dim}.")
  }
  if (is.unsorted(order)) {
    if (length(prior$blocks) < prior$dim) {
      abort("{.arg {arg}} must list its parameters in the fit's order: {.code {names}}.")
    }
    prior <- new_prior(prior$type, prior$params, prior$blocks[order], prior$param_names[order])
  }
  kinds <- parameter_kinds(other)
  blocks <- Map(function(block, columns) {
    renumber_labels(block, kinds[columns], arg)
  }, prior$blocks, block_columns(prior))
  new_prior(prior$type, prior$params, blocks, prior$param_names %||% names)
}

#' A block whose text has the numbers that it has elsewhere
#' @param block A block.
#' @param kinds List of its parameters' kinds there, or `NULL`.
#' @inheritParams align_prior
#' @noRd
renumber_labels <- function(block, kinds, arg) {
  for (j in kinds_with(block[["kinds"]], "is_text")) {
    own <- block$kinds[[j]]
    if (identical(own, kinds[[j]])) next
    values <- kinds[[j]]$values[match(own$labels[block$args[["values"]]], kinds[[j]]$labels)]
    if (length(values) == 0 || anyNA(values)) {
      abort("{.arg {arg}} has the labels {.val {own$labels}}, which must be the fit's, in order.")
    }
    block <- c(categorical_block(values, block$args$prob), list(kinds = kinds))
  }
  block
}

#' Refuse a prior that puts real mass where nothing was simulated
#' @param prior A prior.
#' @param proposal The prior that the simulations were drawn from.
#' @param range Matrix of their least and greatest values, or `NULL`.
#' @param n Number of simulations.
#' @inheritParams align_prior
#' @noRd
ensure_simulated <- function(prior, proposal, range, n, arg) {
  draws <- with_fixed_stream(sample_prior(prior, 4000))
  # Chance alone leaves about 2 / n of a prior beyond the extremes of n draws from it.
  by_chance <- 6 / n
  refuse <- function(share, where) {
    abort(c(
      paste("{.arg {arg}} has {signif(100 * share, 2)}% of its mass", where),
      i = "Nothing was learned there. Stay within the simulations, as {.fn prior_truncated} can, or
           train on a wider prior."
    ), c("nsbi_unsimulated_prior", "nsbi_input_error"))
  }
  outside <- mean(!has_support(proposal, draws))
  if (outside > max(0.001, if ("learned" %in% block_families(proposal)) by_chance)) {
    refuse(outside, "where the fit's prior has none.")
  }
  beyond <- if (!is.null(range)) rowMeans(t(draws) < range[1, ] | t(draws) > range[2, ])
  if (any(beyond > max(0.05, by_chance))) {
    label <- column_labels(prior$param_names, which.max(beyond))
    refuse(max(beyond), gsub("([{}])", "\\1\\1", paste0("beyond the simulations of ", label, ".")))
  }
  # Within those ranges there may be holes, as between two modes or beside a correlation.
  if (has_density(proposal)) {
    simulated <- with_fixed_stream(sample_prior(proposal, min(n, 20000)))
    rare <- mean(prior_density(proposal, draws) < min(prior_density(proposal, simulated)) - 1e-6)
    if (rare > max(0.05, by_chance)) refuse(rare, "between or beside the simulations.")
  }
}
