local_test_seed(0)

gaussian <- nle(
  named_prior, named_simulator, 5000, density_estimator = "linear", seed = test_seed()
)

test_that("the code and the data have the documented form", {
  expect_match(stan_code(gaussian), "vector[2] theta;", fixed = TRUE)
  expect_match(stan_code(gaussian, "f", FALSE), "^functions \\{.*real f_lpdf\\(vector x.*\\}\n$")
  expect_identical(
    paste0("functions {\n", stan_functions(gaussian, "f"), "}\n"), stan_code(gaussian, "f", FALSE)
  )
  data <- stan_data(gaussian, data.frame(v = 1:3, u = 0))
  expect_named(data, c("nsbi_nw", "nsbi_w", "N", "x", "nsbi_prior_mean", "nsbi_prior_sd"))
  expect_identical(data$x, cbind(0, c(1, 2, 3)))
  path <- expect_invisible(write_stan_model(gaussian, withr::local_tempfile()))
  expect_identical(readChar(path, 1e6), stan_code(gaussian))
})

test_that("users' text never reaches the code, and what Stan cannot take is refused", {
  prior <- prior_normal(c(`a; } evil` = 0))
  fit <- nle(prior, function(th) c(`*/ evil` = rnorm(1, th)), 50, density_estimator = "linear")
  expect_false(grepl("evil", stan_code(fit)))
  for (name in c("a b", "f;", "1f", "f\n", "f_lpdf")) {
    expect_input_error(stan_code(fit, name), "`name`")
  }
  expect_input_error(stan_code(named_fit), "`nle\\(\\)` or `nre\\(\\)`")
  custom <- nle(prior_custom(rnorm, dim = 1), add_noise, 50, density_estimator = "linear")
  expect_input_error(stan_code(custom), "model = FALSE")
  expect_match(stan_code(custom, model = FALSE), "_sum_lpdf")
})

