# Installs this checkout and runs its R tests. An argument selects test files by a pattern.
# Run it from the top of the checkout.

if (system2(file.path(R.home("bin"), "Rscript"), c("tools/install.R", "--suggests")) != 0) {
  stop("The package did not install.")
}
.libPaths(c(strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]], .libPaths()))

# callr and forked workers both listen for child processes.
Sys.setenv(PROCESSX_NOTIFY_OLD_SIGCHLD = "true")
results <- as.data.frame(testthat::test_dir(
  "tests/testthat",
  filter = if (length(commandArgs(TRUE)) > 0) commandArgs(TRUE)[1],
  package = "neuralsbi", load_package = "installed", reporter = "summary", stop_on_failure = FALSE
))
# CI installs everything, so there a skipped test is a failed one.
failed <- results$failed > 0 | results$error | results$warning > 0 |
  (results$skipped & nzchar(Sys.getenv("CI")))
cat(sprintf("R: %d passed, %d failed\n", sum(!failed & !results$skipped), sum(failed)))
quit(status = any(failed))
