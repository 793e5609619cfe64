#' Multilevel models by formula
#'
#' Lets the parameters of any fit depend on predictors, and vary between subjects, sites or items.
#' The fit supplies the likelihood, so nothing more is simulated or trained. [sample()] draws from
#' the result, and [these methods][summary.nsbi_multilevel] take its draws.
#'
#' @section Formulas:
#' They are those of lme4, with a parameter on the left. `(1 + x | subject)` gives correlated normal
#' effects, `(1 + x || subject)` uncorrelated ones, `(1 | site/subject)` nested ones, and two terms
#' crossed ones. A parameter with no formula is the same in all rows, and keeps the fit's prior.
#' Parameters must be continuous and not periodic, and shares that sum to one can have no formula.
#'
#' Variables are named as in brms, and no predictor is centred:
#'
#' | Variable | Example | Default prior |
#' |---|---|---|
#' | An intercept | `b_drift_Intercept` | Normal, with mean `m` and sd `s` |
#' | A slope | `b_drift_dose` | Normal, with mean 0 and sd `s / (2 sd(dose))` |
#' | An sd between levels | `sd_subject__drift_Intercept` | Half-normal, with its coefficient's sd |
#' | A correlation | `cor_subject__drift_Intercept__drift_dose` | Uniform over valid matrices |
#' | A level's effect | `r_subject__drift[s1,Intercept]` | |
#'
#' `m` and `s` are the median and the spread of the linked parameter under the fit's prior. An
#' intercept's prior is wider if the predictors lie far from zero. Printing the model shows them
#' all.
#'
#' @section Links:
#' A formula describes its parameter through a link, which by default keeps it within the fit's
#' prior: the identity with no bound, the logarithm of the distance from one bound, or a logit
#' scaled to two. No distribution of effects is ever truncated. If the data push a parameter to
#' where little was simulated, [sample()] warns with class `nsbi_unsimulated_parameters`, and names
#' the prior to widen.
#'
#' @section The likelihood:
#' A fit from [nle()], [nje()] or [nre()] scores each trial. A fit from [npe()] scores a whole data
#' set, by the ratio of its posterior to its prior, with no recalibration. Such a ratio could grow
#' without limit where nothing was simulated. So for all fits but those of [nle()], it is held
#' constant beyond the simulations, which keeps the posterior proper. `"flow_matching"`, `"score"`
#' and sequential fits cannot be used.
#'
#' A learned likelihood errs in the same way for every group. So each of the fit's [replicas][nle]
#' serves all groups in chains of its own, and their whole posteriors are pooled.
#'
#' @section Sampling:
#' The sampler is NUTS, in coordinates that are fitted to each group's likelihood, so it needs no
#' choice between centred and non-centred effects. It warns with class `nsbi_unmixed_chains` if an
#' R-hat is above 1.05, an effective sample size is under 100 and a tenth of the draws, or over 1%
#' of the draws diverge. It does not jump between modes.
#'
#' Memory and the time of a step are linear in the rows, and in the levels of nested groupings. A
#' draw takes about four times as many steps with 1,000 levels as with 100. Rows with equal
#' predictors share work, so a predictor that differs in every row is several times as slow. A model
#' may have 300 fixed coefficients and 20 correlated effects in a term. Of two crossed groupings,
#' the smaller may have 1,000 effects, and the time grows with the cube of that number.
#'
#' @param fit A fit from [nle()], [nje()], [nre()] or [npe()].
#' @param data Data frame with a row for each trial, and columns for the predictors, the groupings,
#'   and the fit's outputs and covariates. With `x_obs`, it has a row for each data set there, and
#'   needs no outputs.
#' @param formulas A formula, or a list with at most one for each parameter.
#' @param priors List of [priors] of one value each, named by their variables. That of an sd is cut
#'   at zero, and that of a correlation at -1 and 1.
#' @param link Named character vector of `"identity"`, `"log"` or `"logit"`, or `NULL`.
#' @param x_obs List of whole data sets, as [split()] gives it, or a table with one in each row, or
#'   `NULL`. If their names are the values of a column of `data`, they are matched by those.
#' @param n_chains Whole number of chains, at least 2. With `k` pooled likelihoods, each runs
#'   `n_chains / sqrt(k)` and at least 2, and R-hat compares only those.
#' @param warmup Whole number of iterations that tune each chain and are discarded.
#' @param seed Whole number for [sample()] to use, or `NULL`.
#' @return A list of class `nsbi_multilevel_posterior`, with the `fit`, the `data` and the `priors`.
#' @seealso [predict()][predict.nsbi_multilevel], [predictive_check()],
#'   [loo()][log_lik.nsbi_multilevel], [sbc()][sbc.nsbi_multilevel] and
#'   [stan_code()][stan_code.nsbi_multilevel] take the result. [brms_family()] is for brms.
#' @examples
#' simulator <- function(mu) c(extra = rnorm(1, mu))
#' fit <- nle(prior_normal(c(mu = 0), 3), simulator, density_estimator = "linear_gaussian")
#' post <- multilevel(
#'   fit, sleep, mu ~ group + (1 | ID), priors = list(b_mu_group2 = prior_normal(0, 2))
#' )
#' post
#' draws <- sample(post, 2000, seed = 1)
#' draws
#' @export
multilevel <- function(fit, data, formulas, priors = list(), link = NULL, x_obs = NULL,
                       n_chains = 4L, warmup = 50L, seed = NULL) {
  fit <- ensure_multilevel_fit(fit)
  data <- ensure_predictors(data, "data")
  control <- list(
    n_chains = ensure_count(n_chains, 2, 1000), warmup = ensure_count(warmup, 10, 1e6),
    seed = if (!is.null(seed)) ensure_count(seed, -.Machine$integer.max)
  )
  names <- parameter_labels(fit$param_names, fit$dim_theta)
  if (missing(formulas)) {
    abort("{.arg formulas} is missing. Give one for each parameter that varies.")
  }
  formulas <- read_formulas(formulas, names)
  is_shared <- lengths(formulas) == 0
  ensure_free_shares(fit, is_shared)
  observed <- read_groups_data(fit, data, x_obs, unlist(lapply(formulas, function(formula) {
    all.vars(formula[[3]])
  })))
  parts <- do.call(c, Map(formula_parts, formulas, seq_along(names), names, list(observed$data)))
  model <- c(observed, list(
    fit = fit, formulas = formulas, parts = parts, layout = lay_out(parts, observed$data, "data"),
    links = read_links(fit, link, is_shared), control = control
  ))
  ensure_model_size(parts, model$layout)
  structure(
    c(model, list(priors = model_priors(model, priors))),
    class = c("nsbi_multilevel_posterior", "nsbi_multilevel")
  )
}

