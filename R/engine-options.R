#' The settings that every engine call takes
#' @param threads A whole number, which is capped at the cores that this process may use.
#' @inheritParams choose_executor
#' @noRd
engine_options <- function(threads, backend = getOption("neuralsbi.backend"),
                           device = getOption("neuralsbi.device", "cpu")) {
  threads <- ensure_count(threads)
  # Counting them starts a process. It heeds affinity, cgroups, schedulers and R CMD check.
  if (is.null(the$cores)) the$cores <- unname(parallelly::availableCores())
  c(choose_executor(backend, device), list(
    threads = min(threads, the$cores),
    simd = ensure_flag(getOption("neuralsbi.simd", TRUE), "options(neuralsbi.simd)")
  ))
}

#' What the engine runs on
#'
#' Reports the vector instructions, threads, LibTorch and devices that this R session would use. It
#' loads LibTorch, if the package was built with it.
#'
#' @inheritParams npe
#' @return A list of class `nsbi_engine_info`:
#' * `kernels`, `vector_width`: the name of the native kernels, and the floats in each vector.
#' * `threads`: the number that a call would use.
#' * `libtorch`: its version, or `NA` if it cannot be used.
#' * `libtorch_problem`: why it cannot, or `NULL`.
#' * `cuda_graphs`: whether its executor was built with CUDA graphs, which make a GPU faster.
#' * `devices`: the numbers of `cpu`, `cuda` and `mps` devices.
#' * `backend`, `device`: those that the options select.
#' @seealso [backends]
#' @examples
#' engine_info()
#' @export
engine_info <- function(threads = getOption("neuralsbi.threads", 8)) {
  chosen <- engine_options(threads)
  torch <- load_torch()
  structure(class = "nsbi_engine_info", c(cpp_kernels(chosen), list(
    threads = chosen$threads, libtorch = torch$version %||% NA_character_,
    libtorch_problem = torch$problem, cuda_graphs = isTRUE(torch$cuda_graphs),
    devices = c(cpu = 1L, cuda = torch$cuda %||% 0L, mps = torch$mps %||% 0L),
    backend = if (is.null(chosen$torch)) "native" else "torch", device = chosen$device
  )))
}

#' @export
print.nsbi_engine_info <- function(x, ...) {
  found <- x$devices[x$devices > 0]
  print_fields("<nsbi_engine_info>", c(
    kernels = sprintf("%s, %d floats wide", x$kernels, x$vector_width),
    threads = x$threads,
    LibTorch = x$libtorch_problem %||% x$libtorch,
    devices = toString(paste(found, names(found))),
    default = paste(x$backend, "on", x$device)
  ))
  invisible(x)
}
