local_test_seed(0)

observed <- function(x_obs) posterior(named_fit, x_obs)$x_obs
clean <- cbind(u = 1, v = -2)

test_that("an observation may take any form that is one row of numbers", {
  forms <- list(
    c(1, -2), c(1L, -2L), c(v = -2, u = 1), c(p = 1, q = -2), list(v = -2, u = TRUE),
    data.frame(v = -2, u = 1), tibble::tibble(v = -2L, u = TRUE), cbind(v = -2, u = 1),
    cbind(c(1, -2)), rbind(v = -2, u = 1), ts(c(1, -2)), as.table(c(v = -2, u = 1)),
    data.frame(value = c(1, -2)), c(V = -2, ` U` = 1)
  )
  for (form in forms) expect_identical(suppressMessages(observed(form)), clean)
})

test_that("extra columns are left out, with a message", {
  path <- withr::local_tempfile()
  write.csv(data.frame(site = "A", v = -2, u = 1), path)
  expect_match(capture_messages(x <- observed(read.csv(path))), "`X`|`site`")
  expect_identical(x, clean)

  write.csv(matrix(c(1, -2), 1), path)
  expect_message(expect_identical(observed(read.csv(path)), clean), "row numbers")
})

test_that("names that read.csv() has changed still match", {
  fit <- quick_fit(simulator = function(a, b) c(`y[1]` = a, `2 b` = b) + rnorm(2))
  saved <- read.csv(text = "2 b,y[1]\n-2,1")
  expect_identical(unname(posterior(fit, saved)$x_obs), unname(clean))
})

test_that("bad data give an error that names the argument and the column", {
  expect_input_error(observed(c(u = 1, w = 2)), "`x_obs` has `u` but lacks `v`")
  expect_input_error(observed(c(u = 1, v = 2, u = 3)), "`u` more than once")
  expect_input_error(observed(1), "`x_obs` must have 2 values in a row, not 1")
  expect_input_error(observed(1:4), "`x_obs` must have 2 values in a row, not 4")
  expect_input_error(observed(clean[0, ]), "`x_obs` is empty")
  expect_input_error(observed(c(u = 1, v = NA)), "`x_obs` must be finite.*`v` holds NA")
  expect_input_error(observed(data.frame(u = 1, v = "n/a")), "`v` of `x_obs`.*n/a")
  expect_input_error(observed(data.frame(u = factor(1), v = 1)), "`u` of `x_obs`.*factor")
  expect_input_error(observed(read.csv(text = "u,v\n\"1,5\",2")), "decimal mark")
  expect_input_error(observed(read.csv(text = "u;v\n1;2")), "separator")
  expect_input_error(observed(list(1, 2)), "`x_obs` must be a numeric")
  expect_input_error(observed(c("1", "2")), "`x_obs` must be a numeric")
  expect_input_error(observed(rbind(clean, clean)), "sample_batch.*nle.*embedding_deepset")
})

test_that("the same rules hold at every entry point", {
  post <- posterior(named_fit, clean)
  readers <- list(
    function(x) sample(post, 2, obs = x, seed = test_seed()),
    function(x) sample_posterior(post, 2, x_obs = x, seed = test_seed()),
    function(x) sample_batch(named_fit, x, 2, seed = test_seed()),
    function(x) log_prob(post, c(0, 0), x),
    function(x) map_estimate(post, x),
    function(x) summary(post, 5, x, seed = test_seed()),
    function(x) posterior_predictive(post, named_simulator, 2, x, seed = test_seed())
  )
  for (read in readers) {
    expect_identical(read(list(v = 1, u = 2)), read(c(2, 1)))
    expect_false(identical(read(c(2, 1)), read(clean)))
    expect_input_error(read(c(u = 1, v = NaN)), "`v` holds NaN")
    expect_warning(read(c(1000, 1)), "`u`", class = "nsbi_unusual_observation")
  }
  expect_identical(log_prob(post, c(b = 1, a = 0)), log_prob(post, c(0, 1)))
})

test_that("a misspelt or doubled argument is an error", {
  post <- posterior(named_fit, clean)
  expect_input_error(sample(post, 5, xobs = clean), "Unknown argument `xobs`")
  expect_input_error(sample_posterior(post, 5, sed = 1), "Unknown argument `sed`")
  expect_input_error(log_prob(post, c(0, 0), normalise = FALSE), "`normalise`")
  expect_input_error(posterior(named_fit, clean, thin = 0), "`thin`")
  expect_input_error(summary(post, prob = 0.5), "`prob`")
  expect_input_error(sample(post, 5, obs = clean, x_obs = clean), "both give")
  expect_input_error(sample(post, n = 2.5), "`n` must be a whole number.*2.5")
  expect_input_error(sample(post, 0), "`size` must be")
  expect_input_error(sample(posterior(named_fit), 5), "no observation")
})

test_that("an error is reported from the user's call, and keeps braces as text", {
  error <- expect_error(posterior(named_fit, data.frame(u = "{stop('run')}", v = 1)), "stop")
  expect_match(deparse(conditionCall(error))[1], "^posterior")
})

test_that("a table with columns to spare is told which to keep", {
  fit <- quick_fit(simulator = function(a, b) rnorm(9, a), n = 50, embedding_net = embedding_cnn())
  data <- data.frame(year = 2001:2009, count = sin(1:9))
  remedy <- "`year` and `count`. Keep only the column that the fit was trained on"
  expect_input_error(posterior(fit, data), remedy)
  expect_input_error(posterior(quick_fit(simulator = function(a, b) rnorm(9, a)), data), remedy)
  expect_input_error(posterior(named_fit, matrix(0, 3, 4)), "Keep only the 2 columns")
  expect_input_error(posterior(named_fit, 1:4), "Give one case as a vector")
})
