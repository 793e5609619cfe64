# The engine samples and evaluates a product of factors, each a function of the parameters. These
# describe the kinds that it knows: see src/sample/factor.h.

#' A prior's density
#' @param blocks List with, for each block, its `family`, `bounds`, `log_mass` and `args`: a list of
#'   matrices, or for a custom block a function of a matrix that gives the log-density.
#' @noRd
prior_factor <- function(blocks) {
  list(kind = "prior", blocks = blocks)
}

#' Any density or weight
#' @param log_density Function of a matrix of parameters, which gives a number for each row.
#' @noRd
function_factor <- function(log_density) {
  list(kind = "function", log_density = log_density)
}

#' An estimator's density or ratio, for each row of some data
#' @param de An estimator.
#' @param role String: `"conditional"`, `"ratio"`, `"joint"` or `"posterior"`.
#' @param x Matrix of doubles: the data, as the estimator's targets, and then any covariates and
#'   summaries. For a posterior they are its context.
#' @param reference Numeric vector: one set of parameters, which may be any within its domain.
#' @param offsets Numeric vector to add to the rows' log-densities, which is recycled.
#' @noRd
learned_factor <- function(de, role, x, reference, offsets = 0) {
  list(
    kind = "learned", de = de, role = role, x = x, reference = reference,
    offsets = matrix(as.double(offsets), nrow(x), 1)
  )
}

#' A power of another factor, once for each row of the data
#' @param factor List: a factor with no data, or with one row.
#' @param power Number.
#' @noRd
repeated_factor <- function(factor, power = 1) {
  list(kind = "repeated", factor = factor, power = power)
}

#' The log of a product of factors
#' @param factors List of factors.
#' @param rows Integer: the number of rows of their data.
#' @param theta Matrix of parameters.
#' @param options List from `engine_options()`.
#' @param by_row Flag: give each row's own term, and leave out the factors that have no rows?
#' @return A matrix with a row for each of `theta`, and one column or one for each row of data.
#' @noRd
log_product <- function(factors, rows, theta, options, by_row = FALSE) {
  cpp_log_factors(factors, rows, theta, !by_row, options)
}

#' Read a prior as the engine does, which is an error if a family or its arguments are wrong
#' @param factor List from `prior_factor()`.
#' @noRd
is_readable_prior <- function(factor) cpp_check_factor(factor)

#' Run chains on a product of factors
#' @param target List of the `factors`, the `rows` of their data, and the parameters' `domain`.
#' @param pool Matrix of draws from the prior.
#' @param control List: see `settings_from_r()` in src/r_likelihood.cpp.
#' @inheritParams log_product
#' @return A list of `theta`, chain after chain, `n_divergent` and `n_evals`.
#' @noRd
engine_mcmc <- function(target, pool, control, options) {
  iterations <- control$n_chains * (control$warmup + control$n_draws * control$thin)
  with_progress_bar(iterations, "Sampling", function(report) {
    with_likelihood(cpp_mcmc(target, pool, control, report, options))
  })
}

#' Evaluate a call to a sampler, with a classed error if it finds nowhere to start
#' @param code An expression.
#' @noRd
with_likelihood <- function(code) {
  withCallingHandlers(code, `nsbi::NoLikelihood` = function(error) {
    abort(
      "No draw from the prior gives the observation any likelihood. Check its units.",
      "nsbi_sampling_error"
    )
  })
}

#' Run the chains of a multilevel model under each of some likelihoods
#' @param design List: see `design_from_r()` in src/r_multilevel.cpp.
#' @param likelihoods List of lists of factors, whose rows of data go cell after cell.
#' @param control List of `n_chains` for each likelihood, and each one's `warmup` and `n_draws`.
#' @inheritParams log_product
#' @return A list like that of `engine_mcmc()` for each likelihood.
#' @noRd
engine_multilevel <- function(design, likelihoods, control, options) {
  iterations <- length(likelihoods) * control$n_chains * (control$warmup + control$n_draws)
  with_progress_bar(iterations, "Sampling", function(report) {
    with_likelihood(cpp_multilevel(design, likelihoods, control, report, options))
  })
}

#' The same for many data sets, each `rows` rows of the data. One with no likelihood gets no draws.
#' @param rows Integer.
#' @param report Function to call with the number of data sets done.
#' @inheritParams engine_mcmc
#' @noRd
engine_mcmc_batch <- function(target, rows, pool, control, report, options) {
  cpp_mcmc_batch(target, rows, pool, control, report, options)
}

#' Carry draws from one density to a product of factors, by sequential Monte Carlo
#' @param target List of the `factors`, which have no data, and the parameters' `domain`.
#' @param start List: a factor that is positive wherever the product is. Unless the particles
#'   settle, it must be normalised.
#' @param theta Matrix of draws from `start`.
#' @param n Integer: the number of particles. It helps to have many more draws.
#' @param settles Flag: move them at each stage until they stop climbing? A flat target has no need.
#' @inheritParams log_product
#' @return A list of `theta`, particles of equal weight of which some may be copies, and
#'   `log_evidence`, the log of the product's integral.
#' @noRd
engine_smc <- function(target, start, theta, n, options, settles = TRUE) {
  cpp_smc(target, start, theta, n, settles, options)
}

#' `n` distinct draws from a product of factors
#' @param particles Matrix from `engine_smc()`.
#' @param n Integer.
#' @inheritParams engine_smc
#' @noRd
engine_spread <- function(target, particles, n, options) cpp_spread(target, particles, n, options)
