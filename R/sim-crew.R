# A crew is the workers of a future plan, and the clock that they run by. This is the only file that
# starts, asks or stops a future, so a test can put a simulated cluster in its place.

#' Whether the user has set a plan with workers. Without one, future is never loaded.
#' @noRd
has_workers <- function() {
  may_have_plan <- isNamespaceLoaded("future") || !is.null(getOption("future.plan")) ||
    nzchar(Sys.getenv("R_FUTURE_PLAN"))
  may_have_plan && !inherits(future::plan(), "sequential")
}

#' The workers of the current plan
#' @return A list:
#' * `size`: how many there are.
#' * `is_queued`: whether each task waits in a scheduler's queue.
#' * `keeps_jobs`: whether a worker that has had one task is there for the next.
#' * `folder`: one that they may share with this process.
#' * `start(call, globals, packages, label)`, which gives a handle.
#' * `ask(handle)`: `NULL` if it is under way, and else its value or a list of its `error`.
#' * `cancel(handle)`, `now()` and `sleep(seconds)`.
#' @noRd
future_crew <- function() {
  size <- future::nbrOfWorkers()
  is_queued <- inherits(future::plan(), "batchtools")
  list(
    size = if (is.finite(size)) size else 100, is_queued = is_queued,
    keeps_jobs = inherits(future::plan(), "cluster"),
    # Where future.batchtools keeps its own files, which every job has to see.
    folder = if (is_queued) {
      getOption("future.cache.path", Sys.getenv("R_FUTURE_CACHE_PATH", ".future"))
    } else {
      tempdir()
    },
    start = function(call, globals, packages, label) {
      # It may come upon a worker that was stopped, and warn of that.
      suppressWarnings(leaving_connections(future::future(
        call,
        substitute = FALSE, envir = globalenv(), globals = globals %||% FALSE, packages = packages,
        seed = NULL, label = label
      )))
    },
    ask = ask_future, cancel = cancel_future, now = now, sleep = Sys.sleep
  )
}

#' Start futures that do not take stock of R's connections
#'
#' R can crash as it lists one that some code has left open and forgotten.
#' @param code Expression.
#' @noRd
leaving_connections <- function(code) {
  rlang::with_options(code, future.connections.onMisuse = "ignore")
}

#' A future's value, a list of the `error` that lost it, or `NULL` if it is under way
#' @param future A future.
#' @noRd
ask_future <- function(future) {
  # The back ends warn of each lost worker. What comes of its runs is reported at the end.
  tryCatch(
    suppressWarnings(if (future::resolved(future)) future::value(future)),
    error = function(error) {
      if (inherits(future, "MulticoreFuture") && future$state == "running") release_fork(future)
      list(error = error)
    }
  )
}

#' Free the place of a fork that has died
#'
#' If the system still listed it when it was asked, future keeps it as running for good, and starts
#' no more. It lets go of one that was cancelled.
#' @inheritParams ask_future
#' @noRd
release_fork <- function(future) {
  future$result <- NULL
  cancel_future(future)
}

#' Stop a future, and free its worker
#' @inheritParams ask_future
#' @noRd
cancel_future <- function(future) {
  try(suppressWarnings(future::cancel(future)), silent = TRUE)
  ask_future(future)
}
