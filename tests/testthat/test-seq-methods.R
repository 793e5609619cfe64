local_test_seed(0)

# Model G: at x_obs = 1 the posterior is N(0.5, sd 0.707).
prior_g <- prior_normal(0)
sequential_methods <- list(
  tsnpe = npe_sequential,
  apt = function(...) npe_sequential(..., method = "apt"),
  snle = nle_sequential,
  snre = nre_sequential
)
own_draws <- function(fit) sample(posterior(fit), 5000, seed = test_seed())
quick_rounds <- function(simulator = named_simulator, ..., n_simulations = 200, seed = test_seed(),
                         prior = named_prior) {
  npe_sequential(prior, simulator, c(u = 1, v = -1), ..., n_simulations = n_simulations,
                 max_epochs = 5, n_truncation_samples = 1000, seed = seed)
}

test_that("rounds do not narrow the posterior", {
  for (method in names(sequential_methods)) {
    # Each round's fit is the one that a stop in the next round leaves.
    for (rounds in if (method == "tsnpe") 2:5 else 5) {
      fit <- sequential_methods[[method]](
        prior_g, add_noise, 1, rounds, 2000, hidden = 12, max_epochs = 15, seed = test_seed()
      )
      expect_moments(own_draws(fit), 0.5, sqrt(0.5))
    }
    expect_identical(
      fit[c("method", "n_simulations")], list(method = method, n_simulations = 10000L)
    )
  }
})

test_that("later rounds improve on the first, and on one round of the same cost", {
  # The posterior spans a fiftieth of the prior, and the mean's slope there is not its average.
  wave <- function(theta) theta + 0.4 * sin(2 * theta)
  simulator <- vectorized(function(theta) rnorm(length(theta), wave(theta), 0.1))
  grid <- seq(-9.995, 9.995, 0.01)
  exact <- proportions(dnorm(3, wave(grid), 0.1))
  for (method in sequential_methods) {
    total_variation <- function(budget) {
      fit <- method(prior_uniform(-10, 10), simulator, 3, length(budget), budget, hidden = 16,
                    max_epochs = 40, seed = test_seed())
      sum(abs(proportions(exp(log_prob(posterior(fit), cbind(grid)))) - exact)) / 2
    }
    last <- total_variation(c(500, 2500, 6000))
    expect_lt(last, 0.12)
    expect_lt(last, total_variation(500) / 3)
    expect_lt(last, total_variation(9000) / 2)
  }
})

test_that("a later round trains, and keeps both modes", {
  # The first round is too short to leave the linear answer.
  for (method in sequential_methods) {
    fit <- method(prior_g, noisy_square, 2, 2, c(200, 10000), hidden = 12, max_epochs = 30,
                  seed = test_seed())
    expect_square_posterior(own_draws(fit), 2)
  }
})

test_that("rounds do not drift to where the simulator fails", {
  fails_above_zero <- vectorized(function(theta) ifelse(theta > 0, NA, add_noise(theta)))
  for (method in sequential_methods) {
    expect_warning(
      fit <- method(
        prior_g, fails_above_zero, 1, 3, 3000, hidden = 12, max_epochs = 40, seed = test_seed()
      ),
      class = "nsbi_dropped_simulations"
    )
    draws <- own_draws(fit)
    expect_near(mean(draws), -0.416, 0.06)
    expect_lt(mean(draws > 0), 0.04)
  }
})

test_that("APT corrects for failures that depend on the parameters", {
  # The data say nothing, and a run succeeds with chance 1 - theta: the posterior is Beta(1, 2).
  simulator <- vectorized(function(theta) {
    ifelse(runif(length(theta)) < theta, NA, rnorm(length(theta)))
  })
  fit <- suppressWarnings(classes = "nsbi_dropped_simulations", npe_sequential(
    prior_uniform(0, 1), simulator, 0, 4, c(300, 2000, 2000, 2000),
    method = "apt", hidden = 12, max_epochs = 20, seed = test_seed()
  ))
  expect_moments(own_draws(fit), 1 / 3, sqrt(1 / 18))
})

test_that("a posterior that is a millionth of the prior is found, at its right width", {
  simulator <- vectorized(function(theta) theta + rnorm(length(theta), sd = 1e-3))
  x_obs <- c(0.3, 0.5, 0.9)
  fit <- npe_sequential(
    prior_uniform(rep(0, 3), 1), simulator, x_obs, 3, 2500, hidden = 16, seed = test_seed()
  )
  expect_moments(own_draws(fit), x_obs, 1e-3)
  expect_lt(fit$rounds[[3]]$acceptance, 1e-6)
})

test_that("a truncated proposal is the prior within its region", {
  # With a Gaussian posterior the region is a ball, and the prior is flat across it.
  dim <- 6
  noise <- vectorized(function(theta) theta + rnorm(length(theta), sd = 1e-3))
  fit <- npe_sequential(prior_normal(rep(0, dim)), noise, rep(0, dim), 1, 1e5,
                        density_estimator = "linear_gaussian", seed = test_seed())
  local_test_seed()
  settings <- list(epsilon = 1e-3, n_draws = 1e5, max_batches = 200)
  proposal <- truncated_prior(fit, settings, session_spec(2, NULL, "cpu", FALSE))
  radius <- 1e-3 * sqrt(qchisq(0.999, dim))
  expect_near(proposal$acceptance / pchisq(radius^2, dim), 1, 0.15)
  share_of_ball <- (sqrt(rowSums(proposal$draw(10000)^2)) / radius)^dim
  expect_near(quantile(share_of_ball, 1:3 / 4), 1:3 / 4, 0.06)
})

