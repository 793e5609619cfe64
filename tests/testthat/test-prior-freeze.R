local_test_seed(0)

test_that("a fit keeps what its custom prior read, in a process that has other values or none", {
  path <- withr::local_tempfile()
  run <- function(script) {
    callr::r(function(script, path, seed) {
      eval(parse(text = script), globalenv())
      prior <- readRDS(path)
      list(neuralsbi::log_prob(prior, 1), withr::with_seed(seed, neuralsbi::sample_prior(prior, 5)))
    }, list(sub("PATH", deparse(path), script, fixed = TRUE), path, test_seed()))
  }
  made <- run("
    library(tools)
    centre <- 0.25
    settings <- list2env(list(sd = function() spread))
    spread <- 2
    twice <- function(x, times = 1) if (times == 0) x else twice(2 * x, times - 1)
    middle <- function() {
      centre <- twice(centre)
      centre * nchar(toTitleCase('a'))
    }
    draw <- function(shape, n) UseMethod('draw')
    draw.bell <- function(shape, n) rnorm(n, do.call('middle', list()), settings$sd())
    density <- Vectorize(function(x) dnorm(x, middle(), get('spread'), log = TRUE))
    prior <- neuralsbi::prior_custom(
      function(n) draw(structure(1, class = 'bell'), n), function(theta) density(theta[, 1]), 1
    )
    centre <- spread <- 9
    saveRDS(prior, PATH)
  ")
  expect_equal(
    made, list(dnorm(1, 0.5, 2, TRUE), withr::with_seed(test_seed(), cbind(rnorm(5, 0.5, 2))))
  )
  expect_identical(run("NULL"), made)
  expect_identical(run("centre <- 7; middle <- rnorm <- function(...) 0"), made)
})

test_that("priors made in a loop keep their own values, and copy no more than they read", {
  priors <- list()
  for (k in 1:2) priors[[k]] <- prior_custom(function(n) k + runif(n), dim = 1)
  expect_equal(vapply(priors, function(prior) floor(sample_prior(prior, 1)), 0), 1:2)
  used <- outer_names(function(n, size = width) {
    x <- table$column[, 1]
    if (n > 1) y <- 1
    for (i in 1:2) total <<- x + y + i
    function(z) z + x
  })
  expect_setequal(used$read, c("table", "y", "width"))
  expect_identical(used$set, "total")
})

test_that("one name may stand for both a function and a value", {
  sd <- 3
  prior <- prior_custom(
    function(n) rnorm(n, 0, 3 * sd(1:3)), function(theta) dnorm(theta[, 1], 0, sd, log = TRUE), 1
  )
  expect_equal(log_prob(prior, 1), dnorm(1, 0, 3, log = TRUE))
})
