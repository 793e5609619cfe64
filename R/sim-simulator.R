#' Declare that a simulator takes many sets of parameters at once
#'
#' @param f Function of a matrix with one set of parameters a row, which returns a matrix or data
#'   frame with one row of outputs for each (or a vector, for one output).
#' @param batch_size Whole number: the most rows that `f` receives at a time. A batch is the least
#'   that goes to a worker or to a checkpoint, so lower it if `f` is slow. Each has its own random
#'   stream, so results depend on it. Before a first batch of over 1,000 rows, `f` is tried on 16
#'   to learn the size of its output.
#' @return `f`, with class `nsbi_vectorized`, to use as a simulator.
#' @examples
#' simulator <- vectorized(function(theta) theta + rnorm(length(theta), sd = 0.1))
#' dim(simulate_for_sbi(simulator, prior_normal(c(0, 0)), 1e5)$x)
#' @export
vectorized <- function(f, batch_size = 10000L) {
  ensure_class(f, "function", "a function of a matrix of parameters")
  batch_size <- ensure_count(batch_size)
  structure(rlang::as_closure(f), class = c("nsbi_vectorized", "function"), batch_size = batch_size)
}

#' Mark the form of a simulator's data. Unmarked, the shape of its results decides.
#' @param simulator Function.
#' @param form String: `"rows"`, `"sequences"` or `"sources"`.
#' @noRd
expect_form <- function(simulator, form) structure(rlang::as_closure(simulator), form = form)

#' Mark a simulator as one that takes labels, if a prior has any text
#' @param simulator Function.
#' @param prior A prior.
#' @noRd
expect_labels <- function(simulator, prior) {
  kinds <- parameter_kinds(prior)
  if (has_text(kinds)) structure(rlang::as_closure(simulator), kinds = kinds) else simulator
}

#' Validate a simulator and its further arguments
#' @param simulator,sim_args The arguments' values, of any type.
#' @noRd
ensure_simulator <- function(simulator, sim_args) {
  ensure_class(simulator, "function", "a function of the parameters")
  names <- rlang::names2(sim_args)
  if (!(is.list(sim_args) || is.null(sim_args)) || any(names == "") || anyDuplicated(names)) {
    abort_argument(sim_args, "a list with a different name on every element", "sim_args")
  }
  formals <- formal_names(simulator)
  unknown <- names[is.na(pmatch(names, formals))]
  if (length(unknown) > 0 && !"..." %in% formals) {
    abort("{.arg sim_args} has {.code {unknown}}, but the arguments of {.arg simulator} are
           {.code {formals}}.")
  }
}

#' Validate what is to happen when the simulator throws an error
#' @param on_error The argument's value, of any type.
#' @noRd
ensure_on_error <- function(on_error) {
  ensure_choice(on_error, c("stop", "drop"))
}

#' A job: all that a process needs in order to call a simulator, apart from the parameters
#' @param simulator Function.
#' @param theta Matrix of the parameters of all the runs.
#' @param covariates Character vector of the covariates' names, or `NULL`.
#' @param sim_args Named list.
#' @param on_error String.
#' @param key Integer: the seed of the calls' random streams.
#' @noRd
new_job <- function(simulator, theta, covariates, sim_args, on_error, key) {
  names <- colnames(theta)
  shared <- intersect(covariates, names(sim_args))
  if (length(shared) > 0) {
    abort("{.code {shared}} is in both {.arg sim_args} and {.arg covariates}.")
  }
  vectorized <- inherits(simulator, "nsbi_vectorized")
  list(
    simulator = simulator, sim_args = sim_args, vectorized = vectorized,
    param_names = names, n_runs = nrow(theta), n_parameters = ncol(theta), covariates = covariates,
    kinds = attr(simulator, "kinds"), timeout = attr(simulator, "timeout") %||% Inf,
    form = attr(simulator, "form") %||% NA, x_obs = attr(simulator, "x_obs"),
    batch_size = if (vectorized) attr(simulator, "batch_size") %||% 10000L else 1L,
    by_name = !vectorized && takes_by_name(simulator, names, sim_args),
    drop = on_error == "drop", strict = getOption("warn") >= 2, stream = key_stream(key)
  )
}

#' A function of row numbers that calls the simulator in the form that it takes
#' @param job List from `new_job()`.
#' @param theta Matrix of parameters, and then any covariates.
#' @noRd
simulator_caller <- function(job, theta) {
  names <- job$param_names
  sim_args <- job$sim_args
  own <- seq_len(job$n_parameters)
  covariates <- theta[, -own, drop = FALSE]
  if (ncol(covariates) > 0) theta <- name_columns(theta[, own, drop = FALSE], names)
  known <- lapply(seq_along(job$covariates), function(j) bquote(unname(covariates[rows, .(j)])))
  if (!is.null(job$kinds)) theta <- show_labels(theta, job$kinds, as.character)
  parameters <- if (job$vectorized) {
    list(quote(theta[rows, , drop = FALSE]))
  } else if (is.data.frame(theta)) {
    theta <- as.list(theta)
    values <- lapply(seq_along(theta), function(j) bquote(theta[[.(j)]][[rows]]))
    names(values) <- names
    whole <- if (length(values) == 1) values[[1]] else as.call(c(quote(list), values))
    if (job$by_name) values else list(whole)
  } else if (job$by_name) {
    stats::setNames(lapply(seq_along(names), function(j) bquote(theta[[rows, .(j)]])), names)
  } else {
    list(quote(theta[rows, ]))
  }
  extras <- lapply(names(sim_args), function(name) bquote(sim_args[[.(name)]]))
  named <- stats::setNames(c(known, extras), c(job$covariates, names(sim_args)))
  call <- as.call(c(quote(simulator), parameters, named))
  scope <- list2env(
    list(simulator = job$simulator, theta = theta, covariates = covariates, sim_args = sim_args)
  )
  rlang::new_function(formals(function(rows) NULL), call, scope)
}

#' Whether a simulator takes each parameter as its own argument
#' @param simulator Function.
#' @param names Character vector of parameter names, or `NULL`.
#' @param sim_args Named list.
#' @noRd
takes_by_name <- function(simulator, names, sim_args) {
  is_formal <- names %in% setdiff(formal_names(simulator), "...")
  by_name <- length(names) > 0 && all(is_formal)
  if (any(is_formal) && !by_name) {
    warn(c(
      "{.arg simulator} has an argument for {.code {names[is_formal]}} but none for
       {.code {names[!is_formal]}}, so it gets all parameters as one vector.",
      i = "Give it an argument for each parameter to receive them by name."
    ), "nsbi_simulator_warning")
  }
  shared <- intersect(names, names(sim_args))
  if (by_name && length(shared) > 0) {
    abort("{.arg sim_args} sets {.code {shared}}, which the prior also draws. Remove it from one.")
  }
  by_name
}

#' Add those of a fit's `sim_args` that are not given, and that the simulator takes
#' @param sim_args Named list.
#' @param fit A fit.
#' @param simulator Function.
#' @noRd
inherit_sim_args <- function(sim_args, fit, simulator) {
  formals <- formal_names(simulator)
  names <- setdiff(names(fit$sim_args), names(sim_args))
  c(sim_args, fit$sim_args[names["..." %in% formals | !is.na(pmatch(names, formals))]])
}