test_that("Stan's log-densities agree with the engine's for every kind of export", {
  skip_without_stan()
  local_test_seed()
  real <- function(theta) c(rnorm(1, theta[1]^2), rlnorm(1, theta[2]), rnorm(1, sum(theta)))
  mixed <- function(theta) {
    if (theta[1] > 1.5) {
      return(NA)
    }
    c(
      rlnorm(1, theta[1]), rbinom(1, 2, plogis(theta[2])) / 3, rpois(1, exp(theta[1])), 7,
      pnorm(rnorm(1, theta[2]))
    )
  }
  single <- function(theta) rlnorm(1, theta)
  dosed <- function(theta, dose) if (theta > dose) NA else real(c(theta, dose))
  massed <- function(theta) {
    y <- rnorm(3, theta[1])
    time <- min(rlnorm(1, theta[2]), 2)
    c(
      time, time < 2, if (y[1] > 1) -99 else y[2], if (y[3] > 1) -9 else rpois(1, 9) / 4,
      min(y[3], 0.5) - rbinom(1, 1, 0.5) * rexp(1), 100 * runif(1)
    )
  }
  bound <- function(theta) {
    y <- rlnorm(1, theta)
    z <- rnorm(2)
    c(y, min(y, rexp(1)), max(z), min(z), y + rexp(1), if (theta > 0) max(z) else rnorm(1))
  }
  cases <- list(
    list(nle, 2, massed, n_transforms = 1), list(nle, 1, bound, n_transforms = 1),
    list(nle, 2, real), list(nle, 2, real, density_estimator = "nsf"),
    list(nle, 2, real, density_estimator = "mdn"), list(nle, 2, mixed),
    list(nle, 2, real, density_estimator = "linear_gaussian"), list(nle, 1, single),
    list(nle, 1, single, density_estimator = "mdn"), list(nle, 1, function(th) rpois(1, exp(th))),
    list(nre, 2, mixed, embedding_net = embedding_mlp(3, 5)),
    list(nre, 1, single, classifier = "mlp"), list(nre, 2, real, classifier = "logistic"),
    list(nle, 2, mixed, density_estimator = "coupling", n_transforms = 1, n_ensemble = 2),
    list(nle, 2, real, density_estimator = "coupling", coupling = "affine", n_transforms = 2),
    list(nre, 1, single, n_ensemble = 2), list(nle, 1, dosed, n_transforms = 1)
  )
  functions <- declarations <- results <- character()
  data <- expected <- list()
  for (k in seq_along(cases)) {
    prior <- prior_normal(numeric(cases[[k]][[2]]))
    doses <- if (identical(cases[[k]][[3]], dosed)) prior_gamma(c(dose = 2))
    runs <- suppressWarnings(simulate_for_sbi(cases[[k]][[3]], prior, 1000, covariates = doses))
    arguments <- c(list(prior, simulations = runs, max_epochs = 40), cases[[k]][-(1:3)])
    fit <- suppressWarnings(do.call(cases[[k]][[1]], arguments))
    x <- runs$x[1:20, , drop = FALSE]
    theta <- runs$theta[1, ]
    terms <- (if (inherits(fit, "nsbi_nre")) log_ratio else log_lik)(fit, theta, x, sum_iid = FALSE)
    expected[[k]] <- c(terms, sum(terms))
    w <- stan_data(fit)$nsbi_w
    data[paste0(c("x", "theta", "w"), k)] <- list(x, I(theta), w)
    functions <- c(functions, stan_functions(fit, paste0("f", k)))
    declarations[k] <- sprintf(
      "matrix[20, %d] x%d; vector[%d] theta%2$d; vector[%4$d] w%2$d;", ncol(x), k, length(theta),
      length(w)
    )
    results[k] <- gsub("K", k, "vector[21] yK; yK[21] = fK_sum_lpdf(xK | thetaK, wK);
      for (n in 1:20) yK[n] = fK_lpdf(xK[n]' | thetaK, wK);")
  }
  code <- c(
    "functions {", functions, "} data {", declarations, "} generated quantities {", results, "}"
  )
  draws <- run_cmdstan(code, data, "sample num_samples=1 algorithm=fixed_param")
  for (k in seq_along(cases)) expect_near(draws[1, paste0("y", k, ".", 1:21)], expected[[k]], 1e-3)
})

test_that("a whole program samples every kind of prior that it can state", {
  skip_without_stan()
  prior <- prior_independent(
    prior_gamma(2, 3), prior_uniform(-1, 3), prior_loguniform(0.1, 10), prior_lognormal(0, 0.5),
    prior_exponential(2), prior_beta(2, 5), prior_student_t(8, 1, 2), prior_half_normal(2),
    prior_truncated(prior_half_cauchy(2), upper = 9), prior_dirichlet(2:4),
    prior_mvnormal(1:2, diag(2) + 1)
  )
  noise <- vectorized(function(theta) rnorm(nrow(theta)))
  fit <- nle(prior, noise, 1e5, density_estimator = "linear_gaussian", seed = test_seed())
  draws <- run_cmdstan(stan_code(fit), stan_data(fit, 0), "sample num_samples=4000")
  exact <- with_seed(test_seed(), sample_prior(prior, 1e5))
  expect_moments(draws[, paste0("theta.", 1:prior$dim)], colMeans(exact), apply(exact, 2, sd))
})

test_that("sampler = \"stan\" agrees with the engine's sampler", {
  skip_without_stan()
  simulator <- function(a, b) c(rpois(1, exp(a)), a + rnorm(1) > 0, rlnorm(1, b), rnorm(1, a))
  prior <- prior_uniform(c(a = -1, b = 0), c(2, 3))
  fit <- nle(prior, simulator, 2000, hidden = 8, n_transforms = 2, seed = test_seed())
  x <- withr::with_seed(test_seed(), t(replicate(5, simulator(0.5, 1))))
  draws <- sample(posterior(fit, x, sampler = "stan", seed = test_seed()), 3000)
  own <- draws_at(fit, x)
  expect_moments(draws, colMeans(own), apply(own, 2, sd))
  expect_identical(posterior::nchains(posterior::as_draws(draws)), 4L)
  expect_identical(rstantools::log_lik(fit, c(0, 1), x), log_lik(fit, c(0, 1), x))
})
