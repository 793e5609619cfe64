#' Declare that a simulator takes many sets of parameters at once
#'
#' @param f Function of a matrix with one set of parameters a row, which returns a matrix or data
#'   frame with one row of outputs for each (or a vector, for one output). It receives up to 10,000
#'   rows at a time.
#' @return `f`, with class `nsbi_vectorized`, to use as a simulator.
#' @examples
#' simulator <- vectorized(function(theta) theta + rnorm(length(theta), sd = 0.1))
#' dim(simulate_for_sbi(simulator, prior_normal(c(0, 0)), 1e5)$x)
#' @export
vectorized <- function(f) {
  check_class(f, "function", "a function of a matrix of parameters")
  structure(rlang::as_closure(f), class = c("nsbi_vectorized", "function"))
}

#' Check a simulator and its further arguments
#' @param simulator,sim_args The arguments' values, of any type.
#' @noRd
check_simulator <- function(simulator, sim_args) {
  check_class(simulator, "function", "a function of the parameters")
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

#' The names of a function's arguments
#' @param f Function, which may be primitive.
#' @noRd
formal_names <- function(f) {
  as.character(names(formals(args(f) %||% function(...) NULL)))
}

#' A function of row numbers that calls the simulator in the form that it takes
#' @param simulator Function.
#' @param theta Matrix of parameters.
#' @param sim_args Named list.
#' @noRd
simulator_caller <- function(simulator, theta, sim_args) {
  names <- colnames(theta)
  parameters <- if (inherits(simulator, "nsbi_vectorized")) {
    list(quote(theta[rows, , drop = FALSE]))
  } else if (takes_by_name(simulator, names, sim_args)) {
    stats::setNames(lapply(seq_along(names), function(j) bquote(theta[[rows, .(j)]])), names)
  } else {
    list(quote(theta[rows, ]))
  }
  extras <- lapply(names(sim_args), function(name) bquote(sim_args[[.(name)]]))
  call <- as.call(c(quote(simulator), parameters, stats::setNames(extras, names(sim_args))))
  rlang::new_function(formals(function(rows) NULL), call, environment())
}

#' Whether a simulator takes each parameter as its own argument
#' @param simulator Function.
#' @param names Character vector of parameter names, or `NULL`.
#' @param sim_args Named list.
#' @noRd
takes_by_name <- function(simulator, names, sim_args) {
  is_formal <- names %in% setdiff(formal_names(simulator), "...")
  if (!any(is_formal)) {
    return(FALSE)
  }
  if (!all(is_formal)) {
    warn(c(
      "{.arg simulator} has an argument for {.code {names[is_formal]}} but none for
       {.code {names[!is_formal]}}, so it gets all parameters as one vector.",
      i = "Give it an argument for each parameter to receive them by name."
    ), "nsbi_simulator_warning")
    return(FALSE)
  }
  shared <- intersect(names, names(sim_args))
  if (length(shared) > 0) {
    abort("{.arg sim_args} sets {.code {shared}}, which the prior also draws. Remove it from one.")
  }
  TRUE
}
