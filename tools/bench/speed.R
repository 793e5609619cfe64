# Speed beside Python sbi and FlowJAX, on slcp with 10,000 simulations and equal threads.
#
#   SBI_PYTHON=<python with sbi> FLOWJAX_PYTHON=<python with FlowJAX> \
#     Rscript tools/bench/speed.R [threads] [pattern of jobs]
source("tools/bench/sbibm.R")

arguments <- commandArgs(TRUE)
threads <- if (length(arguments) > 0) as.integer(arguments[1]) else 1
pattern <- if (length(arguments) > 1) arguments[2] else ""
options(neuralsbi.threads = threads)

task <- sbibm_task("slcp")
simulations <- simulate_for_sbi(task$simulator, task$prior, 10000, seed = 1)

folder <- tempfile()
dir.create(folder)

#' Save a table where sbi_jobs.py reads it
#' @param table Matrix.
#' @param name String.
share <- function(table, name) {
  write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE)
}
share(simulations$theta, "theta")
share(simulations$x, "x")
share(task$observations, "observations")

#' The figures of a peer's job
#' @param ... Strings: the job and its arguments.
#' @param peer String: `"sbi"` or `"flowjax"`.
python <- function(..., peer = "sbi") {
  log <- file.path(folder, "python.log")
  command <- c(sprintf("tools/bench/%s_jobs.py", peer), folder, threads, ...)
  program <- Sys.getenv(paste0(toupper(peer), "_PYTHON"), "python")
  output <- system2(program, command, stdout = TRUE, stderr = log)
  if (!is.null(attr(output, "status"))) stop(paste(readLines(log), collapse = "\n"))
  jsonlite::fromJSON(output)
}

#' Median seconds
#' @param work Function of the repeat's number.
#' @param repeats Integer.
seconds <- function(work, repeats) {
  median(vapply(seq_len(repeats), function(k) system.time(work(k))[["elapsed"]], numeric(1)))
}

#' Print one row of the table
#' @param job,note Strings.
#' @param theirs,ours Numbers of seconds.
report <- function(job, theirs, ours, note = "") {
  cat(sprintf("| %s | %.3g s | %.3g s | %.1fx | %s |\n", job, theirs, ours, theirs / ours, note))
}

#' The seconds of our epoch, validation included, and the `fit` after one
#' @param method,estimator Strings.
#' @param epochs Integer: how many to time at once.
#' @param ... Numbers or strings for the method, that set our network's size and backend.
our_epoch <- function(method, estimator, epochs, ...) {
  train <- function(epochs) {
    get(method)(
      task$prior, NULL, 0, list(), NULL, NULL, estimator,
      simulations = simulations, max_epochs = epochs, patience = Inf, batch_size = 200, ...
    )
  }
  fit <- train(1)
  added <- seconds(function(k) train(epochs + 1), 5) - seconds(function(k) train(1), 5)
  list(seconds = added / epochs, fit = fit, weights = sum(lengths(fit$de$weights)))
}

#' Print an epoch beside a peer's, which must have no more weights
#' @param job String.
#' @param theirs,ours Lists of `seconds` and `weights`.
report_epoch <- function(job, theirs, ours) {
  stopifnot(ours$weights >= theirs$weights)
  report(job, theirs$seconds, ours$seconds, paste("weights", theirs$weights, "and", ours$weights))
}

#' Time an epoch beside sbi's
#' @param units Integer: the width of sbi's layers.
#' @inheritParams our_epoch
epoch <- function(method, estimator, units, ...) {
  ours <- our_epoch(method, estimator, if (units > 100) 4 else 30, ...)
  job <- sprintf("%s() epoch, %s, %d units, %s", method, estimator, units, ours$fit$backend)
  report_epoch(job, python("epoch", method, estimator, units), ours)
}

#' Time an epoch of `npe()`, and a MAF's draws, beside FlowJAX
#' @inheritParams our_epoch
flowjax <- function(estimator, ...) {
  ours <- our_epoch("npe", estimator, 30, ...)
  theirs <- python(estimator, ours$weights, peer = "flowjax")
  report_epoch(paste("FlowJAX: epoch,", estimator), theirs, ours)
  if (estimator == "maf") {
    post <- posterior(replace(ours$fit, "recalibration", list(NULL)), task$observations[1, ])
    report("FlowJAX: 100,000 draws", theirs$draw_seconds, seconds(function(k) sample(post, 1e5), 5))
  }
}

