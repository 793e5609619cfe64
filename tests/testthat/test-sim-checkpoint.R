local_test_seed(0)

undisturbed <- simulate(noisy_copy, 1000)

test_that("the same call resumes after an error, and repeats no run", {
  folder <- local_folder()
  expect_error(simulate(failing_at(990), 1000, checkpoint = folder), "same call resumes")
  expect_identical(read_checkpoint(folder), first_runs(undisturbed, 989))
  simulator <- counted()
  expect_message(result <- unchecked(simulate(simulator, 1000, checkpoint = folder)), "989 of 1,0")
  expect_identical(result, undisturbed)
  expect_identical(calls_of(simulator), 11)
  expect_message(result <- simulate(noisy_copy, 1000, checkpoint = folder), "1,000 of 1,000")
  expect_identical(result, undisturbed)
})

test_that("a larger n extends a checkpoint, and a smaller one takes its first runs", {
  folder <- local_folder()
  simulate(noisy_copy, 300, checkpoint = folder)
  simulator <- counted()
  more <- unchecked(resume(simulator, 1500, checkpoint = folder))
  expect_identical(more, simulate(noisy_copy, 1500))
  expect_identical(calls_of(simulator), 1200)
  fewer <- unchecked(resume(never_called, 77, checkpoint = folder))
  expect_identical(fewer, first_runs(undisturbed, 77))
})

test_that("vectorized runs extend within a batch, with fresh noise", {
  noise <- vectorized(function(theta) cbind(runif(nrow(theta)), runif(nrow(theta))), 100)
  folder <- local_folder()
  first <- simulate(noise, 150, checkpoint = folder)
  more <- resume(noise, 400, checkpoint = folder)
  expect_identical(first_runs(more, 150), first)
  expect_identical(more$x[-(101:200), ], simulate(noise, 400)$x[-(101:200), ])
  expect_identical(anyDuplicated(c(more$x)), 0L)
})

test_that("slow runs reach the disk one by one", {
  folder <- local_folder()
  saved <- function(theta) {
    Sys.sleep(0.11)
    length(run_files(folder))
  }
  expect_identical(simulate(saved, 4, checkpoint = folder)$x, cbind(c(0, 1, 2, 3)))
})

test_that("failures and warnings are reported again, and dropped errors stay dropped", {
  folder <- local_folder()
  simulator <- counted(function(theta, ...) patchy(theta) * is.character(warning("rough")))
  run <- function(...) evaluate_promise(simulate(...))[c("result", "warnings")]
  run(simulator, 200, on_error = "drop", checkpoint = folder)
  resumed <- run(simulator, 150, on_error = "drop", checkpoint = folder)
  expect_identical(calls_of(simulator), 200 + 3) # the replays
  expect_identical(resumed, run(simulator, 150, on_error = "drop"))
  # With "stop" they run again, so a mended simulator fills them in.
  mended <- counted(function(theta, ...) if (theta[["a"]] > 1) noisy_copy(theta) else patchy(theta))
  result <- suppressWarnings(unchecked(resume(mended, 200, checkpoint = folder)))
  theta <- undisturbed$theta[1:200, ]
  expect_equal(calls_of(mended), sum(theta[, "a"] > 1))
  expect_identical(result$x, undisturbed$x[which(theta[, "a"] > 1 | theta[, "b"] <= 1), ])
  expect_identical(read_checkpoint(folder), result)
})

test_that("runs that all failed do not outlive the simulator's repair", {
  for (broken in list(never_called, function(theta) NA, function(theta) c(1, NaN, 3))) {
    folder <- local_folder()
    expect_error(simulate(broken, on_error = "drop", checkpoint = folder), "All 20")
    for (simulator in list(noisy_copy, never_called)) {
      result <- unchecked(resume(simulator, on_error = "drop", checkpoint = folder))
      expect_identical(result, first_runs(undisturbed, 20))
    }
  }
})

test_that("another prior, seed or sim_args is refused", {
  folder <- local_folder()
  again <- function(sim_args = list(k = 2L, data = 1:3), ...) {
    resume(noisy_copy, sim_args = sim_args, checkpoint = folder, ...)
  }
  first <- again()
  expect_refused(again(seed = test_seed(2)), folder, "another `seed`")
  expect_refused(again(prior = prior_normal(c(a = 0, b = 1e-15))), folder, "another `prior`")
  expect_refused(again(prior = prior_normal(c(b = 0, a = 0))), folder, "another `prior`")
  expect_refused(again(prior = prior_truncated(named_prior, upper = 9)), folder, "`prior`")
  expect_refused(again(list(k = 3, data = 1:3)), folder, "another `sim_args\\$k`")
  expect_refused(again(list(k = 2)), folder, "another `sim_args\\$data`")
  expect_identical(again(list(data = c(1, 2, 3), k = 2))$x, first$x)
})

test_that("a custom prior is known by what it draws", {
  folder <- local_folder()
  shifted <- function(by) prior_custom(function(n) cbind(1e-20 * (runif(n) + by)), dim = 1)
  first <- simulate(noisy_copy, prior = shifted(1), checkpoint = folder)
  expect_identical(resume(noisy_copy, prior = shifted(1), checkpoint = folder), first)
  expect_refused(resume(never_called, prior = shifted(2), checkpoint = folder), folder, "`prior`")

  # One with a generator of its own gets back the parameters that it drew before.
  drawn <- 0
  unseeded <- prior_custom(function(n) cbind((drawn <<- drawn + n) - seq_len(n)), dim = 1)
  folder <- local_folder()
  first <- simulate(identity, prior = unseeded, checkpoint = folder)
  more <- resume(identity, 30, unseeded, checkpoint = folder)
  expect_identical(first_runs(more, 20), first)
  expect_identical(more$x, more$theta)
})

