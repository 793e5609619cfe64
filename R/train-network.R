# A case is a row of `targets` with the row of `context` that they are conditioned on, and perhaps a
# sequence that an embedding reads. An estimator learns the density of targets, or their ratio.

#' Cases of a density that is conditional on nothing
#' @param targets Matrix.
#' @noRd
without_context <- function(targets) list(targets = targets, context = matrix(0, nrow(targets)))

#' Describe an estimator to fit
#' @param domain List of margins that covers the targets.
#' @param cases List of the matrices `targets` and `context`, and perhaps `sequences`, all of one
#'   height.
#' @param net List from `network_spec()`.
#' @param training List from `training_spec()`. It may also have an `effort`, which multiplies the
#'   usual number of steps.
#' @param held_out A split: see train-split.R.
#' @param start An estimator to train further, or `NULL`.
#' @param emulated List of further cases to learn from first, or `NULL`.
#' @param fresh Function that gives the training cases of an epoch, or `NULL` to keep the same.
#' @param term List from `consistency_term()`, or `NULL`.
#' @noRd
training_job <- function(domain, cases, net, training,
                         held_out = hold_out(training, nrow(cases$targets)), start = NULL,
                         emulated = NULL, fresh = NULL, term = NULL) {
  ensure_data_size(net, nrow(cases$targets), ncol(cases$targets), ncol(cases$context))
  ensure_split(held_out)
  net <- size_network(net, count_reals(domain))
  # With no continuous target there is nothing to add noise to.
  if (net$type %in% ode_types && count_reals(domain) == 0) net$loss <- "likelihood"
  # A replica on half of the cases takes half the steps.
  training$effort <- (training$effort %||% 1) * sqrt(mean(!is.na(held_out)))
  members <- plan_members(net, training, sum(!is.na(held_out)), domain, start, is.null(emulated))
  if (is.null(start)) ensure_members_size(members, training$n_restarts, domain, cases)
  c(training[c("n_restarts", "standardize")], list(
    domain = domain, cases = cases, held_out = held_out, net = net, members = members,
    emulated = emulated %||% take_rows(cases[c("targets", "context")], integer()),
    retries = is_open_ended(training) && is.null(start) && is.null(term), start = start,
    fresh = fresh, consistency = term
  ))
}

#' Fit one estimator to cases
#' @param session List from `session_spec()`.
#' @param label String that says what is being done.
#' @param ... Further arguments of `training_job()`.
#' @inheritParams training_job
#' @return The `de` of a fit: see docs/format.md.
#' @noRd
fit_estimator <- function(domain, cases, net, training, session, label, ...) {
  if (!is_closed_form(net)) {
    job <- training_job(domain, cases, net, training, ...)
    return(fit_estimators(list(job), session, label)[[1]])
  }
  ensure_data_size(net, nrow(cases$targets), ncol(cases$targets), ncol(cases$context))
  c(list(model = net), engine_fit_closed(net$type, domain, cases, session$options))
}

#' Fit several estimators side by side
#' @param jobs List of lists from `training_job()`.
#' @inheritParams fit_estimator
#' @noRd
fit_estimators <- function(jobs, session, label) {
  if (length(jobs) == 0) {
    return(list())
  }
  Map(as_estimator, jobs, engine_fit_networks(jobs, session, label), list(session$options))
}

#' The estimator that the engine made of a job
#' @param job List from `training_job()`.
#' @param result List: an element of what `engine_fit_networks()` gives.
#' @param options List from `engine_options()`.
#' @noRd
as_estimator <- function(job, result, options) {
  records <- Map(
    training_record, result$histories, networks_of(job$start) %||% list(NULL), result$kept_losses
  )
  de <- c(list(model = job$net), result$estimator)
  record <- records[[1]]
  if (length(job$members) > 1 || job$net$type == "auto") {
    networks <- de$members %||% list(c(de[c("graph", "weights")], share = 1))
    de[c("graph", "weights")] <- NULL
    de$members <- Map(c, lapply(job$members, `[`, "model"), networks, records)
    held <- take_rows(job$cases, which(job$held_out))
    if (job$net$type == "auto") de <- stack_members(de, held, options)
    record <- list(
      best_val_loss = ensemble_loss(de, held, options), history = de$members[[1]]$history
    )
  }
  if (result$used_device) de$device <- options$device
  c(de, record, Filter(length, result["companion"]))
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
