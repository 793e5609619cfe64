local_test_seed(0)

undisturbed <- simulate(noisy_copy, 60)

test_that("a process killed at 20 random moments resumes to the same result", {
  skip_on_os("windows")
  local_test_seed()
  for (kill in 1:20) {
    folder <- local_folder()
    reached <- withr::local_tempfile()
    # The kill follows a random call by a random time, and so lands in writes too.
    moment <- base::sample(3:50, 1)
    simulator <- counted(function(theta, call) {
      if (call == moment) file.create(reached)
      if (call == 60) Sys.sleep(600)
      slow_copy(theta)
    })
    job <- parallel::mcparallel(simulate(simulator, 60, checkpoint = folder))
    while (!file.exists(reached) && is.null(parallel::mccollect(job, FALSE, 0.001))) next
    Sys.sleep(runif(1, 0, 0.01))
    system2("kill", c("-KILL", job$pid))
    expect_warning(parallel::mccollect(job), "did not deliver")

    rest <- counted()
    expect_identical(unchecked(resume(rest, 60, checkpoint = folder)), undisturbed)
    expect_lt(calls_of(rest), 60)
  }
})

test_that("a file cut short is done again, and a draft left behind is ignored", {
  folder <- local_folder()
  dir.create(folder)
  writeLines("half a manifest", file.path(folder, ".draft-1"))
  simulate(noisy_copy, 60, checkpoint = folder)
  damages <- list(cut_short, file.create, function(file) saveRDS("other", file), unlink)
  for (damage in damages) {
    for (pick in list(utils::tail, utils::head)) {
      file <- pick(Filter(function(file) is.list(read_record(file, "x")), run_files(folder)), 1)
      lost <- nrow(readRDS(file)$theta)
      damage(file)
      rest <- counted()
      expect_identical(unchecked(resume(rest, 60, checkpoint = folder)), undisturbed)
      expect_equal(calls_of(rest), lost)
    }
  }
})

test_that("a failed write loses nothing", {
  # The folder goes away at call 5, as a network drive might, and may come back.
  unplugging <- function(folder, back_at) {
    counted(function(theta, call) {
      if (call == 5) file.rename(folder, paste0(folder, "-away"))
      if (call == back_at) file.rename(paste0(folder, "-away"), folder)
      noisy_copy(theta)
    })
  }
  folder <- local_folder()
  expect_message(
    result <- simulate(unplugging(folder, 50), 60, checkpoint = folder), "Cannot write"
  )
  expect_identical(result, undisturbed)
  expect_identical(unchecked(resume(never_called, 60, checkpoint = folder)), undisturbed)

  folder <- local_folder()
  expect_warning(
    result <- resume(unplugging(folder, Inf), 60, checkpoint = folder),
    "lacks 5. of the runs", class = "nsbi_checkpoint_warning"
  )
  expect_identical(result, undisturbed)
  file.rename(paste0(folder, "-away"), folder)
  expect_identical(resume(noisy_copy, 60, checkpoint = folder), undisturbed)
})

test_that("two processes on one folder, with no seed, get the same runs", {
  skip_on_os("windows")
  folder <- local_folder()
  jobs <- lapply(c(60, 45), function(n) {
    parallel::mcparallel(resume(slow_copy, n, seed = NULL, checkpoint = folder))
  })
  results <- parallel::mccollect(jobs)
  expect_identical(results[[2]], first_runs(results[[1]], 45))
  saved <- unchecked(resume(never_called, 60, seed = NULL, checkpoint = folder))
  expect_identical(saved, results[[1]])
})

test_that("of two writers that must not replace a file, the first wins", {
  file <- withr::local_tempfile()
  for (writer in 1:2) save_whole(writer, file, replace = FALSE)
  expect_identical(readRDS(file), 1L)
})
