local_test_seed(0)

kinds_of_run <- list(
  list(named_simulator, 3000),
  list(vectorized(noisy_copy, 70), 1000),
  list(function(theta) patchy(theta) * is.character(warning("rough")), 300, on_error = "drop"),
  list(function(a, b) if (a > 0) c(u = a, v = b) else c(v = b, u = a), 50),
  list(function(a, b) if (a < 0) NA else list(u = a, v = runif(1)), 50),
  list(function(theta) sort(theta), 4),
  list(function(theta) runif(1 + is.null(set.seed(1))), 2)
)
outcomes <- function() {
  local_reproducible_output()
  lapply(kinds_of_run, function(run) {
    evaluate_promise(do.call(simulate, run))[c("result", "warnings")]
  })
}
alone <- outcomes()
undisturbed <- simulate(noisy_copy, 200)
predictive <- function(fit = named_fit, simulator = named_simulator) {
  posterior_predictive(posterior(fit, c(1, 1)), simulator, 50, seed = test_seed())
}
predictive_alone <- predictive()

test_that("forked workers give the same results", {
  skip_on_os("windows")
  local_plan("multicore", workers = 2)
  expect_identical(outcomes(), alone)
  # Listing connections can crash a fork.
  lists_none <- function(theta) as.double(getOption("future.connections.onMisuse") == "ignore")
  expect_identical(c(simulate(lists_none, 2)$x), c(1, 1))
  expect_null(getOption("future.connections.onMisuse"))
})

local_plan("multisession", workers = 2)

test_that("workers give the same results and warnings, and leave the plan and stream alone", {
  plan <- future::plan()
  expect_identical(outcomes(), alone)
  expect_identical(predictive(), predictive_alone)
  expect_identical(future::plan(), plan)
  pids <- unique(c(simulate(function(theta) Sys.getpid())$x))
  expect_length(setdiff(pids, Sys.getpid()), 2)

  after <- function(code) withr::with_seed(test_seed(), list(code, runif(1)))[[2]]
  expect_identical(
    after(simulate(noisy_copy, seed = NULL)), after(draw_design(named_prior, 20))
  )
})

test_that("globals, methods and attached packages reach workers, also through sim_args", {
  withr::local_package("parallel")
  code <- quote({
    sbi_one <- 1
    sbi_two <- 2
    sbi_three <- 3
    sbi_four <- 4
    sbi_five <- 5
    sbi_helper <- function() sbi_one
    sbi_models <- list(first = function() sbi_two)
    length.sbi_thing <- function(x) sbi_five # nolint: object_name_linter.
    sbi_simulator <- local({
      sbi_one <- 10
      function(theta, steps, model, thing) {
        c(sbi_helper(), sbi_models$first(), steps$last(), eval(model[[2]]), length(thing), sbi_one,
          length(splitIndices(9, 3)))
      }
    })
    list(
      steps = list(last = function() sbi_three), model = ~sbi_four,
      thing = structure(1, class = "sbi_thing")
    )
  })
  sim_args <- eval(code, globalenv())
  withr::defer(rm(list = ls(globalenv(), pattern = "(^|\\.)sbi_"), envir = globalenv()))
  result <- simulate(globalenv()$sbi_simulator, 3000, sim_args = sim_args)
  expect_identical(unique(result$x), rbind(c(1, 2, 3, 4, 5, 10, 3)))
})

test_that("a worker holds on to a job, and says so if it has none", {
  withr::defer(rm("held", envir = the))
  job <- new_job(identity, cbind(0), NULL, list(), "stop", 1)
  task <- take_task(new_run(cbind(1:2), job), list(calls = 2, seconds = Inf, stride = 1L), 1)
  expect_false(work_on("a", task, list(id = "a", job = job))$was_held)
  again <- work_on("a", task)
  expect_true(again$was_held)
  expect_identical(again$chunk$x, cbind(c(1, 2)))
  expect_identical(work_on("b", task), list(was_held = FALSE))
})

