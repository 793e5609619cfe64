local_test_seed(0)

mu_prior <- prior_normal(c(mu = 0))
survey <- function(mu) {
  list(means = rnorm(2, mu), finds = rnorm(rpois(1, 2), mu), map = matrix(rnorm(16, mu, 4), 4))
}
readers <- list(finds = embedding_deepset(4, 8), map = embedding_image(4, 8))
survey_fit <- quick_fit(mu_prior, survey, embedding_net = readers)
one_survey <- list(means = c(0.2, 1), finds = c(0.5, 1.5), map = matrix(rnorm(16, 0.5, 4), 4))
density_at <- function(x_obs, fit = survey_fit) log_prob(posterior(fit, x_obs), cbind(c(0, 1)))

test_that("each source adds what it knows, and an empty one adds nothing", {
  fit <- npe(mu_prior, survey, 8000, embedding_net = readers, hidden = 16, max_epochs = 30,
             seed = test_seed())
  sets <- lapply(rnorm(30), survey)
  sets[[1]]$finds <- numeric()
  expect_posteriors(fit, sets, seq(-4, 4, 0.05), function(mu, x) {
    sum(dnorm(c(0, x$means, x$finds), mu, log = TRUE), dnorm(x$map, mu, 4, log = TRUE))
  })
})

test_that("a survey with no detections has its exact posterior", {
  detections <- function(rate) rnorm(rpois(1, rate))
  fit <- npe(prior_gamma(c(rate = 3), 1), detections, 10000, embedding_net = readers$finds,
             hidden = 16, max_epochs = 40, seed = test_seed())
  expect_moments(draws_at(fit, numeric()), 3 / 2, sqrt(3) / 2)
  expect_moments(draws_at(fit, qnorm(ppoints(4))), 7 / 2, sqrt(7) / 2)
})

test_that("sources go by their names, and an empty set may come in any shape", {
  expect_identical(density_at(rev(one_survey)), density_at(one_survey))
  empties <- list(numeric(), matrix(0, 0, 1), data.frame(size = numeric()))
  found <- lapply(empties, function(none) density_at(replace(one_survey, "finds", list(none))))
  expect_length(unique(found), 1)
  expect_false(identical(found[[1]], density_at(one_survey)))
})

test_that("with no embedding, a list of vectors is one row", {
  parts <- function(mu) list(a = rnorm(2, mu), b = rnorm(1, mu))
  runs <- simulate_for_sbi(parts, mu_prior, 5000, seed = test_seed())
  for (source in list(list(simulator = parts, n_simulations = 5000), list(simulations = runs))) {
    fit <- rlang::exec(npe, mu_prior, !!!source, density_estimator = "linear_gaussian")
    expect_identical(fit$x_names, c("a1", "a2", "b"))
    expect_moments(draws_at(fit, list(b = 2, a = c(1, 0))), 3 / 4, 1 / 2)
  }
})

test_that("a source that does not fit is named", {
  changed <- function(...) posterior(survey_fit, utils::modifyList(one_survey, list(...)))
  expect_input_error(changed(map = NULL), "lacks `map`")
  expect_input_error(changed(means = 1:3), "x_obs\\$means` has 3 values, where 2")
  expect_input_error(changed(finds = c(1, NA)), "x_obs\\$finds` must be finite")
  expect_input_error(changed(map = array(0, c(4, 4, 2))), "x_obs\\$map` must be a matrix")
  expect_warning(changed(map = one_survey$map + 50), class = "nsbi_unusual_observation")
  train <- function(embedding) quick_fit(mu_prior, survey, embedding_net = embedding)
  expect_input_error(train(readers["map"]), "needs an entry in `embedding_net`")
  expect_input_error(train(c(readers, other = readers[1])), "other")
  expect_input_error(train(unname(readers)), "named list of embeddings")
  expect_input_error(train(NULL), "list of\\s+embeddings")
})

test_that("the checks and the predictive plot read each source", {
  withr::local_pdf(NULL)
  expect_output(print(survey_fit), "map.*an image of 1 channel")
  pred <- posterior_predictive(posterior(survey_fit, one_survey), survey, 100)
  expect_named(pred[[1]], names(one_survey))
  far <- replace(one_survey, "map", list(one_survey$map + 50))
  below <- plot_posterior_predictive(pred, far)
  expect_identical(below[["map: mean"]], 1)
  expect_lt(below[["means: 1"]], 1)
  expect_identical(dim(sample_batch(survey_fit, pred[1:3], 10)), c(3L, 10L, 1L))
  test <- suppressWarnings(misspecification_test(survey_fit, x_obs = far))
  expect_lt(test$p_value, 0.05)
})

test_that("a checkpoint keeps lists of sources", {
  folder <- withr::local_tempdir()
  runs <- simulate_for_sbi(survey, mu_prior, 50, checkpoint = folder, seed = test_seed())
  expect_identical(read_checkpoint(folder)$x, runs$x)
})

test_that("models that differ in one source are told apart", {
  rough <- function(mu) replace(survey(mu), "map", list(matrix(rnorm(16, mu, 16), 4)))
  models <- lapply(list(calm = survey, rough = rough), function(simulator) {
    list(prior = mu_prior, simulator = simulator)
  })
  fit <- compare_models(models, 1000, embedding_net = readers, hidden = 16, max_epochs = 20,
                        seed = test_seed())
  chances <- model_probabilities(fit, c(lapply(rnorm(20), survey), lapply(rnorm(20), rough)))
  expect_gt(mean(chances[1:20, "calm"]), 0.9)
  expect_gt(mean(chances[21:40, "rough"]), 0.9)
})

test_that("a ratio of sources serves a multilevel model", {
  fit <- nre(mu_prior, survey, 6000, embedding_net = readers, hidden = 16, max_epochs = 30,
             seed = test_seed())
  sets <- lapply(rep(0.5, 3), survey)
  post <- multilevel(fit, data.frame(site = 1:3), mu ~ 1, list(b_mu_Intercept = prior_normal(0)),
                     x_obs = sets)
  values <- unlist(lapply(sets, function(x) c(x$means, x$finds, mean(x$map))))
  precision <- 1 + length(values)
  draws <- population_of(sample(post, 2000, seed = test_seed()))
  expect_near(mean(draws), sum(values) / precision, 0.5 / sqrt(precision))
  expect_near(sd(draws) * sqrt(precision), 1, 0.25)
})
