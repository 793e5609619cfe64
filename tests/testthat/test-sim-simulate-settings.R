local_test_seed(0)

test_that("the progress bar runs with a handler that an environment variable names", {
  rows <- callr::r(function() {
    options(neuralsbi.progress = TRUE)
    nrow(neuralsbi::simulate_for_sbi(identity, neuralsbi::prior_normal(0), 10)$x)
  }, env = c(callr::rcmd_safe_env(), R_PROGRESSR_HANDLERS = "cli"))
  expect_identical(rows, 10L)
})

test_that("a checkpoint resumes whatever the options for printing numbers", {
  folder <- local_folder()
  again <- function() {
    resume(noisy_copy, 1000, sim_args = list(f = function(x) x / 1e5 + 0.5), checkpoint = folder)
  }
  first <- again()
  withr::local_options(scipen = 100, OutDec = ",", digits = 3, warn = 2)
  expect_identical(again(), first)
})
