#' Have a crash end this process at once, with none of R's tidying up
#' @noRd
engine_crash_plainly <- function() cpp_crash_plainly()
