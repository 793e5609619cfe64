local_test_seed(0)

noise_of_2 <- vectorized(function(theta) theta + rnorm(length(theta), 0, 2))
geometric <- prior_custom(
  function(n) rgeom(n, 0.05), function(theta) dgeom(theta[, 1], 0.05, log = TRUE), dim = 1
)
margin_of <- function(sample_fn, ...) prior_domain(prior_custom(sample_fn, ..., dim = 1))[[1]]

expect_among <- function(draws, values) expect_true(all(draws %in% values))

# The draws of one parameter, against its exact masses at `values`.
expect_masses <- function(draws, values, masses) {
  masses <- proportions(masses)
  mean <- sum(masses * values)
  expect_among(draws, values)
  expect_moments(draws, mean, sqrt(sum(masses * (values - mean)^2)))
}

# A network's masses are exact, and the share of them that recalibration keeps is estimated.
expect_total_of_one <- function(fit, x, values) {
  total <- function(fit) sum(exp(log_prob(posterior(fit, x), cbind(values))))
  expect_near(total(replace(fit, "recalibration", list(NULL))), 1, 1e-4)
  expect_near(total(fit), 1, 0.01)
}

test_that("a parameter with no largest value gets its exact posterior, as a mass", {
  fit <- npe(geometric, noise_of_2, 20000, seed = test_seed())
  values <- 0:2000
  for (x in c(0, 20, 60)) {
    draws <- draws_at(fit, x)
    expect_masses(draws, values, dgeom(values, 0.05) * dnorm(x, values, 2))
    masses <- exp(log_prob(posterior(fit, x), cbind(values)))
    expect_total_of_one(fit, x, values)
    expect_near(masses, tabulate(draws + 1, length(values)) / length(draws), 0.015)
  }
  post <- posterior(fit, 20)
  expect_identical(is.finite(log_prob(post, c(-1, 19.5, 1000))), c(FALSE, FALSE, TRUE))
  expect_among(map_estimate(post), 19:21)
  expect_input_error(
    npe(geometric, never_called, density_estimator = "linear_gaussian"), "discrete"
  )
})

test_that("a thousand values need fewer simulations than that", {
  priors <- list(
    prior_categorical(1:1000), prior_custom(function(n) sample.int(1000, n, TRUE), dim = 1)
  )
  for (prior in priors) {
    fit <- npe(prior, noise_of_2, 900, seed = test_seed())
    draws <- draws_at(fit, 500)
    expect_near(c(mean(draws), sd(draws)), c(500, 2), 0.5)
    for (x in c(1, 1000)) {
      expect_among(draws_at(fit, x), 1:1000)
      expect_total_of_one(fit, x, 1:1000)
    }
  }
})

test_that("ordered parameters stand beside each other and other kinds, in each estimator", {
  prior <- prior_independent(
    shift = prior_normal(0, 3), a = prior_categorical(seq(0.5, 150, 0.5)),
    model = prior_categorical(0:1), b = prior_categorical(1:300)
  )
  simulator <- vectorized(function(theta) {
    means <- cbind(theta[, 1] + theta[, 2], theta[, 2] - theta[, 4], theta[, 3], theta[, 1] / 3)
    means + rnorm(length(means))
  })
  x <- c(75, -75, 1.5, 0)
  settings <- list(
    list(density_estimator = "nsf"), list(density_estimator = "mdn", n_ensemble = 2),
    list(density_estimator = "flow_matching")
  )
  for (setting in settings) {
    fit <- do.call(npe, c(
      list(prior, simulator, 10000, hidden = 24, max_epochs = 30, seed = test_seed()), setting
    ))
    draws <- draws_at(fit, x, 4000)
    expect_among(draws[, "a"], seq(0.5, 150, 0.5))
    expect_among(draws[, "b"], 1:300)
    expect_moments(draws[, -3], c(0, 75, 150), sqrt(4.5 + 0:2))
    expect_moments(cbind(draws[, 1] + draws[, 2], draws[, 2] - draws[, 4]), x[1:2], 1)
    expect_near(mean(draws[, "model"]), plogis(1), 0.08)
  }
})

test_that("rounds of either kind, and the checks, take an ordered parameter", {
  values <- 0:200
  for (method in c("tsnpe", "apt")) {
    fit <- npe_sequential(
      geometric, noise_of_2, 30, 2, 4000, method = method, emulate = FALSE, seed = test_seed()
    )
    expect_masses(draws_at(fit, 30), values, dgeom(values, 0.05) * dnorm(30, values, 2))
  }
  fit <- npe(geometric, noise_of_2, 5000, seed = test_seed())
  ranks <- sbc(fit, noise_of_2, n_sbc = 1000, seed = test_seed())
  expect_near(expected_coverage(ranks, 0.9)[[2]], 0.9, 0.05)
})

test_that("MCMC samples many values, listed or not", {
  values <- 0:1000
  priors <- list(geometric, prior_categorical(values, dgeom(values, 0.05)))
  for (prior in priors) {
    fit <- nle(prior, noise_of_2, 20000, density_estimator = "linear_gaussian", seed = test_seed())
    for (x in c(0, 60)) {
      expect_masses(draws_at(fit, x, 4000), values, dgeom(values, 0.05) * dnorm(x, values, 2))
    }
    expect_input_error(posterior(fit, 1, "nuts"), "discrete")
  }
})

test_that("a custom prior's whole numbers end where its support does", {
  ends <- function(...) unlist(margin_of(...)[c("lower", "upper")], use.names = FALSE)
  binomial <- function(n) rbinom(n, 200, 0.5)
  expect_identical(ends(binomial, function(k) dbinom(k[, 1], 200, 0.5, TRUE)), c(0, 200))
  expect_identical(ends(binomial, lower = -0.5, upper = 200), c(0, 200))
  expect_identical(ends(function(n) rpois(n, 50), function(k) dpois(k[, 1], 50, TRUE)), c(0, Inf))
  masses <- dbinom(1:60, 60, 0.5)
  expect_identical(
    ends(function(n) sample.int(60, n, TRUE, masses), function(k) log(masses[k])), c(1, 60)
  )
  expect_true(margin_of(function(n) rpois(n, 1e5))$whole)
  expect_true(margin_of(function(n) round(rlnorm(n, 5, 2)))$whole)
})

test_that("the values that a custom prior skips stay impossible", {
  for (values in list((1:400)^2, setdiff(1:100, 13), seq(10, 5000, 10))) {
    expect_equal(margin_of(function(n) sample(values, n, TRUE))$levels, values)
  }
  expect_input_error(margin_of(function(n) 2 * sample.int(1e8, n, TRUE)), "2 apart")
})
