local_test_seed(0)

# Only where the simulations lie matters here, so the fits need no network.
fit_to <- function(simulator, n = 1000, method = npe, ...) {
  by_vector <- vectorized(function(theta, ...) simulator(c(theta), ...))
  method(
    prior_normal(0), by_vector, n, density_estimator = "linear_gaussian", seed = test_seed(), ...
  )
}
expect_unusual <- function(code, regexp) {
  expect_warning(code, regexp, class = "nsbi_unusual_observation")
}
noise <- function(theta, sd = 1) rnorm(length(theta), 0, sd)
count <- function(theta) cbind(n = rpois(length(theta), exp(theta)))
two_modes <- function(theta) cbind(y = 10 * sign(noise(theta)) + theta)
ring <- function(theta) {
  cbind(u = cos(3 * theta), v = sin(3 * theta)) + rnorm(2 * length(theta), 0, 0.05)
}
parabola <- function(theta) {
  y <- theta + noise(theta)
  cbind(y = y, square = y^2)
}
censored <- function(theta) {
  time <- rweibull(length(theta), 1.3, exp(6 + theta / 2))
  cbind(time = pmin(time, 365), event = time < 365)
}

test_that("a value between those of the simulations warns", {
  fit <- fit_to(count)
  expect_unusual(posterior(fit, 0.7), "between.*`n`")
  expect_no_warning(posterior(fit, 1))
  expect_identical(expect_unusual(sample_batch(fit, c(1, 2.5, 0), 1), "row 2")$rows, 2L)

  for (unit in c(1, 1e-12)) {
    fit <- fit_to(function(theta) unit * two_modes(theta))
    expect_unusual(posterior(fit, 0), "between.*`y`")
    expect_no_warning(posterior(fit, -9 * unit))
  }

  thirds <- fit_to(function(theta) cbind(share = rbinom(length(theta), 3, pnorm(theta)) / 3))
  expect_unusual(posterior(thirds, 0.5), "`share`")
  expect_no_warning(posterior(thirds, 0.33))
})

test_that("a value that was simulated only a few times warns", {
  local_test_seed()
  theta <- rnorm(1000)
  flagged <- function(times) {
    npe(prior_normal(0), theta = theta, x = cbind(y = rnorm(1000, theta), flag = 1:1000 <= times),
        density_estimator = "linear_gaussian")
  }
  expect_unusual(posterior(flagged(7), c(0, 1)), "rare.*`flag`")
  expect_no_warning(posterior(flagged(7), c(0, 0)))
  expect_no_warning(posterior(flagged(70), c(0, 1)))
})

test_that("a hole in a joint distribution warns, also among unrelated columns", {
  expect_unusual(posterior(fit_to(ring), c(0, 0)), "combination.*`u` and `v`")
  wide <- fit_to(function(theta) cbind(replicate(15, noise(theta)), ring(theta)))
  expect_identical(expect_unusual(posterior(wide, numeric(17)), "combination")$columns, 16:17)

  fit <- fit_to(parabola)
  expect_unusual(posterior(fit, c(0, 2)), "`y` and `square`")
  expect_no_warning(posterior(fit, c(1.23, 1.51)))

  fit <- fit_to(censored)
  for (x in list(c(100, 0), c(365, 1))) expect_unusual(posterior(fit, x), "`time` and `event`")
  for (x_obs in list(c(364.99, 1), c(365, 0))) expect_no_warning(posterior(fit, x_obs))

  response <- function(theta, dose) cbind(y = dose^2 + theta / 10)
  fit <- fit_to(response, covariates = list(dose = -2:2))
  expect_unusual(posterior(fit, c(y = 4, dose = 0)), "`y` and `dose`")
})

test_that("trials, elements of sets and rows with gaps are checked alike", {
  fit <- fit_to(two_modes, method = nle)
  expect_unusual(posterior(fit, c(0.3, -1, 2, 9)), "rows 1, 2, and 3")

  counts <- function(theta) cbind(n = rpois(20, exp(theta)))
  fit <- quick_fit(prior_normal(0), counts, embedding_net = embedding_deepset(4, 8))
  ordinary <- rep(c(0, 1, 1, 2, 3), 4)
  expect_no_warning(posterior(fit, ordinary))
  expect_unusual(sample_batch(fit, list(ordinary, replace(ordinary, 3, 0.7)), 1), "`n`.*row 2")

  both <- vectorized(function(theta) cbind(ring(c(theta)), count(theta)))
  fit <- quick_fit(prior_normal(0), both, 1000, missing = TRUE)
  expect_unusual(posterior(fit, c(0, 0, NA)), "`u` and `v`")
  expect_no_warning(posterior(fit, c(0, NA, 1)))
})

test_that("ordinary data sets warn under 1% of the time, whatever their number of trials", {
  local_test_seed()
  spread <- function(theta) cbind(noise(theta, exp(theta)), rcauchy(length(theta), theta))
  for (simulator in list(count, two_modes, ring, parabola, censored, spread)) {
    range <- fit_to(simulator)$x_range
    for (trials in c(1, 50, 5000)) {
      sets <- ceiling(2000 / sqrt(trials))
      x <- simulator(rep(rnorm(sets), each = trials)) + 0
      found <- find_unusual(x, range, rep(trials, sets))
      expect_lt(length(found$sets) / sets, 0.01)
    }
  }
})

test_that("values that differ only by rounding error leave no hole between them", {
  local_test_seed()
  sets <- function(n) new_sequences(replicate(n, cbind(rbinom(6, 1, runif(1)) / 10), FALSE))
  found <- find_unusual(data_features(sets(1000)), data_range(sets(3000)), rep(1, 1000))
  expect_lt(length(found$sets), 10)
})

test_that("what a fit keeps for the check does not grow with its simulations", {
  local_test_seed()
  theta <- rnorm(1e5)
  expect_lt(object.size(data_range(cbind(ring(theta), parabola(theta), count(theta)))), 5e4)
})
