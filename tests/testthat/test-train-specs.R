local_test_seed(0)

test_that("the count of weights is that of the trained network", {
  sets <- function(a, b) cbind(rnorm(4, a), rnorm(4, b), 1:4)
  fits <- list(
    quick_fit(n = 50, density_estimator = "nsf", embedding_net = embedding_mlp(3, 5)),
    quick_fit(n = 50, density_estimator = "mdn"),
    quick_fit(simulator = sets, n = 50, embedding_net = embedding_cnn()),
    nre(named_prior, named_simulator, 50, max_epochs = 1, seed = test_seed(2))
  )
  for (de in lapply(fits, `[[`, "de")) {
    widths <- estimator_widths(de)
    expect_equal(
      count_weights(de$model, de$transforms$domain, widths$context, widths$elements),
      sum(lengths(de$weights))
    )
  }
})

test_that("networks over the limit are refused before any simulation", {
  refused <- function(f, ...) {
    expect_input_error(f(named_prior, never_called, ...), "over the limit")
  }
  huge <- embedding_mlp(16, rep(4096, 16))
  refused(npe, embedding_net = huge)
  refused(nre, embedding_net = huge)
  refused(npe_sequential, x_obs = c(0, 0), embedding_net = huge)
  refused(npe, embedding_net = embedding_cnn(512, rep(512, 6), kernel_size = 64))
  refused(npe, embedding_net = embedding_mlp(16, c(1024, 1024)), n_ensemble = 50)
  refused(nle, hidden = 256, n_restarts = 500)
  expect_input_error(
    npe(prior_normal(numeric(200)), never_called, density_estimator = "mdn", n_components = 1000),
    "over the limit"
  )
})

test_that("so are those that only wide data take over it", {
  theta <- withr::with_seed(test_seed(3), sample_prior(named_prior, 12))
  x <- withr::with_seed(test_seed(4), matrix(rnorm(12 * 13000), 12))
  for (f in list(npe, nre)) {
    expect_input_error(
      f(named_prior, theta = theta, x = x, embedding_net = embedding_mlp(4, 4096)), "over the limit"
    )
  }
  expect_input_error(
    nre(named_prior, theta = theta, x = x[, 1:2], hidden = 200, n_restarts = 1000), "over the limit"
  )
})

test_that("the specifications' defaults are those of the functions that users call", {
  specs <- list(training_spec, session_spec, simulation_spec)
  own <- list(
    npe = c(posterior_method, network_spec), nle = c(likelihood_method, network_spec),
    nje = c(joint_method, network_spec), nre = c(ratio_method, classifier_spec)
  )
  for (name in names(own)) {
    public <- formals(get(name))[-1]
    private <- do.call(c, lapply(c(specs, own[[name]]), formals))
    expect_true(all(names(public) %in% c(names(private), "seed", "consistency", "proposal")))
    for (arg in intersect(names(private), names(public))) {
      expect_identical(eval(private[[arg]])[1], eval(public[[arg]])[1])
    }
  }
})
