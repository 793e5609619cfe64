local_test_seed(0)

test_that("a learned prior finds bounds and discrete columns, and has the right density", {
  table <- data.frame(
    flat = runif(6000, 2, 7), rate = rexp(6000), normal = rnorm(6000, 50),
    size = sample(c(2, 5, 9), 6000, TRUE, c(0.2, 0.3, 0.5)), kind = sample(c("b", "a"), 6000, TRUE)
  )
  prior <- prior_from_draws(table)
  expect_identical(prior$lower, c(2, 0, -Inf, 2, 1))
  expect_identical(prior$upper[-2], c(7, Inf, 9, 2))
  draws <- sample_prior(prior, 10000)
  expect_moments(draws[, 1:3], c(4.5, 1, 50), c(5 / sqrt(12), 1, 1))
  expect_near(proportions(table(draws[, "size"])), c(0.2, 0.3, 0.5), 0.04)
  exact <- dexp(table$rate, log = TRUE) + dnorm(table$normal, 50, log = TRUE) +
    log(c(0.2, 0.3, 0.5)[match(table$size, c(2, 5, 9))] / 10)
  expect_near(mean(log_prob(prior, table) - exact), 0, 0.03)
  outside <- transform(table[1:2, ], flat = c(1, 3), size = c(2, 3))
  expect_identical(log_prob(prior, outside), c(-Inf, -Inf))
  expect_output(print(prior), "learned from 2, 0")
})

test_that("a learned prior keeps a dependence, shares, and stated bounds", {
  a <- rnorm(5000)
  bent <- prior_from_draws(cbind(a, b = a^2 + rnorm(5000, 0, 0.2)), lower = c(a = -Inf, b = -5))
  draws <- sample_prior(bent, 5000)
  expect_near(mad(draws[, "b"] - draws[, "a"]^2), 0.2, 0.05)
  expect_identical(bent$lower, c(-Inf, -5))
  half <- prior_truncated(bent, lower = c(0, -Inf))
  expect_near(log_prob(half, c(1, 1)) - log_prob(bent, c(1, 1)), log(2), 0.1)

  shares <- sample_prior(prior_dirichlet(c(2, 3, 4)), 3000)
  both <- prior_independent(prior_normal(0), prior_from_draws(shares))
  expect_near(rowSums(sample(posterior(quick_fit(both, add_noise), 1:4 / 4))[, -1]), 1, 1e-9)
})

test_that("the tails of a few hundred draws are seldom taken for edges", {
  bounds <- replicate(100, {
    draws <- rnorm(sample(c(300, 1000, 4000), 1), 20)
    shown_bounds(-Inf, Inf, draws, draws)
  })
  expect_lt(mean(is.finite(bounds)), 0.06)
})

test_that("one study's posterior is the next one's prior", {
  first <- prior_from_draws(sample(posterior(named_fit, c(1, -1)), 10000))
  second <- npe(first, named_simulator, 4000, max_epochs = 15)
  expect_moments(draws_at(second, c(1, 0)), c(2, -1) / 3, sqrt(1 / 3))
  path <- save_npe(second, withr::local_tempfile())
  expect_identical(log_prob(load_npe(path)$prior, c(1, 0)), log_prob(first, c(1, 0)))
  second$prior$blocks[[1]]$args$de$weights[[1]] <- 1
  expect_error(posterior(second), class = "nsbi_fit_error")
})

test_that("every method fits a table that has no prior", {
  theta <- data.frame(mu = runif(5000, -4, 4))
  x <- rnorm(5000, theta$mu, 0.8)
  for (method in c(npe, nle, nre, nje)) {
    fit <- method(theta = theta, x = x, max_epochs = 25)
    expect_identical(c(fit$prior$lower, fit$prior$upper), c(-4, 4))
    expect_moments(draws_at(fit, 1, 4000), 1, 0.8)
  }
  expect_input_error(npe(simulator = never_called), "`prior` is missing")
})

test_that("a table's prior counts its failed runs", {
  theta <- runif(4000)
  x <- ifelse(runif(4000) < theta, NA, rnorm(4000))
  fit <- suppressWarnings(nle(theta = theta, x = x, max_epochs = 10))
  expect_moments(sample_prior(fit$prior, 4000), 0.5, sqrt(1 / 12))
  expect_moments(draws_at(fit, 0, 4000), 1 / 3, sqrt(1 / 18))
})

test_that("draws that cannot make a prior are refused", {
  expect_input_error(prior_from_draws(), "`theta` is missing")
  expect_input_error(prior_from_draws(1:10), "at least 50 rows")
  expect_input_error(prior_from_draws(c(NA, rnorm(99))), "finite")
  expect_input_error(prior_from_draws(rnorm(100), lower = 0), "outside")
  expect_input_error(prior_from_draws(pmax(rnorm(500), 0)), "`theta` gives .* point mass")
  expect_input_error(prior_from_draws(data.frame(a = c("0,5", "1,5"))), "decimal")
})

test_that("labels are read in any encoding, in their natural order", {
  labels <- c("b ", "\xe4\xb8\xad", "caf\xe9", "a", "", "b")
  choices <- as_choices(labels)
  expect_identical(c(nlevels(choices), which(is.na(choices))), 4:5)
  expect_identical(as.character(choices[c(1, 4, 6)]), c("b", "a", "b"))
  expect_identical(levels(as_choices(c(10, 2))), c("2", "10"))
  expect_identical(levels(as_choices(factor(c("a", "z"), c("z", "m", "a")))), c("z", "a"))
})
