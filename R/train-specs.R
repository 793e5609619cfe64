# The fitting functions turn their arguments into these specifications at once. Each is a plain
# list, and its defaults also serve the networks that a fit trains for its own use.

density_types <- c(
  "maf", "mdn", "nsf", "linear_gaussian", "coupling", "flow_matching", "score", "auto"
)
classifier_types <- c("resnet", "mlp", "linear", "logistic")
closed_form_types <- c("linear_gaussian", "logistic")
ode_types <- c("flow_matching", "score")

#' What a density estimator is to be. Its `hidden` may be left to `size_network()`.
#' @inheritParams npe
#' @noRd
network_spec <- function(density_estimator = "maf", n_components = 10L, n_transforms = 3L,
                         hidden = NULL, n_bins = 8L, tail_bound = 4, embedding_net = NULL,
                         n_ensemble = 1L, coupling = "spline") {
  type <- ensure_choice(density_estimator, density_types)
  embedding_net <- ensure_embedding(embedding_net)
  is_summary <- !is.null(embedding_net) && embedding_net$type != "mlp"
  net <- list(
    type = type, n_components = ensure_count(n_components, max = 1000),
    n_transforms = ensure_count(n_transforms, max = 64),
    hidden = if (!is.null(hidden)) ensure_count(hidden, max = max_units, lengths = 1:16),
    n_bins = ensure_count(n_bins, min = 2, max = 64),
    tail_bound = ensure_positive(tail_bound, below = 1000),
    embedding = as.integer(if (!is_summary) c(embedding_net$hidden, embedding_net$output_dim)),
    summary = if (is_summary) unclass(embedding_net),
    coupling = ensure_choice(coupling, c("spline", "affine")),
    n_ensemble = ensure_count(n_ensemble, max = 100),
    loss = if (type %in% ode_types) type else "likelihood", num_atoms = 1L
  )
  if (is_closed_form(net)) closed_form(type, net) else net
}

#' What a classifier is to be. Its method gives it a loss.
#' @inheritParams nre
#' @noRd
classifier_spec <- function(classifier = "resnet", hidden = NULL, n_blocks = 2L,
                            embedding_net = NULL, n_ensemble = 1L) {
  type <- ensure_choice(classifier, classifier_types)
  width <- ensure_count(hidden %||% 40, max = max_units, arg = "hidden")
  net <- network_spec(
    n_transforms = 1, hidden = rep(width, ensure_count(n_blocks, max = 16)),
    embedding_net = embedding_net, n_ensemble = n_ensemble
  )
  net$type <- type
  if (is_closed_form(net)) closed_form(type, net, loss = "binary", num_atoms = 2L) else net
}

#' Whether an estimator is fitted in closed form, with no network to train
#' @param net List from `network_spec()`.
#' @noRd
is_closed_form <- function(net) net$type %in% closed_form_types

#' Give a network its default widths, if it has none
#' @param dim Integer: the continuous columns of its target.
#' @inheritParams is_closed_form
#' @noRd
size_network <- function(net, dim) {
  if (!is_closed_form(net)) net$hidden <- net$hidden %||% rep(as.integer(max(40, 3 * dim)), 2)
  net
}

#' How networks are to be trained
#' @inheritParams npe
#' @noRd
training_spec <- function(max_epochs = NULL, batch_size = 200L, lr = 6e-3,
                          validation_fraction = 0.1, patience = NULL, n_restarts = 1L,
                          clip_grad_norm = 5, standardize = TRUE) {
  if (identical(patience, Inf)) patience <- .Machine$integer.max
  list(
    max_epochs = if (!is.null(max_epochs)) ensure_count(max_epochs),
    batch_size = ensure_count(batch_size), lr = ensure_positive(lr),
    validation_fraction = ensure_positive(validation_fraction, below = 1),
    patience = if (!is.null(patience)) ensure_count(patience, arg = "patience"),
    n_restarts = ensure_count(n_restarts, max = max_restarts),
    clip_grad_norm = ensure_positive(clip_grad_norm, below = NULL),
    standardize = ensure_flag(standardize)
  )
}

#' Where a fit runs and what it says, as opposed to what it learns
#' @inheritParams npe
#' @noRd
session_spec <- function(threads = getOption("neuralsbi.threads", 8),
                         backend = getOption("neuralsbi.backend"),
                         device = getOption("neuralsbi.device", "cpu"), verbose = FALSE) {
  list(options = engine_options(threads, backend, device), verbose = ensure_flag(verbose))
}

#' The description of an estimator that trains no network
#' @param type String.
#' @param net List: the network that was asked for.
#' @param ... Further fields, of any type.
#' @noRd
closed_form <- function(type, net, ...) {
  if (!is.null(net[["summary"]])) {
    abort("{.val {type}} has no network, so it cannot read sets, series or images. Use another
           estimator.")
  }
  ignored <- c("embedding_net", "n_ensemble")[c(length(net$embedding) > 0, net$n_ensemble > 1)]
  if (length(ignored) > 0) {
    warn("{.val {type}} has no network, so {.arg {ignored}} {?is/are} ignored.",
         "nsbi_ignored_argument")
  }
  list(type = type, ...)
}

#' Fill in the settings that depend on the number of simulations
#' @param training List from `training_spec()`.
#' @param n Integer: the number of simulations.
#' @param effort Number: the length of training, where 1 is the usual.
#' @noRd
plan_training <- function(training, n, effort = 1) {
  # Stored runs come as blocks of `n`, and each is one of the engine's epochs.
  blocks <- training$blocks %||% 1
  batches <- blocks * ceiling((n - validation_size(training, n)) / training$batch_size)
  # Many simulations are far from being memorised, and go on repaying more steps.
  steps <- 60 * sqrt(n * blocks) * min(max(1, sqrt(n * blocks / 1e4)), 2.5) * effort
  in_blocks <- function(epochs) min(ceiling(epochs * blocks), .Machine$integer.max)
  training$max_epochs <- in_blocks(training$max_epochs %||% max(10, ceiling(steps / batches)))
  training$patience <- in_blocks(training$patience %||% max(3, ceiling(steps / 8 / batches)))
  training
}

#' Whether a fit may do more than train one network for a given time
#'
#' A user who sets `max_epochs` has bounded the work, and online each network costs simulations.
#' @inheritParams plan_training
#' @noRd
is_open_ended <- function(training) is.null(training$max_epochs) && !isTRUE(training$is_online)
