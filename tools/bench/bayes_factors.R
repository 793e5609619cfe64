# compare_models() against exact Bayes factors, from 50,000 runs of each model. Errors are of the
# log, on 1,000 new data sets, among those whose exact log is under 4 in size.
#
#   Rscript tools/bench/bayes_factors.R [pattern of cases] [number of seeds]
library(neuralsbi, warn.conflicts = FALSE)
options(neuralsbi.threads = 1)
arguments <- c(commandArgs(TRUE), NA, NA)
seeds <- seq_len(if (is.na(arguments[2])) 3 else as.integer(arguments[2]))

#' The log of the mean of the exponentials
#' @param values Numeric vector.
log_mean_exp <- function(values) max(values) + log(mean(exp(values - max(values))))

#' A simulator that draws `n` independent values for each row of parameters
#' @param draw Function of a count and a matrix of parameters.
#' @param n Integer.
repeated <- function(draw, n) {
  vectorized(function(theta) matrix(draw(n * nrow(theta), theta), nrow(theta)))
}

# Each pair has its `models`, and the exact log Bayes factor of the second against the first.
counts <- local({
  means <- qlnorm(ppoints(400), 1, 0.5)
  grid <- expand.grid(mean = means, size = qlnorm(ppoints(60), 2, 1))
  poisson <- outer(0:300, means, dpois, log = TRUE)
  negbin <- outer(0:300, seq_len(nrow(grid)), function(y, k) {
    dnbinom(y, grid$size[k], mu = grid$mean[k], log = TRUE)
  })
  list(
    models = list(
      poisson = list(prior = prior_lognormal(1, 0.5), simulator = repeated(rpois, 100)),
      negbin = list(
        prior = prior_lognormal(1:2, c(0.5, 1)),
        simulator = repeated(function(n, theta) rnbinom(n, theta[, 2], mu = theta[, 1]), 100)
      )
    ),
    exact = function(x) {
      tally <- table(x)
      evidence <- function(terms) log_mean_exp(c(tally) %*% terms[as.numeric(names(tally)) + 1, ])
      evidence(negbin) - evidence(poisson)
    }
  )
})

nested <- local({
  sds <- qlnorm(ppoints(400), 0, 0.5)
  evidence <- function(x, prior_sd) {
    spread <- sqrt(sds^2 / 20 + prior_sd^2)
    log_mean_exp(dnorm(mean(x), 0, spread, log = TRUE) - 19 * (log(sds) + var(x) / sds^2 / 2))
  }
  noise <- prior_lognormal(0, 0.5)
  list(
    models = list(
      null = list(prior = noise, simulator = repeated(function(n, sd) rnorm(n, 0, sd), 20)),
      effect = list(
        prior = prior_independent(noise, prior_normal(0)),
        simulator = repeated(function(n, theta) rnorm(n, theta[, 2], theta[, 1]), 20)
      )
    ),
    exact = function(x) evidence(x, 1) - evidence(x, 0)
  )
})

# Both series start from rest, so the shocks follow from the data.
series <- local({
  grid <- qunif(ppoints(300), -0.9, 0.9)
  run <- function(from_values) {
    vectorized(function(theta) {
      x <- shocks <- matrix(rnorm(100 * nrow(theta)), nrow(theta))
      for (t in 2:100) x[, t] <- x[, t] + theta * if (from_values) x[, t - 1] else shocks[, t - 1]
      x
    })
  }
  prior <- prior_uniform(-0.9, 0.9)
  list(
    models = list(
      ar = list(prior = prior, simulator = run(TRUE)),
      ma = list(prior = prior, simulator = run(FALSE))
    ),
    exact = function(x) {
      shocks <- squares <- 0
      for (value in x) squares <- squares + (shocks <- value - grid * shocks)^2
      log_mean_exp(-squares / 2) - log_mean_exp(-colSums((x - outer(c(0, x[-100]), grid))^2) / 2)
    }
  )
})

#' Print the errors of a fit to a pair of models
#' @param pair List.
#' @param seed Integer.
#' @param ... Further arguments of `compare_models()`.
score <- function(pair, seed, ...) {
  seconds <- system.time(fit <- compare_models(pair$models, 50000, seed = seed, ...))[[1]]
  x <- do.call(rbind, lapply(pair$models, function(model) {
    simulate_for_sbi(model$simulator, model$prior, 500, seed = 100 + seed)$x
  }))
  exact <- apply(x, 1, pair$exact)
  found <- suppressWarnings(bayes_factors(fit, x))[c(FALSE, TRUE), ]
  errors <- (found$log - exact)[abs(exact) < 4]
  cat(sprintf(
    "  %.0f s: root mean square error %.3f, and %.0f%% within two standard errors\n", seconds,
    sqrt(mean(errors^2)), 100 * mean(abs(errors) < 2 * found$se[abs(exact) < 4])
  ))
  fit
}

#' Print a fit's Bayes factor for the yearly numbers of great discoveries
#' @param fit A comparison of `counts`.
score_discoveries <- function(fit) {
  found <- bayes_factors(fit, c(discoveries))[2, ]
  cat(sprintf(
    "    discoveries: %.0f (%.0f to %.0f), for an exact %.0f\n", found$bayes_factor, found$lower,
    found$upper, exp(counts$exact(c(discoveries)))
  ))
}

cases <- list(
  `nested rows` = function(seed) score(nested, seed),
  `series rows` = function(seed) score(series, seed),
  `counts rows` = function(seed) score_discoveries(score(counts, seed)),
  `counts near` = function(seed) {
    score_discoveries(compare_models(counts$models, 50000, x_obs = c(discoveries), seed = seed))
  },
  `counts sets` = function(seed) {
    score_discoveries(score(counts, seed, embedding_net = embedding_deepset()))
  },
  `series cnn` = function(seed) score(series, seed, embedding_net = embedding_cnn())
)
for (name in grep(if (is.na(arguments[1])) "" else arguments[1], names(cases), value = TRUE)) {
  cat(name, "\n")
  for (seed in seeds) cases[[name]](seed)
}
