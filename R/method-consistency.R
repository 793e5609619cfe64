#' Train a posterior on data without known parameters
#'
#' A posterior is accurate only for data like its simulations. Self-consistency (Schmitt et al.,
#' 2024; Mishra et al., 2025) lets it learn from other data sets too, such as the real ones. Under
#' the exact posterior, the log-prior plus the log-likelihood less the log-posterior is the same at
#' every parameter value. So its variance over draws from the network is added to the loss.
#'
#' Give the result to [npe()] as `consistency` to use it from the start, or to
#' [continue_training()] for a second phase. Each step takes eight of the data sets. The draws are
#' a little wider than the posterior, so that they reach its tails, and pass no gradient. If the
#' prior has no density, one is learned from its draws.
#'
#' The fit's `de$history` gains the column `consistency_loss`, and `likelihood_loss` if a likelihood
#' trains alongside. That one is returned as the [nle()] fit `fit$likelihood`.
#'
#' With a learned likelihood, the term counts only what that likelihood's simulations cover. A data
#' set needs about 100 of them for each of its trials, as far out as it lies and as the parameters
#' that it points to. The others are left out, as are draws beyond the simulated parameters, and if
#' over half of the data sets are left out then so is the term. A warning of class
#' `nsbi_beyond_likelihood` says how many, and its field `sets` says which. So for data that the
#' prior does not expect, fit [nle()] to a wider prior.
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
#' @param extrapolate Flag: use a learned likelihood beyond its simulations too? That suits one
#'   whose form is known to hold there, as `"linear_gaussian"` does for a linear model. Otherwise it
#'   can make the posterior far worse.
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
                             train_likelihood = FALSE, extrapolate = FALSE) {
  if (missing(x)) abort("{.arg x} is missing. Give a list of data sets.")
  if (!rlang::is_bare_list(x) || length(x) == 0) {
    x <- apply(as_table(x, "x", finite = FALSE), 1, identity, simplify = FALSE)
  }
  Map(as_table, x, sprintf("x[[%d]]", seq_along(x)), finite = FALSE)
  if (!is.null(log_lik) && !is.function(log_lik)) {
    expected <- "a `function(theta, x)`, a fit from `nle()` or `nre()`, or NULL"
    log_lik <- ensure_fit(ensure_class(log_lik, c("nsbi_nle", "nsbi_nre"), expected), "log_lik")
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
      weight = ensure_positive(weight), train_likelihood = train_likelihood,
      extrapolate = ensure_flag(extrapolate)
    ),
    class = "nsbi_consistency"
  )
}
