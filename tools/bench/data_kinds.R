# Every method on data with point masses, rounding, ties, order and redundant columns, against exact
# posteriors. Arguments: a pattern of methods, a pattern of models, and a seed.
#
# Each fit has 20,000 simulated trials; for npe() they are 20,000 sets. It gets 1,000 data sets of
# 50 trials, or 5 trials for nje(). A sequential method gets one data set, and two rounds of 5,000.
library(neuralsbi, warn.conflicts = FALSE)
source("tools/bench/data_kinds_models.R")
arguments <- replace(c(".", ".", "1"), seq_along(commandArgs(TRUE)), commandArgs(TRUE))
seed <- as.integer(arguments[3])

# Each method gives a function of a data set, which gives weights on the grid.
on_grid <- function(log_density) exp(log_density - max(log_density))
by_density <- function(fit, grid) {
  function(x) on_grid(log_prob(suppressWarnings(posterior(fit, x)), grid))
}
by_trial <- function(method) {
  function(model, prior, grid, x) {
    by_density(method(prior, vectorized(function(theta) model$simulate(c(theta))), 20000), grid)
  }
}
set_of <- function(model) function(theta) cbind(model$simulate(rep(theta, 50)))
in_rounds <- function(method) {
  function(model, prior, grid, x) {
    simulator <- vectorized(function(theta) model$simulate(c(theta)))
    by_density(method(prior, simulator, x, n_simulations = 5000), grid)
  }
}
methods <- list(
  nle = by_trial(nle), nre = by_trial(nre), nje = by_trial(nje),
  npe = function(model, prior, grid, x) {
    by_density(npe(prior, set_of(model), 20000, embedding_net = embedding_deepset()), grid)
  },
  nle_sequential = in_rounds(nle_sequential), nre_sequential = in_rounds(nre_sequential),
  npe_sequential = function(model, prior, grid, x) {
    by_density(grid = grid, npe_sequential(
      prior, set_of(model), x, n_simulations = 5000, embedding_net = embedding_deepset()
    ))
  }
)

# The exact mass within the fit's 90% interval estimates its coverage with less noise than a count.
compare <- function(weights, exact, grid) {
  weights <- proportions(weights)
  exact <- proportions(exact)
  spread <- function(w) sqrt(sum(w * grid^2) - sum(w * grid)^2)
  ends <- approx(c(0, cumsum(weights)), c(0, cumsum(exact)), c(0.05, 0.95), ties = "ordered")$y
  c(
    coverage = diff(ends), sd_ratio = spread(weights) / spread(exact),
    error = abs(sum((weights - exact) * grid)) / spread(exact)
  )
}

models <- c(point_masses, other_kinds)
cat("| Model | Method | 90% coverage | Median sd ratio | Median error, in sds |\n")
cat("|---|---|---|---|---|\n")
for (name in grep(arguments[2], names(models), value = TRUE)) {
  model <- models[[name]]
  prior <- prior_uniform(model$low, model$high)
  grid <- model$low + (model$high - model$low) * ppoints(300)
  for (method in grep(arguments[1], names(methods), value = TRUE)) {
    set.seed(seed)
    truths <- sample_prior(prior, if (endsWith(method, "sequential")) 1 else 1000)
    sets <- lapply(truths, function(theta) {
      utils::head(set_of(model)(theta), if (method == "nje") 5 else 50)
    })
    weigh <- suppressMessages(methods[[method]](model, prior, grid, sets[[1]]))
    figures <- vapply(sets, function(x) {
      exact <- on_grid(vapply(grid, function(theta) sum(model$log_lik(theta, x)), 0))
      # A refused data set counts as a miss.
      tryCatch(compare(weigh(x), exact, grid), nsbi_input_error = function(error) c(0, NA, NA))
    }, numeric(3))
    cat(sprintf(
      "| %s | %s | %.1f%% | %.2f | %.2f |\n", name, method, 100 * mean(figures[1, ]),
      median(figures[2, ], na.rm = TRUE), median(figures[3, ], na.rm = TRUE)
    ))
  }
}
