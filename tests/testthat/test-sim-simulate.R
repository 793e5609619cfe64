local_test_seed(0)

# A simulator that gives each result in turn, and then the last for ever.
in_turn <- function(...) {
  results <- list(...)
  calls <- 0
  function(theta) {
    calls <<- calls + 1
    results[[min(calls, length(results))]]
  }
}

test_that("parameters arrive by name, as a named vector or as a matrix", {
  by_name <- simulate(function(b, a, k) c(gap = a - k * b), sim_args = list(k = 2))
  expect_named(by_name, c("theta", "x", "n_dropped", "failed_theta"))
  expect_identical(by_name$x, cbind(gap = by_name$theta[, "a"] - 2 * by_name$theta[, "b"]))
  expect_identical(simulate(function(theta) theta)$x, by_name$theta)
  expect_identical(simulate(vectorized(function(theta) theta))$x, by_name$theta)
  single <- simulate(function(theta) theta["a"], prior = prior_normal(c(a = 0)))
  expect_identical(single$x, single$theta)
  expect_warning(simulate(function(a, k) sum(a)), "none for `b`", class = "nsbi_simulator_warning")
})

test_that("a vectorized simulator is called in blocks, even with a last block of one row", {
  result <- simulate(vectorized(function(theta) theta[, c(2, 1, 1)]), 10001)
  expect_equal(result$x, result$theta[, c(2, 1, 1)])
  expect_error(
    simulate(vectorized(function(theta) 1:3)), "one row for each", class = "nsbi_sim_error"
  )
})

test_that("sim_args are passed as they are, and checked first", {
  result <- simulate(function(theta, code) is.symbol(code), sim_args = list(code = quote(oops)))
  expect_identical(result$x, matrix(1, 20))
  expect_input_error(simulate(never_called, sim_args = list(1)), "`sim_args` must be a list")
  expect_input_error(simulate(named_simulator, sim_args = list(k = 1)), "`sim_args` has `k`")
  expect_input_error(simulate(named_simulator, sim_args = list(a = 1)), "prior also draws")
  expect_input_error(simulate_for_sbi(named_prior, named_simulator, 5), "`simulator` must be")
})

test_that("output may take any form that is one row of numbers", {
  forms <- list(
    c(u = 1L, v = 2L), list(u = TRUE, v = 2), data.frame(u = 1, v = 2), cbind(u = 1, v = 2),
    tibble::tibble(u = 1, v = 2), table(c("u", "v", "v")), rbind(u = 1, v = 2)
  )
  for (form in forms) {
    expect_identical(simulate(function(theta) form, 2)$x, cbind(u = c(1, 1), v = 2))
  }
  expect_identical(simulate(function(theta) ts(1:3), 2)$x, rbind(c(1, 2, 3), 1:3))
  expect_identical(simulate(function(theta) c(u = 1, 2), 1)$x, cbind(1, 2))
})

test_that("outputs that change order are matched by name, unless the names are the parameters'", {
  expect_identical(simulate(in_turn(c(u = 1, v = 2), c(v = 2, u = 1)), 2)$x[, "u"], c(1, 1))
  sorted <- simulate(function(theta) sort(theta))$x
  expect_true(all(sorted[, 1] < sorted[, 2]))
  expect_null(colnames(sorted))
})

test_that("output that is not a row or a table of numbers is an error that gives its index", {
  forms <- list(
    NULL, numeric(), "1", factor(1:2), list(1, 2), list(u = 1:2, v = "a"),
    array(1, c(1, 1, 2, 2)), data.frame(u = 1, v = "a")
  )
  for (form in forms) {
    expect_error(simulate(in_turn(form)), "Simulation 1 ", class = "nsbi_sim_error")
    expect_error(simulate(in_turn(1:2, form)), "Simulation 2 ", class = "nsbi_sim_error")
  }
})

test_that("output of another length stops the run at once", {
  for (second in list(1:3, 1, c(u = 1, v = 2, w = 3))) {
    simulator <- in_turn(c(u = 1, v = 2), second)
    expect_error(simulate(simulator, 1000), "Simulation 2 ", class = "nsbi_sim_error")
    expect_identical(environment(simulator)$calls, 2)
  }
  expect_error(simulate(in_turn(1, 1:2)), "Simulation 2 ", class = "nsbi_sim_error")
})

