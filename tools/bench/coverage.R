# Default fits against exact posteriors, where a network's own error is large: long raw rows, a long
# smooth curve, and many trials. Coverage is the exact posterior's mass within the fit's central 90%
# interval, and the ratio of sds is the median over data sets.
#
#   Rscript tools/bench/coverage.R [pattern of cases] [most seeds]
library(neuralsbi)
options(neuralsbi.threads = 1)
arguments <- c(commandArgs(TRUE), NA, NA)
most_seeds <- min(as.integer(arguments[2]), 10, na.rm = TRUE)

#' Compare draws with an exact posterior on a grid
#' @param draws Numeric vector.
#' @param grid Numeric vector, evenly spaced.
#' @param log_density Numeric vector, up to a constant.
compare <- function(draws, grid, log_density) {
  mass <- proportions(exp(log_density - max(log_density)))
  centre <- sum(mass * grid)
  spread <- sqrt(sum(mass * (grid - centre)^2))
  ends <- quantile(draws, c(0.05, 0.95), type = 6)
  c(
    coverage = sum(mass[grid > ends[1] & grid <= ends[2]]), sd_ratio = sd(draws) / spread,
    error = abs(mean(draws) - centre) / spread
  )
}

#' A case in which one row is a data set
#' @param model List of a `prior`, a `simulator`, a `grid` and `log_lik(x)` on it.
#' @param n Number of simulations.
#' @param truth Number, or `NULL` to draw 2,000 from the prior.
row_case <- function(model, n, truth = NULL) {
  function(seed) {
    fit <- npe(model$prior, model$simulator, n, seed = seed)
    x <- if (is.null(truth)) {
      simulate_for_sbi(model$simulator, model$prior, 2000, seed = 100 + seed)$x
    } else {
      rbind(withr::with_seed(seed, model$simulator(truth)))
    }
    draws <- suppressWarnings(sample_batch(fit, x, if (nrow(x) > 1) 200 else 4000, seed = seed))
    log_prior <- log_prob(model$prior, model$grid)
    vapply(seq_len(nrow(x)), function(i) {
      compare(draws[i, , 1], model$grid, log_prior + model$log_lik(x[i, ]))
    }, numeric(3))
  }
}

#' A case of independent trials, with 50 data sets for each fit
#' @param fitter Function: `nle()`, `nre()` or `nje()`.
#' @param trials Number in a data set.
#' @inheritParams row_case
trials_case <- function(model, n, fitter, trials) {
  function(seed) {
    post <- posterior(fitter(model$prior, model$simulator, n, seed = seed))
    set.seed(100 + seed)
    apply(sample_prior(model$prior, 50), 1, function(truth) {
      x <- cbind(replicate(trials, model$simulator(truth)))
      draws <- suppressWarnings(suppressMessages(sample(post, 1000, x_obs = x)))
      compare(c(draws), model$grid, log_prob(model$prior, model$grid) + model$log_lik(x))
    })
  }
}

#' Normal values of unknown precision
#' @param size Number of values.
precision_model <- function(size) {
  force(size)
  grid <- seq(0.001, 10, 0.002)
  list(
    prior = prior_gamma(2, 2), simulator = function(tau) rnorm(size, 0, 1 / sqrt(tau)), grid = grid,
    log_lik = function(x) size / 2 * log(grid) - grid * sum(x^2) / 2
  )
}
autoregression <- local({
  grid <- seq(-0.9, 0.9, 0.001)
  list(
    prior = prior_uniform(-0.9, 0.9), grid = grid,
    simulator = function(phi) c(stats::filter(rnorm(100), phi, "recursive")),
    log_lik = function(x) grid * sum(x[-1] * x[-100]) - grid^2 * sum(x[-100]^2) / 2
  )
})
decay <- local({
  times <- seq(0, 4, length.out = 500)
  grid <- seq(1, 2, 0.0005)
  list(
    prior = prior_exponential(0.5), grid = grid,
    simulator = function(k) rnorm(500, 2 * exp(-k * times), 0.1),
    log_lik = function(x) -colSums((x - 2 * exp(-outer(times, grid)))^2) / 0.02
  )
})
poisson <- local({
  grid <- seq(0.001, 30, 0.002)
  list(
    prior = prior_gamma(3, 1), simulator = function(rate) rpois(1, rate), grid = grid,
    log_lik = function(x) sum(x) * log(grid) - length(x) * grid
  )
})
bernoulli <- local({
  grid <- seq(0.0002, 0.9998, 0.0004)
  list(
    prior = prior_beta(2, 2), simulator = function(p) rbinom(1, 1, p), grid = grid,
    log_lik = function(x) sum(x) * log(grid) + sum(1 - x) * log(1 - grid)
  )
})

cases <- list()
for (n in c(1000, 10000)) {
  add <- function(name, make, model, ...) {
    cases[[paste(name, n)]] <<- do.call(make, list(model, n, ...))
  }
  for (size in c(33, 50, 100)) add(paste("normal", size), row_case, precision_model(size))
  add("autoregression", row_case, autoregression)
  add("decay", row_case, decay, 1.5)
  add("nle poisson", trials_case, poisson, nle, 500)
  add("nle bernoulli", trials_case, bernoulli, nle, 500)
  add("nje poisson", trials_case, poisson, nje, 50)
  add("nre poisson", trials_case, poisson, nre, 500)
}
for (name in grep(if (is.na(arguments[1])) "" else arguments[1], names(cases), value = TRUE)) {
  seconds <- system.time(results <- lapply(seq_len(most_seeds), cases[[name]]))[[1]]
  coverage <- vapply(results, function(result) mean(result["coverage", ]), 0)
  all <- do.call(cbind, results)
  cat(sprintf(
    "%-20s coverage %.1f%% (least %.1f%%), sd ratio %.2f, error %.2f (99%% under %.2f), %.0f s\n",
    name, 100 * mean(coverage), 100 * min(coverage), median(all["sd_ratio", ]),
    median(all["error", ]), quantile(all["error", ], 0.99), seconds
  ))
}
