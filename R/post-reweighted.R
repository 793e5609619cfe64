# A posterior under a new prior, or with an exact likelihood, is another posterior (its `base`)
# times a weight:
#
#   new prior / old prior                         with no likelihood
#   new prior * likelihood / the base's density   with one
#
# Its draws are those of the base that pass a rejection step, so they are distinct. Where too few
# would pass, sequential Monte Carlo carries them, or the prior's, to the target instead.

# The share of the mass that rejection may misplace, by treating the largest weights as equal.
most_clipped <- 0.002

#' A posterior under another prior or likelihood, or the same one if neither differs
#' @param base A posterior.
#' @param prior A prior.
#' @param log_lik The argument's value, of any type.
#' @noRd
reweight_posterior <- function(base, prior, log_lik) {
  if (is.null(log_lik) && identical(prior, base$prior)) {
    return(base)
  }
  if (is.null(log_lik)) {
    ensure_density(base$prior)
  } else {
    ensure_class(log_lik, "function", "a function of `theta` and `x`, or NULL")
  }
  ensure_density(prior)
  new_posterior(
    base$fit, base$x_obs, prior, base = replace(base, "fit", list(NULL)), log_lik = log_lik,
    control = base[["control"]]["seed"], class = "nsbi_reweighted_posterior"
  )
}

# nolint start: object_name_linter, object_length_linter.
#' @export
draw_sets.nsbi_reweighted_posterior <- function(post, x, n, options, n_sets = NULL,
                                                report = identity) {
  if (is.null(n_sets)) {
    found <- reweighted_draws(post, x, n, options)
    return(structure(found$theta, reweighting = found$report))
  }
  sets <- split_sets(x, n_sets)
  draws <- lapply(seq_len(n_sets), function(k) {
    report(k - 1)
    draw <- function() reweighted_draws(post, sets[[k]], n, options, 500)$theta
    tryCatch(draw(), nsbi_unreached = function(error) NULL)
  })
  sampled <- which(lengths(draws) > 0)
  theta <- do.call(rbind, c(list(matrix(0, 0, post$prior$dim)), draws))
  structure(theta[order(rep(seq_len(n), length(sampled))), , drop = FALSE], sampled = sampled)
}

#' @export
log_density_of.nsbi_reweighted_posterior <- function(post, x, options, n_sets = 1) {
  targets <- lapply(split_sets(x, n_sets), reweighting, post = post, options = options)
  function(theta) {
    each <- Map(function(own, theta) own$target(theta), targets, split_sets(theta, n_sets))
    unlist(each, use.names = FALSE)
  }
}

#' @export
log_mass_of.nsbi_reweighted_posterior <- function(post, x, n, options) {
  found <- reweighted_draws(post, x, min(n, 4000), options, min(n, 20000))
  found$log_mass + if (found$report$is_moved) 0 else log_mass_of(base_of(post), x, n, options)
}
# nolint end

#' The posterior that another reweights
#' @param post A reweighted posterior.
#' @noRd
base_of <- function(post) replace(post$base, "fit", list(post$fit))

#' A reweighted posterior at one data set
#' @inheritParams draw_sets
#' @return A list of functions of a matrix of parameters: the logs of the `base`'s
#'   density, of the `weight`, and of their product, the `target`.
#' @noRd
reweighting <- function(post, x, options) {
  # A sampler asks for the base and the target at the same points.
  delayedAssign("base", remember_last(log_density_of(base_of(post), x, options)))
  possible <- function(values) replace(values, is.na(values), -Inf)
  if (is.null(post[["log_lik"]])) {
    weight <- function(theta) {
      old <- prior_density(post$base$prior, theta)
      replace(possible(prior_density(post$prior, theta) - old), old == -Inf, -Inf)
    }
    target <- function(theta) possible(base(theta) + weight(theta))
  } else {
    target <- function(theta) {
      density <- prior_density(post$prior, theta)
      inside <- density > -Inf
      replace(density, inside, density[inside] + exact_log_lik(post, keep_rows(theta, inside), x))
    }
    weight <- function(theta) {
      weights <- target(theta) - base(theta)
      replace(weights, !is.finite(weights), -Inf)
    }
  }
  list(base = function(theta) base(theta), weight = weight, target = target)
}

