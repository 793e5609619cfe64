# The executor is the shared object that runs networks on LibTorch. `configure` leaves it in the
# installed package's folder `torch`, with a file `libraries` that names LibTorch's folder, and then
# says whether it has CUDA graphs. If a LibTorch was found and did not suit, the first line of the
# file `problem` says why.

#' A file that `configure` wrote, or `""`
#' @param name String.
#' @noRd
torch_file <- function(name) {
  system.file("torch", name, package = "neuralsbi")
}

#' The folder of the LibTorch that the executor was built with
#' @noRd
torch_folder <- function() {
  normalizePath(readLines(torch_file("libraries"), 1), mustWork = FALSE)
}

#' Whether loading LibTorch could find a GPU
#' @noRd
may_have_gpu <- function() {
  nzchar(torch_file("executor.so")) &&
    any(file.exists(file.path(torch_folder(), c("libtorch_cuda.so", "libtorch_cpu.dylib"))))
}

#' The folders of the copies of LibTorch in this process, where the system tells
#' @noRd
loaded_torch_folders <- function() {
  maps <- "/proc/self/maps"
  lines <- if (file.exists(maps)) readLines(maps)
  unique(dirname(sub("^[^/]*", "", grep("/libc10\\.so[.0-9]*$", lines, value = TRUE))))
}

#' Load the executor, once
#' @return A list: its `address`, LibTorch's `version`, the numbers of `cuda` and `mps` devices,
#'   and the flag `cuda_graphs`. Or the `problem`, which completes "but", and a cli template of the
#'   `remedy`.
#' @noRd
load_torch <- function() {
  # Every engine call comes here, so the usual case reads no file.
  if (!is.null(the$torch) && Sys.getpid() == the$process) {
    return(the$torch)
  }
  loaded <- if (is.null(the$torch)) loaded_torch_folders() else torch_folder()
  if (!nzchar(torch_file("executor.so"))) {
    torch_absent()
  } else if (length(loaded) > 0 && Sys.getpid() != the$process) {
    list(
      problem = "this process was forked from one with LibTorch, which would hang here",
      remedy = "Use workers that start afresh, as {.code future::plan(\"multisession\")} does."
    )
  } else if (!all(loaded == torch_folder())) {
    list(
      problem = paste("another LibTorch is already loaded, from", loaded[1]),
      remedy = "Restart R without it, or install neuralsbi again with {.envvar LIBTORCH_HOME} set to
                that copy's home."
    )
  } else {
    open_torch()
  }
}

#' Why there is no executor, as `load_torch()` gives it
#' @noRd
torch_absent <- function() {
  log <- torch_file("problem")
  reason <- if (nzchar(log)) paste0(" (", readLines(log, 1), ")")
  list(
    problem = paste0("neuralsbi was installed without LibTorch", reason),
    remedy = "On Linux or macOS, get it with {.code apt install libtorch-dev libopenblas0} or
              {.code torch::install_torch()}, or set {.envvar LIBTORCH_HOME} to its folder. Then
              install neuralsbi again. See {.help neuralsbi::backends}."
  )
}

#' Load the executor's shared object, as `load_torch()` gives it
#' @noRd
open_torch <- function() {
  library <- tryCatch(dyn.load(torch_file("executor.so")), error = identity)
  if (inherits(library, "error")) {
    return(list(
      problem = paste0("LibTorch no longer loads (", conditionMessage(library), ")"),
      remedy = "If it was moved or upgraded, install neuralsbi again."
    ))
  }
  address <- getNativeSymbolInfo("nsbi_torch_library", library)$address
  the$process <- Sys.getpid()
  cuda_graphs <- "CUDA graphs" %in% readLines(torch_file("libraries"))
  the$torch <- c(list(address = address, cuda_graphs = cuda_graphs), cpp_torch(address))
}
