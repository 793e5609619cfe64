max_units <- 4096
max_parameters <- 200
max_outputs <- 20000
max_linear_outputs <- 4000
max_weights <- 5e7
max_restarts <- 1000

estimator_names <- c(
  "maf", "mdn", "nsf", "linear_gaussian", "coupling", "flow_matching", "score", "auto"
)
ode_estimators <- c("flow_matching", "score")

#' Check the description of a density estimator
#' @inheritParams npe
#' @param dim Integer: the columns of its target.
#' @noRd
model_settings <- function(density_estimator, n_components, n_transforms, hidden, n_bins,
                           tail_bound, embedding_net, n_ensemble, coupling, n_restarts, dim) {
  type <- ensure_choice(density_estimator, estimator_names)
  if (!is.null(embedding_net)) {
    ensure_class(embedding_net, "nsbi_embedding", "NULL or an embedding, such as `embedding_mlp()`")
  }
  is_summary <- !is.null(embedding_net) && embedding_net$type != "mlp"
  model <- list(
    type = type,
    n_components = ensure_count(n_components, max = 1000),
    n_transforms = ensure_count(n_transforms, max = 64),
    hidden = ensure_count(hidden %||% rep(max(40, 3 * dim), 2),
                         max = max_units, lengths = 1:16, arg = "hidden"),
    n_bins = ensure_count(n_bins, min = 2, max = 64),
    tail_bound = ensure_positive(tail_bound, below = 1000),
    embedding = as.integer(if (!is_summary) c(embedding_net$hidden, embedding_net$output_dim)),
    summary = if (is_summary) unclass(embedding_net),
    coupling = ensure_choice(coupling, c("spline", "affine")),
    n_ensemble = ensure_count(n_ensemble, max = 100),
    n_restarts = ensure_count(n_restarts, max = max_restarts),
    loss = if (type %in% ode_estimators) type else "likelihood", num_atoms = 1L
  )
  if (type == "linear_gaussian") closed_form(type, model) else ensure_model_size(model, dim)
}

#' The description of an estimator that trains no network
#' @param type String.
#' @param model List: the network that was asked for.
#' @param ... Further fields, of any type.
#' @noRd
closed_form <- function(type, model, ...) {
  if (!is.null(model[["summary"]])) {
    abort("{.val {type}} has no network, so it cannot read sets or series. Use another estimator.")
  }
  ignored <- c("embedding_net", "n_ensemble")[c(length(model$embedding) > 0, model$n_ensemble > 1)]
  if (length(ignored) > 0) {
    warn("{.val {type}} has no network, so {.arg {ignored}} {?is/are} ignored.",
         "nsbi_ignored_argument")
  }
  list(type = type, ...)
}

#' Refuse a model that is too large to train, from what is known before its simulations are
#' @param model List from `model_settings()`.
#' @param dim Integer: the columns of its target.
#' @param width Integer: the columns that it is given, or at least so many.
#' @noRd
ensure_model_size <- function(model, dim, width = 1) {
  # The candidates of "auto" are chosen later, and are of about this size.
  network <- if (model$type == "auto") replace(model, "type", "nsf") else model
  domain <- rep(list(new_margin()), dim)
  copies <- prod(model$n_ensemble, model$n_restarts)
  ensure_weights(copies * count_weights(network, domain, width, width))
  model
}

#' Refuse networks too large to train, before they are allocated
#' @param weights Number: of all the networks that train together.
#' @noRd
ensure_weights <- function(weights) {
  if (weights > max_weights) {
    abort(c(
      if (is.finite(weights)) {
        "The fit would have {big(weights)} weights, over the limit of {big(max_weights)}."
      } else {
        "A layer would have millions of outputs, which is over the limit on a fit's weights."
      },
      i = "Lower {.arg hidden}, {.arg n_transforms}, {.arg n_components}, {.arg n_ensemble} or
           {.arg n_restarts}, use a smaller {.arg embedding_net}, or summarise the data."
    ))
  }
}

#' Check the settings of the trainer
#' @inheritParams npe
#' @noRd
training_settings <- function(max_epochs, batch_size, lr, validation_fraction, patience,
                              n_restarts, clip_grad_norm, standardize) {
  list(
    max_epochs = if (!is.null(max_epochs)) ensure_count(max_epochs),
    batch_size = ensure_count(batch_size),
    lr = ensure_positive(lr),
    validation_fraction = ensure_positive(validation_fraction, below = 1),
    patience = if (!is.null(patience)) {
      ensure_count(
        if (identical(patience, Inf)) .Machine$integer.max else patience, arg = "patience"
      )
    },
    n_restarts = ensure_count(n_restarts, max = max_restarts),
    clip_grad_norm = ensure_positive(clip_grad_norm, below = NULL),
    standardize = ensure_flag(standardize)
  )
}

#' Fill in the settings that depend on the number of simulations
#' @param training List from `training_settings()`.
#' @param n Integer: the number of simulations.
#' @param effort Number: the length of training, where 1 is the usual.
#' @noRd
plan_training <- function(training, n, effort = 1) {
  batches <- ceiling((n - validation_size(training, n)) / training$batch_size)
  # Many simulations are far from being memorised, and go on repaying more steps.
  steps <- 60 * sqrt(n) * min(max(1, sqrt(n / 1e4)), 2.5) * effort
  training$max_epochs <- training$max_epochs %||% max(10, ceiling(steps / batches))
  training$patience <- training$patience %||% max(3, ceiling(steps / 8 / batches))
  training
}

#' The number of rows to hold out. Fewer than three leave none.
#' @inheritParams plan_training
#' @noRd
validation_size <- function(training, n) {
  min(max(2, round(n * training$validation_fraction)), n - 2)
}

#' The settings that `npe()` has by default, for the networks that serve it
#' @param check Function: `model_settings` or `training_settings`.
#' @param ... Named arguments of it, of any type, to set otherwise.
#' @noRd
default_settings <- function(check, ...) {
  defaults <- lapply(formals(npe)[intersect(formal_names(check), formal_names(npe))], eval)
  defaults[...names()] <- list(...)
  do.call(check, defaults)
}
