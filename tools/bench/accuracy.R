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
  npe = npe, auto = function(...) npe(..., density_estimator = "auto"), nle = nle
)
sequential <- list(tsnpe = function(...) npe_sequential(..., density_estimator = "nsf"))

#' Every combination of some methods with the tasks
#' @param method Character vector.
#' @param n Numbers of simulations.
#' @param observation Integers, where 0 stands for all five from one fit.
job_grid <- function(method, n, observation = 0) {
  expand.grid(
    observation = observation, task = sbibm_names, n = as.integer(n), method = method, # nolint
    stringsAsFactors = FALSE
  )
}
jobs <- rbind(
  job_grid(c("npe", "nle", "auto"), 1e4), job_grid("npe", c(1e3, 1e5)),
  job_grid("tsnpe", c(1e3, 1e4), 1:5)
)

#' How often 90% regions hold the truth in new data sets: the margins' mean and least, and the joint
#' @param fit A fit from `npe()`.
#' @param task List from `sbibm_task()`.
coverage_of <- function(fit, task) {
  ranks <- sbc(fit, task$simulator, n_sbc = 2000, n_posterior_samples = 99, seed = 2)
  margins <- colMeans(ranks$ranks >= 5 & ranks$ranks < 95)
  joint <- expected_coverage(ranks, 0.9, "joint")$joint
  round(c(marginal = mean(margins), least = min(margins), joint = joint), 4)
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
    post <- suppressWarnings(posterior(fit, task$observations[k, ]))
    draws <- suppressMessages(suppressWarnings(sample(post, 10000, seed = k)))
    c2st(task$reference(k), draws, seed = 1)$accuracy
  }, numeric(1))
  rows <- data.frame(
    job[c("method", "n", "task")], observation, c2st = round(scores, 4),
    seconds = round(sum(time[1:2]), 1),
    t(if (job$method == "npe" && job$n < 1e5) coverage_of(fit, task) else rep(NA, 3)),
    row.names = NULL
  )
  # One write, so that the rows of two processes do not mix.
  cat(
    paste0(do.call(paste, c(rows, sep = ",")), "\n", collapse = ""), file = results, append = TRUE
  )
}

if (!file.exists(results)) {
  writeLines("method,n,task,observation,c2st,seconds,marginal,least,joint", results)
}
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
