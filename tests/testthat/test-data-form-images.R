local_test_seed(0)

small_image <- embedding_image(8, 8)
mu_prior <- prior_normal(c(mu = 0))
flat <- function(mu) matrix(rnorm(30, mu), 5)

test_that("an image's embedding learns what its ready-made summaries do not show", {
  # Each channel by itself is white noise, and the second follows the first by one row.
  above <- function(u) rbind(0, u[-nrow(u), ])
  simulator <- function(b) {
    u <- matrix(rnorm(2 * sample(3:4, 1)), 2)
    array(c(u, b * above(u) + rnorm(length(u))), c(dim(u), 2))
  }
  prior <- prior_normal(c(b = 0), 0.4)
  fit <- npe(prior, simulator, 20000, embedding_net = small_image, hidden = 16, max_epochs = 40,
             seed = test_seed())
  sets <- simulate_for_sbi(simulator, prior, 60, seed = test_seed(2))$x
  expect_posteriors(fit, sets, seq(-2, 2, 0.04), function(b, x) {
    dnorm(b, 0, 0.4, log = TRUE) + sum(dnorm(x[, , 2], b * above(x[, , 1]), log = TRUE))
  })
})

test_that("masked pixels tell nothing", {
  fit <- npe(mu_prior, flat, 8000, embedding_net = small_image, missing = 0.8, hidden = 16,
             max_epochs = 25, seed = test_seed())
  sets <- lapply(rnorm(30), function(mu) replace(flat(mu), sample(30, sample(c(0, 20), 1)), NA))
  expect_posteriors(fit, sets, seq(-4, 4, 0.02), function(mu, x) {
    sum(dnorm(c(0, x), mu, log = TRUE), na.rm = TRUE)
  })
})

test_that("images may come as matrices, arrays, data frames or the slices of one array", {
  theta <- sample_prior(mu_prior, 200)
  images <- lapply(theta, flat)
  train <- function(x) {
    npe(mu_prior, theta = theta, x = x, embedding_net = small_image, max_epochs = 2,
        seed = test_seed())
  }
  fit <- train(images)
  expect_identical(train(aperm(simplify2array(images), c(3, 1, 2)))$de$weights, fit$de$weights)
  image <- images[[which.min(abs(theta))]]
  shapes <- list(image, array(image, c(5, 6, 1)), as.data.frame(image))
  expect_length(unique(lapply(shapes, function(x) log_prob(posterior(fit, x), 0))), 1)
  expect_input_error(posterior(fit, replace(image, 7, NA)), "NA at\\s+\\[2, 2, 1\\]")
  expect_input_error(posterior(fit, c(image)), "must be a matrix")
  expect_input_error(posterior(fit, matrix(0, 400, 400)), "160,000 pixels")
  expect_warning(posterior(fit, cbind(image, image)), class = "nsbi_unusual_observation")
})

test_that("the roughness of an image is the mean square of its differences", {
  image <- array(rnorm(120), c(10, 12, 1))
  features <- data_features(new_sequences(list(image, aperm(image, c(2, 1, 3)))))
  expect_equal(features[[1, "mean"]], mean(image))
  expect_equal(features[[1, "roughness down"]], features[[2, "roughness across"]])
  ratio <- mean(diff(image[, , 1])^2) / mean(diff(t(image[, , 1]))^2)
  expect_equal(features[[1, "roughness down"]] - features[[2, "roughness down"]], log(ratio),
               tolerance = 1e-4)
})
