local_test_seed(0)

test_that("a slow queue gets one job a worker, and is asked little", {
  for (case in list(c(300, 1), c(1800, 1), c(300, 600))) {
    found <- on_virtual_cluster(30 * 500 / sqrt(case[2]), 30, case[1], case[2])
    expect_true(found$is_whole)
    expect_identical(found$jobs, 30L)
    expect_lt(found$ratio, 1.1)
    expect_gte(min(diff(found$idle_asks)), 5)
    expect_lt(length(found$idle_asks), found$time / 30)
  }
})

test_that("jobs that vanish from the queue are found, and their runs go out again", {
  found <- on_virtual_cluster(5000, 10, 300, 1, lost = c(2, 7))
  expect_true(found$is_whole)
  expect_gt(found$jobs, 11)
  expect_lt(found$ratio, 2.5)
})

test_that("once runs are known to be quick, no job is nearly all wait", {
  expect_lt(on_virtual_cluster(2000, 200, 20, 0.001)$jobs, 30)
})

# tools/slurm starts one.
local_slurm <- function(env = parent.frame()) {
  skip_if_not(nzchar(Sys.getenv("NEURALSBI_SLURM")), "there is no Slurm")
  withr::local_dir(withr::local_tempdir(.local_envir = env), .local_envir = env)
  local_plan(future.batchtools::batchtools_slurm, workers = 3, env = env)
}
queued_jobs <- function() system2("squeue", c("-h", "-t", "pending,running", "-o", "%i"), TRUE)

test_that("on Slurm, a job that is cancelled midway keeps its saved runs and changes no result", {
  expected <- simulate(noisy_copy, 2000)
  local_slurm()
  rows <- expected$theta[c(1, 600), "a"]
  simulator <- function(theta, log) {
    row <- match(theta[["a"]], rows)
    # Longer than a job goes between saves.
    if (row %in% 1) cat("first run\n", Sys.sleep(2.1), file = log, append = TRUE)
    if (row %in% 2 && dir.create(paste0(log, "-cancelled"), FALSE)) {
      system2("scancel", Sys.getenv("SLURM_JOB_ID"))
      Sys.sleep(60)
    }
    theta + rnorm(length(theta))
  }
  log <- file.path(getwd(), "log")
  found <- resume(simulator, 2000, sim_args = list(log = log), checkpoint = "runs")
  expect_identical(found[names(expected)], expected[names(expected)])
  expect_true(dir.exists(paste0(log, "-cancelled")))
  expect_length(readLines(log), 1)
  expect_identical(read_checkpoint("runs")$x, expected$x)
  expect_length(list.dirs("runs", recursive = FALSE), 0)
})

test_that("on Slurm, Ctrl-C and an error leave the queue empty", {
  local_slurm()
  sender <- Sys.getpid()
  stops <- list(
    interrupt = function() tools::pskill(sender, tools::SIGINT), error = function() stop("broken")
  )
  for (kind in names(stops)) {
    flag <- file.path(getwd(), kind)
    stop_all <- stops[[kind]]
    simulator <- function(theta) {
      # The second job to start does it, so that others are under way.
      if (!dir.create(flag, FALSE) && dir.create(file.path(flag, "second"), FALSE)) stop_all()
      Sys.sleep(120)
    }
    ended <- rlang::catch_cnd(suppressMessages(simulate(simulator, 30)), c("interrupt", "error"))
    expect_s3_class(ended, kind)
    expect_length(queued_jobs(), 0)
  }
})
