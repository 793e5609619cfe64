local_test_seed(0)

# Runs `work` in a new R process, presses Ctrl-C once it has started, and returns the number of
# simulations that can then be recovered, followed by the result of `after`.
recovered_after_interrupt <- function(work, after = function() NULL) {
  started <- withr::local_tempfile()
  process <- callr::r_bg(
    function(work, after, started) {
      tryCatch(work(function() file.create(started)), interrupt = function(interrupt) {
        c(NROW(neuralsbi::last_simulations()$x), after())
      })
    },
    list(rlang::set_env(work, globalenv()), rlang::set_env(after, globalenv()), started)
  )
  withr::defer(process$kill())
  while (process$is_alive() && !file.exists(started)) Sys.sleep(0.05)
  Sys.sleep(1)
  process$interrupt()
  # Where forks have been made too, wait() can return before the process ends.
  deadline <- Sys.time() + 30
  while (process$is_alive() && Sys.time() < deadline) Sys.sleep(0.05)
  process$get_result()
}

test_that("Ctrl-C during simulation keeps the finished runs", {
  skip_on_os("windows")
  recovered <- recovered_after_interrupt(function(start) {
    calls <- 0
    simulator <- function(theta) {
      calls <<- calls + 1
      if (calls == 50 && start()) Sys.sleep(600)
      theta
    }
    neuralsbi::npe(neuralsbi::prior_normal(0), simulator)
  })
  expect_identical(recovered, 49L)
})

test_that("Ctrl-C keeps the runs under way on workers, and the plan still works", {
  skip_on_os("windows")
  recovered <- recovered_after_interrupt(
    function(start) {
      future::plan("multisession", workers = 2)
      log <- file.path(tempdir(), "calls")
      simulator <- function(theta) {
        Sys.sleep(0.05)
        cat("call\n", file = log, append = TRUE)
        theta * start()
      }
      neuralsbi::simulate_for_sbi(simulator, neuralsbi::prior_normal(0), 1e5)
    },
    after = function() {
      on.exit(future::plan("sequential"))
      again <- neuralsbi::simulate_for_sbi(identity, neuralsbi::prior_normal(0), 50)
      c(length(readLines(file.path(tempdir(), "calls"))), sum(again$x == again$theta))
    }
  )
  expect_gt(recovered[1], 0)
  expect_identical(recovered[-1], c(recovered[1], 50L))
})

test_that("Ctrl-C stops training, and keeps the simulations", {
  skip_on_os("windows")
  recovered <- recovered_after_interrupt(function(start) {
    simulator <- neuralsbi::vectorized(function(theta) theta + start() * rnorm(nrow(theta)))
    neuralsbi::npe(neuralsbi::prior_normal(0), simulator, 5000, max_epochs = 1e8, patience = Inf)
  })
  expect_identical(recovered, 5000L)
})

test_that("Ctrl-C stops c2st()", {
  skip_on_os("windows")
  recovered <- recovered_after_interrupt(function(start) {
    draws <- matrix(rnorm(2e6), ncol = 20)
    neuralsbi::c2st(draws, -draws, hidden = start() * c(1024, 1024))
  })
  expect_identical(recovered, 0L)
})
