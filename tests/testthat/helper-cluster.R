local_plan <- function(..., env = parent.frame()) {
  leaving_connections(future::plan(...))
  withr::defer(future::plan("sequential"), env)
}

# Whether this is the first of any process's calls with this name. A new folder is made only once.
is_first_time <- function(folder, name) dir.create(file.path(folder, name), FALSE, TRUE)

# A scheduler on a virtual clock, in the place of `future_crew()`. A job takes a second to submit,
# waits in the queue, and then takes `seconds` for each run, whose output is its parameters. The
# jobs whose numbers are `lost` vanish halfway, without a word.
virtual_crew <- function(size, wait, seconds, lost = integer()) {
  state <- list2env(list(time = 0, jobs = list(), idle_asks = numeric()))
  pass <- function(span) {
    state$time <- state$time + span
    for (job in state$jobs) {
      if (!job$has_told && job$end <= state$time && !job$is_lost) {
        job$has_told <- TRUE
        new_marker(state$mailbox, job$task)$close()
      }
    }
  }
  start <- function(call, globals, ...) {
    state$mailbox <- globals$.nsbi_parcel$mailboxes[1]
    pass(1)
    task <- call[[3]]
    is_lost <- task$number %in% lost
    work <- seconds * nrow(task$theta)
    job <- list2env(list(
      task = task, work = work, end = state$time + wait + work / (1 + is_lost), is_lost = is_lost,
      has_told = FALSE
    ))
    state$jobs <- c(state$jobs, job)
    job
  }
  ask <- function(job) {
    pass(0.1)
    if (job$end > state$time) {
      state$idle_asks <- c(state$idle_asks, state$time)
      return(NULL)
    }
    if (job$is_lost) {
      return(list(error = simpleError("expired")))
    }
    chunk <- plain_chunk(job$task$first, job$task$theta, job$task$theta)
    list(was_held = FALSE, chunk = replace(chunk, "seconds", job$work))
  }
  list(
    size = size, is_queued = TRUE, keeps_jobs = FALSE, folder = tempdir(), start = start, ask = ask,
    cancel = identity, now = function() state$time, sleep = pass, state = state
  )
}

# What it takes such a scheduler to do `n` runs. `ratio` is to the time of one job for each worker.
on_virtual_cluster <- function(n, size, wait, seconds, ...) {
  theta <- cbind(as.double(seq_len(n)))
  job <- new_job(identity, theta, NULL, list(), "stop", 1)
  run <- new_run(theta, job)
  crew <- virtual_crew(size, wait, seconds, ...)
  run_on_workers(run, job, identity, crew)
  list(
    is_whole = identical(run$x, theta), jobs = length(crew$state$jobs), time = crew$now(),
    ratio = crew$now() / (wait + seconds * ceiling(n / size)), idle_asks = crew$state$idle_asks
  )
}
