local_test_seed(0)

mu_prior <- prior_normal(c(mu = 0))
normal_rows <- function(mu) rnorm(sample(3:20, 1), mu)
two_columns <- function(mu) {
  n <- sample(1:6, 1)
  data.frame(y = rnorm(n, mu), z = rexp(n))
}
small_set <- embedding_deepset(4, 8)
set_fit <- quick_fit(mu_prior, two_columns, embedding_net = small_set)
one_set <- data.frame(y = c(0.5, 1, -0.2), z = c(1, 0.4, 2))

test_that("one DeepSet fit is right for few rows and for many", {
  fit <- npe(mu_prior, normal_rows, 20000, embedding_net = small_set, hidden = 16, max_epochs = 40,
             seed = test_seed())
  for (n in c(3, 20)) {
    y <- qnorm(ppoints(n), 0.8)
    expect_moments(draws_at(fit, y), sum(y) / (n + 1), sqrt(1 / (n + 1)))
  }
  by_row <- rbind(a = y, b = -y)
  expect_identical(
    sample_batch(fit, by_row, seed = test_seed()), sample_batch(
      fit, list(a = y, b = -y), seed = test_seed()
    )
  )
})

test_that("a DeepSet learns what means and sds do not show", {
  # The rows have the same margins whatever the correlation.
  simulator <- function(rho) {
    u <- rnorm(10)
    cbind(u, v = rho * u + sqrt(1 - rho^2) * rnorm(10))
  }
  fit <- npe(prior_uniform(c(rho = -0.7), 0.7), simulator, 12000, hidden = 16, max_epochs = 30,
             embedding_net = embedding_deepset(8, 16), seed = test_seed())
  sets <- withr::with_seed(test_seed(2), lapply(runif(50, -0.7, 0.7), simulator))
  expect_posteriors(fit, sets, seq(-0.69, 0.69, 0.02), function(rho, x) {
    sum(dnorm(x[, "v"], rho * x[, "u"], sqrt(1 - rho^2), log = TRUE))
  })
  x <- sets[[1]]
  expect_equal(log_prob(posterior(fit, x[10:1, ]), 0.3), log_prob(posterior(fit, x), 0.3),
               tolerance = 1e-4)
})

test_that("the CNN and the GRU learn how one series leads another", {
  # Each column by itself is white noise. So neither its moments and autocorrelations, which every
  # network is given, nor the rows as a set show the sign of `b`.
  earlier <- function(u) c(0, u[-length(u)])
  simulator <- function(b) {
    u <- rnorm(sample(6:9, 1))
    cbind(u, v = b * earlier(u) + rnorm(length(u)))
  }
  prior <- prior_normal(c(b = 0), 0.4)
  runs <- simulate_for_sbi(simulator, prior, 20000, seed = test_seed())
  sets <- simulate_for_sbi(simulator, prior, 60, seed = test_seed(2))$x
  for (embedding in list(embedding_cnn(8, 8, 2), embedding_gru(8))) {
    fit <- npe(prior, simulations = runs, embedding_net = embedding, hidden = 16, max_epochs = 50,
               seed = test_seed())
    expect_posteriors(fit, sets, seq(-2, 2, 0.04), function(b, x) {
      dnorm(b, 0, 0.4, log = TRUE) + sum(dnorm(x[, "v"], b * earlier(x[, "u"]), log = TRUE))
    })
  }
})

test_that("tables of several rows come back as a list, and a column of one length as a row", {
  runs <- simulate_for_sbi(two_columns, mu_prior, 60, seed = test_seed())
  expect_true(rlang::is_bare_list(runs$x) && is.null(dim(runs$x)))
  expect_setequal(sapply(runs$x, nrow), 1:6)
  expect_identical(unique(lapply(runs$x, colnames)), list(c("y", "z")))
  expect_identical(simulate_for_sbi(two_columns, mu_prior, 30, seed = test_seed())$x, runs$x[1:30])

  column <- function(mu) matrix(mu + 1:2, dimnames = list(c("a", "b"), NULL))
  expect_identical(colnames(simulate_for_sbi(column, mu_prior, 3)$x), c("a", "b"))
  batches <- vectorized(function(theta) lapply(theta, function(mu) cbind(normal_rows(mu))))
  expect_length(simulate_for_sbi(batches, mu_prior, 7)$x, 7)

  fragile <- function(mu) {
    if (mu > 1) NA else if (mu < -1) cbind(y = c(1, NaN), z = 1) else two_columns(mu)
  }
  expect_warning(runs <- simulate_for_sbi(fragile, mu_prior, 100, seed = test_seed()), "Dropped")
  expect_true(all(abs(runs$theta) <= 1) && length(runs$x) + runs$n_dropped == 100)
})

test_that("sets resume from a checkpoint, and are rescued as a list", {
  folder <- withr::local_tempdir()
  whole <- simulate_for_sbi(two_columns, mu_prior, 200, seed = test_seed())
  fragile <- function(mu) if (mu == whole$theta[50]) stop("no solution") else two_columns(mu)
  expect_error(
    simulate_for_sbi(fragile, mu_prior, 200, seed = test_seed(), checkpoint = folder), "no solution"
  )
  expect_identical(last_simulations()$x, whole$x[1:49])
  expect_identical(
    suppressMessages(
      simulate_for_sbi(two_columns, mu_prior, 200, seed = test_seed(), checkpoint = folder)
    ),
    whole
  )
  expect_identical(read_checkpoint(folder), whole)
})

