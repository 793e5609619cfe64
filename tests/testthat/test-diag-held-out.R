local_test_seed(0)

held_out <- function(code) suppressMessages(code, "nsbi_held_out_simulations")
fit <- quick_fit(simulator = add_noise, n = 3000)

test_that("with no simulator, a check uses just the rows that the fit held out", {
  expect_message(
    result <- sbc(fit, n_posterior_samples = 50, seed = test_seed()), "450 simulations",
    class = "nsbi_held_out_simulations"
  )
  unseen <- c(fit$de$held_out, fit$de$unused)
  expect_equal(result$theta, fit$simulations$theta[unseen, ], ignore_attr = TRUE)
  expect_identical(held_out(sbc(fit, n_sbc = 40, seed = test_seed()))$n_sbc, 40L)
})

test_that("held-out rows tell a right fit from a wrong one", {
  check <- function(fit, ...) held_out(diagnose(fit, ..., alpha = 0.005, seed = test_seed()))
  expect_true(check(fit)$passed)
  shifted <- fit
  shifted$simulations$theta[, 1] <- shifted$simulations$theta[, 1] - 0.5
  expect_match(check(shifted)$parameters$verdict[1], "biased high")
  far <- held_out(misspecification_test(fit, x_obs = c(9, -9), seed = test_seed()))
  expect_lt(far$p_value, 0.02)
})

test_that("likelihoods, sets and replicates are checked on what they held out", {
  count <- function(fit) held_out(sbc(fit, n_posterior_samples = 20, seed = test_seed()))$n_sbc
  expect_identical(count(nle(named_prior, add_noise, 200, max_epochs = 2, seed = test_seed())), 20L)
  sets <- function(a, b) cbind(rnorm(5, a), rnorm(5, b))
  expect_identical(count(quick_fit(simulator = sets, embedding_net = embedding_deepset())), 30L)

  local_test_seed()
  theta <- sample_prior(named_prior, 200)[rep(1:200, each = 3), ]
  x <- theta + rnorm(length(theta))
  expect_identical(count(npe(named_prior, theta = theta, x = x, max_epochs = 2)), 20L)
})

test_that("a check that held-out rows cannot serve asks for the simulator", {
  expect_input_error(diagnose(named_fit), "has 0 held-out")
  expect_input_error(sbc(fit, prior = prior_uniform(c(a = 9, b = 9), 10)), "another prior")
  likelihood <- nle(named_prior, add_noise, 300, max_epochs = 2, seed = test_seed())
  expect_input_error(diagnose(likelihood, x_obs = diag(2)), "one trial each")
  rounds <- npe_sequential(named_prior, add_noise, 0:1, 2, 300, max_epochs = 2, seed = test_seed())
  expect_input_error(diagnose(rounds), "sequential")
})
