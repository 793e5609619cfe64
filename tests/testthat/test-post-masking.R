local_test_seed(0)

test_that("log_prob() serves both packages, whichever of it and rstan is attached last", {
  skip_if(!nzchar(system.file(package = "rstan")), "rstan is not installed")
  likelihood <- nle(
    named_prior, named_simulator, 100, density_estimator = "linear", seed = test_seed()
  )
  objects <- list(named_prior, posterior(named_fit, 0:1), posterior(likelihood, 0:1))
  found <- callr::r(function(objects) {
    options(warn = 2)
    script <- quote(lapply(objects, function(object) log_prob(object, theta = 1:2)))
    run <- function(code) {
      tryCatch(eval(code, list(objects = objects), globalenv()), error = conditionMessage)
    }
    library(neuralsbi)
    library(rstan)
    masked <- run(script)
    # Stan's own functions refuse these empty objects, each in its own words.
    calls <- expression(
      log_prob(new("stanfit"), 0), log_prob(upars = 0, object = new("stanfit")),
      sbc(new("stanmodel"), list(), M = 1)
    )
    own <- lapply(calls, run)
    detach("package:neuralsbi")
    library(neuralsbi)
    list(masked = masked, masking = run(script), own = own, handed = lapply(calls, run))
  }, list(objects))
  expect_identical(found$masked, lapply(objects, log_prob, theta = 1:2))
  expect_identical(found$masking, found$masked)
  expect_identical(found$handed, found$own)
})