#' Time an epoch on 4,000 data sets, with each embedding's default size
#' @param kind String.
#' @param sizes Two integers: the rows and the columns of a data set.
embedding <- function(kind, sizes = c(200, 1)) {
  theta <- simulations$theta[1:4000, ]
  set.seed(1)
  x <- matrix(rnorm(4000 * prod(sizes), theta[, 1]), 4000)
  share(x, "sequences")
  x <- apply(x, 1, matrix, sizes[1], byrow = TRUE, simplify = FALSE)
  theirs <- python("embedding", kind)
  train <- function(epochs) {
    npe(task$prior, theta = theta, x = x, embedding_net = get(paste0("embedding_", kind))(),
        max_epochs = epochs, patience = Inf)
  }
  ours <- (seconds(function(k) train(9), 2) - seconds(function(k) train(1), 2)) / 8
  weights <- paste("weights", theirs$weights, "and", sum(lengths(train(1)$de$weights)))
  report(paste("npe() epoch,", kind), theirs$seconds, ours, weights)
}

#' A fit of one network of the default size, with no replicas and no reweighting
#' @param method Function.
one_network <- function(method) {
  fit <- method(task$prior, simulations = simulations, max_epochs = 130, seed = 1)
  replace(fit, "recalibration", list(NULL))
}

converge <- function() {
  theirs <- python("converge")
  ours <- system.time(fit <- npe(task$prior, simulations = simulations, seed = 1))[["elapsed"]]
  draw <- function(k, n) sample(posterior(fit, task$observations[k, ]), n, seed = k)
  scores <- rowMeans(vapply(1:5, function(k) {
    draws <- list(read.csv(sprintf("%s/sbi_draws_%d.csv", folder, k), FALSE), draw(k, 10000))
    vapply(draws, function(y) c2st(task$reference(k), y, seed = 1, threads = 2)$accuracy, 0)
  }, numeric(2)))
  report(
    "npe(), defaults", theirs$seconds, ours, sprintf("C2ST %.3f and %.3f", scores[1], scores[2])
  )
  report("100,000 draws, defaults", theirs$draw_seconds, seconds(function(k) draw(k, 1e5), 5))
  sets <- new_data_sets(200)
  report("sbc(), defaults", python("sbc")$seconds, seconds(function(k) {
    sbc(fit, simulations = sets, seed = k)
  }, 3))
  fit$recalibration <- NULL
  stopifnot(sum(lengths(fit$de$weights)) >= theirs$weights)
  report("100,000 draws of one MAF", theirs$draw_seconds, seconds(function(k) draw(k, 1e5), 5))
}

converge_nle <- function() {
  theirs <- python("converge_nle")
  ours <- system.time(fit <- nle(task$prior, simulations = simulations, seed = 1))[["elapsed"]]
  report("nle(), defaults", theirs$training, ours)
  report("10,000 slice draws, defaults", theirs$draws, seconds(function(k) {
    sample(posterior(fit, task$observations[1, ]), 10000, seed = k)
  }, 3))
}

#' The least effective sample size of any parameter
#' @param chains Array of iteration by chain by parameter.
least_ess <- function(chains) {
  min(suppressWarnings(apply(chains, 3, posterior::ess_bulk)))
}

mcmc <- function() {
  set.seed(1)
  trials <- t(replicate(100, task$simulator(task$truths[1, ])))
  share(trials, "trials")
  theirs <- python("mcmc")
  their_draws <- function(name) as.matrix(read.csv(sprintf("%s/sbi_%s.csv", folder, name), FALSE))
  fit <- one_network(nle)
  stopifnot(sum(lengths(fit$de$weights)) >= theirs$weights)
  draw <- function(x, n, seed) sample(posterior(fit, x), n, seed = seed)

  one <- task$observations[1, ]
  scores <- vapply(list(their_draws("one"), draw(one, 10000, 1)), function(y) {
    c2st(task$reference(1), y, seed = 1, threads = 2)$accuracy
  }, numeric(1))
  note <- sprintf("C2ST %.3f and %.3f", scores[1], scores[2])
  report("10,000 slice draws", theirs$one, seconds(function(k) draw(one, 10000, k), 3), note)

  ours <- system.time(draws <- draw(trials, 1000, 1))[["elapsed"]]
  ess <- c(
    least_ess(array(their_draws("many"), c(50, 20, 5))), least_ess(posterior::as_draws(draws))
  )
  note <- sprintf(
    "ESS %.0f and %.0f: %.0fx a second", ess[1], ess[2], theirs$many / ours * ess[2] / ess[1]
  )
  report("1,000 draws given 100 rows", theirs$many, ours, note)
}

