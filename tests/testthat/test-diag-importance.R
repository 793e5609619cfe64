local_test_seed(0)

# u shows a, v shows the size of b, and z is noise.
telling <- vectorized(function(theta) {
  n <- nrow(theta)
  v <- abs(theta[, "b"]) + rnorm(n, 0, 0.1)
  cbind(u = theta[, "a"] + rnorm(n, 0, 0.3), v = v, z = rnorm(n))
})

test_that("each parameter's own output is the important one, in every method", {
  runs <- simulate_for_sbi(telling, named_prior, 4000)
  for (method in c(npe, nle, nre)) {
    found <- output_importance(method(named_prior, simulations = runs, max_epochs = 20))
    for (column in c("importance", "alone")) {
      shares <- xtabs(found[[column]] ~ output + parameter, found)
      # Mirrored modes leave only the distance from the middle, a fifth of the variation.
      expect_gt(shares["u", "a"], 0.7)
      expect_near(shares["v", "b"], 0.19, 0.07)
      expect_lt(max(shares["z", ], shares["u", "b"], shares["v", "a"]), 0.05)
    }
  }
  expect_identical(nrow(ggplot2::layer_data(ggplot2::autoplot(found, n = 2))), 4L)
  expect_input_error(output_importance(named_fit), "`simulator` is missing")
})

test_that("the columns of a set are shuffled whole", {
  rows <- function(a) cbind(z = rnorm(size <- sample(3:6, 1)), y = rnorm(size, a))
  prior <- prior_normal(c(a = 0))
  fit <- npe(prior, rows, 1500, embedding_net = embedding_deepset(), max_epochs = 5)
  found <- output_importance(fit, rows, 300)
  expect_identical(found$output[found$importance > 0.1 & found$alone > 0.4], "y")
  summaries <- summary_statistics(fit, list(p = rows(1), q = rows(0)))
  expect_identical(rownames(summaries), c("p", "q"))
  expect_true(all(c("learned1", "described1") %in% colnames(summaries)))
})

test_that("summaries are posterior means or an embedding's outputs, and depend on the data alone", {
  x <- rbind(c(1, -2), c(0, 1), c(1, -2))
  summaries <- summary_statistics(named_fit, x)
  expect_near(summaries, x / 2, 0.15)
  expect_identical(summaries[3, ], summary_statistics(named_fit, x[1, ])[1, ])

  ten <- vectorized(function(mu) matrix(rnorm(10 * length(mu), mu), ncol = 10))
  x <- ten(rnorm(200))
  fit <- nre(prior_normal(0), ten, 3000, embedding_net = embedding_mlp(1), max_epochs = 20)
  expect_gt(abs(cor(summary_statistics(fit, x), rowMeans(x), method = "spearman")), 0.95)
  plain <- nle(prior_normal(0), add_noise, density_estimator = "linear_gaussian")
  expect_input_error(summary_statistics(plain, 1), "no embedding")
})
