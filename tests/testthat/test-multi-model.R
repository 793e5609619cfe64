local_test_seed(0)
fit <- unit_normal_fit()
study <- small_study()
model <- function(formula = mu ~ x + (1 | subject), data = study, ...) {
  multilevel(fit, data, formula, ...)
}

test_that("variables are named as in brms, and their priors are printed", {
  study$arm <- factor(rep(c("low dose", "b"), 24), c("unused", "b", "low dose"))
  post <- model(mu ~ arm + I(z^2) + (1 + z | subject) + (1 + arm || item), study)
  expect_identical(population_names(post), c(
    "b_mu_Intercept", "b_mu_armlowdose", "b_mu_IzE2", "sd_subject__mu_Intercept",
    "sd_subject__mu_z",
    "cor_subject__mu_Intercept__mu_z", "sd_item__mu_Intercept", "sd_item__mu_armlowdose"
  ))
  expect_identical(
    effect_names(post)[c(1, 7)], c("r_subject__mu[s1,Intercept]", "r_subject__mu[s1,z]")
  )
  expect_output(
    print(post),
    "subject \\(6\\), item \\(4\\).*b_mu_Intercept +~ normal\\(mean = 0; sd = (9.9|10)\\)"
  )
})

test_that("default priors do not decide a slope, whatever its predictor's origin and unit", {
  slope <- function(values) {
    draws <- sample(model(mu ~ w, cbind(study, w = values)), 2000, seed = test_seed())
    draws[, "b_mu_w"] * sd(values) / sd(study$x)
  }
  exact <- coef(lm(y ~ x, study))[[2]]
  for (values in list(study$x, 2020 + study$x, 1e-6 * study$x, 1e6 * (study$x + 50))) {
    expect_moments(slope(values), exact, 1 / sqrt(48))
  }
})

test_that("data as users hold them give the same model", {
  draw <- function(post) as.matrix(sample(post, 20, seed = 1))
  expected <- draw(model())
  untidy <- transform(study, subject = replace(subject, 1, " s1"), note = "ok")
  expect_identical(draw(model(data = untidy)), expected)
  expect_identical(draw(model(data = tibble::as_tibble(study))), expected)
  expect_identical(draw(model(data = study[names(study) != "y"], x_obs = study["y"])), expected)
  unnamed <- nle(prior_normal(0), add_noise, 200, density_estimator = "linear_gaussian")
  expect_identical(
    c(multilevel(unnamed, study[c("y", "site")] |> transform(y = y / 3), theta1 ~ site)$x),
    study$y / 3
  )
  expect_input_error(multilevel(unnamed, study, theta1 ~ site), "have no names")
})

test_that("a group of one trial is shrunk, and a grouping of one level is refused", {
  draws <- sample(
    model(data = rbind(study, transform(study[1, ], subject = "s7"))), seed = test_seed()
  )
  expect_gt(sd(draws[, "r_subject__mu[s7,Intercept]"]), sd(draws[, "r_subject__mu[s1,Intercept]"]))
  expect_input_error(model(data = study[1:8, ]), "`subject` has one level")
})

test_that("faults in the data are refused before sampling", {
  with_value <- function(column, value) {
    replace(study, column, list(replace(study[[column]], 5, value)))
  }
  age <- study$z
  expect_input_error(model(mu ~ age), "no column `age`")
  expect_input_error(model(mu ~ 1 + (1 | person)), "no column `person`")
  expect_input_error(model(data = study[names(study) != "y"]), "no column `y`")
  expect_input_error(model(data = with_value("x", NA)), "`x`.*row 5")
  expect_input_error(model(data = with_value("subject", NA)), "`subject`.*row 5")
  expect_input_error(model(data = with_value("subject", "")), "`subject`.*row 5")
  expect_input_error(model(data = with_value("y", NA)), "`y`.*row 5")
  expect_input_error(model(mu ~ log(x + 1)), "log\\(x \\+ 1\\).*row 1")
  expect_input_error(model(data = transform(study, x = 2)), "`x` is the same in every row")
  expect_input_error(model(mu ~ site, study[1:8, ]), "`site` is the same in every row")
  expect_input_error(model(mu ~ x + I(2 * x)), "follows from")
  expect_input_error(model(data = study[0, ]), "empty")
  expect_input_error(model(data = 1:3), "`data` must be a data frame")
  expect_input_error(model(x_obs = list(1, 2)), "2 data sets.*48")
  ranked <- data.frame(subject = 1:2, x = 2:1)
  expect_input_error(model(data = ranked, x_obs = list(`1` = 0, `2` = 1)), "different orders")
})

test_that("faults in the model are refused before sampling", {
  expect_input_error(model(nu ~ 1), "`nu`, which is no parameter")
  expect_input_error(model(list(mu ~ 1, mu ~ x)), "twice")
  expect_input_error(model(~x), "`formulas` must be")
  expect_input_error(model(mu ~ 0 + (1 | subject)), "from 1 to 300 fixed")
  expect_input_error(coef(model()), "holds no draws")
  expect_input_error(model(mu ~ 0), "no coefficient")
  expect_input_error(model(mu ~ (1 | subject) + (1 + x | subject)), "twice")
  expect_input_error(model(priors = list(b_mu_z = prior_normal(0))), "`b_mu_z`.*b_mu_x")
  expect_input_error(model(priors = list(b_mu_x = 1)), "priors\\$b_mu_x")
  expect_input_error(model(priors = list(b_mu_x = prior_categorical(1:2))), "continuous")
  expect_input_error(model(link = c(mu = "log")), "does not suit `mu`")
  expect_input_error(model(link = "log"), "`link` must be")
  expect_input_error(model(link = c(nu = "log")), "`nu`")
  choice <- quick_fit(prior_categorical(1:2), function(k) c(y = rnorm(1, k)))
  expect_input_error(multilevel(choice, study, list()), "discrete")
  many <- data.frame(y = 0, a = rep(1:1100, 2), b = rep(1:1100, each = 2))
  expect_input_error(model(mu ~ (1 | a) + (1 | b), many), "1,100 effects, over the limit")
})