# A reference posterior against an approximation of it
two_samples <- function() {
  x <- task$reference(1)
  set.seed(1)
  fit <- npe(task$prior, simulations = simulations, emulate = FALSE)
  y <- sample(posterior(fit, task$observations[1, ]), 10000)
  share(x, "c2st_x")
  share(y, "c2st_y")
  theirs <- python("c2st")
  scores <- numeric()
  ours <- seconds(function(k) scores[k] <<- c2st(x, y, seed = k)$accuracy, 3)
  report("c2st()", theirs$seconds, ours, sprintf("scores %.4f and %.4f", theirs$score, scores[1]))
}

#' Share new simulations, on which both sides check a fit
#' @param n Integer.
new_data_sets <- function(n) {
  sets <- simulate_for_sbi(task$simulator, task$prior, n, seed = 2)
  share(sets$theta, "check_theta")
  share(sets$x, "check_x")
  sets
}

# Each side checks its own default MAF, on the same simulations. Only the checks are timed.
diagnostics <- function() {
  sets <- new_data_sets(1000)
  theirs <- python("diagnostics")
  fit <- one_network(npe)
  stopifnot(sum(lengths(fit$de$weights)) >= theirs$weights)
  report("sbc(), 200 data sets of 1,000 draws", theirs$sbc, seconds(function(k) {
    sbc(fit, simulations = sets, n_sbc = 200, seed = k)
  }, 5), "ours with joint ranks")
  report("tarp(), 50 data sets of 1,000 draws", theirs$tarp, seconds(function(k) {
    tarp(fit, simulations = sets, n_tarp = 50, seed = k)
  }, 5))
  report("lc2st(), 1,000 simulations, 100 nulls", theirs$lc2st, seconds(function(k) {
    lc2st(fit, NULL, task$observations[1, ], simulations = sets, seed = k)
  }, 3), "default classifiers")
}

# sbi is too slow for 200 data sets, so the comparison has two.
mcmc_sbc <- function() {
  sets <- new_data_sets(200)
  theirs <- python("mcmc_sbc", 2)
  fit <- one_network(nle)
  stopifnot(sum(lengths(fit$de$weights)) >= theirs$weights)
  ours <- function(n, threads) {
    seconds(function(k) sbc(fit, simulations = sets, n_sbc = n, seed = k, threads = threads), 1)
  }
  report(
    "sbc() of nle(), 2 data sets of 1,000 draws", theirs$seconds, ours(2, threads),
    sprintf("ours takes %.0f s for 200 data sets on two threads", ours(200, 2))
  )
}

jobs <- list(
  maf = function() epoch("npe", "maf", 50),
  torch = function() epoch("npe", "maf", 50, backend = "torch"),
  nsf = function() epoch("npe", "nsf", 50, hidden = c(64, 64), n_transforms = 3, n_bins = 10),
  flowjax_maf = function() flowjax("maf"),
  flowjax_nsf = function() flowjax("nsf", hidden = c(64, 64), n_transforms = 3, n_bins = 10),
  mdn = function() epoch("npe", "mdn", 50, hidden = c(36, 36)),
  wide = function() epoch("npe", "maf", 256, hidden = c(230, 230)),
  nle = function() epoch("nle", "maf", 50, hidden = c(36, 36)),
  nre = function() epoch("nre", "resnet", 50, hidden = 41),
  embedding_deepset = function() embedding("deepset"),
  embedding_cnn = function() embedding("cnn"),
  embedding_gru = function() embedding("gru"),
  embedding_attention = function() embedding("attention", c(100, 2)),
  embedding_image = function() embedding("image", c(32, 32)),
  mcmc = mcmc,
  defaults_npe = converge,
  defaults_nle = converge_nle,
  c2st = two_samples,
  checks_npe = diagnostics,
  checks_nle = mcmc_sbc
)
cat(sprintf("| Job, %d thread(s) | Peer | neuralsbi | Ratio | Peer and neuralsbi |\n", threads))
cat("|---|---|---|---|---|\n")
for (job in jobs[grep(pattern, names(jobs))]) job()
