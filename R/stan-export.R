#' Export a learned likelihood to Stan
#'
#' The code is written from the network that [log_lik()] evaluates, correction for failed
#' simulations included. It runs on Stan 2.21 and later. The weights are data, so the code stays
#' short.
#'
#' Your own Stan programs can call these, with data and parameters in their own units and order:
#'
#' ```stan
#' real <name>_lpdf(vector x, vector theta, vector w)      // one trial
#' real <name>_sum_lpdf(matrix x, vector theta, vector w)  // independent rows; quicker
#' ```
#'
#' Any [covariates][data-forms] are the last columns of `x`.
#' Declare `int nsbi_nw; vector[nsbi_nw] nsbi_w;` as data, and pass `nsbi_w` as `w`. Keep `theta`
#' within the prior that the fit was trained on. For an [nre()] fit the functions give the
#' log-ratio, which serves wherever the data are fixed.
#'
#' The code is of one likelihood. To carry its own error into your model as [posterior()] does, run
#' the model with each `member`, and pool the draws.
#'
#' @param fit A fit to trials from [nle()] or [nre()]. For a multilevel model, see
#'   [stan_code.nsbi_multilevel()].
#' @param name String: the name of the functions, and the prefix of their helpers.
#' @param model Flag. `TRUE` gives a whole program, with the fit's prior on `vector[d] theta`.
#'   `FALSE` gives the `functions` block alone, and is needed for a custom or categorical prior.
#' @param file String: the file to write.
#' @param x_obs The observed trials as a numeric matrix or [data frame][data-input], or `NULL`.
#' @inheritParams log_lik
#' @return `stan_code()` gives one string, and `write_stan_model()` gives `file` invisibly.
#'   `stan_functions()` gives the functions with no block around them, to put among your own.
#'
#'   `stan_data()` gives a list:
#' * `nsbi_nw`, `nsbi_w`: the number of weights, and the weights.
#' * `N`, `x`: the number of trials and their matrix, if `x_obs` is given.
#' * `nsbi_low` and `nsbi_high` for a [prior_uniform()], or `nsbi_prior_mean` and `nsbi_prior_sd`
#'   for a [prior_normal()].
#' @examples
#' fit <- nle(prior_normal(0), function(mu) rnorm(1, mu), density_estimator = "linear_gaussian")
#' cat(stan_code(fit))
#' str(stan_data(fit, x_obs = c(0.2, 1.4, 0.9)))
#' write_stan_model(fit, tempfile(fileext = ".stan"))
#' @export
stan_code <- function(fit, name = "nsbi_log_lik", model = TRUE, member = NULL) {
  if (missing(fit)) ensure_exported(fit)
  UseMethod("stan_code")
}

#' @export
stan_code.default <- function(fit, name = "nsbi_log_lik", model = TRUE, member = NULL) {
  fit <- member_of(ensure_exported(fit), member)
  stan_program(fit, if (ensure_flag(model)) fit$prior, stan_likelihood(fit, ensure_stan_name(name)))
}

#' @rdname stan_code
#' @export
stan_functions <- function(fit, name = "nsbi_log_lik", member = NULL) {
  paste0(stan_definitions_of(fit, name, member), "\n", collapse = "")
}

#' The lines of the functions of a fit that is yet to be validated
#' @inheritParams stan_code
#' @noRd
stan_definitions_of <- function(fit, name, member) {
  fit <- member_of(ensure_exported(fit), member)
  stan_definitions(fit, stan_likelihood(fit, ensure_stan_name(name)))
}

#' Validate the name of the exported functions
#' @param name The argument's value, of any type.
#' @noRd
ensure_stan_name <- function(name) {
  is_identifier <- rlang::is_string(name) && grepl("^[A-Za-z][A-Za-z0-9_]*$", name, perl = TRUE) &&
    !grepl("\n|_(lpdf|lpmf|lp|rng)?$", name)
  if (!is_identifier) {
    abort_argument(name, "a Stan name: a letter, then letters, digits or _", "name")
  }
  name
}

#' @rdname stan_code
#' @export
write_stan_model <- function(fit, file, name = "nsbi_log_lik", model = TRUE, member = NULL) {
  code <- stan_code(fit, name, model, member)
  ensure_path(file, "file")
  with_file_errors("write", file, writeLines(code, file, sep = ""), "file")
  invisible(file)
}

#' @rdname stan_code
#' @export
stan_data <- function(fit, x_obs = NULL, member = NULL) {
  if (missing(fit)) ensure_exported(fit)
  UseMethod("stan_data")
}

#' @export
stan_data.default <- function(fit, x_obs = NULL, member = NULL) {
  fit <- member_of(ensure_exported(fit), member)
  stan_values(stan_likelihood(fit)$weights, fit$prior, stored_observation(x_obs, fit))
}

#' Refuse a fit that has no likelihood to export
#' @param fit The argument's value, of any type.
#' @noRd
ensure_exported <- function(fit) {
  fit <- ensure_fit(ensure_class(fit, c("nsbi_nle", "nsbi_nre"), "a fit from `nle()` or `nre()`"))
  if (!fit$form$has_trials) {
    abort("{.arg fit} reads sets or series, whose embedding does not go to Stan. Train it on single
           trials, or use {.fn sample}.")
  }
  if (solves_ode(fit$de)) {
    abort(c(
      "{.arg fit} is {.val {fit$de$model$type}}, whose density does not go to Stan.",
      i = "Train it with another {.arg density_estimator}, or use {.code sampler = \"slice\"}."
    ))
  }
  fit
}
