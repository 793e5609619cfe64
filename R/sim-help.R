#' Simulate at scale: workers, clusters, checkpoints and files
#'
#' Every function that runs a simulator follows your [future::plan()]. Results are the same for any
#' plan and any number of workers, and whether or not the call was stopped and resumed.
#'
#' @section On one machine:
#' ```r
#' future::plan("multisession", workers = 8)
#' simulations <- simulate_for_sbi(simulator, prior, 10000, seed = 1, checkpoint = "runs")
#' fit <- npe(prior, simulations = simulations)
#' ```
#' Runs go out in chunks that are sized by their measured time, so slow and quick ones balance. A
#' [vectorized()] simulator goes out in whole batches. Progress is reported through progressr.
#'
#' Workers get the global variables, functions, S3 methods and attached packages that the simulator
#' uses, also through `sim_args`. They do not get:
#' * what the code names only in a string, as in `get("data")`. Pass it in `sim_args`.
#' * your [options()], open connections, or code compiled in this session, as by
#'   [Rcpp::cppFunction()]. Put compiled code in a package, or use `plan("multicore")`, which forks.
#'
#' What the simulator assigns with `<<-` stays on the worker.
#'
#' @section On several machines:
#' Each needs R, neuralsbi and the simulator's packages, and must let you in by SSH without a
#' password. Name a machine once for each worker that it is to run. They need no shared disk.
#' ```r
#' future::plan("cluster", workers = rep(c("node1", "node2"), each = 16))
#' simulations <- simulate_for_sbi(simulator, prior, 1e5, seed = 1, checkpoint = "runs")
#' ```
#'
#' @section With Slurm:
#' The package future.batchtools submits the jobs, and `workers` limits how many are in the
#' queue. Its help tells how `resources` fill in your site's job template.
#' ```r
#' future::plan(
#'   future.batchtools::batchtools_slurm,
#'   workers = 200, resources = list(time = "01:00:00", mem = "4G")
#' )
#' simulations <- simulate_for_sbi(simulator, prior, 1e5, seed = 1, checkpoint = "runs")
#' ```
#' Each worker gets one job with an equal share of the runs, so ask for the time that a share takes.
#' A job saves its runs as it goes, at least once a minute or after each run. If it meets its time
#' limit, or is cancelled or pre-empted, the rest go out in a new job.
#'
#' Jobs report through the shared disk when they end. Otherwise the scheduler is asked about one job
#' every 5 to 60 seconds. An error or Ctrl-C cancels all jobs. If the R process that submits them is
#' killed, they go on saving to the checkpoint: run the same script again once they have ended.
#'
#' @section Lost workers and timeouts:
#' The runs of a worker that dies go out again, and the result is the same. A run that kills three
#' workers is *missing*, and so is one that outlasts `timeout`. A warning counts them, and a call
#' that resumes from a checkpoint tries them again. If workers keep dying with no run done in
#' between, the call stops.
#'
#' To end compiled code or a wait, `timeout` has to stop the worker. With no plan, runs with a
#' `timeout` go to a fork of your R process, so what they assign with `<<-` is lost. Where R cannot
#' fork, as on Windows or in RStudio, only R code is stopped, unless you set a plan. A program that
#' the simulator started is not stopped. A [vectorized()] batch may take `timeout` for each of its
#' rows, and one that is lost is run again in parts.
#'
#' A failed run says that its data are impossible, and a missing one says nothing. So missing runs
#' have no part in the correction for failures, and a likelihood or a ratio leaves them out. A
#' posterior or a comparison gives each a stand-in, which counts among the fit's simulations:
#' * Where at least a tenth of the runs finish, it is a copy of one. That is exact if the parameters
#'   alone decide which runs go missing.
#' * Elsewhere it borrows the data of a run at the edge of that region, so the region stays possible
#'   for such data. Only runs that finish can tell more, and a warning names the region.
#'
#' A run whose time depends on its own random data, as a large epidemic's does, is not like the runs
#' that finish. Give those a `timeout` that they meet.
#'
#' @section Runs that are larger than memory:
#' ```r
#' runs <- simulate_for_sbi(simulator, prior, 1e6, seed = 1, checkpoint = "runs")
#' fit <- npe(prior, simulations = "runs", embedding_net = embedding_image())
#' sbc(fit, simulations = "other-runs")
#' ```
#' The name of a checkpoint serves as `simulations`, and as `newdata` of [predict()]. Data of over
#' 2 GB are then read a block at a time. [simulate_for_sbi()] and [read_checkpoint()] return up to
#' 8 GB, and beyond that a list that stands for the folder. `options(neuralsbi.memory = )` sets both
#' limits, in bytes.
#'
#' Each epoch passes over all the runs. A tenth of one block validates, and the fit tries no
#' emulator and has no replicas. [misspecification_test()] and [output_importance()] use one block,
#' chosen at random. Closed forms, comparisons and sequential methods hold all their runs in memory.
#'
#' @section Checkpoints:
#' With `checkpoint`, finished runs are written to that folder, each file whole or not at all. Slow
#' runs are saved one by one, and quick ones in chunks: a crash costs the runs under way and, on
#' one machine, a few seconds of finished ones, or a thousandth of the time so far.
#' * **The same call resumes.** Without a `seed`, it goes on from the random state that the
#'   checkpoint started from, and then leaves your own stream as it was.
#' * **A larger `n` extends the set,** and a smaller one takes its first runs. The result is that of
#'   a single call, except where a [vectorized()] simulator's batch is cut at another row.
#' * **Another prior, `seed` or `sim_args` is refused,** with class `nsbi_checkpoint_error`, and so
#'   is a folder of other files. The folder is left untouched.
#' * **A simulator that now gives other results is refused too,** but you may mend one and go on. To
#'   tell which, some saved runs are replayed in your own R process: three, or about a tenth (for up
#'   to a minute) if its code, its helpers or the variables that they read have changed. A change to
#'   very few runs can escape this. A changed simulator also runs again where errors were dropped.
#' * **If runs are slow, or two replays of one run differ,** as for a program with its own
#'   randomness, any change to that code or those variables is refused. A change to a file, a
#'   package or an outside program is then not seen. When you know that the saved runs are right,
#'   `options(neuralsbi.check_simulator = FALSE)` skips the replays and this comparison.
#' * **A sequential method's later rounds are refused** under another `epsilon`, or other settings
#'   of the network or its training.
#' * Each file has a checksum, and a damaged file's runs are done again. If a write fails, the
#'   simulation goes on, and the write is tried again later.
#' * Two processes may use one folder, but they do not share out the work.
#'
#' @section When a simulation stops:
#' After an error or Ctrl-C, [last_simulations()] holds the finished runs, with or without a
#' checkpoint. Unless the plan is a queue, an error first waits for the runs under way on other
#' workers. Ctrl-C waits a few seconds for them, or not at all if pressed again, and then stops
#' them.
#'
#' `on_error = "drop"` counts errors as failed runs, and [plot_failures()] shows where they lie.
#'
#' @section Simulations made outside R:
#' Draw the parameters here, run your program on each row, and read the results back. Keep a row
#' for every run, with empty cells or `NA` for the outputs of one that failed: where runs fail is
#' information.
#' ```r
#' write.csv(sample_prior(prior, 10000), "parameters.csv", row.names = FALSE)
#' # Your program writes results.csv: the parameters, and a column for each output.
#' runs <- read.csv("results.csv")
#' fit <- npe(prior, theta = runs[prior$param_names], x = runs[c("peak", "total")])
#' posterior(fit, x_obs = read.csv("observed.csv"))
#' ```
#' [read.csv2()] reads files with semicolons and decimal commas, and readr's tibbles serve too.
#' Columns are [matched by name][data-input]. Blank rows, and empty columns with no name, are left
#' out. A column that is not numbers gives an error that names it and the cause.
#' [add_simulations()] takes a large table in pieces.
#'
#' @examples
#' prior <- prior_normal(c(mu = 0))
#' simulator <- function(mu) c(y = rnorm(1, mu))
#' folder <- tempfile()
#' first <- simulate_for_sbi(simulator, prior, 100, seed = 1, checkpoint = folder)
#' more <- simulate_for_sbi(simulator, prior, 300, seed = 1, checkpoint = folder)
#' identical(more, simulate_for_sbi(simulator, prior, 300, seed = 1))
#' unlink(folder, recursive = TRUE)
#' @name large-simulations
NULL
