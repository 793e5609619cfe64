simulate <- function(simulator, n = 20, prior = named_prior, seed = test_seed(), ...) {
  simulate_for_sbi(simulator, prior, n, seed = seed, ...)
}

noisy_copy <- function(theta, ...) theta + rnorm(length(theta))

slow_copy <- function(theta, ...) {
  Sys.sleep(0.001)
  noisy_copy(theta)
}

# As `noisy_copy`, but with an error for a large `a` and NA for a large `b`.
patchy <- function(theta) {
  if (theta[["a"]] > 1) stop("{a} is too large")
  if (theta[["b"]] > 1) NA else noisy_copy(theta)
}

# A simulator that counts its calls, and tells `f` the number of each.
counted <- function(f = noisy_copy) {
  calls <- 0
  function(theta, ...) {
    calls <<- calls + 1
    f(theta, calls)
  }
}

calls_of <- function(simulator) environment(simulator)$calls

# Evaluate code without replays, so that each call of a simulator is a run that was not saved.
unchecked <- function(code) withr::with_options(list(neuralsbi.check_simulator = FALSE), code)

# As `noisy_copy`, until it throws an error at one call.
failing_at <- function(last) {
  counted(function(theta, call) if (call == last) stop("out of luck") else noisy_copy(theta))
}

first_runs <- function(simulations, n) {
  plain_simulations(new_simulations(head_rows(simulations$theta, n), head_rows(simulations$x, n)))
}

resume <- function(...) suppressMessages(simulate(...))

local_folder <- function(env = parent.frame()) {
  folder <- tempfile()
  withr::defer(unlink(folder, recursive = TRUE), env)
  folder
}

run_files <- function(folder) list.files(folder, "-runs-", full.names = TRUE)

cut_short <- function(file) writeBin(readBin(file, "raw", file.size(file) %/% 2), file)

# The code must be refused, and leave every file of the folder as it was.
expect_refused <- function(code, folder, regexp) {
  contents <- function() {
    files <- list.files(folder, all.files = TRUE, full.names = TRUE, no.. = TRUE)
    Map(readBin, files, "raw", file.size(files))
  }
  before <- contents()
  expect_error(code, regexp, class = "nsbi_checkpoint_error")
  expect_identical(contents(), before)
}
