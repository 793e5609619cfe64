local_test_seed(0)

circle <- prior_periodic(c(phase = 0), 2 * pi)
on_circle <- vectorized(function(a) cbind(cos(a), sin(a)) + rnorm(2 * length(a), 0, 0.2))

# The exact posterior is von Mises, and nearly normal.
expect_phase <- function(draws, x) {
  expect_true(all(draws >= 0 & draws < 2 * pi))
  turned <- wrap_angles(c(draws) - atan2(x[2], x[1]), -pi, 2 * pi)
  expect_moments(turned, 0, 0.202)
  expect_near(summary(draws)$sd, sd(turned), 1e-6)
}

test_that("a phase at the ends of its period is as sharp as any other", {
  fit <- npe(circle, on_circle, 10000, emulate = FALSE)
  for (x in list(c(1, 0.05), c(-1, 0), c(0, 1))) expect_phase(draws_at(fit, x), x)
  post <- posterior(load_npe(save_npe(fit, withr::local_tempfile())), c(1, 0.05))
  density <- exp(log_prob(post, 2 * pi * ppoints(2000)))
  expect_near(2 * pi * mean(density), 1, 0.01)
  expect_near(density[1] / density[2000], 1, 0.02)
  expect_identical(log_prob(post, 7), -Inf)
  expect_gt(sbc(fit, on_circle)$uniformity_pvalue, 1e-3)
  expect_near(predict(fit, c(1, 0.05), n = 4000)$phase_sd, 0.2, 0.03)
  expect_phase(draws_at(continue_training(fit, max_epochs = 3), c(1, 0.05)), c(1, 0.05))
})

test_that("a likelihood takes a phase, and so do sets and rounds", {
  expect_phase(draws_at(nle(circle, on_circle, 10000, max_epochs = 40), c(1, 0.05)), c(1, 0.05))
  rows <- function(phase) on_circle(rep(phase, 4))
  fit <- npe(circle, rows, 3000, embedding_net = embedding_deepset(), max_epochs = 40)
  expect_near(summary(draws_at(fit, matrix(1:0, 4, 2, TRUE) + c(-0.15, 0.15)))$sd, 0.1, 0.03)
  rounds <- npe_sequential(circle, on_circle, c(1, 0.05), 2, 3000, emulate = FALSE)
  expect_near(summary(sample(rounds, 4000))$sd, 0.2, 0.04)
})
