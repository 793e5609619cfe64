#' How a fit runs, as opposed to what it learns
#' @param threads,backend,device,verbose The arguments' values, of any type.
#' @noRd
fit_session <- function(threads, backend, device, verbose) {
  list(options = engine_options(threads, backend, device), verbose = ensure_flag(verbose))
}

#' Choose the rows to validate on
#' @param training List from `training_settings()`.
#' @param n Integer: the number of rows.
#' @return A logical vector.
#' @noRd
hold_out <- function(training, n) {
  seq_len(n) %in% sample.int(n, max(0, validation_size(training, n)))
}

#' Whether an estimator is fitted in closed form, with no network to train
#' @param model List from `model_settings()`.
#' @noRd
is_closed_form <- function(model) {
  is.null(model$hidden)
}

#' Fit any estimator of targets given a context
#' @inheritParams fit_network
#' @param training List from `training_settings()`.
#' @noRd
fit_density <- function(domain, cases, model, training, session, label = "Training") {
  n <- nrow(cases$targets)
  ensure_data_size(model, n, ncol(cases$targets), ncol(cases$context))
  closed <- switch(model$type,
    linear_gaussian = engine_fit_linear(domain, cases$targets, cases$context, session$options),
    logistic = engine_fit_logistic(cases$targets, cases$context, session$options)
  )
  if (!is.null(closed)) {
    return(c(list(model = model), closed))
  }
  fit_network(
    domain, cases, hold_out(training, n), model, training, session, label
  )
}

#' Train a network for the conditional density of targets given a context
#' @param domain List of margins that covers the targets.
#' @param cases List of `targets` and `context`, which are finite double matrices, and perhaps of
#'   `sequences`, all of one height.
#' @param held_out Logical vector: the rows to validate on.
#' @param model List from `model_settings()`.
#' @param training List from `training_settings()`, perhaps with an `effort`.
#' @param session List from `fit_session()`.
#' @param label String that says what is being done.
#' @param inputs List with any of `emulated`, cases to learn from first; `start`, an estimator to
#'   train further; `fresh`, a function that gives the training cases of an epoch; `is_online`; and
#'   `consistency`.
#' @return The `de` of a fit: see docs/format.md.
#' @noRd
fit_network <- function(domain, cases, held_out, model, training, session, label, inputs = list()) {
  # With no continuous target there is nothing to add noise to.
  if (model$type %in% ode_estimators && count_reals(domain) == 0) model$loss <- "likelihood"
  ensure_split(held_out)
  members <- plan_members(model, training, length(held_out), domain, inputs)
  if (is.null(inputs$start)) ensure_members_size(members, training$n_restarts, domain, cases)
  # The stage on the real cases alone, after the emulated ones, is a quarter as long.
  epochs <- sum(vapply(members, function(member) as.double(member$training$max_epochs), 0)) *
    training$n_restarts * if (is.null(inputs$emulated)) 1 else 1.25
  emulated <- inputs$emulated %||% take_cases(cases[c("targets", "context")], integer())
  settings <- c(training[c("n_restarts", "standardize")], list(members = members), inputs)
  result <- with_progress_bar(ceiling(epochs), label, function(report) {
    due <- 1
    on_epoch <- function(epoch, loss) {
      report(min(epoch, ceiling(epochs) - 1))
      if (session$verbose && epoch >= due) {
        due <<- epoch + 10
        inform("{label}, epoch {epoch}: validation loss {round(loss, 4)}")
      }
    }
    engine_fit_neural(domain, cases, held_out, emulated, settings, on_epoch, session$options)
  })

  records <- Map(
    training_record, result$histories, networks_of(inputs$start) %||% list(NULL), result$kept_losses
  )
  de <- c(list(model = model), result$estimator)
  record <- records[[1]]
  if (length(members) > 1 || model$type == "auto") {
    networks <- de$members %||% list(c(de[c("graph", "weights")], share = 1))
    de[c("graph", "weights")] <- NULL
    de$members <- Map(c, lapply(members, `[`, "model"), networks, records)
    held <- take_cases(cases, which(held_out))
    if (model$type == "auto") de <- stack_members(de, held, session$options)
    record <- list(
      best_val_loss = ensemble_loss(de, held, session$options), history = de$members[[1]]$history
    )
  }
  if (result$used_device) de$device <- session$options$device
  c(de, record, Filter(length, result["companion"]))
}

