local_test_seed(0)

test_that("a changed global, helper or closure is refused, and the same script resumes", {
  withr::defer(rm("shift", "blur", envir = globalenv()))
  script <- function(shift = 0, sd = 1, scale = 1, as = identity) {
    assign("shift", shift, globalenv())
    assign("blur", eval(bquote(function(x) x + rnorm(length(x), sd = .(sd))), globalenv()),
           globalenv())
    make <- rlang::set_env(function(scale) function(theta) scale * blur(theta) + shift, globalenv())
    resume(as(make(scale)), 250, checkpoint = folder)
  }
  for (as in list(identity, function(f) vectorized(f, 100))) {
    folder <- local_folder()
    first <- script(as = as)
    expect_refused(script(shift = 1e-7, as = as), folder, "`shift`\\s+has\\s+changed")
    expect_refused(script(sd = 2, as = as), folder, "`blur`\\s+has\\s+changed")
    expect_refused(script(scale = 2, as = as), folder, "`scale`\\s+has\\s+changed")
    expect_identical(script(as = as), first)
    expect_identical(script(scale = 1 + 1e-14, as = as), first)
  }
})

test_that("a change to a few runs is refused, and a repair resumes after a few replays", {
  folder <- local_folder()
  whole <- simulate(noisy_copy, 1000)
  expect_error(simulate(failing_at(901), 1000, checkpoint = folder), "Simulation 901")
  rare <- list(
    function(theta) if (theta[["b"]] > 2.5) NA else noisy_copy(theta),
    function(theta) pmin(noisy_copy(theta), 3.5),
    function(theta) noisy_copy(theta) * (abs(theta[["a"]]) > 0.1)
  )
  for (simulator in rare) {
    expect_refused(resume(simulator, 1000, checkpoint = folder), folder, "another\\s+result")
  }
  expect_refused(resume(never_called, 1000, checkpoint = folder), folder, "fails")
  mended <- counted()
  expect_identical(resume(mended, 1000, checkpoint = folder), whole)
  expect_lt(calls_of(mended), 100 + 110)
})

test_that("a changed file or series is found by replays", {
  folder <- local_folder()
  file <- withr::local_tempfile(lines = "1")
  series <- function(theta) cbind(rnorm(5), scan(file, quiet = TRUE))
  first <- simulate(series, checkpoint = folder)
  expect_identical(resume(series, checkpoint = folder), first)
  writeLines("2", file)
  expect_refused(resume(series, checkpoint = folder), folder, "another\\s+result")
})

test_that("a mended simulator gets another try at dropped errors", {
  folder <- local_folder()
  fragile <- function(theta) if (theta[["a"]] > 0) stop("bug") else noisy_copy(theta)
  suppressWarnings(simulate(fragile, on_error = "drop", checkpoint = folder))
  expect_identical(resume(noisy_copy, on_error = "drop", checkpoint = folder), simulate(noisy_copy))
})

test_that("a simulator with randomness of its own goes by its fingerprints", {
  folder <- local_folder()
  calls <- 0
  cache <- new.env()
  external <- function(size) {
    scratch <- tempfile()
    started <- Sys.time()
    function(theta) {
      list(scratch, started, assign("last", calls, cache))
      size * ((calls <<- calls + 1) %% 25 == 1) # mostly the same, as a rare event is
    }
  }
  first <- simulate(external(1), checkpoint = folder)
  expect_message(again <- simulate(external(1), checkpoint = folder), "fingerprints")
  expect_identical(again, first)
  expect_refused(resume(external(2), checkpoint = folder), folder, "`size`\\s+has\\s+changed")
})

test_that("slow runs go by fingerprints, with no replay", {
  folder <- local_folder()
  scaled <- function(by) counted(function(theta, ...) by * theta)
  first <- simulate(scaled(1), checkpoint = folder)
  for (file in run_files(folder)) {
    save_whole(utils::modifyList(readRDS(file), list(seconds = 3600)), file)
  }
  simulator <- scaled(1)
  expect_message(again <- simulate(simulator, checkpoint = folder), "fingerprints.*slow")
  expect_identical(again, first)
  expect_identical(calls_of(simulator), 0)
  expect_refused(resume(scaled(2), checkpoint = folder), folder, "`by`\\s+has\\s+changed")
})

test_that("rounds are refused under other settings, or with another simulator", {
  folder <- local_folder()
  rounds <- function(simulator = named_simulator, n = 200, ...) {
    suppressMessages(npe_sequential(
      named_prior, simulator, c(1, 0), n_simulations = n, density_estimator = "linear_gaussian",
      n_truncation_samples = 1000, seed = test_seed(), checkpoint = folder, ...
    ))
  }
  rounds(n_rounds = 1, epsilon = 0.1) # which no run depends on yet
  first <- rounds()
  expect_refused(rounds(epsilon = 0.1), folder, "`epsilon`")
  expect_refused(rounds(function(a, b) c(u = a, v = b), 300), folder, "another\\s+result")
  expect_identical(rounds(verbose = TRUE, max_proposal_batches = 500)$de, first$de)
})
