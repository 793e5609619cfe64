#' Backends and devices
#'
#' Two executors run the same networks. The `"native"` one is always there, and is the quicker on a
#' CPU for networks of the usual size. The `"torch"` one runs them on LibTorch, which suits wide
#' networks, large batches and long series on a GPU. Either gives the same plain list, which
#' samples, saves and exports to Stan on a machine without LibTorch.
#'
#' @section Choosing:
#' The fitting functions and [c2st()] take `backend` and `device`. Their defaults are the options
#' `neuralsbi.backend` and `neuralsbi.device`, which also govern draws, densities and MCMC.
#'
#' | `device` | Runs on |
#' |---|---|
#' | `"cpu"` | the CPU, natively unless `backend = "torch"` |
#' | `"cuda"` | LibTorch's current NVIDIA card |
#' | `"mps"` | an Apple GPU |
#' | `"gpu"` | either of those, or else as `"cpu"` |
#' | `"auto"` | as `"cpu"`, but training moves to a GPU if a few timed steps are quicker there |
#'
#' A seed gives both executors the same initial weights, batches and training noise, but not the
#' same draws. They round differently, so their fits drift apart, and LibTorch's rounding may
#' depend on `threads`.
#'
#' `tools/test-torch cuda` in the package's repository checks every op and network against the
#' native executor, and passes on an NVIDIA H200. **The MPS path has not been run.**
#'
#' @section Getting LibTorch:
#' The executor is built when neuralsbi is installed, on Linux or macOS. So get LibTorch first, and
#' then install neuralsbi again. These places are tried in turn:
#' 1. The folder that the environment variable `LIBTORCH_HOME` names, which holds `include` and
#'    `lib`. It may be a download from pytorch.org, a conda environment, or the `torch` folder of
#'    PyTorch. No other place is then tried, and `LIBTORCH_HOME=none` builds without LibTorch.
#' 2. The R package torch, after `torch::install_torch()`.
#' 3. The system, as after `apt install libtorch-dev libopenblas0`. Without OpenBLAS, Debian's
#'    LibTorch is several times as slow.
#'
#' Versions 1.13, 2.5, 2.11 and 2.14 have been run. CUDA graphs, which save the cost of launching
#' each kernel, need CUDA's headers: from `CUDA_HOME`, conda, pip, or a package such as cuda12.8.
#' [engine_info()] tells what was found, or why not.
#'
#' @section Limits:
#' LibTorch hangs in a process forked from one that has loaded it, and two copies of it cannot share
#' a process. Both are refused with an error of class `nsbi_backend_error`. Use
#' `future::plan("multisession")` to fit in parallel. A second copy can be seen only on Linux, and
#' only if it was loaded first, so load the package torch or PyTorch before using this backend.
#'
#' @examples
#' backend <- if (is.na(engine_info()$libtorch)) "native" else "torch"
#' fit <- npe(prior_normal(0), function(theta) rnorm(1, theta), max_epochs = 5, backend = backend)
#' fit[c("backend", "device")]
#' @name backends
NULL

#' Validate `backend` and `device`, and choose what runs the networks
#' @param backend,device The arguments' values, of any type.
#' @return A list of what the engine reads: `torch`, which is the executor's address or `NULL`, the
#'   `device`, the flag `races` (time a few steps here and natively, and train on the quicker), and
#'   the function to call `on_failure`.
#' @noRd
choose_executor <- function(backend, device) {
  if (!is.null(backend)) backend <- ensure_choice(backend, c("native", "torch"))
  asked <- ensure_choice(device, c("cpu", "cuda", "mps", "gpu", "auto"))
  is_native <- identical(backend, "native")
  device <- if (!asked %in% c("gpu", "auto")) asked else if (is_native) "cpu" else best_device()
  if (device == "cpu" && !identical(backend, "torch")) {
    return(list(torch = NULL, device = device, races = FALSE))
  }
  if (is_native) {
    abort("{.arg device} is {.val {device}}, but the native {.arg backend} runs on the CPU only.
           Leave out one of them.")
  }
  list(
    torch = torch_for(device)$address, device = device,
    races = asked == "auto" && device != "cpu", on_failure = abort_device
  )
}

#' A GPU if there is one that can be used, and otherwise the CPU
#' @noRd
best_device <- function() {
  torch <- if (may_have_gpu()) load_torch()
  names(which(c(cuda = torch$cuda, mps = torch$mps, cpu = 1) > 0))[1]
}

#' The LibTorch executor, if it can run on a device
#' @param device String.
#' @noRd
torch_for <- function(device) {
  torch <- load_torch()
  refuse <- function(found, remedy) {
    asked <- ifelse(device == "cpu", "`backend` is {.val torch}", "`device` is {.val {device}}")
    abort(
      c(paste0(asked, ", but {found}."), i = remedy,
        i = "Or leave out {.arg backend} and {.arg device}, to run natively on the CPU."),
      c("nsbi_backend_error", "nsbi_input_error")
    )
  }
  if (!is.null(torch$problem)) refuse(torch$problem, torch$remedy)
  if (device != "cpu" && torch[[device]] == 0) {
    refuse(
      paste("LibTorch", torch$version, "finds no such device"),
      "Check the driver, and install neuralsbi again with {.envvar LIBTORCH_HOME} set to a build of
       LibTorch for that device."
    )
  }
  torch
}

#' Report an error from LibTorch
#' @param reason String.
#' @noRd
abort_device <- function(reason) {
  abort(c(
    "LibTorch failed: {reason}",
    i = "If it ran out of memory, lower {.arg batch_size} or {.arg hidden}."
  ), "nsbi_backend_error")
}
