local_test_seed(0)

withr::local_pdf(NULL)

failing <- function(prior, fails, n = 1000) {
  suppressWarnings(simulate(vectorized(function(theta) ifelse(fails(theta), NA, 1)), n, prior))
}
above <- failing(named_prior, function(theta) theta[, "a"] > 0)

test_that("the rates show where the simulator fails", {
  rates <- expect_invisible(plot_failures(above))$data
  a <- rates[rates$parameter == "a", ]
  b <- rates[rates$parameter == "b", ]
  expect_identical(b$runs, rep(50L, 20))
  expect_equal(sum(b$runs * b$rate), above$n_dropped)
  expect_identical(a$rate[abs(a$value) > 0.2], as.double(a$value[abs(a$value) > 0.2] > 0))
  wilson <- stats::prop.test(50 * b$rate[1], 50, correct = FALSE)$conf.int
  expect_equal(c(b$lower[1], b$upper[1]), c(wilson))
})

test_that("pairs show every run", {
  points <- plot_failures(above, "pairs")$data
  expect_identical(nrow(points), 1000L)
  expect_identical(points$outcome == "failed", points$x > 0)
})

test_that("of many parameters, those that bear on failure are shown", {
  many <- failing(prior_normal(rep(0, 14)), function(theta) theta[, 13] + theta[, 14] > 1)
  shown <- levels(plot_failures(many)$data$parameter)
  expect_identical(shown[-(1:10)], c("theta13", "theta14"))
  expect_identical(levels(plot_failures(many, params = 2)$data$parameter), "theta2")
})

test_that("it takes a discrete parameter, no failures and runs made elsewhere", {
  models <- failing(prior_categorical(1:3, c(98, 1, 1)), function(theta) theta[, 1] == 2)
  expect_identical(plot_failures(models)$data$rate, c(0, 1, 0))
  expect_silent(expect_identical(plot_failures(simulate(noisy_copy, 1))$data$rate, c(0, 0)))
  outside <- list(theta = data.frame(k = 1:4), x = c(1, 1, NA, NA))
  expect_identical(plot_failures(outside, bins = 2)$data$rate, c(0, 1))
  expect_input_error(plot_failures(models, "pairs"), "two or more parameters")
})

test_that("bad arguments are named", {
  expect_input_error(plot_failures(named_fit), "`simulations` must be")
  expect_input_error(plot_failures(above, params = "c"), '`params` must be .* "a", "b"')
  expect_input_error(plot_failures(above, bins = 0), "`bins`")
})
