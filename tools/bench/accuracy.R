# C2ST on the ten sbibm tasks, at observations 1 to 5. Each job runs on one thread and adds its rows
# to accuracy.csv, so a run that is stopped resumes. Delete rows to have them measured again.
#
#   Rscript tools/bench/accuracy.R [processes] [pattern of jobs, such as "^npe 10000 slcp"]
source("tools/bench/sbibm.R")

arguments <- commandArgs(TRUE)
processes <- if (length(arguments) > 0) as.integer(arguments[1]) else 2
pattern <- if (length(arguments) > 1) arguments[2] else ""
options(neuralsbi.threads = 1)
results <- "tools/bench/accuracy.csv"

single_round <- list(
  npe = npe, auto = function(...) npe(..., density_estimator = "auto"), nle = nle, nre = nre
)
sequential <- list(
  tsnpe = function(...) npe_sequential(..., density_estimator = "nsf"),
  apt = function(...) npe_sequential(..., density_estimator = "nsf", method = "apt"),
  snle = nle_sequential, snre = nre_sequential
)

#' Every combination of some methods with the tasks
#' @param method Character vector.
#' @param n Number of simulations.
#' @param observation Integers, where 0 stands for all five from one fit.
job_grid <- function(method, n, observation = 0) {
  expand.grid(
    observation = observation, task = sbibm_names, n = as.integer(n), method = method, # nolint
    stringsAsFactors = FALSE
  )
}
jobs <- rbind(
  job_grid(names(single_round), 1e4), job_grid("tsnpe", 1e4, 1:5),
  job_grid(names(single_round), 1e3), job_grid("npe", 1e5),
  do.call(rbind, lapply(1:5, function(k) job_grid(c("snle", "snre", "apt"), 1e4, k)))
)

#' The least share of new data sets in which a parameter's central 90% interval holds its truth
#' @param fit A fit from `npe()`.
#' @param task List from `sbibm_task()`.
least_coverage <- function(fit, task) {
  fresh <- simulate_for_sbi(task$simulator, task$prior, 2000, seed = 2)
  draws <- suppressWarnings(sample_batch(fit, fresh$x, 199, seed = 1))
  ranks <- apply(sweep(draws, c(1, 3), fresh$theta, "<"), c(1, 3), sum)
  min(colMeans(ranks >= 10 & ranks < 190))
}

#' Fit, score and record one job
#' @param job Data frame of one row.
run_job <- function(job) {
  task <- sbibm_task(job$task) # nolint: object_usage_linter.
  k <- job$observation
  if (k == 0) simulations <- simulate_for_sbi(task$simulator, task$prior, job$n, seed = 1)
  time <- system.time(fit <- suppressWarnings(if (k == 0) {
    single_round[[job$method]](task$prior, simulations = simulations, seed = 1)
  } else {
    rounds <- sequential[[job$method]]
    rounds(task$prior, task$simulator, task$observations[k, ], 5, job$n / 5, seed = k)
  }))
  observation <- if (k == 0) 1:5 else k
  scores <- vapply(observation, function(k) {
    draws <- suppressWarnings(sample(posterior(fit, task$observations[k, ]), 10000, seed = k))
    c2st(task$reference(k), draws, seed = 1)$accuracy
  }, numeric(1))
  rows <- data.frame(
    job[c("method", "n", "task")], observation, c2st = round(scores, 4),
    seconds = round(sum(time[1:2]), 1),
    coverage = if (job$method %in% c("npe", "auto")) least_coverage(fit, task) else NA,
    row.names = NULL
  )
  # One write, so that the rows of two processes do not mix.
  cat(
    paste0(do.call(paste, c(rows, sep = ",")), "\n", collapse = ""), file = results, append = TRUE
  )
}

if (!file.exists(results)) writeLines("method,n,task,observation,c2st,seconds,coverage", results)
#' What identifies each row of a table of jobs or results
#' @param table Data frame.
job_key <- function(table) {
  paste(table$method, table$n, table$task, pmax(table$observation, 1))
}
jobs <- jobs[grepl(pattern, job_key(jobs)) & !job_key(jobs) %in% job_key(read.csv(results)), ]
outcomes <- parallel::mclapply(
  split(jobs, seq_len(nrow(jobs))), run_job, mc.cores = processes, mc.preschedule = FALSE
)
for (outcome in Filter(Negate(is.null), outcomes)) stop(outcome)
