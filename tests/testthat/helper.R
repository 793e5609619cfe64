# A process that runs files side by side reads the helpers before R has attached these.
library(stats)
library(utils)

# Seed number `k`, below 1,000, of the test file that is running. Each file has seeds of its own,
# and a whole number in NEURALSBI_SEED_SHIFT moves them all, to show that no test passes by luck.
# A file starts with `local_test_seed(0)`, so that it does not depend on which ran before it.
test_seed <- function(k = 1) {
  file <- utf8ToInt(toString(getOption("testthat.snapshotter")$file))
  shift <- as.integer(Sys.getenv("NEURALSBI_SEED_SHIFT", "0"))
  k + 1000 * sum(file * seq_along(file)) + 1e6 * shift
}

local_test_seed <- function(k = 1, env = parent.frame()) {
  withr::local_seed(test_seed(k), .local_envir = env)
}

neural_estimators <- c("maf", "mdn", "nsf")
all_estimators <- c(neural_estimators, "linear_gaussian")

# With a standard normal prior, the posterior at x is N(x / 2, 1 / 2).
add_noise <- vectorized(function(theta) theta + rnorm(length(theta)))

# Parameters a and b, and outputs u and v. The posterior is N(x / 2, 1 / 2) in each.
named_prior <- prior_normal(c(a = 0, b = 0))
named_simulator <- function(a, b) c(u = rnorm(1, a), v = rnorm(1, b))
named_fit <- npe(
  named_prior, named_simulator, 16000,
  density_estimator = "linear_gaussian", seed = test_seed()
)

# A network that has barely trained, for tests that do not depend on its accuracy.
quick_fit <- function(prior = named_prior, simulator = named_simulator, n = 300, seed = test_seed(),
                      ...) {
  npe(prior, simulator, n, max_epochs = 5, seed = seed, ...)
}

draws_at <- function(fit, x_obs, n = 20000) {
  sample(posterior(fit, x_obs), n, seed = test_seed())
}

# Means within 0.15 sd and sds within 15%, in each column.
expect_moments <- function(draws, mean, sd) {
  draws <- cbind(draws)
  expect_lt(max(abs(colMeans(draws) - mean) / sd), 0.15)
  expect_lt(max(abs(apply(draws, 2, stats::sd) / sd - 1)), 0.15)
}

expect_near <- function(actual, expected, within) {
  expect_lt(max(abs(actual - expected)), within)
}

expect_input_error <- function(code, regexp) {
  expect_error(code, regexp, class = "nsbi_input_error")
}

never_called <- function(...) stop("The simulator ran before the arguments were checked.")

# Puts `f` in the place of one of the package's functions, until the test ends.
local_replaced <- function(name, f, env = parent.frame()) {
  original <- get(name, asNamespace("neuralsbi"))
  utils::assignInNamespace(name, f, "neuralsbi")
  withr::defer(utils::assignInNamespace(name, original, "neuralsbi"), env)
}
