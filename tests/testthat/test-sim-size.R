local_test_seed(0)

test_that("series that would come to too much are refused at the first runs, which are kept", {
  simulator <- counted(function(theta, call) {
    if (call > 50) stop("too late") else matrix(theta[["a"]], 1e5)
  })
  expect_input_error(simulate(simulator, 20000), "20,000 data sets.*checkpoint")
  expect_equal(NROW(last_simulations()$x), calls_of(simulator))
})

test_that("a few long series do not end a run that fits", {
  sizes <- tally_sizes(c(list(numeric(1e5)), rep(list(1:10), 7)), NULL)
  expect_null(ensure_projected_size(sizes, 1e6))
})

test_that("a wide vectorized simulator is refused before its first batch", {
  wide <- vectorized(function(theta) {
    if (nrow(theta) > 100) stop("too late") else matrix(theta[, 1], nrow(theta), 30000)
  })
  expect_input_error(suppressMessages(npe(named_prior, wide, 10000)), "over the limit")
  expect_identical(dim(last_simulations()$x), c(16L, 30000L))
  expect_input_error(resume(wide, 1e5), "`n` asks")
  expect_identical(last_simulations()$x[, 30000], last_simulations()$theta[, "a"])
})

test_that("the try on a few rows leaves a batch's random numbers as they were", {
  noise <- vectorized(function(theta) runif(nrow(theta)))
  expect_identical(head_rows(simulate(noise, 2000)$x, 500), simulate(noise, 500)$x)
})
