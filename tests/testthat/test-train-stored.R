local_test_seed(0)

# Twenty outputs, each mu plus noise, of which the exact posterior needs only the mean.
mean_prior <- prior_normal(c(mu = 0))
twenty <- vectorized(function(theta) matrix(rnorm(20 * nrow(theta), theta, 3), ncol = 20), 200)
expect_exact <- function(fit, x_obs = seq(-2, 4, length.out = 20)) {
  precision <- 1 + 20 / 9
  expect_moments(draws_at(fit, x_obs, 4000), sum(x_obs) / 9 / precision, 1 / sqrt(precision))
}
local_memory <- function(bytes, env = parent.frame()) {
  withr::local_options(neuralsbi.memory = bytes, .local_envir = env)
}
folder <- local_folder()
in_memory <- resume(twenty, 20000, mean_prior)
stored <- withr::with_options(
  list(neuralsbi.memory = 1e6), resume(twenty, 20000, mean_prior, checkpoint = folder)
)

test_that("runs that outgrow memory stay in their checkpoint, and are the same runs", {
  expect_s3_class(stored, "nsbi_stored_simulations")
  expect_null(stored$x)
  expect_output(print(stored), "20,000")
  expect_identical(stored$theta, in_memory$theta)
  expect_identical(read_checkpoint(folder), in_memory)
  local_memory(1e6)
  runs <- with_places(read_checkpoint(folder))
  rows <- sample.int(20000, 50)
  expect_identical(attr(runs, "store")$read(runs$x[rows, ]), in_memory$x[rows, ])
  fewer <- resume(twenty, 10000, mean_prior, checkpoint = folder)
  expect_identical(fewer$theta, head_rows(stored$theta, 10000))
  shifted <- vectorized(function(theta) twenty(theta) + 1, 200)
  expect_error(
    resume(shifted, 20000, mean_prior, checkpoint = folder),
    "another result", class = "nsbi_checkpoint_error"
  )
})

test_that("a fit from a folder is exact, and never holds more than a block", {
  local_memory(1e6)
  largest <- 0
  join <- join_outputs
  local_replaced("join_outputs", function(...) {
    x <- join(...)
    largest <<- max(largest, 8 * length(x))
    x
  })
  fit <- npe(mean_prior, simulations = folder, seed = test_seed())
  expect_lte(largest, 1e6 / 4)
  expect_equal(fit$n_simulations, 20000)
  expect_exact(fit)
})

test_that("each pass has every run but those held out", {
  local_memory(1e6)
  runs <- with_places(stored)
  source <- stored_source(runs, attr(runs, "store"), identity)
  held <- seq_len(nrow(source$first$x)) <= 100
  source$hold_back(held)
  pass <- source$draw(19900)
  expect_setequal(c(pass$theta), setdiff(stored$theta, source$first$theta[held]))
  expect_identical(pass$x, in_memory$x[match(pass$theta, stored$theta), ])
})

test_that("predictions and checks from a folder are those from memory", {
  fit <- npe(mean_prior, twenty, 2000, density_estimator = "linear_gaussian")
  check <- function(f, ...) f(fit, simulations = folder, ..., seed = test_seed())
  checks <- function() {
    list(check(sbc, n_sbc = 500)$ranks, check(tarp, n_tarp = 500)$coverage_values)
  }
  predicted <- function(runs) {
    suppressWarnings(predict(fit, runs, n = 100), "nsbi_unusual_observation")
  }
  expected <- list(checks(), predicted(in_memory))
  local_memory(1e6)
  expect_identical(checks(), expected[[1]])
  found <- predicted(folder)
  expect_identical(dim(found), dim(expected[[2]]))
  expect_near(found$mu_mean, expected[[2]]$mu_mean, 0.5)
  odd <- suppressWarnings(check(misspecification_test, x_obs = rep(c(-20, 20), 10)))
  expect_lt(odd$p_value, 0.01)
  expect_s3_class(check(diagnose, n_simulations = 200, x_obs = sin(1:20)), "nsbi_diagnosis")
})

test_that("images, covariates and failed runs stream, in each method that takes them", {
  local_memory(1e5)
  image <- function(mu, size) if (mu < -1) NA else matrix(rnorm(36, mu, size), 6)
  runs <- suppressWarnings(
    resume(image, 1000, mean_prior, checkpoint = local_folder(), covariates = list(size = 1:2))
  )
  expect_s3_class(runs, "nsbi_stored_simulations")
  for (method in list(npe, nre)) {
    fit <- method(mean_prior, simulations = runs, embedding_net = embedding_image(), max_epochs = 3)
    expect_equal(c(fit$n_simulations, fit$n_dropped), c(nrow(runs$theta), runs$n_dropped))
  }
  chances <- exp(log_success(fit$success, cbind(c(-2, 0)), engine_options(1)))
  expect_near(chances, c(0, 1), 0.1)
})

test_that("pieces from elsewhere are added once, in order, and never replayed", {
  path <- local_folder()
  theta <- cbind(mu = sort(rnorm(6000)))
  x <- name_columns(twenty(theta), paste0("y", 1:20))
  x[5, ] <- NA
  expect_warning(add_simulations(path, theta[1:3000, , drop = FALSE], x[1:3000, ]), "Dropped 1")
  add_second <- function() {
    add_simulations(path, data.frame(mu = theta[-(1:3000)]), x[-(1:3000), 20:1])
  }
  add_second()
  expect_message(add_second(), "already")
  expect_identical(read_checkpoint(path)$x, x[-5, ])
  expect_identical(read_checkpoint(path)$n_dropped, 1L)
  expect_input_error(add_simulations(path, theta[1:4], x[1:4, 1:3]), "`x`")
  expect_input_error(add_simulations(path, theta), "both")
  expect_input_error(add_simulations(test_path("fixtures"), theta, theta), "holds other files")

  named <- vectorized(function(theta) name_columns(twenty(theta), colnames(x)))
  expect_identical(nrow(resume(named, 100, mean_prior, checkpoint = path)$x), 100L)
  expect_identical(nrow(read_checkpoint(path)$x), 6099L)
})
