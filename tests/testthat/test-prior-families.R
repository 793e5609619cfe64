local_test_seed(0)

margins <- list(
  uniform = list(prior_uniform(-1, 3), function(x) punif(x, -1, 3)),
  loguniform = list(prior_loguniform(0.1, 20), function(x) punif(log(x), log(0.1), log(20))),
  normal = list(prior_normal(1, 2), function(x) pnorm(x, 1, 2)),
  lognormal = list(prior_lognormal(0.5, 0.7), function(x) plnorm(x, 0.5, 0.7)),
  exponential = list(prior_exponential(2), function(x) pexp(x, 2)),
  gamma = list(prior_gamma(3, 2), function(x) pgamma(x, 3, 2)),
  beta = list(prior_beta(2, 5), function(x) pbeta(x, 2, 5)),
  student_t = list(prior_student_t(4, 1, 2), function(x) pt((x - 1) / 2, 4)),
  cauchy = list(prior_cauchy(1, 2), function(x) pcauchy(x, 1, 2)),
  half_normal = list(prior_half_normal(2), function(x) 2 * pnorm(x / 2) - 1),
  half_cauchy = list(prior_half_cauchy(2), function(x) 2 * atan(x / 2) / pi)
)

expect_distribution <- function(prior, cdf) {
  draws <- sample_prior(prior, 4000)[, 1]
  expect_gt(suppressWarnings(ks.test(draws, cdf))$p.value, 1e-4)
  at <- draws[1:5]
  slope <- (cdf(at + 1e-7) - cdf(at - 1e-7)) / 2e-7
  expect_equal(prior$log_prob(at), log(slope), tolerance = 1e-3)
}

for (type in names(margins)) {
  test_that(paste("draws and density of", type, "follow its distribution, bounded or not"), {
    local_test_seed()
    prior <- margins[[type]][[1]]
    cdf <- margins[[type]][[2]]
    expect_identical(prior$type, type)
    expect_distribution(prior, cdf)

    bounded <- prior_truncated(prior, 0.3, 0.8)
    expect_distribution(bounded, function(x) (cdf(x) - cdf(0.3)) / (cdf(0.8) - cdf(0.3)))
    expect_identical(bounded$log_prob(c(0.29, 0.81)), c(-Inf, -Inf))
  })
}

test_that("a prior has the documented fields", {
  prior <- prior_gamma(c(a = 2, b = 3))
  expect_identical(
    prior[c("dim", "param_names", "lower", "upper")],
    list(dim = 2L, param_names = c("a", "b"), lower = c(0, 0), upper = NULL)
  )
  expect_identical(dimnames(prior$sample(1)), list(NULL, c("a", "b")))
  expect_null(dimnames(sample_prior(prior_normal(c(0, 0)), 2)))
  expect_identical(prior_uniform(c(0, 0), c(p = 1, q = 1))$param_names, c("p", "q"))
  expect_output(expect_invisible(print(prior)), "b ~ gamma(shape = 3; rate = 1)", fixed = TRUE)
})

test_that("bounds are inclusive, and matched by name", {
  prior <- prior_uniform(c(a = 0, b = 10), c(b = 20, a = 1))
  expect_identical(prior$upper, c(1, 20))
  theta <- data.frame(b = c(10, 20, 21), a = c(0, 1, 1))
  expect_identical(within_support(prior, theta), c(TRUE, TRUE, FALSE))
  expect_identical(prior_truncated(prior, lower = c(b = 15, a = -Inf))$lower, c(0, 15))
  expect_identical(prior_normal(c(a = 0, b = 0), c(b = 2, a = 1))$params$sd, c(1, 2))
  expect_input_error(prior_truncated(prior, lower = c(b = 15)), "`lower` has `b` but lacks `a`")
})

test_that("the far tail of a truncated prior gives distinct draws of the right mean", {
  local_test_seed()
  for (bound in c(8, 1000)) {
    above <- sample_prior(prior_truncated(prior_normal(0), lower = bound), 2000)
    below <- sample_prior(prior_truncated(prior_normal(0), upper = -bound), 2000)
    for (excess in list(above - bound, -below - bound)) {
      expect_true(all(excess > 0) && !anyDuplicated(excess))
      expect_equal(mean(excess) * (bound + 2 / bound), 1, tolerance = 0.08)
    }
  }
})

test_that("a multivariate normal has its covariance, matched by name", {
  local_test_seed()
  cov <- matrix(c(4, 1.2, 1.2, 1), 2, dimnames = rep(list(c("b", "a")), 2))
  prior <- prior_mvnormal(c(a = 1, b = -1), cov)
  draws <- sample_prior(prior, 20000)
  expect_near(cov(draws)[2:1, 2:1], cov, 0.12)
  conditional <- dnorm(0.5, -1 + 1.2 * (2 - 1), sqrt(4 - 1.2^2), log = TRUE)
  expect_equal(log_prob(prior, c(2, 0.5)), dnorm(2, 1, log = TRUE) + conditional)

  half <- prior_truncated(prior, lower = c(1, -Inf))
  expect_near(log_prob(half, c(2, 0.5)) - log_prob(prior, c(2, 0.5)), log(2), 0.01)
  expect_near(mean(sample_prior(half, 20000)[, "a"]), 1 + sqrt(2 / pi), 0.02)
})