#' Refuse a fit that cannot serve a multilevel model
#' @param fit The argument's value, of any type.
#' @noRd
ensure_multilevel_fit <- function(fit) {
  fit <- ensure_fit(fit)
  unsuited <- parameter_labels(fit$param_names, fit$dim_theta)[c(
    which(level_counts(prior_domain(fit$prior)) > 0),
    kinds_with(parameter_kinds(fit$prior), "period")
  )]
  if (is_sequential(fit)) {
    abort("{.arg fit} was trained for one observation, and every group has its own. Train it over
           the whole prior, with {.fn nle} or {.fn npe}.")
  } else if (solves_ode(fit$de)) {
    abort("{.arg fit} is {.val {fit$de$model$type}}, whose density has no gradient. Train it with
           another {.arg density_estimator}.")
  } else if (length(unsuited) > 0) {
    abort("{.arg fit} has the discrete or periodic parameter{?s} {.code {unsuited}}, which
           the sampler cannot move. Make {?it/them} continuous, or a covariate.")
  }
  if (!fit$spec$method$learns %in% c("likelihood", "ratio")) ensure_density(as_trained(fit)$prior)
  fit
}

#' Refuse shares that sum to one, unless they have no formula and are the context of the network
#' @inheritParams read_links
#' @noRd
ensure_free_shares <- function(fit, is_shared) {
  is_share <- vapply(prior_domain(fit$prior), function(margin) margin$simplex > 0, NA)
  if (any(is_share & !(is_shared & fit$spec$method$learns %in% c("likelihood", "ratio")))) {
    abort(c(
      "{.code {parameter_labels(fit$param_names, fit$dim_theta)[is_share]}} sum to one, so they can
       have no formula, and need a fit from {.fn nle} or {.fn nre}.",
      i = "To let them vary, train the fit on their log-ratios."
    ))
  }
}

#' The model of a multilevel posterior, or of its draws
#' @param object Either of those.
#' @noRd
model_of <- function(object) {
  model <- attr(object, "model") %||% object
  model$fit <- ensure_fit(model$fit)
  model
}

#' The number of levels of each of a model's groupings
#' @param model A multilevel posterior.
#' @noRd
group_sizes <- function(model) {
  parts <- model$parts[are_varying(model$parts)]
  groups <- vapply(parts, `[[`, "", "group")
  stats::setNames(lengths(lapply(parts, `[[`, "levels")), groups)[!duplicated(groups)]
}

#' @export
print.nsbi_multilevel_posterior <- function(x, ...) {
  fit <- x$fit
  sizes <- group_sizes(x)
  names <- parameter_labels(fit$param_names, fit$dim_theta)
  print_fields("<nsbi_multilevel_posterior>", c(
    likelihood = paste0(
      fit$spec$method$name, "(), ", format_estimator(fit$de),
      if (length(fit[["replicas"]]) > 0) sprintf(", pooled over %d", 1 + length(fit$replicas))
    ),
    data = paste(big(nrow(x$x)), if (fit$form$has_trials) "trials" else "data sets"),
    groups = if (length(sizes) > 0) toString(sprintf("%s (%s)", names(sizes), big(sizes)))
  ))
  show <- function(heading, left, right) {
    if (length(left) > 0) cat(heading, paste0("  ", format(left), " ~ ", right), sep = "\n")
  }
  own <- lengths(x$formulas) > 0
  show(
    "Formulas", unlist(Map(format_link, x$links[own], names[own])),
    vapply(x$formulas[own], function(formula) deparse1(formula[[3]]), "")
  )
  priors <- c(list(x$priors$fixed), x$priors$spreads)
  show(
    "Priors",
    unlist(lapply(priors, function(prior) {
      vapply(block_columns(prior), function(j) format_items(prior$param_names[j]), "")
    })),
    unlist(lapply(priors, function(prior) vapply(prior$blocks, format_block, "")))
  )
  invisible(x)
}
