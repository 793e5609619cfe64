# Processor time of every export at four sizes, beside Python sbi, on one thread each.
#
#   SBI_PYTHON=<python with sbi> Rscript tools/bench/sweep.R [pattern of "size: job"]
#
# Each time goes to build/sweep.csv as it is measured, and a job that is there does not run again.
library(neuralsbi, warn.conflicts = FALSE)
source("tools/bench/sweep_jobs.R")

pattern <- c(commandArgs(TRUE), "")[1]
record <- "build/sweep.csv"
options(neuralsbi.threads = 1)
# Neither side pays for loading its libraries.
invisible(lapply(c("ggplot2", "posterior"), loadNamespace))
grDevices::png(tempfile(), 700, 700)

untimed <- setdiff(getNamespaceExports("neuralsbi"), unlist(lapply(jobs, function(job) {
  all.names(job$code)
})))
if (length(untimed) > 0) stop("No job times ", toString(untimed))

#' The times so far
read_times <- function() {
  if (!file.exists(record)) {
    dir.create(dirname(record), showWarnings = FALSE)
    writeLines("size,job,side,seconds", record)
  }
  read.csv(record)
}

#' Add a time to the record
#' @param size,job,side Strings.
#' @param seconds Number, or `NA` where sbi has no such job.
add_time <- function(size, job, side, seconds) {
  cat(sprintf("%s,\"%s\",%s,%.3g\n", size, job, side, seconds), file = record, append = TRUE)
}

#' The jobs that one side has yet to time
#' @param jobs Named list of all jobs.
#' @param size,side Strings.
pending <- function(jobs, size, side) {
  times <- read_times()
  wanted <- names(Filter(function(job) size %in% job$sizes, jobs))
  wanted <- wanted[grepl(pattern, paste0(size, ": ", wanted))]
  setdiff(wanted, times$job[times$size == size & times$side == side])
}

#' Processor seconds for one run. Quick code is repeated, and its first runs do not count.
#' @param code A language object.
#' @param model Environment from `new_model()`.
processor_seconds <- function(code, model) {
  mget(intersect(all.names(code), names(model)), model) # builds what it needs
  gc()
  repeats <- 1
  repeat {
    spent <- system.time(for (k in seq_len(repeats)) eval(code, model), gcFirst = FALSE)
    spent <- spent[["user.self"]] + spent[["sys.self"]]
    if (spent > if (repeats == 1) 1 else 0.1) return(spent / repeats)
    repeats <- if (spent > 0.02) 2 * repeats else 8 * repeats
  }
}

#' Time sbi's side of some jobs, on the same simulations
#' @param size String.
#' @param settings List: that size's.
#' @param model Environment from `new_model()`.
#' @param names Character vector of jobs.
time_sbi <- function(size, settings, model, names) {
  folder <- tempfile()
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  tables <- c(model$runs[c("theta", "x")], mget(c("mixing", "trials"), model))
  for (name in names(tables)) writeBin(c(t(tables[[name]])), file.path(folder, name))
  settings <- c(settings, list(jobs = I(names)))
  jsonlite::write_json(settings, file.path(folder, "settings"), auto_unbox = TRUE)
  log <- file.path(folder, "log")
  output <- system2(
    Sys.getenv("SBI_PYTHON", "python"), c("tools/bench/sweep_sbi.py", folder), TRUE, log
  )
  for (k in seq_along(output)) add_time(size, names[k], "sbi", as.double(output[k]))
  if (length(output) < length(names)) stop(paste(tail(readLines(log), 20), collapse = "\n"))
}

for (size in names(sizes)) {
  model <- new_model(sizes[[size]])
  for (name in pending(jobs, size, "neuralsbi")) {
    set.seed(1)
    # Briefly trained fits warn of their own faults.
    seconds <- suppressWarnings(processor_seconds(jobs[[name]]$code, model), "nsbi_warning")
    add_time(size, name, "neuralsbi", seconds)
  }
  left <- pending(jobs, size, "sbi")
  if (length(left) > 0) time_sbi(size, sizes[[size]], model, left)
}

#' A cell of the table: our time, and how many times as long sbi takes
#' @param times Data frame of one job at one size.
cell <- function(times) {
  ours <- times$seconds[times$side == "neuralsbi"]
  if (length(ours) == 0) return("")
  ratio <- c(times$seconds[times$side == "sbi"], NA)[1] / ours
  shown <- function(value) format(signif(value, 2), big.mark = ",", scientific = FALSE)
  paste0(
    if (ours < 0.0995) paste(shown(1000 * ours), "ms") else paste(shown(ours), "s"),
    if (!is.na(ratio)) sprintf(if (ratio < 3) ", **%sx**" else ", %sx", shown(ratio))
  )
}

times <- read_times()
cat("| Job |", paste0(" ", names(sizes), " |"), "\n|---|---|---|---|---|\n", sep = "")
shown <- times$job[grepl(pattern, paste0(times$size, ": ", times$job))]
for (name in intersect(names(jobs), shown)) {
  own <- times[times$job == name, ]
  cells <- vapply(split(own, factor(own$size, names(sizes))), cell, "")
  cat("| ", paste(c(name, cells), collapse = " | "), " |\n", sep = "")
}
