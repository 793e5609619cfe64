local_test_seed(0)
fit <- unit_normal_fit()
study <- small_study()

# The exact moments of normal fixed effects and of some spreads, by weighing draws from their prior.
# `covariance(spread)` is that of the group effects in the rows.
expect_mixed_posterior <- function(draws, y, columns, spreads, covariance) {
  each <- apply(spreads, 1, function(spread) {
    root <- chol(tcrossprod(columns) + covariance(spread) + diag(length(y)))
    white <- backsolve(root, cbind(y, columns), transpose = TRUE)
    means <- c(crossprod(white[, -1], white[, 1]))
    variances <- 1 - colSums(white[, -1, drop = FALSE]^2)
    c(-sum(log(diag(root))) - sum(white[, 1]^2) / 2, means, spread, variances + means^2, spread^2)
  })
  moments <- matrix(each[-1, ] %*% proportions(exp(each[1, ] - max(each[1, ]))), ncol = 2)
  expect_moments(population_of(draws), moments[, 1], sqrt(moments[, 2] - moments[, 1]^2))
}
same <- function(values) outer(values, values, `==`)
unit_priors <- function(post) {
  names <- grep("^(b|sd)_", population_names(post), value = TRUE)
  setNames(rep(list(prior_normal(0, 1)), length(names)), names)
}
draw <- function(formula, data = study, n = 3000) {
  post <- multilevel(fit, data, formula, unit_priors(multilevel(fit, data, formula)))
  sample(post, n, seed = test_seed())
}

test_that("three correlated effects have their exact posterior", {
  few <- study[study$item < 3, ]
  draws <- draw(mu ~ x + (1 + x + z | subject), few)
  cors <- matrix(runif(60000, -1, 1), ncol = 3)
  cors <- cors[rowSums(cors^2) - 2 * apply(cors, 1, prod) < 1, ]
  spreads <- cbind(matrix(abs(rnorm(length(cors))), ncol = 3), cors)
  varying <- cbind(1, few$x, few$z)
  expect_mixed_posterior(draws, few$y, varying[, 1:2], spreads, function(s) {
    sigma <- matrix(c(1, s[4], s[5], s[4], 1, s[6], s[5], s[6], 1), 3) * tcrossprod(s[1:3])
    same(few$subject) * (varying %*% sigma %*% t(varying))
  })
})

test_that("nested and crossed effects have their exact posterior", {
  draws <- draw(mu ~ z + (1 | site / subject) + (1 | item))
  expect_identical(
    colnames(draws)[3:6],
    c(
      paste0("sd_", c("site:subject", "site", "item"), "__mu_Intercept"),
      "r_site:subject__mu[north_s1,Intercept]"
    )
  )
  pairs <- lapply(study[c("subject", "site", "item")], same)
  spreads <- matrix(abs(rnorm(18000)), ncol = 3)
  expect_mixed_posterior(draws, study$y, cbind(1, study$z), spreads, function(s) {
    s[1]^2 * pairs[[1]] + s[2]^2 * pairs[[2]] + s[3]^2 * pairs[[3]]
  })
})

test_that("uncorrelated effects of a factor have their exact posterior", {
  draws <- draw(mu ~ 1 + (0 + factor(x) || subject))
  pairs <- lapply(c(-1, 1), function(x) same(study$subject) * tcrossprod(study$x == x))
  spreads <- matrix(abs(rnorm(8000)), ncol = 2)
  expect_mixed_posterior(draws, study$y, cbind(rep(1, 48)), spreads, function(s) {
    s[1]^2 * pairs[[1]] + s[2]^2 * pairs[[2]]
  })
})

