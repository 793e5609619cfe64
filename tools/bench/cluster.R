# A scheduler's queue on a virtual clock, and training on images that stay in a checkpoint.
# Peak memory is read from /proc, so that part needs Linux.
#
#   Rscript tools/bench/cluster.R queue
#   Rscript tools/bench/cluster.R stored [gigabytes]
library(neuralsbi, warn.conflicts = FALSE)
arguments <- commandArgs(TRUE)

#' Print the time of 200 workers beside that of one job a worker
queue <- function() {
  helpers <- new.env(parent = asNamespace("neuralsbi"))
  sys.source("tests/testthat/helper-cluster.R", helpers)
  cat("| Runs | Seconds each | Minutes in the queue | Jobs | Ratio | Questions in vain |\n")
  for (case in list(c(1e5, 1), c(1e5, 10), c(2000, 600))) {
    for (wait in c(5, 30)) {
      found <- helpers$on_virtual_cluster(case[1], 200, 60 * wait, case[2])
      cat(sprintf(
        "| %.0f | %.0f | %.0f | %d | %.2f | %d in %.0f s |\n", case[1], case[2], wait, found$jobs,
        found$ratio, length(found$idle_asks), found$time
      ))
    }
  }
}

#' Print the memory that a pass over stored images takes, and its speed beside one from memory
#' @param gigabytes Number.
stored <- function(gigabytes) {
  prior <- prior_normal(c(mu = 0))
  noise <- rnorm(1e6)
  # Stretches of one sample, so that the time goes to training.
  simulator <- function(mu) matrix(mu + noise[sample.int(9e5, 1) + 1:1024], 32)
  seconds <- function(runs, epochs) {
    system.time(npe(
      prior, simulations = runs, embedding_net = embedding_image(), max_epochs = epochs, threads = 1
    ))[["user.self"]]
  }
  folder <- tempfile()
  on.exit(unlink(folder, recursive = TRUE))
  options(neuralsbi.memory = min(2e9, gigabytes * 5e8))
  n <- round(gigabytes * 1e9 / 8192)
  runs <- simulate_for_sbi(simulator, prior, n, checkpoint = folder)
  from_disk <- seconds(runs, 1) / n
  peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
  runs <- simulate_for_sbi(simulator, prior, 10000)
  from_memory <- (seconds(runs, 6) - seconds(runs, 1)) / 5 / 9000
  cat(sprintf(
    "%g GB: %s; %.0f us an image from the folder, %.0f from memory: %.0f%% of the speed\n",
    gigabytes, gsub("\\s+", " ", peak), 1e6 * from_disk, 1e6 * from_memory,
    100 * from_memory / from_disk
  ))
}

if (identical(arguments[1], "queue")) queue() else stored(as.double(c(arguments[-1], 8)[1]))
