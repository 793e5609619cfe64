local_test_seed(0)

fit_named <- function(names) {
  npe(prior_normal(c(a = 0, b = 0)), function(a, b) stats::setNames(rnorm(2, c(a, b)), names), 200,
      density_estimator = "linear_gaussian", seed = test_seed())
}

test_that("names that a file has made ambiguous are refused", {
  fit <- fit_named(c("CD4+", "CD4-"))
  text <- "CD4-,CD4+\n-1,1"
  expect_input_error(posterior(fit, read.csv(text = text)), "no telling.*check.names = FALSE")
  expect_identical(c(posterior(fit, read.csv(text = text, check.names = FALSE))$x_obs), c(1, -1))

  fit <- fit_named(c("CD4+", "CD8+"))
  expect_identical(c(posterior(fit, read.csv(text = "CD8+,CD4+\n-1,1"))$x_obs), c(1, -1))
  expect_input_error(posterior(fit, read.csv(text = "CD4-,CD4+,CD8+\n-1,1,0")), "no telling")
  expect_input_error(posterior(fit, c(`CD4-` = 1, `CD8+` = 0)), "lacks `CD4\\+`")
})

test_that("unrelated names are ignored with one message, unless nobody chose them", {
  expect_message(posterior(named_fit, c(p = 1, q = 0)), "ignored.*`p` and `q`.*`u` and `v`")
  sets <- rep(list(c(p = 1, q = 0)), 3)
  expect_length(capture_messages(sample_batch(named_fit, sets, 1)), 1)
  for (names in list(c("V1", "V2"), c("X1", "X2"), c("x1", "x2"), c("a", "b"))) {
    expect_silent(posterior(named_fit, stats::setNames(c(1, 0), names)))
  }
  expect_silent(posterior(fit_named(c("a", "b")), c(u = 1, v = 0)))

  changing <- function(a, b) if (a > 0) cbind(u = 1:3, v = b) else cbind(p = 1:3, q = b)
  expect_lt(
    length(capture_messages(simulate_for_sbi(changing, named_prior, 50, seed = test_seed()))), 2
  )
})

test_that("integer64 is read as the number that it stands for", {
  skip_if_not_installed("bit64")
  big <- function(values) bit64::as.integer64(values)
  as_matrix <- function(values) structure(big(values), dim = c(length(values) / 2, 2))
  forms <- list(
    function(a, b) big(c(3, 5e9)), function(a, b) list(u = big(3), v = 5e9),
    function(a, b) data.frame(u = 3, v = big(5e9)), function(a, b) as_matrix(c(3, 5e9)),
    vectorized(function(theta) as_matrix(rep(c(3, 5e9), each = nrow(theta))))
  )
  for (form in forms) {
    expect_identical(c(simulate_for_sbi(form, named_prior, 20)$x), rep(c(3, 5e9), each = 20))
  }
  sets <- simulate_for_sbi(function(a, b) as_matrix(1:6), named_prior, 20)$x
  expect_identical(c(sets[[20]]), as.double(1:6))
  expect_identical(c(posterior(named_fit, big(1:2))$x_obs), c(1, 2))
})

test_that("times and dates are refused, with the way to make numbers of them", {
  start <- as.POSIXct("2020-01-01", tz = "UTC")
  for (form in list(identity, function(time) list(wait = time), function(time) data.frame(time))) {
    waiting <- function(a, b) form(start + exp(5 + 2 * a) - start)
    expect_error(simulate_for_sbi(waiting, named_prior, 20), "difftime.*units = ")
  }
  dated <- data.frame(u = as.Date(start), v = 1)
  expect_input_error(posterior(named_fit, dated), "`u`.*Date.*start")
})
