local_test_seed(0)

test_that("attention learns what rows show only beside their neighbours", {
  # Two pairs of neighbours. The values have the same margins whatever a pair's correlation.
  simulator <- function(rho) {
    u <- rnorm(2)
    cbind(site = c(0, 1, 0, 1) + runif(4, 0, 0.05), y = c(u, rho * u + sqrt(1 - rho^2) * rnorm(2)))
  }
  fit <- npe(prior_uniform(c(rho = -0.7), 0.7), simulator, 15000, hidden = 16, max_epochs = 40,
             embedding_net = embedding_attention(NULL, 8, 16, 2), seed = test_seed())
  sets <- lapply(runif(50, -0.7, 0.7), simulator)
  expect_posteriors(fit, sets, seq(-0.69, 0.69, 0.02), function(rho, x) {
    sum(dnorm(x[3:4, "y"], rho * x[1:2, "y"], sqrt(1 - rho^2), log = TRUE))
  })
  expect_equal(log_prob(posterior(fit, sets[[1]][4:1, ]), 0.3),
               log_prob(posterior(fit, sets[[1]]), 0.3), tolerance = 1e-4)
  expect_input_error(posterior(fit, sets[[1]][rep(1:4, 251), ]), "limit of 1,000")
})

test_that("a series at irregular times has its exact posterior, in any order of rows", {
  walk <- function(precision) {
    waits <- c(0, rexp(sample(4:8, 1)))
    cbind(time = cumsum(waits), y = cumsum(rnorm(length(waits), 0, sqrt(waits / precision))))
  }
  fit <- npe(precision_prior, walk, 8000, embedding_net = embedding_attention("time", 8, 8, 1),
             hidden = 16, max_epochs = 40, seed = test_seed())
  sets <- lapply(rgamma(40, 3, 3), function(precision) {
    series <- walk(precision)
    series[sample(nrow(series)), ]
  })
  expect_posteriors(fit, sets, seq(0.01, 6, 0.02), function(precision, x) {
    steps <- diff(x[order(x[, "time"]), ])
    squares <- steps[, "y"]^2 / steps[, "time"]
    dgamma(precision, 3 + length(squares) / 2, 3 + sum(squares) / 2, log = TRUE)
  })
  expect_input_error(quick_fit(precision_prior, walk, embedding_net = embedding_attention("day")),
                     "day")
})
