#' Condition a fit on an observation
#'
#' Nothing is drawn or trained, so one fit serves any number of observations. An observation that is
#' unlike the simulations gives a warning of class `nsbi_unusual_observation`, which names its
#' columns: the fit knows nothing about such data.
#'
#' @param fit A fit from [npe()]. For the others, see [posterior.nsbi_nle()].
#' @param x_obs The observed data, as one row like the simulator's output: a numeric vector or
#'   [another form][data-input]. With `NULL`, give it to each function that uses the posterior. A
#'   [sequential fit][npe_sequential] uses its own, and refuses any other.
#' @param ... Not used.
#' @return A list of class `nsbi_posterior`, with the `fit`, and `x_obs` as a matrix or `NULL`.
#' @seealso [sample()], [log_prob()], [map_estimate()] and [posterior_predictive()] use it.
#'   [sample_batch()] draws for many observations at once.
#' @examples
#' fit <- npe(prior_normal(0), function(theta) rnorm(1, theta), max_epochs = 20)
#' post <- posterior(fit, x_obs = 1)
#' summary(post)
#' @export
posterior <- function(fit, x_obs = NULL, ...) {
  UseMethod("posterior")
}

#' @export
posterior.default <- function(fit, x_obs = NULL, ...) {
  check_fit(fit)
}

#' @export
posterior.nsbi_npe <- function(fit, x_obs = NULL, ...) {
  check_dots_empty(...)
  check_fit(fit)
  structure(
    list(fit = fit, x_obs = stored_observation(x_obs, fit)),
    class = "nsbi_posterior"
  )
}

#' @export
print.nsbi_posterior <- function(x, ...) {
  print_fields("<nsbi_posterior>", c(
    estimator = format_estimator(x$fit$de),
    sampler = x[["sampler"]],
    parameters = format_columns(x$fit$dim_theta, x$fit$param_names),
    observation = if (is.null(x$x_obs)) {
      "none"
    } else if (nrow(x$x_obs) > 1) {
      paste(big(nrow(x$x_obs)), "trials")
    } else {
      toString(signif(x$x_obs, 4), width = 60)
    }
  ))
  invisible(x)
}

#' Check a posterior
#' @param post The argument's value, of any type.
#' @noRd
check_posterior <- function(post) {
  check_class(post, "nsbi_posterior", "the result of `posterior(fit, x_obs)`")
}

#' Read one observation for a fit
#' @param value Anything that `as_table()` reads.
#' @param fit A fit.
#' @param arg String: the argument's name.
#' @noRd
as_observation <- function(value, fit, arg) {
  x <- as_table(value, arg, fit$dim_x, fit$x_names)
  if (!inherits(fit, "nsbi_npe")) {
    check_possible(x, fit, arg)
  } else {
    check_one_row(x, arg)
  }
  check_own_observation(x, fit, arg)
  warn_if_unusual(fit, x, arg, jointly = TRUE)
  name_columns(x, fit$x_names)
}

#' The observation for a posterior to keep: as given, or a sequential fit's own, or `NULL`
#' @param x_obs Anything that `as_table()` reads, or `NULL`.
#' @param fit A fit.
#' @noRd
stored_observation <- function(x_obs, fit) {
  x_obs <- x_obs %||% own_observation(fit)
  if (!is.null(x_obs)) as_observation(x_obs, fit, "x_obs")
}

#' Refuse several rows where one is a whole data set
#' @param x Matrix.
#' @param arg String: the argument's name.
#' @noRd
check_one_row <- function(x, arg) {
  if (nrow(x) > 1) {
    abort(c(
      "{.arg {arg}} has {nrow(x)} rows, but an {.fn npe} posterior takes one row of {ncol(x)}
       value{?s}: a whole data set, as the simulator returns it.",
      i = "For a posterior from each row, use {.fn sample_batch}.",
      i = "For rows that are repeated trials, use {.fn nle}, or make the simulator return a summary
           of as many. A set embedding, {.fn embedding_deepset}, is not in this release."
    ))
  }
}

#' Refuse trials that a fit gives no probability
#' @param x Matrix.
#' @inheritParams as_observation
#' @noRd
check_possible <- function(x, fit, arg) {
  domain <- output_domain(fit)
  for (j in seq_along(domain)) {
    row <- which(!is_possible(x[, j], domain[[j]]))[1]
    if (!is.na(row)) {
      abort(c(
        "{.arg {arg}} holds {x[row, j]} in row {row} of column {column_labels(fit$x_names, j)}, a
         {.val {fit$x_types[[j]]}} that never had such a value in the simulations.",
        i = "Check how the data are coded, or train with other {.arg x_types}."
      ))
    }
  }
}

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
  post$x_obs %||% abort("There is no observation. Give {.arg x_obs} here or to {.fn posterior}.")
}

#' How data are read
#'
#' Observations, parameter values, draws and a simulator's output are all read the same way.
#'
#' @section Forms:
#' Numbers and logicals may come as a vector, a matrix, a data frame or tibble, a named list of
#' single values, a one-way [table()] or a time series. A table has one case a row. A vector, or a
#' single column, of the expected length is one case. Where a case has one value, a vector holds
#' one case for each element.
#'
#' @section Names:
#' Columns are matched by name, whatever their order, case or the changes that [read.csv()] makes
#' to punctuation. Extra columns are left out with a message, as are the row numbers that
#' [write.csv()] saves. If only some of the names match, that is an error. If none do, or there are
#' none, columns go by position.
#'
#' @section Errors:
#' Text, factors, values that are not finite, empty tables and the wrong number of values give an
#' error of class `nsbi_input_error`, which names the argument and the column. Nothing is recycled.
#'
#' @name data-input
NULL
