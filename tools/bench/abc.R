# Beside the abc and abcrf packages, on their own reference tables, with one thread each.
#
#   Rscript tools/bench/abc.R [pattern of jobs]
library(neuralsbi, warn.conflicts = FALSE)
options(neuralsbi.threads = 1)
tables <- new.env()
data("snp", package = "abcrf", envir = tables)
data("human", package = "abc.data", envir = tables)

#' The value of some code, with the processor time that it took as the attribute `seconds`
#' @param code An expression.
timed <- function(code) {
  seconds <- sum(system.time(code)[1:2])
  structure(list(code), seconds = seconds)
}

#' Choose models for held-out rows, by a random forest and by `compare_models()`
#' @param model Vector of labels.
#' @param x Data frame.
#' @param n_held Integer.
choose <- function(model, x, n_held) {
  set.seed(1)
  held <- sample(nrow(x), n_held)
  table <- data.frame(model = factor(model), x)
  forest <- timed(abcrf::abcrf(model ~ ., table[-held, ]))
  # abcrf's own predict() also grows a second forest, for the probability of the chosen model.
  axes <- predict(forest[[1]]$model.lda, table[held, ])$x
  theirs <- timed(predict(forest[[1]]$model.rf, cbind(table[held, ], axes), num.threads = 1))
  fit <- timed(compare_models(model = model[-held], x = x[-held, ], seed = 1))
  ours <- timed(suppressWarnings(predict(fit[[1]], x[held, ])))
  seconds <- vapply(list(forest, theirs, fit, ours), attr, 0, "seconds")
  error <- function(chosen) 100 * mean(as.character(chosen) != model[held])
  cat(sprintf(
    "  abcrf: %.1f%% wrong in %.1f s. compare_models(): %.1f%% in %.2f s, which is %.0fx\n",
    error(theirs[[1]]$predictions), sum(seconds[1:2]), error(ours[[1]]$model), sum(seconds[3:4]),
    sum(seconds[1:2]) / sum(seconds[3:4])
  ))
}

#' Estimate the bottleneck's parameters for 5,000 held-out rows, or for abc the first 500 of them
estimate <- function() {
  theta <- tables$par.italy.sim
  x <- tables$stat.3pops.sim[tables$models == "bott", ]
  set.seed(1)
  held <- sample(nrow(x), 5000)
  report <- function(name, means, rows = seq_len(nrow(means[[1]]))) {
    errors <- (as.matrix(means[[1]])[rows, ] - as.matrix(theta[held[rows], ]))^2
    cat(sprintf(
      "  %-22s %6.1f s, error / prior sd on %4d rows: %s\n", name, attr(means, "seconds"),
      length(rows), toString(sprintf("%.4f", sqrt(colMeans(errors)) / apply(theta, 2, sd)))
    ))
  }
  ours <- timed({
    fit <- npe(theta = theta[-held, ], x = x[-held, ], seed = 1)
    found <- suppressWarnings(predict(fit, x[held, ], c(0.025, 0.975), seed = 1))
    found[paste0(names(theta), "_mean")]
  })
  report("npe()", ours)
  inside <- theta[held, ] >= found[paste0(names(theta), "_q2.5")] &
    theta[held, ] <= found[paste0(names(theta), "_q97.5")]
  cat("  95% intervals cover", toString(sprintf("%.1f%%", 100 * colMeans(inside))), "\n")
  report("abcrf", timed(vapply(theta, function(values) {
    forest <- abcrf::regAbcrf(value ~ ., data.frame(value = values, x)[-held, ])
    predict(forest$model.rf, x[held, ], num.threads = 1)$predictions
  }, numeric(5000))))
  report("npe()", ours, 1:500)
  report("abc, local linear", timed(t(vapply(held[1:500], function(row) {
    near <- suppressWarnings(abc::abc(x[row, ], theta[-held, ], x[-held, ], 0.01, "loclinear"))
    colSums(near$adj.values * proportions(near$weights))
  }, numeric(4)))))
}

jobs <- list(
  snp = function() choose(tables$snp$modindex, tables$snp$sumsta, 2000),
  human = function() choose(tables$models, tables$stat.3pops.sim, 15000),
  bottleneck = estimate
)
for (name in grep(c(commandArgs(TRUE), "")[1], names(jobs), value = TRUE)) {
  cat(name, "\n")
  jobs[[name]]()
}
