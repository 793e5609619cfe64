local_test_seed(0)
fit <- unit_normal_fit()
study <- small_study()
post <- multilevel(fit, study, mu ~ poly(z, 2) + x + (1 + x | subject))
draws <- sample(post, 2000, seed = test_seed())
basis <- poly(study$z, 2)
typical <- function(row) c(draws[, 1:4] %*% c(1, basis[row, ], study$x[row]))
own_mean <- function(row) {
  effects <- draws[, sprintf("r_subject__mu[%s,%s]", study$subject[row], c("Intercept", "x"))]
  typical(row) + c(effects %*% c(1, study$x[row]))
}

test_that("old levels have their own effects, new ones the population's, and NA none", {
  rows <- study[c(10, 10, 10, 10), ]
  rows$subject <- c("s2", "new", NA, "new")
  found <- predict(draws, rows, seed = test_seed())
  expect_equal(found$mu_mean[c(1, 3)], c(mean(own_mean(10)), mean(typical(10))))
  spread <- draws[, 5]^2 + draws[, 6]^2 + 2 * draws[, 5] * draws[, 6] * draws[, 7]
  expect_near(found$mu_sd[2] / sqrt(var(typical(10)) + mean(spread)), 1, 0.12)
  expect_equal(found[2, ], found[4, ], ignore_attr = TRUE)
  expect_equal(predict(draws)[10, ], found[1, ], ignore_attr = TRUE)
  expect_input_error(predict(draws, rows["x"]), "`newdata` has no column `z`")
  expect_input_error(predict(draws, transform(rows, x = "a")), "`newdata`")
})

test_that("simulated rows follow their own parameters", {
  simulated <- posterior_predictive(draws, unit_normal, 1000, seed = test_seed())
  expect_named(simulated, c(".draw", ".row", "y"))
  residuals <- simulated$y[simulated$.row == 11] - own_mean(11)[1:1000]
  expect_moments(residuals, 0, 1)
})

test_that("a predictive check finds the subject whose spread is wrong", {
  local_null_device()
  odd <- transform(study, y = y + (subject == "s3") * c(4, 4, -4, -4))
  check <- predictive_check(
    multilevel(fit, odd, mu ~ x + (1 + x | subject)), unit_normal, statistic = sd,
    seed = test_seed()
  )
  expect_equal(check$observed, c(tapply(odd$y, odd$subject, sd)), ignore_attr = TRUE)
  expect_identical(check$below[3], 1)
  expect_near(median(check$below), 0.5, 0.45)
  expect_s3_class(plot(check), "ggplot")
  expect_input_error(predictive_check(draws, unit_normal, by = "arm"), "`arm`")
})

test_that("pointwise log-likelihoods are those of each row, and loo prefers the true model", {
  expect_near(log_lik(draws)[, 20], dnorm(study$y[20], own_mean(20), log = TRUE), 0.01)
  strong <- transform(study, y = y + 2 * x)
  results <- lapply(list(flat = mu ~ 1, sloped = mu ~ x), function(formula) {
    suppressWarnings(loo::loo(multilevel(fit, strong, formula), n = 500, seed = test_seed()))
  })
  expect_identical(rownames(loo::loo_compare(results))[1], "sloped")
})

test_that("draws are summarised by level, and plotted with their levels as text", {
  local_null_device()
  figures <- summary(draws, level = "subject")
  expect_equal(figures$mean, unname(colMeans(draws[, -(1:7)])))
  expect_identical(table(summary(draws)$level)[["population"]], 7L)
  expect_output(print(draws), "rhat.*subject: 6 levels.*Divergent")
  forest <- plot(draws)$data
  expect_equal(forest$q50[8], median(draws[, "b_mu_x"] + draws[, "r_subject__mu[s2,x]"]))
  expect_identical(as.character(forest$level[8]), "s2")
  expect_s3_class(plot(draws, "trace"), "ggplot")
  expect_identical(posterior::nchains(posterior::as_draws(draws)), 4L)
})

test_that("sbc() passes the whole model, and fails it under another simulator", {
  priors <- list(
    sd_subject__mu_Intercept = prior_half_normal(1), b_mu_Intercept = prior_normal(0, 1)
  )
  post <- multilevel(fit, study, mu ~ 1 + (1 | subject), priors, n_chains = 2, warmup = 40)
  check <- function(simulator) {
    sbc(post, simulator, n_sbc = 60, n_posterior_samples = 40, seed = test_seed())
  }
  expect_gt(min(check(unit_normal)$uniformity_pvalue), 1e-3)
  expect_lt(
    check(vectorized(function(theta) unit_normal(theta) + 0.6))$uniformity_pvalue[[1]], 1e-3
  )
})
