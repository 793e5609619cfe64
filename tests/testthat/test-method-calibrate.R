local_test_seed(0)

prior <- prior_normal(numeric(4))
runs <- simulate_for_sbi(add_noise, prior, 20000, seed = test_seed())
fit <- npe(prior, simulations = runs, hidden = 8, max_epochs = 2, lr = 1e-4, seed = test_seed())

# The fit with its network's posterior scaled, and then calibrated anew.
rescaled <- function(factor) {
  fit$de$transforms$cholesky <- factor * fit$de$transforms$cholesky
  calibrate(fit$spec$method, fit, runs, engine_options(2))
}

test_that("held-out rows mend a posterior that is too narrow or too wide", {
  for (factor in c(0.9, 1.1)) {
    ranks <- sbc(rescaled(factor), add_noise, n_sbc = 3000, n_posterior_samples = 49)
    # Left alone, they would cover 82 and 95%.
    expect_near(expected_coverage(ranks, 0.9, "joint")$joint, 0.9, 0.035)
  }
})

test_that("a right posterior is left nearly as it is", {
  expect_near(apply(draws_at(rescaled(1), numeric(4), 1e5), 2, sd), sqrt(0.5), 0.025)
})

test_that("print() gives the coverage on rows that nothing has used", {
  expect_length(intersect(fit$de$unused, fit$de$held_out), 0)
  expect_identical(fit$coverage$n, 500L)
  expect_near(mean(fit$coverage$share), 0.9, 0.03)
  expect_output(print(fit), "90% intervals hold the truth in \\d+% .* of 500 unseen")

  # Only those rows are spoilt, so the coverage falls and the recalibration does not respond.
  runs$x[fit$de$unused, ] <- -runs$x[fit$de$unused, ]
  spoilt <- calibrate(fit$spec$method, fit, runs, engine_options(2))
  expect_lt(mean(spoilt$coverage$share), 0.75)
  expect_lt(abs(spoilt$recalibration[["widening"]] %||% 0), 0.08)
})

test_that("few simulations are cross-fitted, and no replica sees the rows that measure coverage", {
  splits <- do.call(cbind, cross_splits(training_spec(), 1000))
  expect_identical(colSums(splits, na.rm = TRUE), rep(100, 4))
  counts <- table(rowSums(splits), useNA = "always")
  expect_identical(c(counts), c(550L, 400L, 50L), ignore_attr = TRUE)
  expect_true(all(rowSums(is.na(splits)) %in% c(0, 4)))
  expect_length(cross_splits(training_spec(), 4000), 1)
})

test_that("a check of held-out rows leaves out the replicas that trained on them", {
  replicas <- list(list(de = list(held_out = 1:3)), list(de = list(held_out = 4:6)))
  post <- list(fit = list(de = list(held_out = 1:3), replicas = replicas))
  expect_identical(unseen_by(post, list(is_held_out = TRUE))$fit$replicas, replicas[1])
  expect_identical(unseen_by(post, list()), post)
})

test_that("the blend is chosen where it scores better, and brings the posterior closer", {
  task <- task_slcp()
  fit <- npe(task$prior, task$simulator, 4000, seed = test_seed())
  expect_gt(fit$recalibration[["blend"]], 0.1)
  fresh <- simulate_for_sbi(task$simulator, task$prior, 500, seed = test_seed(2))
  score <- function(fit) {
    mean(log_density_of(posterior(fit), fresh$x, engine_options(2), 500)(fresh$theta))
  }
  expect_gt(score(fit), score(replace(fit, "recalibration", NULL)) + 0.1)
  expect_identical(fit$de$choices$chosen, fit$de$choices$emulated)
  expect_gt(diff(fit$de$choices$val_loss), 0.5)
})
