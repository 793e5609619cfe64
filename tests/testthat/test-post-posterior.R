local_test_seed(0)

post <- posterior(named_fit, c(1, -2))

test_that("draws are a classed matrix, and index to plain ones", {
  draws <- sample(post, 50)
  expect_identical(class(draws), c("nsbi_samples", "matrix", "array"))
  expect_identical(dimnames(draws), list(NULL, c("a", "b")))
  expect_identical(attr(draws, "acceptance_rate"), 1)
  expect_named(attributes(draws[1:2, ]), c("dim", "dimnames"))
  expect_identical(
    sample(post, n = 5, seed = test_seed()), sample_posterior(post, 5, seed = test_seed())
  )
  expect_false(identical(sample(post, 5), sample(post, 5)))
  expect_output(expect_invisible(print(draws)), "50 draws of 2 parameters")
  expect_output(expect_invisible(print(post)), "observation: 1, -2")
})

test_that("sample() leaves other objects to base R, random stream included", {
  both <- function(...) {
    results <- lapply(
      c(sample, base::sample), function(f) withr::with_seed(test_seed(), list(f(...), runif(1)))
    )
    expect_identical(results[[1]], results[[2]])
  }
  both(10)
  both(letters, 3, TRUE, 26:1)
  both(size = 2, x = list(1, "a", NULL))
  both(NULL)
  expect_input_error(sample(named_fit, 5), "is a fit")
  expect_input_error(sample(named_prior, 5), "sample_prior")
})

test_that("draws are summarised and converted", {
  draws <- sample(post, 200)
  table <- summary(draws)
  expect_named(table, c("parameter", "mean", "sd", "q2.5", "q25", "q50", "q75", "q97.5"))
  expect_equal(table$q50, unname(apply(draws, 2, median)))
  expect_equal(table$mean, unname(colMeans(draws)))
  expect_identical(as.data.frame(draws)$b, draws[, "b"])
  unnamed <- draws_at(quick_fit(prior_normal(c(0, 0)), add_noise), c(0, 0), 3)
  expect_named(as.data.frame(unnamed), c("theta1", "theta2"))
})

test_that("draws convert to each of the posterior package's formats", {
  draws <- sample(post, 200)
  formats <- paste0("as_draws", c("", "_matrix", "_array", "_df", "_list", "_rvars"))
  for (format in formats) {
    converted <- getExportedValue("posterior", format)(draws)
    expect_identical(posterior::variables(converted), c("a", "b"))
    expect_equal(as.vector(posterior::extract_variable(converted, "b")), draws[, "b"])
    expect_identical(log_prob(post, converted), log_prob(post, draws))
    expect_identical(as_table(converted, "samples"), as.matrix(draws))
  }
})

test_that("other packages read draws as plain numbers", {
  draws <- sample(post, 20)
  expect_named(attributes(as.matrix(draws)), c("dim", "dimnames"))
  expect_identical(ggplot2::ggplot(draws)$data, as.data.frame(draws))
  expect_identical(tibble::as_tibble(draws)$b, draws[, "b"])
})

test_that("what is computed from draws is plain", {
  draws <- sample(post, 20)
  plain <- draws[, ]
  expect_identical(2 * draws - draws / 3, 2 * plain - plain / 3)
  expect_identical(-draws > 0, -plain > 0)
  expect_identical(round(exp(draws), 1), round(exp(plain), 1))
  expect_identical(log(abs(draws), base = 2), log(abs(plain), base = 2))
  expect_identical(as.array(draws), plain)
})

test_that("plots and tests leave out the posterior package's own columns", {
  draws <- sample(post, 100)
  converted <- posterior::as_draws_df(draws)
  expect_identical(
    c2st(converted, draws + 1, seed = test_seed()), c2st(draws, draws + 1, seed = test_seed())
  )
  expect_identical(pairs_plot(converted)$layers[[1]]$data, pairs_plot(draws)$layers[[1]]$data)
})

