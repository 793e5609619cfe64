#' Run work that reports its progress through progressr
#' @param steps Number of steps in all.
#' @param label String shown beside the bar.
#' @param work Function of one argument: a function to call with the number of steps done.
#' @noRd
with_progress_bar <- function(steps, label, work) {
  setting <- progress_setting()
  show <- if (setting == "auto") interactive() else !isFALSE(setting)
  # Handlers can be listening only if progressr is loaded.
  if (isFALSE(setting) || !(show || isNamespaceLoaded("progressr"))) {
    return(work(function(done) NULL))
  }
  report <- function() {
    progress <- progressr::progressor(steps = steps, message = label)
    work(throttled(progress, label))
  }
  if (!show || (setting != "builtin" && isTRUE(progressr::handlers(global = NA)))) {
    return(report())
  }
  builtin <- progressr::handler_cli(
    format = "{cli::pb_status} {cli::pb_bar} {cli::pb_percent}", enable = TRUE
  )
  progressr::with_progress(
    report(),
    handlers = if (setting == "builtin") builtin else progressr::handlers(default = builtin),
    enable = TRUE, delay_stdout = FALSE, delay_conditions = character()
  )
}

#' The option `neuralsbi.progress`, validated
#' @noRd
progress_setting <- function() {
  setting <- getOption("neuralsbi.progress", "auto")
  if (rlang::is_bool(setting)) {
    return(setting)
  }
  ensure_choice(setting, c("auto", "builtin"), "options(neuralsbi.progress)")
}

#' Signal progress at most ten times a second, because each signal takes milliseconds
#' @param progress A progressor function.
#' @param label String shown beside the bar.
#' @noRd
throttled <- function(progress, label) {
  reported <- 0
  due <- 0
  function(done) {
    if (now() >= due) {
      progress(label, amount = done - reported)
      reported <<- done
      due <<- now() + 0.1
    }
  }
}

#' The time in seconds
#' @noRd
now <- function() {
  unclass(Sys.time())
}
