#' The settings that every engine call takes
#' @param threads A whole number, which is capped at the number of cores.
#' @noRd
engine_options <- function(threads) {
  threads <- check_count(threads)
  # Counting the cores starts a process.
  if (is.null(the$cores)) the$cores <- max(1, parallel::detectCores(), na.rm = TRUE)
  list(
    threads = min(threads, the$cores),
    simd = check_flag(getOption("neuralsbi.simd", TRUE), "options(neuralsbi.simd)")
  )
}

#' Check the device to compute on
#' @param device The argument's value, of any type.
#' @noRd
check_device <- function(device) {
  device <- check_choice(device, c("cpu", "cuda", "mps", "gpu", "auto"))
  if (device %in% c("cuda", "mps")) {
    abort(c(
      "{.arg device} is {.val {device}}, but the engine runs on the CPU only.",
      i = "Use {.code device = \"cpu\"}."
    ))
  }
}