test_that("a bare NA or a value that is not finite is a failed run, even the first", {
  simulator <- in_turn(NA, c(u = 1, v = 2), NA_real_, c(u = Inf, v = 2), c(u = 1, v = 2))
  expect_warning(
    result <- simulate(simulator, 10), "3 of 10.*30%", class = "nsbi_dropped_simulations"
  )
  theta <- simulate(named_simulator, 10)$theta
  expect_identical(result$n_dropped, 3L)
  expect_identical(result$x, cbind(u = rep(1, 7), v = 2))
  expect_identical(result$failed_theta, theta[c(1, 3, 4), ])
  expect_identical(result$theta, theta[-c(1, 3, 4), ])
  expect_error(simulate(function(theta) NA), "All 20 simulations", class = "nsbi_sim_error")
})

test_that("an error keeps its classes, and the runs before it", {
  calls <- 0
  fragile <- function(a, b) {
    calls <<- calls + 1
    if (calls == 990) rlang::abort("{no} glue", class = "solver_error")
    named_simulator(a, b)
  }
  error <- expect_error(simulate(fragile, 1000), "Simulation 990 .*a = ", class = "nsbi_sim_error")
  expect_s3_class(error, "solver_error")
  expect_identical(conditionMessage(error$parent), "{no} glue")
  expect_identical(last_simulations()$x, simulate(named_simulator, 1000)$x[1:989, ])
})

test_that("warnings become one, and a seed set in the simulator is reported", {
  noisy <- function(theta) as.numeric(c("1", "one"))[1]
  expect_match(capture_warnings(simulate(noisy)), "gave 20 warnings", all = TRUE)
  reseeding <- function(theta) {
    set.seed(1)
    rnorm(1)
  }
  expect_warning(result <- simulate(reseeding), "resets the random seed")
  expect_identical(anyDuplicated(result$theta), 0L)
})

test_that("each run has its own stream, and the caller's generator survives", {
  local_test_seed(5)
  before <- .Random.seed
  plain <- simulate(function(theta) runif(1))
  greedy <- simulate(function(theta) runif(7)[1])
  expect_identical(plain$x, greedy$x)
  expect_identical(.Random.seed, before)

  set.seed(test_seed())
  expect_identical(simulate_for_sbi(function(theta) runif(1), named_prior, 20), plain)
  expect_identical(RNGkind()[1], "Mersenne-Twister")
})

test_that("progress reaches progressr's handlers", {
  done <- 0
  count <- function(progression) done <<- done + sum(progression$amount)
  loadNamespace("progressr")
  withr::local_options(progressr.enable = TRUE)
  slow <- function(theta) is.null(Sys.sleep(0.03))
  withCallingHandlers(simulate(slow, 10), progression = count)
  expect_gt(done, 3)
  withr::local_options(neuralsbi.progress = FALSE)
  expect_condition(simulate(slow, 2), NA)
})

test_that("a larger n extends a smaller one, for any prior", {
  custom <- prior_custom(function(n) matrix(runif(2 * n), n), dim = 2)
  for (prior in list(named_prior, custom, prior_dirichlet(1:3))) {
    large <- simulate(noisy_copy, 2100, prior)
    for (n in c(1, 1001)) {
      expect_identical(simulate(noisy_copy, n, prior), first_runs(large, n))
    }
    expect_identical(anyDuplicated(large$theta), 0L)
  }
})

test_that("skipping streams gives what stepping through them does", {
  stream <- key_stream(7)
  stepped <- Reduce(function(s, i) parallel::nextRNGStream(s), 1:5000, stream, accumulate = TRUE)
  for (count in c(0, 1, 2, 255, 4097, 5000)) {
    expect_identical(skip_streams(stream, count), stepped[[count + 1]])
  }
  expect_identical(skip_streams(skip_streams(stream, 2^30 - 1), 1), skip_streams(stream, 2^30))
  edge <- c(stream[1], NA, -1000L, 1L, NA, 0L, .Machine$integer.max)
  expect_identical(skip_streams(edge, 0), edge)
  expect_identical(skip_streams(edge, 1), parallel::nextRNGStream(edge))
})

test_that("a later list of outputs is checked as the first was", {
  first <- list(u = 1, v = TRUE)
  expect_identical(simulate(in_turn(first, list(u = 2L, v = 3)), 2)$x, cbind(u = 1:2, v = c(1, 3)))
  for (v in list("3", factor(3), 1:2, NULL, list(3))) {
    simulator <- in_turn(first, list(u = 1, v = v))
    expect_error(simulate(simulator), "Simulation 2 ", class = "nsbi_sim_error")
  }
})