#' Refuse to train with no row to learn from, or none to validate on
#' @inheritParams fit_network
#' @noRd
ensure_split <- function(held_out) {
  if (all(held_out) || !any(held_out)) {
    abort("Of {length(held_out)} simulation{?s}, {sum(held_out)} would be held out, but training
           needs some on each side. Raise {.arg n_simulations}.")
  }
}

#' Refuse networks that are too large for these cases
#' @param members List from `plan_members()`.
#' @param n_restarts Integer. All restarts are held at once.
#' @inheritParams fit_network
#' @noRd
ensure_members_size <- function(members, n_restarts, domain, cases) {
  ensure_weights(n_restarts * sum(vapply(members, function(member) {
    count_weights(member$model, domain, ncol(cases$context), NCOL(cases$sequences[[1]]))
  }, 0)))
}

#' A network's `history` and `best_val_loss`
#' @param losses List of numeric vectors, by epoch.
#' @param earlier The network that it started from, or `NULL`.
#' @param kept_loss Number: the validation loss of the weights that were kept.
#' @noRd
training_record <- function(losses, earlier, kept_loss = min(losses$val_loss, Inf)) {
  if (!is.finite(kept_loss)) {
    abort(c(
      "Training diverged: the validation loss was never finite.",
      i = "Lower {.arg lr}, and leave {.arg standardize} on."
    ), "nsbi_fit_error")
  }
  parts <- list(earlier$history[-1], list2DF(losses))
  history <- lapply(rlang::set_names(unique(unlist(lapply(parts, names)))), function(name) {
    unlist(lapply(parts, function(part) part[[name]] %||% rep(NA_real_, NROW(part))))
  })
  list(
    best_val_loss = kept_loss,
    history = list2DF(c(list(epoch = seq_along(history$val_loss)), history))
  )
}

#' Refuse data that are too few or too wide for an estimator
#' @param model List from `model_settings()`.
#' @param n Number of simulations.
#' @param dim_target,dim_context Numbers of columns.
#' @noRd
ensure_data_size <- function(model, n, dim_target, dim_context) {
  is_linear <- model$type == "linear_gaussian"
  least <- if (is_linear) dim_target + dim_context + 2 else 10
  if (n < least) {
    abort("{.val {model$type}} needs at least {least} simulations here, not {n}. Raise
           {.arg n_simulations}, or give more rows of {.arg theta} and {.arg x}.")
  }
  ensure_column_limit(model, dim_target, dim_context)
  if (model$type == "logistic") ensure_size(4 * n, (dim_target + dim_context + 2)^2, "classifier")
}

#' Refuse a simulator's outputs that are too wide for a posterior or a ratio
#' @param model List from `model_settings()`.
#' @param dim_theta,dim_x Numbers of parameters and outputs.
#' @noRd
ensure_data_width <- function(model, dim_theta, dim_x) {
  ensure_column_limit(model, dim_theta, dim_x)
  if (is_closed_form(model)) {
    return(invisible())
  }
  # A ratio's targets are the outputs.
  widths <- if (model$type %in% estimator_names) c(dim_theta, dim_x) else c(dim_x, dim_theta)
  ensure_model_size(model, widths[1], widths[2])
}

#' Refuse more columns than an estimator takes
#' @inheritParams ensure_data_size
#' @noRd
ensure_column_limit <- function(model, dim_target, dim_context) {
  most <- switch(
    model$type, linear_gaussian = max_linear_outputs, logistic = 30, linear = 1000, max_outputs
  )
  width <- if (model$type == "logistic") dim_target + dim_context else max(dim_target, dim_context)
  if (width > most) {
    abort("The simulations have {big(width)} columns, over the limit of {big(most)} for
           {.val {model$type}}. Summarise the data.")
  }
}

#' Refuse a domain that an estimator cannot model
#' @param domain List from `prior_domain()`.
#' @param model List from `model_settings()`.
#' @noRd
ensure_domain <- function(domain, model) {
  if (model$type == "linear_gaussian" && any(level_counts(domain) > 1)) {
    abort(c(
      "{.arg prior} has a discrete parameter, which {.val linear_gaussian} cannot model.",
      i = "Use another {.arg density_estimator}."
    ))
  }
  domain
}
