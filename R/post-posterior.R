#' Condition a fit on an observation
#'
#' Nothing is drawn or trained, so one fit serves any number of observations. An observation that is
#' unlike the simulations gives a warning of class `nsbi_unusual_observation`, which names its
#' columns: the fit knows nothing about such data. That is a value outside their range, or between
#' their values (0.7 for a count), or one that they had only a few times, or a combination with no
#' simulation near it. Data from the model warn less than 1% of the time, whatever their number of
#' trials. [Covariates][data-forms] that the simulations do not cover are an error.
#'
#' @section Other questions to one fit:
#' `prior`, `fixed` and `log_lik` change the posterior with no more training, and may be combined.
#' The fit's draws are weighted, and kept by rejection, so that they stay distinct. If the weights
#' are too uneven, sequential Monte Carlo moves the draws instead. The draws print the weights'
#' effective sample size and Pareto k. Every function and check that takes a posterior takes this
#' one too.
#'
#' Weights cannot see where nothing was simulated. So a prior is refused if over 0.1% of it lies
#' outside the fit's, or over 5% beyond or between the simulations. Without `log_lik`, [sample()]
#' also refuses a posterior that lies beyond all the draws of the fit's own.
#'
#' @param fit A fit from [npe()]. For the others, see [posterior.nsbi_nle()].
#' @param x_obs The observed data, like the simulator's output: a numeric vector or
#'   [another form][data-input] of one row, or a table for [a set or a series][data-forms].
#'   With `NULL`, give it to each function that uses the posterior. A
#'   [sequential fit][npe_sequential] uses its own, and refuses any other.
#' @param ... Not used.
#' @param covariates Named numbers, a list or a data frame: the [covariates][data-forms], unless
#'   they are columns of `x_obs`.
#' @param prior A [prior][priors] with a density, to use in place of the fit's, or `NULL`.
#' @param fixed Named numbers, or a named list: values to condition some parameters on. Draws keep
#'   their columns. Shares that sum to one can be fixed only all together.
#' @param log_lik Function of `theta` and `x`, or `NULL`: the exact log-likelihood, which then
#'   replaces the learned one. It gives a value for each row of the matrix `theta`. `x` is the
#'   observation: a named vector, or a matrix for trials, sets and series.
#' @return A list of class `nsbi_posterior`, with the `fit`, the `prior`, and `x_obs` as a matrix
#'   or `NULL`. One whose draws are weighted also has the class `nsbi_reweighted_posterior`.
#' @seealso [sample()], [log_prob()], [map_estimate()] and [posterior_predictive()] use it.
#'   [sample_batch()] draws for many observations at once.
#' @examples
#' fit <- npe(prior_normal(0), function(theta) rnorm(1, theta), max_epochs = 20)
#' post <- posterior(fit, x_obs = 1)
#' summary(post)
#' sample(posterior(fit, 1, prior = prior_normal(0, 0.5)))
#' sample(posterior(fit, 1, log_lik = function(theta, x) dnorm(x, theta[, 1], log = TRUE)))
#' @export
posterior <- function(fit, x_obs = NULL, ...) {
  UseMethod("posterior")
}

#' @export
posterior.default <- function(fit, x_obs = NULL, ...) {
  ensure_fit(fit)
}

#' @rdname posterior
#' @export
posterior.nsbi_npe <- function(fit, x_obs = NULL, ..., covariates = NULL, prior = NULL,
                               fixed = NULL, log_lik = NULL) {
  ensure_dots_empty(...)
  fit <- ensure_fit(fit)
  prior <- asked_prior(fit, prior, fixed)
  post <- new_posterior(as_trained(fit), stored_observation(x_obs, fit, covariates))
  reweight_posterior(post, prior, log_lik)
}