test_that("a Dirichlet has beta margins, and shares that sum to one", {
  local_test_seed()
  draws <- sample_prior(prior_dirichlet(c(2, 3, 0.5)), 4000)
  expect_gt(ks.test(draws[, 1], pbeta, 2, 3.5)$p.value, 1e-4)
  expect_equal(rowSums(sample_prior(prior_dirichlet(rep(0.001, 3)), 100)), rep(1, 100))
  pair <- prior_dirichlet(c(2, 3))
  expect_equal(log_prob(pair, rbind(c(0.3, 0.7), c(0.3, 0.6))), c(log(dbeta(0.3, 2, 3)), -Inf))
})

test_that("a categorical prior takes its values only", {
  local_test_seed()
  prior <- prior_categorical(c(5, 2, 9), c(2, 1, 1))
  expect_near(mean(sample_prior(prior, 5000) == 5), 0.5, 0.03)
  expect_equal(log_prob(prior, c(2, 5, 6)), log(c(0.25, 0.5, 0)))
  expect_equal(log_prob(prior_truncated(prior, upper = 5), c(2, 9)), log(c(1 / 3, 0)))
  expect_identical(sample_prior(prior_categorical(7), 3), matrix(7, 3))
})

test_that("a product of priors names its parameters and multiplies its densities", {
  prior <- prior_independent(
    rate = prior_exponential(2), w = prior_normal(c(0, 1)), own = prior_uniform(c(p = 0, q = 0), 2),
    prior_normal(0)
  )
  expect_identical(prior$param_names, c("rate", "w1", "w2", "p", "q", "theta6"))
  expect_identical(prior$lower, c(0, -Inf, -Inf, 0, 0, -Inf))
  expect_equal(log_prob(prior, rep(1, 6)), log(dexp(1, 2) * dnorm(1)^2 * dnorm(0) / 4))
  expect_null(prior_independent(prior_normal(0), prior_beta(1, 1))$param_names)
})

test_that("a custom prior is tried at once, without touching the random stream", {
  local_test_seed()
  before <- .Random.seed
  prior <- prior_custom(
    function(n) cbind(b = rexp(n), a = rnorm(n, -50)),
    function(theta) dexp(theta[, "b"], log = TRUE) + dnorm(theta[, "a"], -50, log = TRUE),
    dim = 2, lower = c(b = 0, a = -Inf), param_names = c("a", "b")
  )
  expect_identical(.Random.seed, before)
  expect_true(all(sample_prior(prior, 10)[, "a"] < 0))
  expect_equal(log_prob(prior, c(-50, 1)), dnorm(0, log = TRUE) - 1)

  expect_input_error(prior_custom(function(n) rnorm(n), dim = 3), "`sample_fn\\(n\\)` must have 3")
  expect_input_error(prior_custom(function(n) rnorm(1), dim = 1), "a row for each draw")
  expect_input_error(prior_custom(rnorm, function(theta) 0, dim = 1), "a number for each row")
  expect_input_error(prior_custom(function(n) stop("oops"), dim = 1), "`sample_fn` failed")
  expect_input_error(prior_custom(runif, dim = 1, lower = 2), "outside `lower` and `upper`")
  expect_input_error(log_prob(prior_custom(runif, dim = 1), 0.5), "no density")
  expect_input_error(prior_truncated(prior, 0), "custom")
})

test_that("a wrong argument of a prior is named", {
  expect_input_error(prior_uniform(0, Inf), "`high` must be finite")
  expect_input_error(prior_uniform(c(a = 1), 1), "`low` must be below `high`.*`a`")
  expect_input_error(prior_uniform(1:2, 3:5), "`low` must have 1 value")
  expect_input_error(prior_uniform(0), "`high` is missing")
  expect_input_error(prior_loguniform(0, 1), "`low` must be above 0")
  expect_input_error(prior_normal("0"), "`mean` must be a numeric")
  expect_input_error(prior_normal(0, NA), "`sd` must be finite")
  expect_input_error(prior_normal(c(a = 0, a = 1)), "`a` is used twice")
  expect_input_error(prior_mvnormal(c(0, 0), matrix(1, 2, 2)), "positive definite")
  expect_input_error(prior_dirichlet(1), "`alpha` must be two or more")
  expect_input_error(prior_categorical(1:2, 1:3), "`prob` must be 2 numbers")
  expect_input_error(prior_truncated(prior_beta(1, 1), lower = 2), "leave too little")
  expect_input_error(prior_independent(a = 1), "`a` must be a prior")
  expect_input_error(sample_prior(prior_normal(0), 2.5), "`n` must be a whole number")
  expect_input_error(sample_prior(prior_normal(1:5), 1e9), "over the limit")
})
