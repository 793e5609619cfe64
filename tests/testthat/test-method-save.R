local_test_seed(0)

evaluate <- function(fit, seed = test_seed()) {
  post <- neuralsbi::posterior(fit, c(0.5, 1))
  draws <- neuralsbi::sample(post, 200, seed = seed)
  list(draws, neuralsbi::log_prob(post, draws), fit$prior$log_prob(draws))
}

test_that("every estimator reloads in a new process with identical draws and densities", {
  fits <- lapply(all_estimators, function(estimator) quick_fit(density_estimator = estimator))
  paths <- withr::local_tempfile(fileext = paste0(all_estimators, ".rds"))
  Map(save_npe, fits, paths)
  reloaded <- callr::r(
    function(paths, evaluate, seed) lapply(lapply(paths, neuralsbi::load_npe), evaluate, seed),
    list(paths, rlang::set_env(evaluate, globalenv()), test_seed())
  )
  expect_identical(reloaded, lapply(fits, evaluate))
  expect_identical(evaluate(readRDS(paths[1])), reloaded[[1]])
})

test_that("forked workers can fit and draw after a threaded fit", {
  skip_on_os("windows")
  work <- function(seed) evaluate(quick_fit(seed = seed, threads = 2))
  expected <- lapply(test_seed(1:2), work)
  expect_identical(parallel::mclapply(test_seed(1:2), work, mc.cores = 2), expected)
})

test_that("fits saved in each format version give the densities that they gave then", {
  for (path in list.files(test_path("fixtures"), "^format-.*rds$", full.names = TRUE)) {
    for (saved in readRDS(path)) {
      post <- posterior(saved$fit, saved$x_obs)
      expect_near(log_prob(post, saved$theta), saved$log_prob, 1e-3)
      expect_equal(saved$fit$prior$log_prob(saved$theta), saved$prior_log_prob)
      expect_true(all(within_support(saved$fit$prior, sample(post, 10, seed = test_seed()))))
    }
  }
  expect_true(file.exists(test_path("fixtures", sprintf("format-%d.rds", format_version))))
})

test_that("saved comparisons give the Bayes factors that they gave then", {
  paths <- list.files(test_path("fixtures"), "^comparison-.*rds$", full.names = TRUE)
  expect_match(paths, sprintf("comparison-%d.rds", format_version), all = FALSE)
  for (saved in lapply(paths, readRDS)) {
    expect_equal(bayes_factors(saved$fit, saved$x_obs), saved$factors, tolerance = 1e-3)
  }
})

test_that("a foreign, newer or damaged fit is refused", {
  fit <- quick_fit()
  refuses <- function(change, regexp) {
    eval(substitute(change))
    expect_error(posterior(fit), regexp, class = "nsbi_fit_error")
  }
  refuses(fit$format_version <- NULL, "no format version")
  refuses(fit$format_version <- 99L, "Update neuralsbi")
  refuses(fit$de$weights[[2]] <- NULL, "damaged")
  refuses(fit$de$weights[[2]][1] <- NaN, "damaged")
  refuses(fit$de$weights[[1]] <- diag(2), "damaged")
  refuses(fit$de$transforms$cholesky <- diag(5), "damaged")
  refuses(fit$de$graph <- fit$de$graph[1:3], "damaged")
})

test_that("no damage to a graph crashes R", {
  local_test_seed()
  fit <- quick_fit(hidden = 4)
  outcomes <- replicate(400, {
    node <- sample(length(fit$de$graph), 1)
    field <- sample(c("x", "p", "count", "index", "bound", "op"), 1)
    values <- if (field == "op") c("add", "input", "normal", "permute", "affine") else c(-2:40, NA)
    fit$de$graph[[node]][[field]] <- sample(values, 1)
    tryCatch(
      class(sample(posterior(fit, 0:1), 20, max_sampling_batches = 1))[1],
      error = function(e) "error"
    )
  })
  expect_setequal(outcomes, c("nsbi_samples", "error"))
})

test_that("a file that cannot be read or written is named, and nothing is left behind", {
  folder <- withr::local_tempdir()
  path <- file.path(folder, "fit.rds")
  expect_input_error(load_npe(path), "Cannot read")
  expect_input_error(save_npe(named_fit, file.path(path, "below")), "Cannot write")
  expect_identical(expect_invisible(save_npe(named_fit, path)), path)
  expect_input_error(save_npe(path, named_fit), "`fit` must be a fit")
  expect_identical(list.files(folder), "fit.rds")

  writeBin(readBin(path, "raw", 200), path)
  expect_input_error(load_npe(path), "Cannot read")
  saveRDS(1:3, path)
  expect_input_error(load_npe(path), "must be a fit")
})

test_that("a fit that is changed after a query is read again", {
  fit <- named_fit
  before <- log_prob(posterior(fit, 0:1), 0:1)
  copy <- fit
  fit$de$transforms$intercept[1] <- 5
  expect_lt(log_prob(posterior(fit, 0:1), 0:1), before - 1)
  expect_identical(log_prob(posterior(copy, 0:1), 0:1), before)
  fit$de$transforms$intercept <- 5
  expect_error(posterior(fit, 0:1), class = "nsbi_fit_error")
})

test_that("a fit of an earlier format prints, plots and migrates", {
  local_null_device()
  for (saved in readRDS(test_path("fixtures", "format-2.rds"))) {
    expect_output(print(saved$fit), "Neural (posterior|likelihood|ratio) estimate")
    expect_s3_class(plot(saved$fit), "ggplot")
    fit <- load_npe(save_npe(saved$fit, withr::local_tempfile()))
    expect_s3_class(fit, "nsbi_fit")
    fields <- setdiff(names(saved$fit), "format_version")
    expect_identical(fit[fields], saved$fit[fields])
  }
})