test_that("one worker goes on while another is in a slow run", {
  # The first run lasts until the other worker has done the last.
  flag <- withr::local_tempfile()
  ends <- undisturbed$theta[c(1, 200), "a"]
  simulator <- function(a, b) {
    if (a == ends[2]) file.create(flag)
    for (wait in seq_len(if (a == ends[1]) 6000 else 0)) if (!file.exists(flag)) Sys.sleep(0.01)
    file.exists(flag)
  }
  expect_identical(simulate(simulator, 200)$x[1], 1)
})

test_that("a chunk that overruns gives its other rows back", {
  run <- new_run(cbind(1:9), list())
  task <- take_task(run, list(calls = 5, seconds = -1, stride = 1L), 1)
  job <- new_job(identity, cbind(0), NULL, list(), "stop", 1)
  run_chunk(job, task, function(chunk) finish_task(run, task, chunk))
  expect_identical(which(run$done), 1L)
  expect_equal(run$queue, list(c(2, 5), c(6, 9)))
})

test_that("slow runs go out singly, quick ones in bulk, and the last are shared", {
  calls <- function(per_call, left) {
    pace <- new_pace(2, 1)
    pace$started <- now() - 60
    record_pace(pace, list(theta = matrix(0, 100), seconds = 100 * per_call), 100 * per_call + 0.05)
    chunk_size(pace, list(c(1, left)))$calls
  }
  expect_identical(calls(2, 1e6), 1)
  expect_near(calls(0.01, 1e6), 260, 2)
  expect_near(calls(0.01, 100), 50, 2)

  pace <- new_pace(2, 1)
  record_pace(pace, list(theta = matrix(0, 1000), seconds = 0.01), 0.06)
  record_pace(pace, list(theta = matrix(0, 2), seconds = 1), 1.05)
  expect_identical(chunk_size(pace, list(c(1, 1000)))$calls, 2)
})

test_that("an error is that of the first bad run, and every finished run is kept", {
  folder <- local_folder()
  log <- withr::local_tempfile()
  bad <- undisturbed$theta[c(60, 110), "a"]
  simulator <- function(theta) {
    if (theta[["a"]] %in% bad) rlang::abort("no solution", "solver_error")
    cat("call\n", file = log, append = TRUE)
    noisy_copy(theta)
  }
  error <- expect_error(resume(simulator, 200, checkpoint = folder), class = "solver_error")
  expect_s3_class(error, "nsbi_sim_error")
  expect_identical(error$index, 60L)
  expect_identical(first_runs(last_simulations(), 59), first_runs(undisturbed, 59))
  expect_identical(nrow(last_simulations()$x), length(readLines(log)))
  expect_identical(resume(noisy_copy, 200, checkpoint = folder), undisturbed)
})

test_that("output of another length is blamed on the same run, and spoils no checkpoint", {
  for (row in c(2, 101)) {
    folder <- local_folder()
    simulator <- function(theta) {
      if (identical(theta, undisturbed$theta[1, ])) Sys.sleep(0.3)
      if (identical(theta, undisturbed$theta[row, ])) 1:3 else noisy_copy(theta)
    }
    error <- expect_error(resume(simulator, 200, checkpoint = folder), class = "nsbi_sim_error")
    expect_equal(error$index, row)
    expect_identical(first_runs(last_simulations(), row - 1), first_runs(undisturbed, row - 1))
    expect_identical(resume(noisy_copy, 200, checkpoint = folder), undisturbed)
  }
})

test_that("a global that the simulator assigns only sometimes reaches workers", {
  simulator <- eval(envir = globalenv(), quote({
    sbi_scale <- 3
    sbi_cache <- NULL
    function(theta) {
      if (theta[[1]] > 0) sbi_scale <- 2
      if (is.null(sbi_cache)) sbi_cache <<- 7
      c(sbi_scale, sbi_cache)
    }
  }))
  withr::defer(rm("sbi_scale", "sbi_cache", envir = globalenv()))
  result <- simulate(simulator, 3000)
  expect_identical(result$x, cbind(3 - (result$theta[, 1] > 0), 7))
})

test_that("mirai's workers give the same results", {
  skip_if_not_installed("future.mirai")
  local_plan(future.mirai::mirai_multisession, workers = 2)
  expect_identical(outcomes(), alone)
})
