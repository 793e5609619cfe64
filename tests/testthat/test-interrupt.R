# Runs `work` in a new R process, presses Ctrl-C once it has started, and returns the number of
# simulations that can then be recovered.
recovered_after_interrupt <- function(work) {
  started <- withr::local_tempfile()
  process <- callr::r_bg(
    function(work, started) {
      tryCatch(work(function() file.create(started)), interrupt = function(interrupt) {
        NROW(neuralsbi::last_simulations()$x)
      })
    },
    list(rlang::set_env(work, globalenv()), started)
  )
  withr::defer(process$kill())
  while (process$is_alive() && !file.exists(started)) Sys.sleep(0.05)
  Sys.sleep(1)
  process$interrupt()
  process$wait(30000)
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
