#' @rdname sample
#' @export
sample.nsbi_multilevel_posterior <- function(x, size = 1000, n = size, ..., seed = NULL, # nolint
                                             threads = getOption("neuralsbi.threads", 8)) {
  ensure_dots_empty(...)
  n <- ensure_count(n, arg = if (missing(n)) "size" else "n")
  model <- model_of(x)
  options <- engine_options(threads)
  population <- population_names(model)
  names <- c(population, effect_names(model))
  # Chains any fewer or shorter could not be diagnosed.
  control <- chain_control(model, max(n, 800), least = 100)
  ensure_size(control$n_draws * control$n_chains * control$n_parts, length(names), "n")
  with_seed(seed %||% model$control$seed, {
    results <- run_multilevel(model, engine_design(model), control, options)
    runs <- lapply(results, `[[`, "theta")
    members <- lapply(seq_along(runs), function(k) cbind(k, runs[[k]]))
    draws <- in_turns(members, list(control = control), n)
  })
  total <- function(name) Reduce(`+`, lapply(results, `[[`, name))
  values <- name_columns(draws[, -1, drop = FALSE], names)
  warn_if_unsimulated(model, values)
  diagnostics <- diagnose_groups(runs, control, names, length(population))
  warn_if_unmixed(
    diagnostics, names, length(runs) * nrow(runs[[1]]), total("n_divergent"),
    "Draw more, or raise {.arg warmup} in {.fn multilevel}.",
    "Raise {.arg warmup}, or give the sds narrower priors."
  )
  if (length(runs) > 1) {
    diagnostics$widening <- NA_real_
    diagnostics$widening[seq_along(population)] <- report_widening(
      lapply(runs, function(run) run[, seq_along(population), drop = FALSE]), population,
      model$fit$n_simulations, nrow(model$x)
    )
  }
  values <- structure(
    new_samples(values, names), model = model, member = as.integer(draws[, 1]),
    n_chains = model$control$n_chains,
    diagnostics = structure(
      diagnostics, n_evals = total("n_evals"), n_divergent = total("n_divergent")
    )
  )
  structure(values, class = c("nsbi_multilevel_samples", "nsbi_multilevel", class(values)))
}

#' The draws of a multilevel model: those given, or new ones
#' @param object A multilevel posterior or its draws.
#' @param n Whole number: how many to make.
#' @param ... Further arguments of `sample()`.
#' @noRd
multilevel_draws <- function(object, n, ...) {
  if (is.matrix(object)) object else sample(object, n = n, ...)
}

#' The settings by which each pooled likelihood's chains give their share of `n` draws
#' @param model A multilevel posterior.
#' @param n Integer.
#' @param least Integer: the fewest draws for a chain.
#' @noRd
chain_control <- function(model, n, least = 1) {
  n_parts <- 1 + length(model$fit[["replicas"]])
  n_chains <- max(2, ceiling(model$control$n_chains / sqrt(n_parts)))
  list(
    n_parts = n_parts, n_chains = n_chains, warmup = model$control$warmup,
    n_draws = max(least, ceiling(n / n_chains / n_parts))
  )
}

#' Run the chains of each pooled likelihood
#' @param design List from `engine_design()`.
#' @param control List from `chain_control()`.
#' @param options List from `engine_options()`.
#' @inheritParams chain_control
#' @noRd
run_multilevel <- function(model, design, control, options) {
  x <- model$x[order(model$layout$cell), , drop = FALSE]
  likelihoods <- lapply(parts_of(as_trained(model$fit)), likelihood_factors, x)
  engine_multilevel(design, likelihoods, control, options)
}

#' A model as the engine takes it: see src/multilevel/design.h
#' @inheritParams chain_control
#' @noRd
engine_design <- function(model) {
  layout <- model$layout
  n_cells <- max(layout$cell)
  fixed <- model$priors$fixed
  coefficients <- c(fixed$param_names, effect_names(model))
  entries <- list()
  for (k in seq_along(model$parts)) {
    part <- model$parts[[k]]
    own <- layout$parts[[k]]
    at <- which(own$columns != 0, arr.ind = TRUE)
    columns <- array(match(part$variables, coefficients), dim(part$variables))
    entries[[k]] <- cbind(
      at[, 1] + (part$parameter - 1) * n_cells, columns[cbind(own$level[at[, 1]], at[, 2])],
      own$columns[at]
    )
  }
  draws <- sample_prior(fixed, 400)
  finest <- which.max(lengths(lapply(model$parts, `[[`, "levels")))
  list(
    sizes = tabulate(layout$cell), blocks = layout$parts[[finest]]$level, links = model$links,
    entries = do.call(rbind, entries), offsets = c(cell_offsets(model)),
    fixed = list(
      domain = prior_domain(fixed), prior = as_factor(fixed), draws = draws,
      starts = start_values(model, draws)
    ),
    terms = Map(engine_term, model$parts[are_varying(model$parts)], model$priors$spreads)
  )
}

