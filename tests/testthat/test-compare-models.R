local_test_seed(0)

# A null of N(0, 1) against a mean from N(0, 2), which makes the data N(0, sqrt(5)).
nested <- list(
  null = list(simulator = function() c(y = rnorm(1))),
  effect = list(prior = prior_normal(0, 2), simulator = vectorized(function(mu) {
    cbind(y = rnorm(length(mu), mu))
  }))
)
exact_log_factor <- function(x) dnorm(x, 0, sqrt(5), log = TRUE) - dnorm(x, log = TRUE)
log_factor <- function(fit, x = NULL) bayes_factors(fit, x)$log[c(FALSE, TRUE)]
grid <- c(-2.5, -1, 0, 1.5, 3)
fit <- compare_models(nested, 15000)

test_that("Bayes factors and probabilities are the exact ones", {
  expect_near(log_factor(fit, grid), exact_log_factor(grid), 0.3)
  chances <- model_probabilities(fit, list(a = 0, b = 1.5), c(effect = 1, null = 3))
  expect_identical(dimnames(chances), list(c("a", "b"), c("null", "effect")))
  expect_near(chances[, "effect"], plogis(exact_log_factor(c(0, 1.5)) - log(3)), 0.03)
  expect_identical(as.character(predict(fit, c(0, 3))$model), c("null", "effect"))

  factors <- bayes_factors(fit, c(0, 3.5))
  expect_identical(factors$against, rep(c("effect", "null"), 2))
  expect_true(all(factors$lower < factors$bayes_factor & factors$bayes_factor < factors$upper))
  # Few null runs lie far out.
  expect_gt(factors$se[4], 2 * factors$se[2])
  expect_lt(abs(factors$log[4] - exact_log_factor(3.5)), max(0.3, 4 * factors$se[4]))
})

test_that("the error rate is the least possible, and a miscalibration would show", {
  found <- diagnose(fit)
  cut <- uniroot(exact_log_factor, c(0, 5))$root
  expect_near(found$error_rate, pnorm(-cut) + pnorm(cut, 0, sqrt(5)) - 0.5, 0.012)
  expect_equal(rowSums(found$confusion), c(null = 15000, effect = 15000))
  expect_output(print(found), "No problem found")
  truths <- rep(1:2, 5000)
  chance <- plogis(3 * exact_log_factor(rnorm(10000, 0, c(1, sqrt(5)))))
  fit$performance <- judge_choices(cbind(1 - chance, chance), truths, names(nested))
  expect_output(print(diagnose(fit)), "not calibrated")
  for (type in c("confusion", "calibration")) {
    expect_gt(nrow(ggplot2::layer_data(ggplot2::autoplot(found, type), 2)), 3)
  }
})

test_that("the correction undoes odds that are too small", {
  truths <- rep(1:2, 20000)
  exact <- exact_log_factor(rnorm(40000, 0, c(1, sqrt(5))))
  chances <- plogis(cbind(-exact, exact) * 0.7 + rep(0:1, each = 40000), log.p = TRUE)
  chances <- chances - log_sum_exp(chances)
  log_odds <- correct_odds(fit_odds(chances, truths), chances)
  expect_near((log_odds[, 2] - log_odds[, 1] - exact)[exact < 5], 0, 0.45)
})

test_that("a table's order and proportions do not bias it, and a failed run counts against", {
  labels <- rep(c("null", "effect", "fragile"), c(3000, 20000, 12000))
  x <- rnorm(35000, 0, ifelse(labels == "effect", sqrt(5), 1))
  x[labels == "fragile" & runif(35000) < 0.75] <- NA
  expect_warning(
    table <- compare_models(model = factor(labels, unique(labels)), x = x),
    class = "nsbi_dropped_simulations"
  )
  odds <- cbind(1, exp(exact_log_factor(c(0, 1.5))), 0.25)
  expect_near(log(model_probabilities(table, c(0, 1.5))), log(proportions(odds, 1)), 0.2)
  expect_output(print(table), "fragile: +12,000 runs, [89],... failed")
})

test_that("runs near an observation allow for the prior that they leave out", {
  wide <- function(sd) {
    list(prior = prior_normal(0, sd), simulator = vectorized(function(mu) rnorm(length(mu), mu)))
  }
  folder <- withr::local_tempfile()
  near <- function() {
    models <- list(a = wide(100), b = wide(10))
    compare_models(models, 4000, x_obs = 3, checkpoint = folder, seed = 1)
  }
  fit <- near()
  exact <- diff(dnorm(3, 0, sqrt(1 + c(100, 10)^2), log = TRUE))
  expect_near(log_factor(fit), exact, 0.25)
  expect_lt(fit$models$prior_mass[1], 0.1)
  expect_input_error(model_probabilities(fit, 2), "not the observation")
  expect_identical(suppressMessages(near())$odds, fit$odds)
})