test_that("sample_batch() gives each data set its own posterior", {
  fit <- npe(named_prior, named_simulator, 4000, seed = test_seed())
  x_obs <- cbind(u = seq(-2, 2, length.out = 150), v = 1)
  # Tiles of rows hold several data sets, or part of one.
  for (n in c(7, 1000)) {
    draws <- sample_batch(fit, x_obs, n, seed = test_seed())
    expect_identical(dim(draws), c(150L, as.integer(n), 2L))
    expect_moments(as.vector(draws[, , "a"] - x_obs[, "u"] / 2), 0, sqrt(0.5))
  }
  named <- sample_batch(fit, list(one = c(v = 1, u = 2), two = 0:1), 3, seed = test_seed())
  expect_identical(dimnames(named), list(c("one", "two"), NULL, c("a", "b")))
  expect_identical(
    named, sample_batch(fit, rbind(one = 2:1, two = 0:1), 3, seed = test_seed(), threads = 1)
  )
  expect_input_error(sample_batch(fit, list(0:1, 1:3)), "`x_obs\\[\\[2\\]\\]` must have 2")
  expect_input_error(sample_batch(fit, x_obs, 1e8), "over the limit")
})

test_that("map_estimate() finds the mode in the parameters' own units", {
  prior <- prior_lognormal(stats::setNames(numeric(8), letters[1:8]))
  simulator <- vectorized(function(theta) log(theta) + rnorm(length(theta)))
  fit <- npe(prior, simulator, 2e5, density_estimator = "linear_gaussian", seed = test_seed())
  x_obs <- seq(-1, 1, length.out = 8)
  mode <- map_estimate(posterior(fit, x_obs))
  expect_named(mode, letters[1:8])
  expect_near(log(mode), x_obs / 2 - 0.5, 0.02)
})

test_that("posterior_predictive() uses the fit's sim_args unless given others", {
  simulator <- function(theta, sd = 100) c(y = rnorm(1, theta, sd))
  fit <- npe(
    prior_normal(0), simulator, 4000, list(sd = 1), density_estimator = "linear", seed = test_seed()
  )
  predict <- function(...) {
    posterior_predictive(posterior(fit, 1), simulator, 4000, seed = test_seed(), ...)
  }
  expect_identical(attributes(predict()), list(dim = c(4000L, 1L), dimnames = list(NULL, "y")))
  expect_moments(predict(), 0.5, sqrt(1.5))
  expect_moments(predict(sim_args = list(sd = 3)), 0.5, sqrt(9.5))
})

test_that("using a fit changes neither it nor the caller's data, in any order", {
  local_test_seed()
  theta <- sample_prior(named_prior, 300)
  x <- theta + rnorm(600)
  data <- serialize(list(theta, x), NULL)
  fit <- quick_fit(simulator = NULL, theta = theta, x = x)
  estimator <- serialize(fit$de, NULL)
  post <- posterior(fit, x[1, ])
  results <- function() {
    list(log_prob(post, theta), sample(post, 9, seed = test_seed()), map_estimate(post))
  }

  stream <- .Random.seed
  first <- results()
  expect_identical(.Random.seed, stream)
  sample_batch(fit, x, 5)
  log_prob(post, theta, x[2, ])
  expect_identical(results(), first)
  expect_identical(serialize(fit$de, NULL), estimator)
  expect_identical(serialize(list(theta, x), NULL), data)
})

test_that("a sequential fit needs no observation to be drawn from", {
  fit <- npe_sequential(
    named_prior, named_simulator, c(1, 1), 1, 100, density_estimator = "linear_gaussian",
    seed = test_seed()
  )
  expect_identical(
    sample(fit, 10, seed = test_seed()), sample(posterior(fit), 10, seed = test_seed())
  )
  expect_input_error(map_estimate(fit), "`posterior\\(fit\\)`")
  expect_input_error(map_estimate(), "`post` is missing")
})

test_that("coef(), confint() and vcov() describe draws, and send a fit to them", {
  draws <- draws_at(named_fit, c(2, 0))
  expect_named(coef(draws), c("a", "b"))
  expect_near(coef(draws), c(1, 0), 0.06)
  expect_near(vcov(draws), diag(0.5, 2), 0.05)
  expect_identical(dimnames(confint(draws)), list(c("a", "b"), c("2.5 %", "97.5 %")))
  expect_near(confint(draws, "b", 0.9), qnorm(c(0.05, 0.95), sd = sqrt(0.5)), 0.08)
  expect_input_error(confint(draws, "c"), "`parm`")
  expect_input_error(confint(draws, level = 95), "`level`")
  for (generic in list(coef, confint, vcov)) {
    expect_input_error(generic(named_fit), "is a fit.*sample\\(posterior\\(fit, x_obs\\), 1000")
    expect_input_error(generic(posterior(named_fit)), "is a posterior.*sample\\(post, 1000")
  }
})