#' The same of a part with a grouping
#' @param part A part.
#' @param prior The prior of its sds and correlations.
#' @noRd
engine_term <- function(part, prior) {
  width <- length(part$coefs)
  domain <- prior_domain(prior)
  # Only those with the first coefficient are plain correlations. The others are partial ones.
  domain[-seq_len(2 * width - 1)] <- list(new_margin(-1, 1))
  list(
    levels = length(part$levels), width = width, domain = domain, prior = as_factor(prior),
    start = apply(sample_prior(prior, 400), 2, stats::quantile, 0.4)
  )
}

#' Fixed values that give all rows about the same parameters, which are drawn from the fit's prior
#' @param draws Matrix of draws from the prior of the fixed values.
#' @inheritParams chain_control
#' @noRd
start_values <- function(model, draws) {
  theta <- sample_prior(model$fit$prior, nrow(draws))
  starts <- draws
  for (k in which(!are_varying(model$parts))) {
    part <- model$parts[[k]]
    if (isTRUE(part$is_shared) || length(part$coefs) == 0) next
    linked <- apply_link(model$links[[part$parameter]], theta[, part$parameter])
    own <- model$layout$parts[[k]]
    starts[, part$variables] <- outer(linked - mean(own$offset), constant_coefficients(own$columns))
  }
  # A prior that the user gave may rule such a value out.
  domain <- prior_domain(model$priors$fixed)
  ends <- function(side) rep(vapply(domain, `[[`, 0, side), each = nrow(draws))
  ifelse(starts > ends("lower") & starts < ends("upper"), starts, draws)
}

#' R-hat and effective sample sizes of a multilevel model's variables
#' @param runs List of each pooled posterior's draws, chain after chain.
#' @param names Character vector.
#' @param n_population Integer: how many of those come before the levels' effects.
#' @inheritParams run_multilevel
#' @noRd
diagnose_groups <- function(runs, control, names, n_population) {
  as_chains <- function(theta) {
    array(theta, c(control$n_draws, nrow(theta) / control$n_draws, ncol(theta)))
  }
  own <- seq_len(n_population)
  population <- lapply(runs, function(run) as_chains(run[, own, drop = FALSE]))
  # The effects are many, so all their chains are compared at once, about each posterior's own mean.
  effects <- lapply(runs, function(run) scale(run[, -own, drop = FALSE], scale = FALSE))
  rbind(
    diagnose_chains(population, names[own]),
    if (length(names) > n_population) {
      diagnose_chains(list(as_chains(do.call(rbind, effects))), names[-own])
    }
  )
}

#' Warn if the draws put some rows' parameters where little was simulated
#' @param values Matrix of draws, with named columns.
#' @inheritParams chain_control
#' @noRd
warn_if_unsimulated <- function(model, values) {
  fit <- as_trained(model$fit)
  values <- utils::head(values, 100)
  # A link lets no value past a bound, so there the sign is that values crowd against it.
  edges <- simulated_range(fit, at_bounds = 0.02)
  shares <- do.call(rbind, lapply(cell_batches(model$layout, nrow(values)), function(cells) {
    theta <- cell_parameters(model, values, model$layout, cells)
    beyond <- cbind(t(t(theta) < edges[1, ]), t(t(theta) > edges[2, ]))
    rowsum(beyond + 0, rep(cells, each = nrow(values))) / nrow(values)
  }))
  rows <- colSums((shares > 0.5) * tabulate(model$layout$cell))
  if (any(rows > 0)) {
    found <- which(rows > 0)
    names <- rep(parameter_labels(fit$param_names, fit$dim_theta), 2)[found]
    places <- sprintf(
      "`%s` %s %s in %s of %s rows", names, ifelse(found > fit$dim_theta, "above", "below"),
      signif(t(edges)[found], 3), big(rows[found]), big(nrow(model$x))
    )
    warn(c(
      "The data put {places}, at or beyond the edge of the fit's simulations.",
      i = "Widen the prior of {.code {unique(names)}} there, or give that end more of its mass, and
           train the fit again."
    ), "nsbi_unsimulated_parameters", parameters = unique(names), places = places)
  }
}
