# The cost of the simulation path: its overhead, its speed-up on workers and its growth with n.
# Peak memory is read from /proc, so that part needs Linux.
library(neuralsbi, warn.conflicts = FALSE)

prior <- prior_normal(c(a = 0, b = 0))

#' The seconds that code takes
#' @param code An expression.
seconds <- function(code) system.time(code)[["elapsed"]]

#' Print the time that a call takes beyond that of a bare loop: the least of three tries each
#' @param label String.
#' @param simulator Function.
#' @param loop Function of a matrix of parameters, which calls the simulator on each row.
#' @param checkpoint Function that gives a new folder, or `NULL`.
overhead <- function(label, simulator, loop, checkpoint = function() NULL) {
  n <- 1e5
  theta <- sample_prior(prior, n)
  times <- replicate(3, c(
    seconds(loop(theta)),
    seconds(simulate_for_sbi(simulator, prior, n, checkpoint = checkpoint()))
  ))
  each <- 1e6 * apply(times, 1, min) / n
  cat(sprintf("%-26s loop %.1f us, ours %.1f us, overhead %.1f us\n", label, each[1], each[2],
              each[2] - each[1]))
}

by_vector <- function(theta) theta + rnorm(2)
by_name <- function(a, b) c(u = a, v = b) + rnorm(2)
vector_loop <- function(theta) {
  x <- matrix(0, nrow(theta), 2)
  for (i in seq_len(nrow(theta))) x[i, ] <- by_vector(theta[i, ])
}
name_loop <- function(theta) {
  x <- matrix(0, nrow(theta), 2)
  for (i in seq_len(nrow(theta))) x[i, ] <- by_name(theta[[i, 1]], theta[[i, 2]])
}
overhead("vector form", by_vector, vector_loop)
overhead("named form", by_name, name_loop)
overhead("named form, checkpoint", by_name, name_loop, tempfile)

#' Print the speed-up on two workers that have already started
#' @param label String.
#' @param simulator Function.
#' @param n Number of runs.
speed_up <- function(label, simulator, n) {
  future::plan("sequential")
  alone <- seconds(expected <- simulate_for_sbi(simulator, prior, n, seed = 1))
  future::plan("multisession", workers = 2)
  on.exit(future::plan("sequential"))
  simulate_for_sbi(by_name, prior, 2)
  shared <- seconds(result <- simulate_for_sbi(simulator, prior, n, seed = 1))
  stopifnot(identical(result, expected))
  cat(sprintf("%-26s %.2f s alone, %.2f s on two workers, %.2fx\n", label, alone, shared,
              alone / shared))
}

#' A simulator that computes for a while
#' @param duration Function of the parameters, which gives seconds of processor time.
busy <- function(duration) {
  function(theta) {
    spent <- function() sum(proc.time()[1:2])
    end <- spent() + duration(theta) - 1e-4
    while (spent() < end) sum(sqrt(1:2000))
    theta + rnorm(2)
  }
}
speed_up("10 ms a run", busy(function(theta) 0.01), 1000)
speed_up("2 ms, and 300 ms for 2%", busy(function(theta) if (theta[1] > 2) 0.3 else 0.002), 1000)

#' The seconds and the growth in peak memory, in MB, of a vectorised run in a new process
#' @param n Number of runs.
#' @param checkpoint String or `NULL`.
scaling <- function(n, checkpoint) {
  peak <- function() {
    as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE))) / 1e3
  }
  simulator <- neuralsbi::vectorized(function(theta) theta + rnorm(length(theta)))
  run <- function(n, ...) {
    neuralsbi::simulate_for_sbi(simulator, neuralsbi::prior_normal(c(0, 0)), n, ...)
  }
  run(10)
  before <- peak()
  c(system.time(run(n, checkpoint = checkpoint))[["elapsed"]], peak() - before)
}
for (is_saved in c(FALSE, TRUE)) {
  for (n in c(1e5, 1e6, 1e7)) {
    cost <- callr::r(scaling, list(n, if (is_saved) tempfile()))
    cat(sprintf(
      "%8.0f vectorised%-12s %.2f s (%.0f ns each), peak %.0f MB for a result of %.0f MB\n",
      n, if (is_saved) ", checkpoint" else "", cost[1], 1e9 * cost[1] / n, cost[2], 32 * n / 1e6
    ))
  }
}