test_that("there is no funnel, with one trial to a group or a thousand", {
  for (n in c(1, 1000)) {
    data <- data.frame(subject = rep(1:8, n), y = rnorm(8 * n, rnorm(8, 0, 0.3)))
    draws <- draw(mu ~ 1 + (1 | subject), data, 2000)
    mixing <- attr(draws, "diagnostics")
    expect_gt(min(mixing$ess_bulk), 400)
    expect_lt(attr(mixing, "n_divergent"), 10)
    expect_lt(attr(mixing, "n_evals") / 2000, 20)
    means <- tapply(data$y, data$subject, mean)
    sds <- cbind(qnorm(0.5 + ppoints(2000) / 2))
    expect_mixed_posterior(draws, means, cbind(rep(1, 8)), sds, function(s) {
      diag(s^2 + 1 / n - 1, 8)
    })
  }
})

test_that("each link, an offset and a bounded prior give the posterior of quadrature", {
  data <- data.frame(y = c(0.9, 1.6, 0.4, 1.2), shift = c(0, 0.5, 0, -0.5))
  grid <- seq(-0.995, 6, 0.01)
  cases <- list(
    list(prior_uniform(c(mu = -2), 5), function(b) 7 * plogis(b) - 2),
    list(prior_truncated(prior_normal(c(mu = 0), 5), lower = -1), function(b) exp(b) - 1),
    list(prior_truncated(prior_normal(c(mu = 0), 5), upper = 3), function(b) 3 - exp(-b)),
    list(prior_uniform(c(mu = 0.1), 9), exp, c(mu = "log"))
  )
  priors <- list(b_mu_Intercept = prior_truncated(prior_normal(0), lower = -1))
  for (case in cases) {
    post <- multilevel(
      unit_normal_fit(case[[1]]), data, mu ~ offset(shift), priors, unlist(case[-(1:2)])
    )
    log_lik <- vapply(
      grid, function(b) sum(dnorm(data$y, case[[2]](b + data$shift), log = TRUE)), 0
    )
    exact <- grid_moments(grid, log_lik + dnorm(grid, log = TRUE))
    expect_moments(sample(post, 3000, seed = test_seed()), exact$mean, exact$sd)
  }
})

test_that("a parameter with no formula keeps its margin of the fit's prior", {
  prior <- prior_independent(
    prior_mvnormal(c(mu = 0, a = 2), rbind(c(25, 4), c(4, 1))), share = prior_dirichlet(c(2, 6)),
    b = prior_custom(rexp, function(theta) dexp(theta[, 1], log = TRUE), dim = 1, lower = 0)
  )
  draws <- sample(
    multilevel(unit_normal_fit(prior), study, mu ~ 1 + (1 | site)), 2000, seed = test_seed()
  )
  own <- draws[, c("a", prior$param_names[3], "b")]
  expect_near(colMeans(own), c(2, 0.25, 1), 0.15)
  expect_near(apply(own, 2, sd) / c(1, sqrt(1 / 48), 1), 1, 0.2)
})

test_that("every method supplies the likelihood, of trials or of whole sets", {
  prior <- prior_normal(c(mu = 0), 2)
  counts <- vectorized(function(theta) cbind(y = rpois(nrow(theta), 3 * plogis(theta[, 1]) + 1)))
  set <- function(mu) counts(cbind(rep(mu, 8)))
  sets <- lapply(c(a = -1.5, b = -0.5, c = 0, d = 0.5, e = 1, f = 2), set)
  subjects <- data.frame(subject = rev(names(sets)))
  priors <- list(
    b_mu_Intercept = prior_normal(0, 1), sd_subject__mu_Intercept = prior_half_normal(1)
  )

  mu <- seq(-8, 8, 0.02)
  likelihoods <- vapply(sets, function(y) dpois(sum(y), 8 * (3 * plogis(mu) + 1)), mu)
  grid <- expand.grid(seq(-3, 3, 0.1), seq(0.025, 4, 0.05))
  margins <- dnorm(outer(grid[[1]], mu, `-`), 0, grid[[2]]) %*% likelihoods
  exact <- cov.wt(grid, exp(rowSums(log(margins)) - rowSums(grid^2) / 2))
  sds <- sqrt(diag(exact$cov))

  quick <- function(method, ...) {
    method(prior, ..., hidden = 16, max_epochs = 20, seed = test_seed())
  }
  fits <- list(
    quick(nle, counts, 3e4), quick(nre, counts, 1e4), quick(nje, counts, 3e4),
    quick(npe, set, 6000, embedding_net = embedding_deepset(4), n_transforms = 1),
    quick(nre, set, 6000, embedding_net = embedding_deepset(4))
  )
  for (fit in fits) {
    post <- multilevel(fit, subjects, mu ~ 1 + (1 | subject), priors, x_obs = sets)
    draws <- sample(post, 1500, seed = test_seed())
    expect_near((colMeans(draws[, 1:2]) - exact$center) / sds, 0, 0.4)
    expect_near(apply(draws[, 1:2], 2, sd) / sds, 1, 0.25)
    # The sets are matched to the rows by name.
    totals <- vapply(sets, sum, 0)
    expect_gt(cor(colMeans(draws[, -(1:2)]), totals), 0.9)
  }
})