test_that("what is not a usable checkpoint is refused before any run", {
  folder <- local_folder()
  dir.create(folder)
  notes <- file.path(folder, "notes.txt")
  writeLines("mine", notes)
  expect_refused(simulate(never_called, checkpoint = folder), folder, "holds other files")
  expect_refused(simulate(never_called, checkpoint = notes), folder, "is a file")
  expect_input_error(simulate(never_called, checkpoint = file.path(notes, "a")), "Cannot write")
  expect_input_error(simulate(never_called, checkpoint = TRUE), "`checkpoint` must be one folder")
  expect_input_error(read_checkpoint(folder), "holds no runs")

  unlink(notes)
  first <- simulate(noisy_copy, checkpoint = folder)
  saveRDS(list(format_version = checkpoint_version + 1), manifest_path(folder))
  expect_refused(simulate(never_called, checkpoint = folder), folder, "later release")
  cut_short(manifest_path(folder))
  expect_refused(simulate(never_called, checkpoint = folder), folder, "read_checkpoint")
  expect_identical(read_checkpoint(folder), first)
})

test_that("without a seed a call resumes, and the random stream is not disturbed", {
  local_test_seed(3)
  folder <- local_folder()
  # As a fitting function: it simulates without a seed, and then draws more.
  fit <- function(simulator, checkpoint = folder, seed = NULL) {
    with_checkpoint(checkpoint, seed, named_prior, list(), {
      list(resume(simulator, seed = NULL, checkpoint = checkpoint), runif(1))
    })
  }
  expected <- withr::with_seed(test_seed(), list(fit(noisy_copy, NULL), runif(1)))
  expect_error(withr::with_seed(test_seed(), fit(failing_at(9))), "Simulation 9 ")

  before <- .Random.seed
  expect_identical(fit(noisy_copy), expected[[1]])
  expect_identical(.Random.seed, before)
  expect_identical(withr::with_seed(test_seed(), list(fit(noisy_copy), runif(1))), expected)
  expect_identical(unchecked(fit(never_called, seed = test_seed())), expected[[1]])
  expect_refused(fit(never_called, seed = test_seed(2)), folder, "another `seed`")
})

test_that("a new R process resumes, whatever sim_args hold, and does not load future", {
  script <- "
    scaled <- function(by) {
      calls <- 0
      function(x) {
        calls <<- calls + 1 # not part of its identity
        by * x
      }
    }
    sim_args <- list(
      f = scaled(2), curve = approxfun(1:2, 3:4), model = y ~ x, steps = 1:5,
      state = list2env(list(size = 3)), table = data.frame(site = factor(c('a', '\\u00e9')))
    )
    sim_args$state$self <- sim_args$state
    simulator <- function(theta, f, ...) f(theta) + rnorm(1)
  "
  run <- function(script, folder, n, is_worn) {
    eval(parse(text = script, keep.source = is_worn), environment())
    if (is_worn) {
      for (i in 1:3) sim_args$f(1)
      sim_args$f <- compiler::cmpfun(sim_args$f)
      sim_args$steps[1] <- 1L
    }
    prior <- neuralsbi::prior_custom(function(n) cbind(runif(n)), dim = 1)
    result <- neuralsbi::simulate_for_sbi(simulator, prior, n, sim_args, checkpoint = folder)
    list(x = result$x, has_future = isNamespaceLoaded("future"))
  }
  folder <- local_folder()
  first <- callr::r(run, list(script, folder, 10, FALSE))
  expect_false(first$has_future)
  expect_identical(callr::r(run, list(script, folder, 20, TRUE))$x[1:10, , drop = FALSE], first$x)
  for (edit in list(c("scaled(2)", "scaled(3)"), c("3:4", "4:5"), c("size = 3", "size = 4"))) {
    changed <- sub(edit[1], edit[2], script, fixed = TRUE)
    expect_refused(run(changed, folder, 20, FALSE), folder, "another `sim_args\\$\\w+`\\.")
  }
})

test_that("every released format of checkpoint resumes", {
  for (version in seq_len(checkpoint_version)) {
    folder <- local_folder()
    dir.create(folder)
    fixture <- test_path("fixtures", paste0("checkpoint-", version))
    file.copy(list.files(fixture, full.names = TRUE), folder)
    saved <- read_checkpoint(folder)
    expect_identical(c(nrow(saved$x), saved$n_dropped), c(5L, 2L))
    expect_equal(unname(saved$x), 2 * unname(saved$theta))

    again <- function(simulator) {
      suppressWarnings(resume(
        simulator, 10, prior_independent(a = prior_normal(0), b = prior_custom(runif, dim = 1)),
        sim_args = list(k = 2, f = function(x) x + 1), on_error = "drop", checkpoint = folder,
        seed = 1 # As in the fixture.
      ))
    }
    expect_refused(again(function(theta, ...) 3 * theta), folder, "another result")
    failed <- saved$failed_theta[, "a"]
    more <- again(function(theta, ...) {
      if (theta[["a"]] %in% failed) NA else c(u = 2 * theta[["a"]], v = 2 * theta[["b"]])
    })
    expect_identical(more$x[1:5, ], saved$x)
    expect_identical(nrow(more$x), 8L)
    expect_identical(more$failed_theta, saved$failed_theta)
  }
})

test_that("a checkpoint resumes whichever way its version of R spelled NULL", {
  now <- fingerprints(list(k = NULL, nested = list(1, NULL)))
  for (null in list(NULL, "NULL")) {
    expect_length(changed_names(now, list(k = null, nested = list(1, null))), 0)
  }
  expect_identical(changed_names(now, list(k = 1, nested = list(1, NULL))), "k")
  expect_identical(changed_names(now, now["nested"]), "k")
})
