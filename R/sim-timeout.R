# A run that outlasts `timeout` is missing. R can end its own code at that time. To end anything
# else, the process has to be stopped, which sim-losses.R does to a worker.

timed_out <- "timed out"

#' Mark a simulator with the time that one run may take
#' @param simulator Function, or a value that is to be refused later.
#' @param timeout The argument's value, of any type.
#' @noRd
limit_time <- function(simulator, timeout) {
  if (inherits(timeout, "difftime")) timeout <- as.double(timeout, units = "secs")
  if (is.finite(ensure_positive(timeout %||% Inf, NULL, "timeout")) && is.function(simulator)) {
    structure(rlang::as_closure(simulator), timeout = timeout)
  } else {
    simulator
  }
}

#' A function that ends with an error of class `nsbi_timeout` if it takes too long
#' @param invoke Function of row numbers.
#' @param timeout Number of seconds for each row.
#' @noRd
timed <- function(invoke, timeout) {
  if (is.infinite(timeout)) {
    return(invoke)
  }
  force(invoke)
  function(rows) {
    due <- now() + timeout * length(rows)
    # Also after a result, because the simulator may have caught R's error and made one up.
    ensure_in_time <- function(...) {
      setTimeLimit()
      if (now() > due) stop(errorCondition(timed_out, class = "nsbi_timeout"))
    }
    on.exit(setTimeLimit())
    # R counts whole milliseconds, and must not be early.
    setTimeLimit(elapsed = timeout * length(rows) + 0.01, transient = TRUE)
    value <- withCallingHandlers(invoke(rows), error = ensure_in_time)
    ensure_in_time()
    value
  }
}