test_that("a prior without a density is sampled by rejection, within a limit", {
  prior <- prior_custom(function(n) cbind(rnorm(n)), dim = 1)
  rounds <- function(sd) {
    npe_sequential(prior, function(theta) rnorm(1, theta, sd), 0, 2, 800,
                   density_estimator = "linear_gaussian", max_proposal_batches = 5,
                   seed = test_seed())
  }
  expect_near(sd(own_draws(rounds(0.01))), 0.01, 0.002)
  expect_error(suppressMessages(rounds(1e-7)), "log_prob_fn", class = "nsbi_sampling_error")
})

test_that("a sequential fit uses its observation, and refuses another", {
  fit <- quick_rounds(n_simulations = c(200, 100))
  expect_s3_class(fit, c("nsbi_snpe", "nsbi_npe", "nsbi_fit"), exact = TRUE)
  expect_identical(fit$x_obs, c(u = 1, v = -1))
  expect_identical(vapply(fit$rounds, `[[`, 0L, "n_new"), c(200L, 100L))
  expect_output(print(fit), "2 of tsnpe")
  expect_identical(posterior(fit), posterior(fit, c(v = -1, u = 1)))
  expect_identical(dim(sample_batch(fit, rbind(c(1, -1)), 5)), c(1L, 5L, 2L))
  expect_input_error(posterior(fit, c(1, -0.9)), "not the observation")
  expect_input_error(sample(posterior(fit), x_obs = c(0, 0)), "not the observation")
  expect_input_error(sample_batch(fit, rbind(c(1, -1), c(0, 0))), "not the observation")

  trials <- rbind(c(1, -1), c(0, 2), c(0.5, 0))
  fit <- nle_sequential(named_prior, named_simulator, trials, density_estimator = "linear_gaussian",
                        seed = test_seed())
  expect_s3_class(fit, c("nsbi_snle", "nsbi_nle", "nsbi_fit"), exact = TRUE)
  expect_moments(own_draws(fit), colSums(trials) / 4, 0.5)
  expect_s3_class(posterior(fit, trials[3:1, ]), "nsbi_nle_posterior")
  expect_input_error(posterior(fit, trials[1:2, ]), "not the observation")
  expect_identical(stan_data(fit)$x, trials)
})

test_that("finished rounds survive an error, and a checkpoint resumes them", {
  calls <- 0
  limit <- 450
  fragile <- function(a, b) {
    calls <<- calls + 1
    if (calls > limit) stop("gone")
    named_simulator(a, b)
  }
  folder <- withr::local_tempdir()
  said <- capture_messages(
    expect_error(quick_rounds(fragile, 3, checkpoint = folder), class = "nsbi_sim_error")
  )
  expect_match(said, "last_fit.*round 2", all = FALSE)
  expect_identical(own_draws(last_fit()), own_draws(quick_rounds(n_rounds = 2)))
  expect_identical(nrow(last_simulations()$x), 450L)

  limit <- calls + 150 + 3 * 60 # the runs that remain, and each round's replays
  resumed <- suppressMessages(quick_rounds(fragile, 3, checkpoint = folder))
  expect_identical(own_draws(resumed), own_draws(quick_rounds(n_rounds = 3)))
  expect_error(quick_rounds(fragile, 3, checkpoint = folder, method = "apt"), class = "nsbi_error")
})

test_that("finished rounds survive an interrupt", {
  calls <- 0
  interrupted <- function(a, b) {
    calls <<- calls + 1
    if (calls > 230) rlang::interrupt()
    named_simulator(a, b)
  }
  suppressMessages(tryCatch(quick_rounds(interrupted, seed = test_seed(2)), interrupt = identity))
  expect_identical(
    own_draws(last_fit()), own_draws(quick_rounds(n_rounds = 1, seed = test_seed(2)))
  )
  expect_identical(nrow(last_simulations()$x), 230L)
})

test_that("arguments are checked before any simulation", {
  rounds <- function(...) npe_sequential(named_prior, never_called, ...)
  expect_input_error(rounds(), "`x_obs` is missing")
  expect_input_error(rounds(c(1, NA)), "`x_obs` must be finite")
  expect_input_error(rounds(1:2, n_rounds = 0), "`n_rounds`")
  expect_input_error(rounds(1:2, 3, c(100, 100)), "`n_simulations`")
  expect_input_error(rounds(1:2, epsilon = 1), "`epsilon`")
  expect_input_error(rounds(1:2, hiden = 3), "Unknown argument `hiden`")
  expect_input_error(rounds(1:2, lr = -1), "`lr`")
  expect_input_error(rounds(1:2, method = "apt", density_estimator = "score"), "cannot train")
  expect_input_error(nre_sequential(named_prior, never_called, 1:2, theta = 1), "`theta`")
  expect_input_error(nle_sequential(x_obs = 1), "`prior` is missing")
  expect_input_error(nle_sequential(named_prior, x_obs = 1), "`simulator` is missing")
  expect_input_error(rounds(rbind(1:2, 1:2)), "2 rows")
})

test_that("an observation with other columns stops the first round at once", {
  calls <- 0
  counted <- function(a, b) {
    Sys.sleep(0.02)
    c(u = calls <<- calls + 1, v = b)
  }
  expect_input_error(npe_sequential(named_prior, counted, 1:3), "`x_obs` must have 2 values")
  expect_lt(calls, 10)
})
