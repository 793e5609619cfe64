#' Train a posterior on data without known parameters
#'
#' A posterior is accurate only for data like its simulations. Self-consistency (Schmitt et al.,
#' 2024; Mishra et al., 2025) lets it learn from other data sets too, such as the real ones. Under
#' the exact posterior, the log-prior plus the log-likelihood less the log-posterior is the same at
#' every parameter value. So its variance over draws from the network is added to the loss.
#'
#' Give the result to [npe()] as `consistency` to use it from the start, or to
#' [continue_training()] for a second phase. Each step takes eight of the data sets. The draws are
#' held fixed, and pass no gradient. If the prior has no density, one is learned from its draws.
#'
#' The fit's `de$history` gains the column `consistency_loss`, and `likelihood_loss` if a likelihood
#' trains alongside. That one is returned as the [nle()] fit `fit$likelihood`.
#'
#' A learned likelihood is itself accurate only for parameters and trials like its simulations. Far
#' from those, the posterior is made consistent with a wrong likelihood.
#'
#' @param x List of data sets, each like an [observation][data-input]. Data sets that are vectors
#'   may be the rows of a matrix or data frame.
#' @param log_lik The likelihood:
#' * A `function(theta, x)` of a matrix with one set of parameters a row, and of one data set. It
#'   gives a log-likelihood for each row, up to any term in the data alone.
#' * A fit from [nle()] or [nre()]. The rows of a data set are its independent trials.
#' * `NULL`, to learn one alongside the posterior, from the same simulations.
#' @param n_draws Whole number of draws for each data set in a step.
#' @param weight Positive number: the term's weight beside the usual loss.
#' @param train_likelihood Flag: does a likelihood from [nle()], or one learned alongside, get this
#'   term's gradient too? By default only the posterior does.
#' @return A list of class `nsbi_consistency`, with these arguments.
#' @references Schmitt, M., Ivanova, D. R., Habermann, D., Koethe, U., Buerkner, P.-C. and Radev,
#'   S. T. (2024). Leveraging self-consistency for data-efficient amortized Bayesian inference.
#'   *ICML*, PMLR 235.
#' @examples
#' # The prior seldom simulates data as large as these.
#' unlabelled <- as.list(seq(5, 9, by = 0.5))
#' log_lik <- function(theta, x) dnorm(x, theta[, "mu"], log = TRUE)
#' fit <- npe(
#'   prior_normal(c(mu = 0)), function(mu) rnorm(1, mu),
#'   consistency = self_consistency(unlabelled, log_lik), max_epochs = 30, seed = 1
#' )
#' summary(posterior(fit, x_obs = 8))
#' @export
self_consistency <- function(x, log_lik = NULL, n_draws = 16L, weight = 1,
                             train_likelihood = FALSE) {
  if (missing(x)) abort("{.arg x} is missing. Give a list of data sets.")
  if (!rlang::is_bare_list(x) || length(x) == 0) {
    x <- apply(as_table(x, "x", finite = FALSE), 1, identity, simplify = FALSE)
  }
  Map(as_table, x, sprintf("x[[%d]]", seq_along(x)), finite = FALSE)
  if (!is.null(log_lik) && !is.function(log_lik)) {
    expected <- "a `function(theta, x)`, a fit from `nle()` or `nre()`, or NULL"
    ensure_fit(ensure_class(log_lik, c("nsbi_nle", "nsbi_nre"), expected), "log_lik")
  }
  can_train <- is.null(log_lik) || inherits(log_lik, "nsbi_nle") &&
    length(networks_of(log_lik$de)) == 1 && !solves_ode(log_lik$de)
  if (ensure_flag(train_likelihood) && !can_train) {
    abort("{.arg train_likelihood} needs {.arg log_lik} to be NULL, or an {.fn nle} fit with one
           flow or mixture network.")
  }
  structure(
    list(
      x = x, log_lik = log_lik, n_draws = ensure_count(n_draws, 2, 1e4),
      weight = ensure_positive(weight), train_likelihood = train_likelihood
    ),
    class = "nsbi_consistency"
  )
}

#' Check that a posterior can use the term, before any simulation is spent
#' @param consistency The argument's value, of any type.
#' @param prior A prior.
#' @param model List from `model_settings()`.
#' @noRd
ensure_consistency <- function(consistency, prior, model) {
  if (is.null(consistency)) {
    return(NULL)
  }
  ensure_class(consistency, "nsbi_consistency", "NULL or the result of `self_consistency()`")
  if (is_closed_form(model) || model$type %in% ode_estimators) {
    abort("{.arg consistency} cannot train {.val {model$type}}. Use a flow or {.val mdn}.")
  }
  log_lik <- consistency$log_lik
  if (is.function(log_lik)) {
    user_log_lik(log_lik, with_fixed_stream(sample_prior(prior, 3)), consistency$x[[1]])
  } else if (is.null(log_lik)) {
    if (isTRUE(model$summary$type != "deepset")) {
      abort("{.arg log_lik} is NULL, but the rows of a series are not independent trials, so no
             likelihood can be learned from them. Give it as a function.")
    }
  } else {
    order <- suppressMessages(match_names(log_lik$param_names, prior$param_names, "log_lik"))
    if (log_lik$dim_theta != prior$dim || is.unsorted(order)) {
      abort("{.arg log_lik} must have the {prior$dim} parameter{?s} of {.arg prior}, in its order.")
    }
  }
  consistency
}

#' Call the user's log-likelihood, and check what it gives
#' @param log_lik Function.
#' @param theta Matrix.
#' @param x One data set, of any type.
#' @noRd
user_log_lik <- function(log_lik, theta, x) {
  hint <- "It takes a matrix {.arg theta} with one set of parameters a row, and one data set."
  values <- withCallingHandlers(
    log_lik(theta, x),
    error = function(error) abort(c("{.arg log_lik} failed.", i = hint), parent = error)
  )
  if (!is.numeric(values) || length(values) != nrow(theta)) {
    abort(c("{.arg log_lik} must give {nrow(theta)} numbers, not {describe(values)}.", i = hint))
  }
  as.double(values)
}
