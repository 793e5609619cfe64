test_that("atoms are spread over their intervals and restored exactly", {
  withr::local_seed(1)
  columns <- list(
    rpois(500, 3), rbinom(500, 1, 0.1), pmax(rnorm(500), 0), rbinom(500, 9, 0.5) / 7 * 1e-12,
    c(rep(0.25, 200), rnorm(300)), rnorm(500)
  )
  for (values in columns) {
    atoms <- find_atoms(values)
    spread <- spread_atoms(values, atoms)
    expect_identical(anyDuplicated(spread), 0L)
    expect_equal(restore_atoms(spread, atoms), values, tolerance = 0)
  }
  expect_identical(restore_atoms(c(-9, 0.4, 0.6, 9), find_atoms(c(0, 0, 1, 1))), c(0, 0, 1, 1))
})

test_that("emulation brings the posterior closer on new simulations", {
  task <- task_slcp()
  runs <- simulate_for_sbi(task$simulator, task$prior, 2000, seed = 1)
  fresh <- simulate_for_sbi(task$simulator, task$prior, 2000, seed = 2)
  score <- function(fit) mean(engine_log_density(fit$de, fresh$theta, fresh$x, engine_options(2)))
  emulated <- npe(task$prior, simulations = runs, seed = 1)
  direct <- npe(task$prior, simulations = runs, emulate = FALSE, seed = 1)
  expect_gt(score(emulated), score(direct) + 0.5)
  expect_gt(emulated$de$n_emulated, 2000)
  expect_identical(c(direct$de$n_emulated, quick_fit()$de$n_emulated), c(0L, 0L))
})

test_that("parameters that do not follow the prior are not emulated", {
  withr::local_seed(1)
  theta <- rnorm(2000, 2, 0.1)
  expect_warning(fit <- npe(prior_normal(0), theta = theta, x = rnorm(2000, theta)), "not follow")
  expect_identical(fit$de$n_emulated, 0L)
})
