# Real Stan takes minutes to compile, so those tests run only where CMDSTAN names an installation.
skip_without_stan <- function() {
  skip_if(!nzchar(Sys.getenv("CMDSTAN")), "CMDSTAN is not set")
}

# Compiles a program with CmdStan, runs it and returns its draws.
run_cmdstan <- function(code, data, arguments) {
  program <- file.path(withr::local_tempdir(), "model")
  writeLines(code, paste0(program, ".stan"))
  jsonlite::write_json(data, paste0(program, ".json"), auto_unbox = TRUE, digits = I(17))
  run <- function(command, ...) {
    output <- suppressWarnings(system2(command, c(...), stdout = TRUE, stderr = TRUE))
    if (!is.null(attr(output, "status"))) stop(paste(tail(output, 30), collapse = "\n"))
  }
  run("make", "-C", Sys.getenv("CMDSTAN"), "O=1", program)
  run(
    program, arguments, sprintf("random seed=%d", test_seed()),
    paste0(c("data file=", "output sig_figs=12 file="), program, c(".json", ".csv"))
  )
  as.matrix(read.csv(paste0(program, ".csv"), comment.char = "#"))
}
