# A comparison is a fit whose one parameter is the model. Its networks are classifiers that each
# hold out another fold of the runs, so every run gets a prediction from one that did not train on
# it. Those predictions correct the odds (method-odds.R), and measure how often the choice is wrong.

#' The method of `compare_models()`
#' @inheritParams npe
#' @noRd
comparison_method <- function(missing = FALSE) {
  new_method("comparison", "posterior", missing = ensure_missing(missing))
}

# nolint start: object_name_linter, object_length_linter.
#' @export
prepare_plan.nsbi_method_comparison <- function(method, plan) {
  # A choice is learned sooner than a density, and an embedding makes each step dear.
  plan$training$effort <- if (is.null(plan$net[["summary"]])) 0.4 else 0.2
  plan
}

#' @export
method_splits.nsbi_method_comparison <- function(method) fold_splits

# These networks are so quick that a race would save nothing.
#' @export
method_views.nsbi_method_comparison <- function(method, plan, simulations, held_out) {
  offer <- c(screened_views, whole_summary_views, rotated_views)
  views <- offered_views(offer, simulations, held_out)
  # The networks' own penalty deals with a few idle outputs.
  Filter(function(view) !isTRUE(2 * length(view$columns) > view$outputs), views)
}

#' @export
method_task.nsbi_method_comparison <- function(method, plan, simulations, form, start, views) {
  list(
    domain = list(model_margin(plan$prior)), views = views, varies = !is.null(form$missing),
    as_cases = function(runs) posterior_cases(form, runs), fields = function(de) list()
  )
}

#' @export
method_widths.nsbi_method_comparison <- function(method, dim, form, columns) {
  c(list(targets = 1), input_widths(form))
}

#' @export
embed_rows.nsbi_method_comparison <- function(method, fit, x, options) {
  engine_embed_rows(fit$de, fixed_context(fit$form, x), FALSE, options)
}

#' @export
calibrate.nsbi_method_comparison <- function(method, fit, simulations, options) {
  parts <- parts_of(fit)
  runs <- lapply(parts, function(part) held_runs(fit, simulations, part$de$held_out))
  chances <- do.call(rbind, Map(network_chances, parts, lapply(runs, `[[`, "x"), list(options)))
  truths <- unlist(lapply(runs, function(own) own$theta[, 1]))
  fit$odds <- fit_odds(chances, truths)
  counts <- fit$odds$counts
  # With equal chances beforehand, each model's runs must count equally.
  log_odds <- correct_odds(fit$odds, chances) - rep(log(pmax(counts, 1)), each = length(truths))
  fit$performance <- judge_choices(exp(log_odds - log_sum_exp(log_odds)), truths, model_names(fit))
  fit$examples <- model_examples(runs[[1]])
  fit$simulations <- NULL
  fit
}
# nolint end

#' The names of a comparison's models
#' @param fit A comparison.
#' @noRd
model_names <- function(fit) parameter_kinds(fit$prior)[[1]]$labels

#' The margin of the model's number, which has no order
#' @param prior A categorical prior.
#' @noRd
model_margin <- function(prior) replace(prior_domain(prior)[[1]], "ordered", FALSE)

#' The log of the chance that one of a comparison's networks gives each model
#' @param part An element of `parts_of()`.
#' @param x Matrix of data sets.
#' @param options List from `engine_options()`.
#' @return A matrix with a row for each data set.
#' @noRd
network_chances <- function(part, x, options) {
  context <- fixed_context(part$form, apply_view(part$de$view, x))
  choice_log_chances(part$de, seq_along(model_names(part)), context, sequences_in(x), options)
}

#' Some of each model's held-out runs, with which to compare an observation
#' @param runs List of `theta` and `x`.
#' @noRd
model_examples <- function(runs) {
  models <- runs$theta[, 1]
  each <- length(unlist(runs$x)) / length(models) * max(models)
  take_rows(runs, which(occurrence(models) <= min(1000, max(50, max_kept_values / each))))
}

#' How well some probabilities pick out the true models
#' @param chances Matrix with a row for each run.
#' @param truths Numeric vector of the models' numbers.
#' @param names Character vector.
#' @return A list of the `confusion` matrix of counts, and a data frame on `calibration`.
#' @noRd
judge_choices <- function(chances, truths, names) {
  as_models <- function(numbers) factor(numbers, seq_along(names), names)
  weights <- 1 / tabulate(truths, length(names))[truths]
  calibration <- do.call(rbind, lapply(seq_along(names), function(k) {
    chance <- chances[, k]
    terms <- cbind(1, weights, weights * chance, weights * (truths == k))
    # The variance of the share that are of this model, if the probabilities are right.
    noise <- (weights * ((truths == k) - chance))^2 + weights^2 * chance * (1 - chance)
    sums <- rowsum(cbind(terms, noise / 2), pmin(floor(10 * chance), 9))
    data.frame(
      model = as_models(k), n = sums[, 1], predicted = sums[, 3] / sums[, 2],
      observed = sums[, 4] / sums[, 2], se = sqrt(sums[, 5]) / sums[, 2], row.names = NULL
    )
  }))
  confusion <- table(true = as_models(truths), chosen = as_models(max.col(chances, "first")))
  list(confusion = unclass(confusion), calibration = calibration)
}
