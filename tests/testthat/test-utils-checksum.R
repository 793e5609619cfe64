local_test_seed(0)

# Each way to damage a file's bytes: a zeroed block, or a flipped bit, at either end or within.
damages <- function(bytes) {
  n <- length(bytes)
  zero <- function(from) replace(bytes, from:min(n, from + 4095), as.raw(0))
  flip <- function(at, bit) replace(bytes, at, xor(bytes[at], as.raw(2^bit)))
  places <- c(1:4, 28, round(n * 1:5 / 6), n - c(48, 45, 40, 31, 0))
  damaged <- c(
    lapply(pmax(1, c(1, n %/% 2, n - 4095, n - 45)), zero), Map(flip, places, places %% 8),
    list(bytes[1:(n - 10)])
  )
  Filter(function(other) !identical(other, bytes), damaged)
}

test_that("a saved fit with any damage is refused", {
  path <- save_npe(quick_fit(), withr::local_tempfile())
  for (bytes in damages(readBin(path, "raw", file.size(path)))) {
    writeBin(bytes, path)
    expect_error(load_npe(path), "damaged", class = "nsbi_fit_error")
  }
})

test_that("fits pass between R's own functions and ours, edited or not", {
  path <- save_npe(named_fit, withr::local_tempfile())
  fit <- readRDS(path)
  fit$simulations <- NULL
  expect_identical(load_npe(save_npe(fit, path))$de, named_fit$de)
  for (compress in list(FALSE, TRUE, "xz")) {
    saveRDS(fit, path, compress = compress)
    expect_identical(load_npe(path)$de, named_fit$de)
  }
})

test_that("the runs of a damaged file are left out, and done again", {
  folder <- local_folder()
  whole <- simulate(noisy_copy, 1000, checkpoint = folder)
  file <- run_files(folder)[which.max(file.size(run_files(folder)))]
  lost <- chunk_rows(readRDS(file))
  damaged <- damages(readBin(file, "raw", file.size(file)))
  for (bytes in damaged) {
    writeBin(bytes, file)
    expect_message(saved <- read_checkpoint(folder), "1 damaged file")
    expect_identical(saved$x, whole$x[-lost, ])
  }
  writeBin(damaged[[2]], file)
  expect_identical(resume(noisy_copy, 1000, checkpoint = folder), whole)

  manifest <- manifest_path(folder)
  writeBin(damages(readBin(manifest, "raw", file.size(manifest)))[[12]], manifest)
  expect_refused(resume(noisy_copy, checkpoint = folder), folder, "manifest")
})

test_that("a seal is the MD5 sum of its blocks' sums", {
  path <- withr::local_tempfile()
  writeBin(as.raw(0:255), path)
  writeBin(charToRaw(tools::md5sum(path)), sums <- withr::local_tempfile())
  expect_identical(rawToChar(seal_of(path, 256)), paste0(seal_tag, tools::md5sum(sums)))
})