test_that("errors can be dropped, with one warning, and their parameters are kept", {
  clean <- simulate(noisy_copy, 300)
  thrown <- clean$theta[, "a"] > 1
  failed <- thrown | clean$theta[, "b"] > 1
  warnings <- capture_warnings(result <- simulate(patchy, 300, on_error = "drop"))
  expect_length(warnings, 1)
  expect_match(warnings, sprintf("%d of 300.*an error \\(%d\\)", sum(failed), sum(thrown)))
  expect_match(warnings, sprintf("simulation %d: \\{a\\} is too large", which(thrown)[1]))
  expect_identical(result$x, clean$x[!failed, ])
  expect_identical(result$failed_theta, clean$theta[failed, ])

  expect_error(simulate(never_called, on_error = "drop"), "All 20.*first error was: The simul")
  expect_error(simulate(in_turn(1, 1:2), on_error = "drop"), "Simulation 2 ")
  expect_input_error(simulate(never_called, on_error = "skip"), "`on_error` must be one of")
})

test_that("an error in a vectorized batch drops only the rows that cause it", {
  theta <- simulate(noisy_copy, 200)$theta
  fatal <- theta[c(45, 50, 130), "a"]
  sizes <- integer()
  simulator <- vectorized(batch_size = 30, function(theta) {
    sizes <<- c(sizes, nrow(theta))
    if (any(theta[, "a"] %in% fatal)) stop("no solution")
    theta
  })
  expect_warning(result <- simulate(simulator, 200, on_error = "drop"), "threw an error")
  expect_identical(result$x, theta[-c(45, 50, 130), ])
  expect_setequal(sizes, c(1, 20, 30))

  expect_error(simulate(simulator, 200), "Simulations 31 to 60")
  expect_identical(last_simulations()$x, theta[1:30, ])
  expect_input_error(vectorized(identity, batch_size = 0), "`batch_size`")
})

test_that("the summary of warnings shows those that differ", {
  simulator <- function(a, b) is.null(warning(if (a > 0) "{high}" else "low"))
  is_high <- simulate(identity)$theta[, "a"] > 0
  said <- ifelse(is_high, "\\{high\\}", "low")
  other <- match(!is_high[1], is_high)
  expect_warning(
    simulate(simulator), sprintf(
      "20 warnings.*1: %s.*simulation %d: %s", said[1], other, said[other]
    )
  )
  withr::local_options(warn = 2)
  expect_error(simulate(simulator), "Simulation 1 ", class = "nsbi_sim_error")
})

test_that("the finished runs are kept when a handler outside ends the call", {
  simulator <- counted(function(theta, call) {
    if (call == 8) rlang::signal("Enough", "enough")
    theta
  })
  expect_message(tryCatch(simulate(simulator), enough = identity), "last_simulations.*\\(7\\)")
  expect_identical(last_simulations()$x, simulate(identity)$x[1:7, ])
})

test_that("a long run hints at workers once, unless that is turned off", {
  withr::defer(the$hinted <- TRUE)
  the$hinted <- NULL
  pace <- list(started = now() - 600, calls = 10, batch_size = 1)
  withr::with_options(
    list(neuralsbi.parallel_hint = FALSE), expect_silent(hint_at_workers(pace, 9))
  )
  expect_silent(hint_at_workers(pace, 1))
  expect_message(hint_at_workers(pace, 9), "9 minutes.*future::plan")
  expect_silent(hint_at_workers(pace, 9))
})

test_that("a prior in the simulator's place gets a hint", {
  expect_input_error(simulate_for_sbi(named_prior, never_called, 10), "simulator comes first")
})

test_that("simulations print in brief, and are still a list", {
  runs <- simulate_for_sbi(named_simulator, named_prior, 2000, seed = test_seed())
  expect_length(capture.output(print(runs)), 4)
  expect_output(print(runs), "runs: +2,000\n.*2 \\(a, b\\)\n.*2 \\(u, v\\)")
  expect_identical(runs[c("theta", "x")], list(theta = runs$theta, x = runs$x))
  expect_named(as.data.frame(runs[1:2]), c("theta.a", "theta.b", "x.u", "x.v"))
  fit <- function(runs) npe(named_prior, simulations = runs, max_epochs = 1, seed = test_seed())$de
  expect_identical(fit(runs), fit(unclass(runs)))
  sets <- simulate_for_sbi(
    function(a, b) matrix(a, 2 + (b > 0), 2), named_prior, 50, seed = test_seed()
  )
  expect_output(print(sets), "2 for each row\n +lengths: +2 to 3")
})