#' Call a user's likelihood, and validate its values
#' @param theta Matrix.
#' @inheritParams draw_sets
#' @noRd
exact_log_lik <- function(post, theta, x) {
  # Code such as `rowSums(theta[, 1:2])` would fail on a single row.
  if (nrow(theta) < 2) {
    return(if (nrow(theta) == 1) exact_log_lik(post, theta[c(1, 1), , drop = FALSE], x)[1])
  }
  fit <- post$fit
  theta <- name_columns(theta, fit$param_names)
  kinds <- parameter_kinds(fit$prior)
  if (has_text(kinds)) theta <- show_labels(theta, kinds, as.character)
  values <- blame("log_lik", post$log_lik(theta, if (fit$form$has_trials) x else as_given(x)))
  if (!is.numeric(values) || length(values) != nrow(theta)) {
    abort("{.arg log_lik} must return a number for each row of {.arg theta}, but gave
           {describe(values)} for {nrow(theta)} row{?s}.")
  }
  wrong <- which(is.na(values) | values == Inf)[1]
  if (!is.na(wrong)) {
    abort("{.arg log_lik} gave {values[wrong]} at {format_parameters(unlist(theta[wrong, ]))}. It
           must be finite, or -Inf where the data are impossible.")
  }
  as.vector(values)
}

#' `n` distinct draws at one data set
#' @param least Integer: the fewest draws to weigh, and the number of particles if they must move.
#' @inheritParams draw_sets
#' @return A list of `theta`, the `report` on the weights, and the log of the target's integral as
#'   `log_mass`. Unless the draws were moved, that is a multiple of the base's.
#' @noRd
reweighted_draws <- function(post, x, n, options, least = 2000) {
  own <- reweighting(post, x, options)
  theta <- log_weights <- NULL
  wanted <- least
  # Beyond this many, moving the draws is the quicker way.
  most <- 8 * max(n, least)
  repeat {
    # The weights mend whatever the base has wrong.
    new <- suppressMessages(classes = "nsbi_likelihood_error", {
      draw_sets(base_of(post), x, ceiling(wanted - NROW(theta)), options)[, , drop = FALSE]
    })
    theta <- rbind(theta, new)
    log_weights <- c(log_weights, own$weight(new))
    wanted <- n / keeping_share(log_weights)
    if (wanted <= nrow(theta) || wanted > most) break
    wanted <- 1.1 * wanted
  }
  report <- describe_weights(log_weights)
  report$is_moved <- wanted > most || isTRUE(report$pareto_k > 0.7 && report$ess < nrow(theta) / 2)
  found <- if (report$is_moved) {
    move_draws(post, own, theta, log_weights, n, max(least, 50 * ncol(theta)), options)
  } else {
    # The n largest of weight / uniform are those that rejection keeps, under a cap that keeps n.
    kept <- rank(log(stats::runif(nrow(theta))) - log_weights, ties.method = "first") <= n
    log_mass <- log_sum_exp(t(log_weights)) - log(nrow(theta))
    list(theta = theta[kept, , drop = FALSE], log_mass = log_mass)
  }
  c(found, list(report = report))
}

#' The share of draws that rejection keeps, under the lowest cap that clips little of the weight
#' @param log_weights Numeric vector.
#' @noRd
keeping_share <- function(log_weights) {
  if (max(log_weights) == -Inf) {
    return(0)
  }
  weights <- sort(exp(log_weights - max(log_weights)), decreasing = TRUE)
  clipped <- cumsum(weights) - seq_along(weights) * weights
  cap <- weights[sum(clipped <= most_clipped * sum(weights))]
  mean(pmin(weights / cap, 1))
}

#' The number `n` of some weights, their effective sample size `ess`, and their `pareto_k`
#' @inheritParams keeping_share
#' @noRd
describe_weights <- function(log_weights) {
  weights <- exp(log_weights - max(log_weights, -1e300))
  # Weights that are equal at the top have no tail, of which posterior warns.
  k <- suppressWarnings(posterior::pareto_khat(weights, tail = "right", r_eff = 1))
  list(n = length(weights), ess = sum(weights)^2 / max(sum(weights^2), 1), pareto_k = k)
}

#' Carry draws to a reweighted posterior by sequential Monte Carlo
#' @param own List from `reweighting()`.
#' @param theta Matrix of draws from the base.
#' @param n_particles Integer.
#' @inheritParams keeping_share
#' @inherit reweighted_draws params return
#' @noRd
move_draws <- function(post, own, theta, log_weights, n, n_particles, options) {
  carry <- function(start, points) {
    target <- list(
      factors = list(function_factor(own$target)),
      domain = cover_parameters(prior_domain(post$prior), points)
    )
    found <- withCallingHandlers(
      engine_smc(target, start, points, n_particles, options),
      `nsbi::NoLikelihood` = function(error) refuse_unreached()
    )
    c(found, list(target = target))
  }
  from_prior <- function() carry(as_factor(post$prior), post$prior$sample(2 * n_particles))
  inside <- log_weights > -Inf
  # No draw of the base has a fixed value, or lies in a narrow box.
  has_start <- sum(inside) >= max(100, 10 * ncol(theta))
  found <- if (has_start) carry(function_factor(own$base), theta[inside, , drop = FALSE])
  found <- found %||% from_prior()
  if (is.null(post[["log_lik"]])) {
    if (stats::median(own$base(found$theta)) < min(own$base(thin_rows(theta, 4000)))) {
      refuse_unreached()
    }
  } else if (has_start) {
    # An exact likelihood may have mass where the base has none, or in a ridge that only the base
    # knows of. The start that finds more mass has missed less.
    other <- from_prior()
    if (other$log_evidence > found$log_evidence) found <- other
  }
  list(theta = engine_spread(found$target, found$theta, n, options), log_mass = found$log_evidence)
}

#' Stop because a new posterior lies where the fit has learned nothing for these data
#' @noRd
refuse_unreached <- function() {
  abort(c(
    "The posterior lies where the fit's own has next to no mass, so its draws cannot be trusted.",
    i = "The data are at odds with {.arg prior}, {.arg fixed} or {.arg log_lik}. If that is meant,
         train {.fn npe} on the new prior, or use {.fn nle}."
  ), c("nsbi_unreached", "nsbi_sampling_error"))
}
