local_test_seed(0)

# Runs fail the more often the higher theta is, so the posterior has the chance of success in it.
fragile <- vectorized(function(theta) {
  ifelse(runif(length(theta)) < pnorm(theta - 0.5), NA, add_noise(theta))
})
exact_fragile <- function(grid, x) {
  dnorm(grid, log = TRUE) + dnorm(x, grid, log = TRUE) + pnorm(0.5 - grid, log.p = TRUE)
}
grid <- seq(-5, 5, 0.005)

# A fit with replicas, whose networks are all moved half an sd too high, and that keeps its
# emulators.
shifted <- local({
  local_replaced("choose_recalibration", function(...) c(blend = 1, widening = 0))
  fit <- suppressWarnings(
    npe(prior_normal(0), fragile, 3000, hidden = 12, seed = test_seed()), "nsbi_dropped_simulations"
  )
  shift <- function(part) {
    centres <- part$de$transforms$target_warps[, "center"]
    part$de$transforms$target_warps[, "center"] <- centres + 0.35
    part
  }
  fit$replicas <- lapply(fit$replicas, shift)
  shift(fit)
})
with_powers <- function(blend, widening) {
  replace(shifted, "recalibration", list(c(blend = blend, widening = widening)))
}

test_that("the emulator's likelihood corrects the network, and allows for failed runs", {
  exact <- grid_moments(grid, exact_fragile(grid, 1))
  expect_gt(mean(draws_at(with_powers(0, 0), 1)) - exact$mean, 0.3 * exact$sd)
  expect_near(mean(draws_at(with_powers(1, 0), 1)), exact$mean, 0.25 * exact$sd)
})

test_that("draws are distinct, and follow log_prob(), which is normalised and repeats", {
  expect_gt(length(shifted$replicas), 0)
  for (fit in list(with_powers(0.8, 0.3), with_powers(0, -0.2))) {
    post <- posterior(fit, 1)
    density <- exp(log_prob(post, grid))
    expect_near(sum(density) * 0.005, 1, 0.01)
    cdf <- approxfun(grid + 0.0025, cumsum(density) / sum(density), rule = 2)
    single <- c(sample(post, 20000))
    batch <- sample_batch(fit, cbind(c(-1, 1, 0)), 20000)[2, , 1]
    few <- c(sample_batch(fit, cbind(rep(1, 4000)), 2))
    for (draws in list(single, batch, few)) {
      expect_identical(anyDuplicated(draws), 0L)
      expect_gt(ks.test(draws, cdf)$p.value, 1e-4)
    }

    state <- .Random.seed
    log_prob(posterior(fit, 0), 0)
    expect_identical(exp(log_prob(post, grid, threads = 1)), density)
    expect_identical(.Random.seed, state)
  }
})

test_that("a data set's density does not depend on the others in its batch", {
  post <- posterior(with_powers(0.8, 0.3))
  theta <- cbind(c(-1, 0, 1))
  together <- log_density_of(post, cbind(c(2, 1)), engine_options(2), 2)(rbind(theta, theta))
  expect_near(together[4:6], log_density_of(post, cbind(1), engine_options(1))(theta), 1e-4)
})

test_that("data that the emulator cannot give are left to the network", {
  pilot <- list(log_q = cbind(c(-1, -2)), log_prior = cbind(c(0, 0)), log_lik = matrix(-Inf, 2))
  expect_equal(c(keeping_rule(pilot, c(blend = 1, widening = 0), NULL)(pilot)), c(0, 0))
})

test_that("the cap keeps the share that was asked for, or every weight in proportion", {
  log_weights <- matrix(rnorm(50 * 40), 50) * rep(exp(seq(-4, 6, length.out = 40)), each = 50)
  caps <- engine_weight_caps(log_weights, 0.3)
  kept <- colMeans(exp(pmin(sweep(log_weights, 2, caps), 0)))
  is_uncapped <- caps == apply(log_weights, 2, max)
  expect_near(kept[!is_uncapped], 0.3, 1e-9)
  expect_true(any(is_uncapped) && all(kept[is_uncapped] >= 0.3))
  expect_identical(engine_weight_caps(cbind(c(-Inf, NaN), c(-Inf, 2)), 0.3), c(-Inf, 2))
})

test_that("damage to a replica, an emulator or the powers is refused", {
  refuses <- function(change) {
    fit <- shifted
    eval(substitute(change))
    expect_error(posterior(fit), "damaged", class = "nsbi_fit_error")
  }
  refuses(fit$replicas[[1]]$de$weights[[1]] <- diag(2))
  refuses(fit$replicas[[1]]$emulator <- NULL)
  refuses(fit$emulator$fillers <- 1:3)
  refuses(fit$recalibration[["blend"]] <- NA)
})

test_that("with gaps, the likelihood is that of the values present", {
  simulator <- vectorized(function(theta) cbind(rpois(nrow(theta), exp(theta)), add_noise(theta)))
  runs <- simulate_for_sbi(simulator, prior_normal(0), 5000)
  hide <- function(x) replace(x, runif(length(x)) < 0.3, NA)
  session <- session_spec(2, NULL, "cpu", FALSE)
  emulator <- fit_gap_emulator(runs, hide, seq_len(5000) <= 500, session)
  log_lik <- emulated_log_lik(emulator, rbind(c(NA, 0.5), c(1, NA), c(1, 0.5)), session$options)
  theta <- c(-0.5, 0, 0.5)
  exact <- cbind(dnorm(0.5, theta, log = TRUE), dpois(1, exp(theta), log = TRUE))
  expect_near(log_lik(cbind(rep(theta, 3)), rep(1:3, each = 3)), c(exact, rowSums(exact)), 0.25)
})
