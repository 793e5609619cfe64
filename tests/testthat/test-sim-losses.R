local_test_seed(0)
skip_on_os("windows")

undisturbed <- simulate(noisy_copy, 400)
die <- function() tools::pskill(Sys.getpid(), tools::SIGKILL)
without <- function(rows) take_rows(undisturbed[c("theta", "x")], -rows)
expect_missing <- function(code, rows, cause) {
  expect_warning(found <- code, cause, class = "nsbi_missing_simulations")
  expect_identical(found$missing_theta, undisturbed$theta[rows, , drop = FALSE])
  expect_identical(found$n_dropped, 0L)
  expect_identical(found[c("theta", "x")], without(rows))
  found
}
at_rows <- function(rows, act) {
  values <- undisturbed$theta[rows, "a"]
  function(theta) {
    if (theta[["a"]] %in% values) act(theta[["a"]])
    noisy_copy(theta)
  }
}

test_that("R code that outlasts its timeout costs one run, even if it catches the error", {
  withr::local_options(parallelly.fork.enable = FALSE)
  spin <- function(a) try(repeat NULL, silent = TRUE)
  expect_missing(simulate(at_rows(c(3, 300), spin), 400, timeout = 0.5), c(3, 300), "2 timed out")
})

test_that("code that R cannot interrupt is stopped, with no plan set", {
  hang <- function(a) Sys.sleep(600)
  expect_missing(simulate(at_rows(7, hang), 400, timeout = 0.5), 7, "1 timed out")
  expect_false(has_workers())
})

test_that("a timeout must be a time", {
  for (bad in list(0, -1, NA, "5", c(1, 2))) {
    expect_input_error(simulate(noisy_copy, timeout = bad), "`timeout`")
  }
  expect_identical(attr(limit_time(noisy_copy, as.difftime(2, units = "mins")), "timeout"), 120)
})

local_plan("multicore", workers = 2)

test_that("twenty workers killed at random moments lose no run", {
  folder <- local_folder()
  once <- function(a) if (is_first_time(folder, a)) die()
  expect_identical(simulate(at_rows(sample.int(400, 20), once), 400), undisturbed)
  expect_length(list.files(folder), 20)
})

test_that("a run that always kills its worker is isolated, saved as missing, and tried again", {
  folder <- local_folder()
  fatal <- at_rows(c(1, 250), function(a) die())
  found <- expect_missing(resume(fatal, 400, checkpoint = folder), c(1, 250), "2 killed")
  expect_identical(read_checkpoint(folder), found)
  expect_output(print(found), "missing: +2")
  expect_identical(resume(noisy_copy, 400, checkpoint = folder), undisturbed)
  expect_identical(read_checkpoint(folder), undisturbed)
})

test_that("a fork that crashes or quits leaves the files in tempdir()", {
  sigsegv <- 11
  for (end in list(function() tools::pskill(Sys.getpid(), sigsegv), function() quit("no"))) {
    folder <- local_folder()
    once <- function(a) if (is_first_time(folder, a)) end()
    expect_identical(simulate(at_rows(200, once), 400), undisturbed)
    expect_length(list.files(folder), 1)
  }
})

test_that("it is isolated where workers see no mailbox, and within a batch", {
  theta <- cbind(as.double(1:40))
  job <- new_job(vectorized(function(theta) if (13 %in% theta) die() else theta, 8), theta, NULL,
                 list(), "stop", 1)
  run <- new_run(theta, job)
  run_on_workers(run, job, identity, replace(future_crew(), "folder", NULL))
  expect_identical(run_result(run)$missing_theta, cbind(13))
  expect_identical(run_result(run)$x, theta[-13, , drop = FALSE])
})

test_that("a simulator that kills every worker stops the call", {
  expect_error(simulate(function(theta) die(), 400), "Worker after", class = "nsbi_sim_error")
})

test_that("a cluster's dead and hung workers are replaced", {
  local_plan("multisession", workers = 2)
  folder <- local_folder()
  rows <- undisturbed$theta[c(50, 390), "a"]
  act <- function(a) if (a == rows[1]) Sys.sleep(600) else if (is_first_time(folder, a)) die()
  expect_missing(simulate(at_rows(c(50, 390), act), 400, timeout = 0.5), 50, "1 timed out")
  expect_length(list.files(folder), 1)
  expect_identical(simulate(noisy_copy, 400), undisturbed)
})
