#' Fit the conditional density of `targets` given `context`
#' @param domain List from `prior_domain()` that covers the targets.
#' @param targets,context Finite double matrices of one height.
#' @param model List from `model_settings()`.
#' @param training List from `training_settings()`.
#' @param options List from `engine_options()`.
#' @param verbose Flag.
#' @return The `de` of a fit: see docs/format.md.
#' @noRd
fit_density <- function(domain, targets, context, model, training, options, verbose) {
  check_data_size(model, nrow(targets), ncol(targets), ncol(context))
  if (model$type == "linear_gaussian") {
    return(c(list(model = model), engine_fit_linear(domain, targets, context, options)))
  }
  training <- plan_training(training, nrow(targets))
  result <- with_progress_bar(training$max_epochs * training$n_restarts, "Training", function(report) {
    restart <- -1
    on_epoch <- function(epoch, loss) {
      if (epoch == 1) restart <<- restart + 1
      report(restart * training$max_epochs + epoch)
      if (verbose && epoch %% 10 == 1) inform("Epoch {epoch}: validation loss {round(loss, 4)}")
    }
    engine_fit_neural(domain, targets, context, model, training, on_epoch, options)
  })
  if (!is.finite(result$best_val_loss)) {
    abort(c(
      "Training diverged: the validation loss was never finite.",
      i = "Lower {.arg lr}, and leave {.arg standardize} on."
    ), "nsbi_fit_error")
  }
  history <- list2DF(c(list(epoch = seq_along(result$val_loss)), result[c("train_loss", "val_loss")]))
  c(list(model = model), result$estimator, list(best_val_loss = result$best_val_loss, history = history))
}

#' Refuse data that are too few or too wide for an estimator
#' @param model List from `model_settings()`.
#' @param n Number of simulations.
#' @param dim_target,dim_context Numbers of columns.
#' @noRd
check_data_size <- function(model, n, dim_target, dim_context) {
  is_linear <- model$type == "linear_gaussian"
  least <- if (is_linear) dim_target + dim_context + 2 else 10
  if (n < least) {
    abort("{.val {model$type}} needs at least {least} simulations here, not {n}. Raise
           {.arg n_simulations}, or give more rows of {.arg theta} and {.arg x}.")
  }
  most <- if (is_linear) max_linear_outputs else max_outputs
  if (dim_context > most) {
    abort("{.arg x} has {big(dim_context)} columns, over the limit of {big(most)} for
           {.val {model$type}}. Summarise the data.")
  }
}

#' Refuse a domain that an estimator cannot model
#' @param domain List from `prior_domain()`.
#' @param model List from `model_settings()`.
#' @noRd
check_domain <- function(domain, model) {
  if (model$type == "linear_gaussian" && any(lengths(lapply(domain, `[[`, "levels")) > 1)) {
    abort(c(
      "{.arg prior} has a discrete parameter, which {.val linear_gaussian} cannot model.",
      i = "Use another {.arg density_estimator}."
    ))
  }
  domain
}