test_that("a ratio is held beyond the simulations, so a wide prior stays proper", {
  # This posterior is wider than the prior, so their ratio grows without limit.
  wide <- unit_normal_fit(prior_normal(c(mu = 0), 1), npe)
  wide$de$transforms$cholesky[] <- 1.2
  priors <- list(b_mu_Intercept = prior_normal(0, 2))
  post <- multilevel(wide, data.frame(y = c(0.1, -0.1)), mu ~ 1, priors)
  draws <- suppressWarnings(sample(post, 1000, seed = test_seed()), "nsbi_warning")
  expect_lt(max(abs(draws)), 10)
  expect_gt(sd(draws), 2)
})

test_that("replicas serve all groups alike, and their whole posteriors are pooled", {
  shifted <- fit
  shifted$de$transforms$intercept <- fit$de$transforms$intercept + 0.5
  pooled <- replace(fit, "replicas", list(list(shifted["de"], fit["de"])))
  post <- function(fit) multilevel(fit, study, mu ~ 1 + (1 | subject))
  alone <- sample(post(fit), 3000, seed = test_seed())
  expect_message(
    draws <- sample(post(pooled), 3000, seed = test_seed()), class = "nsbi_likelihood_error"
  )
  # A third of the draws are shifted by half the prior's sd, which is 10.
  expect_near(var(draws[, 1]) - var(alone[, 1]), 5^2 * 2 / 9, 1)
  expect_near(mean(draws[, 2]) / mean(alone[, 2]), 1, 0.08)
  expect_lt(max(attr(draws, "diagnostics")$rhat), 1.05)
  expect_identical(tabulate(attr(draws, "member")), rep(1000L, 3))
  expect_identical(nrow(log_lik(draws)), 1000L)
  suppressMessages(expect_identical(
    as.matrix(sample(post(pooled), 50, seed = 1, threads = 2)),
    as.matrix(sample(post(pooled), 50, seed = 1, threads = 1))
  ))
})

test_that("data that push against the fit's prior say which to widen", {
  narrow <- unit_normal_fit(prior_uniform(c(mu = -2), 2))
  data <- data.frame(subject = rep(1:4, 60), y = rnorm(240, c(-1, 0, 1, 3)))
  for (link in c("logit", "identity")) {
    post <- multilevel(narrow, data, mu ~ 1 + (1 | subject), link = c(mu = link))
    expect_warning(
      suppressWarnings(sample(post, seed = test_seed()), "nsbi_unmixed_chains"),
      "`mu` above.*60 of 240.*Widen", class = "nsbi_unsimulated_parameters"
    )
  }
  inside <- multilevel(narrow, data[data$subject < 4, ], mu ~ 1 + (1 | subject))
  expect_silent(sample(inside, seed = test_seed()))
})
