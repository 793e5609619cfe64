#' A learned likelihood as a family for brms
#'
#' Lets brms fit its own formulas, with splines, monotonic effects and the like, to the likelihood
#' of a simulator. Give the result to `brms::brm()` as `family`, and its field `stanvars` as
#' `stanvars`.
#'
#' brms calls the first parameter `mu`. The others keep the letters and digits of their names, with
#' an `x` after a last digit. Each has the default link of [multilevel()], so coefficients mean the
#' same in both. A parameter with two bounds is therefore its share of the way from one to the
#' other, and one with a single bound is its distance from that. brms does not know the fit's prior,
#' so give it priors that keep the parameters within the simulations.
#'
#' The outputs other than the response, and then any covariates, go in `vreal()` in the fit's order,
#' as in `time | vreal(choice) ~ condition`. brms runs the network anew for every trial, so
#' train a small one. `loo()` works on the result. To carry the likelihood's
#' own error into the answer, fit each `member` and pool the draws.
#'
#' @param fit A fit to trials from [nle()] or [nre()].
#' @param response String or whole number: the output that is the formula's response.
#' @inheritParams stan_code
#' @return A `brms::custom_family()`, with the further field `stanvars`.
#' @examples
#' simulator <- function(mu, sigma) c(extra = rnorm(1, mu, sigma))
#' prior <- prior_independent(mu = prior_normal(0, 3), sigma = prior_lognormal(0, 0.5))
#' fit <- nle(prior, simulator, max_epochs = 20)
#' \dontrun{
#' family <- brms_family(fit)
#' brms::brm(extra ~ group + (1 | ID), sleep, family, stanvars = family$stanvars)
#' }
#' @export
brms_family <- function(fit, response = 1, name = "nsbi_log_lik", member = NULL) {
  functions <- stan_definitions_of(fit, name, member)
  fit <- member_of(ensure_multilevel_fit(fit), member)
  ensure_free_shares(fit, FALSE)
  if (length(response) != 1) abort_argument(response, "one output", "response")
  outputs <- name_columns(matrix(0, 0, fit$dim_x), fit$x_names)
  response <- pick_columns(response, outputs[, output_columns(fit$form), drop = FALSE], "response")
  if (!requireNamespace("brms", quietly = TRUE)) {
    abort("{.fn brms_family} needs the brms package. Install it, or use {.fn multilevel}.")
  }
  links <- read_links(fit, NULL, logical(fit$dim_theta))
  # A parameter is `origin + size * value`, where brms keeps the value above 0, or from 0 to 1.
  origins <- vapply(links, function(link) by_ends(link, 0, link$lower, link$upper, link$lower), 0)
  sizes <- vapply(links, function(link) by_ends(link, 1, 1, -1, link$upper - link$lower), 0)
  reals <- sprintf("vreal%d", seq_len(fit$dim_x - 1))
  columns <- append(reals, "Y", response - 1)
  own <- sprintf("p%d", seq_along(links))
  theta <- unlist(Map(
    stan_held, links, sprintf("%s + (%s) * %s", stan_number(origins), stan_number(sizes), own)
  ))
  density <- stan_section(
    sprintf("real %s_family_lpdf(%s, vector w)", name, toString(paste("real", c("Y", own, reals)))),
    sprintf("return %s_lpdf([%s]' | [%s]', w);", name, toString(columns), toString(theta))
  )
  dpars <- brms_names(parameter_labels(fit$param_names, fit$dim_theta))
  family <- brms::custom_family(
    paste0(name, "_family"), dpars, type = "real", vars = c(sprintf("%s[n]", reals), "nsbi_w"),
    links = vapply(links, by_ends, "", "identity", "log", "log", "logit"),
    lb = vapply(links, by_ends, 0, NA_real_, 0, 0, 0),
    ub = vapply(links, by_ends, 0, NA_real_, NA_real_, NA_real_, 1),
    log_lik = function(i, prep) {
      values <- do.call(cbind, lapply(dpars, function(dpar) brms::get_dpar(prep, dpar, i)))
      trial <- vapply(columns, function(column) prep$data[[column]][i], 0, USE.NAMES = FALSE)
      theta <- hold_within(t(origins + sizes * t(values)), links)
      c(learned_log_lik(fit, theta, rbind(trial), TRUE, engine_options(1)))
    }
  )
  family$stanvars <- brms::stanvar(stan_likelihood(fit)$weights, "nsbi_w") +
    brms::stanvar(scode = paste(c(functions, density), collapse = "\n"), block = "functions")
  family
}

#' The names that brms allows a family's parameters
#' @param names Character vector.
#' @noRd
brms_names <- function(names) {
  names <- c("mu", sub("^([0-9]|$)", "p\\1", gsub("[^A-Za-z0-9]", "", names[-1], perl = TRUE)))
  names <- sub("([0-9])$", "\\1x", make.unique(names, sep = ""))
  sub("_$", "x", stan_names(names))
}