test_that("it says when no model could have produced the observation", {
  expect_warning(model_probabilities(fit, 40), class = "nsbi_unusual_observation")
  noise <- function(sd) list(simulator = function() rnorm(30, 0, sd))
  series <- compare_models(list(calm = noise(1), wild = noise(2)), 2500)
  expect_silent(model_probabilities(series, qnorm(ppoints(30))[sample(30)]))
  smooth <- sqrt(2) * sin(1:30 / 3)
  expect_warning(bayes_factors(series, smooth), "No model", class = "nsbi_unusual_observation")
  expect_false(diagnose(series, x_obs = smooth)$passed)
  expect_identical(diagnose(series, x_obs = 2 * qnorm(ppoints(30))[sample(30)])$rejected, "calm")
})

test_that("sets, gaps and covariates are compared too", {
  rows <- function(sd) list(simulator = function() cbind(y = rnorm(sample(2:8, 1), 0, sd)))
  sets <- compare_models(
    list(a = rows(1), b = rows(2)), 4000, embedding_net = embedding_deepset(), max_epochs = 15
  )
  x <- list(c(1, -1.5), c(1, -2, 0.5, 1, -1))
  exact <- vapply(x, function(y) sum(dnorm(y, 0, 2, log = TRUE) - dnorm(y, log = TRUE)), 0)
  expect_near(log_factor(sets, x), exact, 0.4)

  dosed <- function(slope) list(simulator = function(dose) rnorm(2, slope * dose))
  gaps <- compare_models(
    list(a = dosed(0), b = dosed(1)), 4000, covariates = list(dose = 1:2), missing = TRUE,
    max_epochs = 40
  )
  x <- rbind(c(1, 1, 1), c(NA, 1.5, 1), c(0.5, NA, 2))
  expect_near(log_factor(gaps, x), c(1, 1, -1), 0.4)
})

test_that("a comparison is saved, explained and summarised like any fit", {
  again <- load_npe(save_npe(fit, withr::local_tempfile()))
  expect_identical(bayes_factors(again, grid), bayes_factors(fit, grid, threads = 2))
  expect_equal(exp(summary_statistics(fit, grid)), model_probabilities(fit, grid))
  expect_error(bayes_factors(replace(fit, "odds", list(NULL)), 1), class = "nsbi_fit_error")
  expect_input_error(sbc(fit), "compares models")
  expect_input_error(continue_training(fit), "compares models")

  x <- cbind(noise = rnorm(3000), signal = rnorm(3000, c(0, 2)))
  found <- output_importance(compare_models(model = rep(1:2, 1500), x = x, max_epochs = 10))
  expect_identical(found$output[found$importance > 0.1], c("signal", "signal"))
})

test_that("faulty models and tables are refused before any run", {
  idle <- list(prior = prior_normal(0), simulator = never_called)
  expect_input_error(compare_models(), "Give either")
  expect_input_error(compare_models(list(idle, idle)), "different names")
  expect_input_error(compare_models(list(a = idle, b = list(sim = never_called))), "\"b\" must be")
  expect_input_error(compare_models(list(a = idle, b = replace(idle, "prior", 3))), "model \"b\"")
  expect_input_error(compare_models(list(a = idle, b = idle), 5), "`n_simulations`")
  expect_input_error(compare_models(list(a = idle, b = idle), emulate = TRUE), "Unknown argument")
  expect_input_error(compare_models(model = 1:2), "Give both")
  expect_input_error(compare_models(model = rep(1, 50), x = 1:50), "1 different label")
  expect_input_error(compare_models(model = rep(1:2, 30), x = 1:50), "60 labels")
  expect_input_error(
    suppressMessages(compare_models(model = rep(1:2, c(45, 5)), x = 1:50)), "at least 20"
  )
  table <- data.frame(model = rep(1:2, 30), y = 1:60)
  expect_input_error(compare_models(model = table$model, x = table), "has the labels too")
  expect_input_error(model_probabilities(fit), "`x_obs` is missing")
  expect_input_error(model_probabilities(fit, 1, c(1, 1, 1)), "`prior_prob`")
  expect_input_error(model_probabilities(named_fit, 1), "compare_models")

  unlike <- list(a = nested$null, b = list(simulator = function() rnorm(2)))
  expect_input_error(suppressMessages(compare_models(unlike, 50)), "All must give the same")
  expect_identical(nrow(last_simulations()$x), 50L)
  calls <- 0
  tiring <- list(simulator = function() if ((calls <<- calls + 1) > 30) stop("no") else c(y = 1))
  expect_error(suppressMessages(compare_models(list(a = nested$null, b = tiring), 50)), "\"b\"")
  expect_identical(tabulate(last_simulations()$theta), c(50L, 30L))
})

test_that("columns are matched by name across models", {
  models <- list(
    a = list(simulator = function() c(u = rnorm(1), v = rnorm(1, 5))),
    b = list(simulator = function() c(v = rnorm(1, 5), u = rnorm(1)))
  )
  expect_near(diagnose(compare_models(models, 1000, max_epochs = 3))$error_rate, 0.5, 0.08)
})
