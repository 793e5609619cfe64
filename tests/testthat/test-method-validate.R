local_test_seed(0)

failing_simulator <- vectorized(function(theta) {
  theta + ifelse(runif(nrow(theta)) < 0.2, NA, 0) + rnorm(length(theta))
})
likelihood <- suppressWarnings(
  nle(named_prior, failing_simulator, 200, max_epochs = 1, seed = test_seed(2))
)

expect_damaged <- function(fit, edit) {
  ensure_fit(fit)
  edited <- rlang::env(parent.frame(), fit = fit)
  eval(substitute(edit), edited)
  fit <- edited$fit
  path <- withr::local_tempfile()
  saveRDS(fit, path)
  expect_error(load_npe(path), "damaged", class = "nsbi_fit_error")
  expect_error(posterior(fit), "damaged", class = "nsbi_fit_error")
}

test_that("a likelihood whose fields were edited is refused", {
  expect_damaged(likelihood, fit$theta_reference <- fit$theta_reference[0, ])
  expect_damaged(likelihood, fit$theta_reference <- cbind(fit$theta_reference, 0))
  expect_damaged(likelihood, fit$theta_reference <- NULL)
  expect_damaged(likelihood, fit$theta_range <- fit$theta_range[, 1, drop = FALSE])
  expect_damaged(likelihood, fit$dim_x <- 3L)
  expect_damaged(likelihood, fit$dim_theta <- "2")
  expect_damaged(likelihood, fit$x_range$margins <- fit$x_range$margins[1, , drop = FALSE])
  expect_damaged(likelihood, fit$x_range$whole <- 3L)
  expect_damaged(likelihood, fit$x_columns[[1]]$base <- 7L)
  expect_damaged(likelihood, fit$success <- fit$de)
  expect_damaged(likelihood, fit$de$transforms$context_warps[1, "sd"] <- NA)
  expect_damaged(likelihood, fit$prior$blocks[[2]] <- NULL)
  expect_damaged(likelihood, fit$prior$blocks[[1]]$args$sd <- c(1, 2))
  expect_damaged(likelihood, fit$prior$blocks[[1]]$args$sd <- -1)
})

test_that("text cannot reach Stan code through a fit", {
  text <- "x); print(1"
  layer <- match("linear", vapply(likelihood$success$graph, `[[`, "", "op"))
  for (field in c("op", "name", "activation", "count", "bound")) {
    expect_damaged(likelihood, fit$success$graph[[layer]][[field]] <- text)
  }
  spline <- match("spline", vapply(likelihood$de$graph, `[[`, "", "op"))
  expect_damaged(
    likelihood, fit$de$graph[[spline]]$count <- factor(text, c(1:7, text))
  )
  expect_damaged(likelihood, fit$prior$blocks[[1]]$family <- text)
})

test_that("a posterior's gaps and its own likelihood are checked too", {
  gappy <- quick_fit(n = 50, missing = TRUE)
  expect_damaged(gappy, fit$missing$precision <- diag(1))
  expect_damaged(gappy, fit$missing$warps <- fit$missing$warps[0, ])
  expect_damaged(gappy, fit$missing <- NULL)
  gappy$likelihood <- likelihood
  expect_damaged(gappy, fit$likelihood$theta_reference <- matrix(0, 0, 2))
})

test_that("the bindings refuse what the check would have", {
  post <- posterior(likelihood, c(0, 0))
  post$fit$theta_reference <- matrix(0, 0, 2)
  expect_error(log_prob(post, c(0, 0)), "do not match")
  post$fit <- likelihood
  post$prior$blocks <- rep(post$prior$blocks, 2)
  expect_error(log_density_of(post, diag(2), engine_options(1))(diag(2)), "too many")
})

test_that("nothing holds a fit's memory once it is removed", {
  megabytes <- function() {
    gc()
    gc()["Vcells", "used"] * 8 / 2^20
  }
  fit <- quick_fit(n = 20, hidden = c(300, 300))
  size <- as.numeric(object.size(fit$de$weights)) / 2^20
  expect_gt(size, 8)
  log_prob(posterior(fit, c(0, 0)), c(0, 0))
  held <- megabytes()
  log_prob(posterior(fit, c(0, 0)), c(0, 0))
  rm(fit)
  expect_gt(held - megabytes(), 0.9 * size)
})
