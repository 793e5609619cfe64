local_test_seed(0)
study <- small_study()

test_that("names reach the code only as identifiers, and levels not at all", {
  study$`a */ b` <- ifelse(study$item > 2, "x", "}; evil(")
  study$subject <- paste("\"} secret //", study$subject)
  fit <- unit_normal_fit(prior_normal(c(mu = 0, real = 0), 10))
  code <- stan_code(multilevel(fit, study, mu ~ `a */ b` + (1 | subject)))
  expect_false(grepl("secret|evil\\(|\\*/", code))
  expect_match(code, "real real_;", fixed = TRUE)
  expect_identical(
    stan_names(c("a b", "a_b", "1", "f_lp", "b__")), c("a_b", "a_b_1", "v1", "f_lp_", "b")
  )
  posterior_fit <- unit_normal_fit(method = npe)
  expect_input_error(
    stan_code(multilevel(posterior_fit, study, mu ~ x)), "`nle\\(\\)` or `nre\\(\\)`"
  )
})

prior <- prior_independent(
  mu = prior_uniform(-8, 8), spread = prior_lognormal(0, 0.5), size = prior_beta(4, 4)
)
simulator <- vectorized(function(theta) {
  cbind(y = theta[, 1], u = theta[, 2] + 3 * theta[, 3]) + rnorm(2 * nrow(theta))
})
study$u <- rnorm(48, 2.5)
fit <- nle(prior, simulator, 2000, density_estimator = "linear_gaussian", seed = test_seed())

test_that("CmdStan samples the same model, and gives the same pointwise log-likelihoods", {
  skip_without_stan()
  study <- study[sample.int(48), ]
  priors <- list(cor_subject__mu_Intercept__mu_x = prior_normal(0.3, 0.3))
  formulas <- list(mu ~ x + offset(z / 20) + (1 + x | subject), spread ~ 1 + (1 | item))
  post <- multilevel(fit, study, formulas, priors)
  expect_true(rstan::stanc(model_code = stan_code(post))$status)
  stan <- run_cmdstan(
    stan_code(post), stan_data(post), "sample num_warmup=300 num_samples=2000 init=0.2"
  )
  own <- population_of(sample(post, 4000, seed = test_seed()))
  sds <- apply(own, 2, sd)
  named <- stan[, stan_names(colnames(own))]
  expect_near((colMeans(named) - colMeans(own)) / sds, 0, 0.2)
  expect_near(apply(named, 2, sd) / sds, 1, 0.2)

  draw <- stan[1, ]
  effect <- function(j) draw[sprintf("r_subject__mu.%d.%d", factor(study$subject), j)]
  linked <- draw[["b_mu_Intercept"]] + effect(1) +
    (draw[["b_mu_x"]] + effect(2)) * study$x + study$z / 20
  spread <- exp(draw[["b_spread_Intercept"]] + draw[sprintf("r_item__spread.%d.1", study$item)])
  theta <- unname(cbind(16 * plogis(linked) - 8, spread, draw[["size_"]]))
  terms <- log_lik(fit, theta, study[c("y", "u")], sum_iid = FALSE)
  expect_near(draw[paste0("log_lik.", 1:48)], diag(terms), 1e-3)
})

test_that("brms writes a program that Stan accepts, with the fit's likelihood in it", {
  skip_without_stan()
  family <- brms_family(fit, response = "y")
  expect_identical(family$dpars, c("mu", "spread", "sizex"))
  formula <- brms::bf(y | vreal(u) ~ x + (1 | subject), spread ~ 1)
  code <- brms::make_stancode(formula, study, family, stanvars = family$stanvars)
  expect_true(rstan::stanc(model_code = code)$status)
  expect_match(code, "_lpdf([Y, vreal1]' | [-8.0 + (16.0) * p1, 0.0 + (1.0) * p2,", fixed = TRUE)
  prep <- structure(class = "brmsprep", list(
    dpars = list(mu = 0.6, spread = 1.2, sizex = 0.3), data = list(Y = 1.1, vreal1 = 1), ndraws = 1
  ))
  expect_equal(family$log_lik(1, prep), log_lik(fit, c(1.6, 1.2, 0.3), c(1.1, 1)))
})
