local_test_seed(0)

# A stand-in for a sequential method. Each round proposes around a "fit" to the one before, which
# draws from the stream, and `drift` stands for another processor's rounding.
rounds <- function(simulator, checkpoint = NULL, n = 30, seed = test_seed(), drift = 0, x_obs = 0,
                   prior = named_prior) {
  suppressMessages(with_checkpoint(checkpoint, seed, prior, list(), {
    centre <- 0
    lapply(1:3, function(round) {
      propose <- function(n) {
        runif(100 * drift)
        matrix(rnorm(2 * n, centre + drift), n)
      }
      runs <- simulate_round(simulator, prior, propose, n, list(), "stop", checkpoint, round)
      centre <<- mean(runs$x) + runif(1)
      list(runs = runs, centre = centre)
    })
  }, identity = list(x_obs = x_obs)))
}
undisturbed <- rounds(noisy_copy)

test_that("rounds resume to the same result and stream, with or without a seed", {
  for (seed in list(test_seed(), NULL)) {
    folder <- local_folder()
    expect_error(
      withr::with_seed(test_seed(), rounds(failing_at(45), folder, seed = seed)), "Simulation 15 "
    )
    rest <- counted()
    expect_identical(unchecked(rounds(rest, folder, seed = seed)), undisturbed)
    expect_identical(calls_of(rest), 46)
  }
  second <- undisturbed[[2]]$runs
  expect_identical(read_checkpoint(folder, 2), first_runs(second, 30))
  expect_identical(colnames(second$theta), c("a", "b"))
})

test_that("a round that has begun keeps its parameters, though a refit proposes others", {
  folder <- local_folder()
  expect_error(rounds(failing_at(61), folder), "Simulation 1 ")
  expect_identical(rounds(noisy_copy, folder, drift = 0.1), undisturbed)
})

test_that("rounds can be extended, and damaged parameters are proposed again", {
  folder <- local_folder()
  rounds(noisy_copy, folder)
  cut_short(list.files(folder, "round2-parameters", full.names = TRUE))
  expect_identical(unchecked(rounds(never_called, folder)), undisturbed)

  rest <- counted()
  more <- unchecked(rounds(rest, folder, n = 40))
  expect_identical(calls_of(rest), 30)
  for (k in 1:3) expect_identical(more[[k]]$runs$x[1:30, ], undisturbed[[k]]$runs$x)
  noise <- unlist(lapply(more, function(round) round$runs$x - round$runs$theta))
  expect_identical(anyDuplicated(round(noise, 10)), 0L)
  expect_identical(unchecked(rounds(never_called, folder, n = 40)), more)
  expect_identical(unchecked(rounds(never_called, folder)), undisturbed)
})

test_that("the rounds of another call are refused", {
  folder <- local_folder()
  rounds(noisy_copy, folder)
  expect_refused(rounds(never_called, folder, x_obs = 1), folder, "another `x_obs`")
  expect_refused(rounds(never_called, folder, seed = test_seed(2)), folder, "another `seed`")
  expect_refused(simulate(never_called, checkpoint = folder), folder, "another function")
})