#' Assemble a posterior
#' @param fit A fit.
#' @param x_obs Matrix or `NULL`.
#' @param prior A prior.
#' @param ... Further fields, of any type.
#' @param class Character vector: its kind, unless it is the fit's own network.
#' @noRd
new_posterior <- function(fit, x_obs = NULL, prior = fit$prior, ..., class = NULL) {
  structure(list(fit = fit, x_obs = x_obs, prior = prior, ...), class = c(class, "nsbi_posterior"))
}

#' @export
print.nsbi_posterior <- function(x, ...) {
  print_fields("<nsbi_posterior>", c(
    estimator = format_estimator(x$fit$de),
    sampler = x[["sampler"]],
    reweighted = if (!is.null(x[["base"]])) {
      if (is.null(x[["log_lik"]])) "to a new prior" else "by an exact likelihood"
    },
    parameters = format_columns(x$fit$dim_theta, x$fit$param_names),
    observation = if (is.null(x$x_obs)) {
      "none"
    } else if (is.list(x$x_obs)) {
      format_items(names(x$x_obs))
    } else if (nrow(x$x_obs) != 1) {
      paste(big(nrow(x$x_obs)), if (ensure_posterior(x)$fit$form$has_trials) "trials" else "rows")
    } else {
      format_items(signif(x$x_obs, 4))
    }
  ))
  invisible(x)
}

#' Validate a posterior, and bring one that an earlier release saved up to date
#' @param post The argument's value, of any type.
#' @noRd
ensure_posterior <- function(post) {
  ensure_class(post, "nsbi_posterior", paste0("the result of `", posterior_code(post), "`"))
  post[c("fit", "prior")] <- list(upgrade_fit(post$fit), post[["prior"]] %||% post$fit$prior)
  post
}

#' The call that gives a fit's posterior, for a message
#' @param fit Any object.
#' @noRd
posterior_code <- function(fit) {
  knows_data <- !missing(fit) && inherits(fit, fit_classes) && is_sequential(fit)
  if (knows_data) "posterior(fit)" else "posterior(fit, x_obs)"
}

#' How data are read
#'
#' Observations, parameter values, draws and a simulator's output are all read the same way.
#'
#' @section Forms:
#' Numbers and logicals may come as a vector, a matrix, a data frame or tibble, a named list of
#' single values, a one-way [table()], a time series, or draws from the posterior package. A table
#' has one case a row. A vector, or a single column, of the expected length is one case. Where a
#' case has one value, a vector holds one case for each element.
#'
#' @section Names:
#' Columns are matched by name, whatever their order, case or the changes that [read.csv()] makes
#' to punctuation. Extra columns are left out with a message, as are the row numbers that
#' [write.csv()] saves. It is an error if only some of the names match, or if there is no telling
#' which is which, as after [read.csv()] has changed both `CD4+` and `CD4-`. If none match, columns
#' go by position, with a message unless the names are defaults such as `V1`. Empty columns with no
#' name are left out.
#'
#' @section Repeated simulations:
#' Runs that are given for training more than once, as by jobs that shared a seed, count once, with
#' a message. Equal rows that chance explains all stay, as in a discrete model. Replicates at one
#' value of a continuous parameter are validated on together, or trained on together.
#'
#' @section Errors:
#' Text, factors, values that are not finite, empty tables and the wrong number of values give an
#' error of class `nsbi_input_error`, which names the argument and the column. Nothing is recycled.
#' Dates, time differences and other values with a unit are refused too: convert them to numbers.
#'
#' @name data-input
NULL

#' The observation that a call should use
#' @param post A posterior.
#' @param ... Named: the caller's arguments for an observation, each a table or `NULL`.
#' @noRd
observation_of <- function(post, ...) {
  given <- Filter(Negate(is.null), list(...))
  if (length(given) > 1) abort("{.arg {names(given)}} both give the observation. Use one.")
  if (length(given) == 1) {
    return(as_observation(given[[1]], post$fit, names(given)))
  }
  if (is.null(post$x_obs)) {
    abort("There is no observation. Give {.arg x_obs} here or to {.fn posterior}.")
  }
  hold_table(post$fit$form, post$x_obs)
}