test_that("every function takes sets, and a batch agrees with its members", {
  post <- posterior(set_fit, one_set[2:1])
  expect_identical(post$x_obs, as.matrix(one_set))
  draws <- sample_batch(set_fit, list(a = one_set, b = one_set[1, ]), 5000, seed = test_seed())
  expect_identical(dimnames(draws), list(c("a", "b"), NULL, "mu"))
  expect_near(mean(draws["a", , ]), mean(sample(post, 5000, seed = test_seed())), 0.05)
  expect_named(map_estimate(post), "mu")
  replicates <- posterior_predictive(post, two_columns, 50, seed = test_seed())
  expect_identical(colnames(replicates[[50]]), c("y", "z"))
  withr::local_pdf(NULL)
  expect_named(
    plot_posterior_predictive(replicates, one_set),
    paste(c("mean of", "sd of"), rep(c("y", "z"), each = 2))
  )

  rows <- function(theta, x) theta * nrow(x)
  expect_identical(
    dim(sbc(set_fit, two_columns, n_sbc = 20, quantities = rows, seed = test_seed())$ranks),
    c(20L, 2L)
  )
  expect_s3_class(diagnose(set_fit, two_columns, one_set, 40, seed = test_seed()), "nsbi_diagnosis")
  far <- transform(one_set, z = z + 30)
  expect_lt(misspecification_test(set_fit, two_columns, far, 200, seed = test_seed())$p_value, 0.02)
})

test_that("summaries work in ensembles, other estimators and rounds, on any number of threads", {
  for (embedding in list(small_set, embedding_cnn(4, c(4, 4)), embedding_gru(4))) {
    fit <- function(...) {
      quick_fit(mu_prior, two_columns, embedding_net = embedding, hidden = 8, ...)
    }
    expect_identical(fit(threads = 1)$de, fit(threads = 2)$de)
    ensemble <- fit(n_ensemble = 2, density_estimator = "flow_matching")
    density <- function(members) {
      ensemble$de$members <- members
      exp(log_prob(posterior(ensemble, one_set), 0.3))
    }
    each <- sapply(ensemble$de$members, function(member) density(list(member)))
    expect_equal(density(ensemble$de$members), mean(each))
  }
  y <- c(0.5, 1, 0.2, 0.9)
  for (method in c("tsnpe", "apt")) {
    fit <- npe_sequential(mu_prior, normal_rows, y, 2, 1500, embedding_net = small_set, hidden = 8,
                          max_epochs = 20, method = method, seed = test_seed())
    expect_near(mean(sample(posterior(fit, rev(y)), 5000, seed = test_seed())), sum(y) / 5, 0.15)
  }
})

test_that("a length outside the trained range is flagged", {
  long <- one_set[rep(1:3, 4), ]
  expect_warning(
    posterior(set_fit, long), "length of 12.*1 to 6", class = "nsbi_unusual_observation"
  )
  expect_warning(sample_batch(set_fit, list(one_set, long), 5), "data set 2")
  expect_warning(posterior(set_fit, transform(one_set, y = y + 50)), "mean of y")
})

test_that("sets without an embedding, or of the wrong form, are refused at once", {
  calls <- 0
  table <- function(mu) matrix(calls <<- calls + 1, 3, 2)
  expect_error(npe(mu_prior, table), "embedding_deepset", class = "nsbi_sim_error")
  expect_identical(calls, 1)
  runs <- simulate_for_sbi(two_columns, mu_prior, 20, seed = test_seed())
  expect_input_error(nle(mu_prior, simulations = runs), "embedding_deepset")
  expect_input_error(
    npe(mu_prior, never_called, embedding_net = small_set, density_estimator = "linear_gaussian"),
    "cannot read sets"
  )
  expect_error(
    simulate_for_sbi(function(mu) matrix(1, 3, 2 + (mu > 0)), mu_prior, 50), "columns",
    class = "nsbi_sim_error"
  )
  expect_input_error(posterior(set_fit, one_set["y"]), "lacks")
  expect_warning(posterior(set_fit, one_set[0, ]), "length of 0")
  expect_input_error(sample_batch(set_fit, list(one_set, "a")), "x_obs\\[\\[2")
  expect_input_error(embedding_cnn(kernel_size = 1), "`kernel_size`")
})

test_that("no damage to a graph with a summary or a field crashes R", {
  local_test_seed()
  for (embedding in list(embedding_cnn(2, c(2, 2)), embedding_gru(2))) {
    intact <- quick_fit(mu_prior, two_columns, embedding_net = embedding, hidden = 2,
                        density_estimator = "score", n_transforms = 1)
    outcomes <- replicate(150, {
      fit <- intact
      node <- sample(length(fit$de$graph), 1)
      field <- sample(c("x", "p", "count", "op"), 1)
      values <- if (field == "op") c("add", "input", "elements", "lag", "pool", "scan") else -1:25
      fit$de$graph[[node]][[field]] <- sample(values, 1)
      tryCatch(class(log_prob(posterior(fit, one_set), 0)), error = function(e) "error")
    })
    expect_setequal(outcomes, c("numeric", "error"))
  }
})
