local_test_seed(0)

result <- sbc(named_fit, named_simulator, n_sbc = 90, n_posterior_samples = 29, seed = test_seed())
draws <- draws_at(named_fit, c(1, 2), 200)

test_that("the bands hold a uniform sample 95% of the time", {
  local_test_seed()
  band <- ecdf_band(rank_edges(100, 29) / 30, 150)
  inside <- replicate(3000, {
    curve <- c(0, cumsum(tabulate(sample.int(30, 150, TRUE), 30))) / 150
    all(curve >= band$lower - 1e-9 & curve <= band$upper + 1e-9)
  })
  expect_near(mean(inside), 0.95, 0.015)
})

test_that("a histogram is level when its bins hold unequal numbers of ranks", {
  bars <- rank_histogram(cbind(rep(0:29, 10)), "a", 29, 20)$data
  expect_setequal(bars$right - bars$left, 1:2)
  expect_equal(bars$count, rep(1, 20))
})

test_that("each plot function draws, and returns its documented value", {
  local_null_device()
  expect_identical(expect_invisible(plot_sbc(result, "b")), result$ranks[, "b"])
  expect_identical(plot_sbc(result, NULL, type = "ecdf_diff"), result$ranks)
  expect_identical(plot_coverage(result, 0.5, "joint"), expected_coverage(result, 0.5, "joint"))
  expect_equal(plot_recovery(result, 2)$data$estimate, result$estimates$q50[, 2])
  curve <- tarp(named_fit, named_simulator, n_tarp = 20, seed = test_seed())
  expect_identical(plot_tarp(curve), data.frame(nominal = curve$levels, ecp = curve$ecp))

  pred <- cbind(u = 1:10, v = 0.5)
  expect_identical(plot_posterior_predictive(pred, c(v = 9, u = 4)), c(u = 0.3, v = 1))
  expect_identical(plot_posterior_predictive(1:10, c(2.5, 4.5)), c(x1 = 0.3))

  expect_input_error(plot_sbc(result, "c"), "`param`.*\"a\", \"b\"")
  expect_input_error(plot_sbc(result, bins = 0), "`bins`")
  expect_input_error(plot_tarp(result), "`tarp_result`")
  expect_input_error(plot_posterior_predictive(pred, 1:3), "`x_obs`")
})

test_that("a pair plot matches names, keeps to its limits and takes any number of columns", {
  local_null_device()
  plot <- pairplot(draws, c(b = 1.5, a = 0.2), limits = list(b = c(0, 2), a = c(-9, 9)), size = 2)
  expect_equal(sort(plot$data$y), sort(draws[draws[, "b"] > 0 & draws[, "b"] < 2, "b"]))
  expect_identical(ggplot2::layer_data(plot, 5)$yintercept, 1.5)
  expect_s3_class(pairplot(0.5, truth = 1), "ggplot")

  expect_input_error(pairplot(draws, truth = 1:3), "`truth`")
  expect_input_error(pairplot(draws, labels = "a"), "`labels`")
  expect_input_error(pairplot(draws, limits = list(1:2, 2:1)), "`limits`")
  expect_input_error(pairplot(draws, col = "blew"), "`col`")
  expect_input_error(pairplot(draws, truht = 1:2), "`truht`")
})

test_that("labels are plotmath only where they are formulas, and are never run", {
  expect_identical(as_math("sigma[a]^2"), expression(sigma[a]^2))
  expect_identical(as_math("theta1"), expression(theta[1]))
  text <- c(
    "k-on", "my rate", "007", "if", "stop('run')", "a[1, 2]", "a[]", "hat()", "a[1] # b", "",
    "rate (day)", "a[1]; b"
  )
  for (label in text) expect_null(as_math(label))
  expect_identical(wrap_label("the_rate of loss", 10), "the_rate\nof loss")

  local_null_device()
  labels <- c("stop('run')", "k-on", "k-on", "beta[1]")
  expect_identical(
    panel_labeller(labels, 20)(data.frame(panel = panel_column(labels)))[[1]],
    list("stop('run')", "k-on", "k-on", expression(beta[1]))
  )
  expect_named(plot_posterior_predictive(diag(4), 1:4, labels), labels)
})

test_that("plot() and autoplot() give a ggplot for every result", {
  local_null_device()
  fit <- quick_fit(emulate = FALSE)
  expect_equal(plot(fit)$data$loss, c(fit$de$history$train_loss, fit$de$history$val_loss))
  expect_input_error(plot(named_fit), "closed form")

  chains <- structure(draws, n_chains = 4)
  traces <- plot(chains, type = "trace")$data
  expect_equal(traces$value[traces$chain == 2 & traces$panel == "b"], draws[seq(2, 200, 4), "b"])
  expect_null(plot(draws, pch = 2))

  diagnosis <- diagnose(named_fit, named_simulator, 1:2, 20, 20, alpha = 0.5, seed = test_seed())
  objects <- c(list(diagnosis, posterior(named_fit, 1:2)), diagnosis[c("lc2st", "predictive")])
  for (object in objects) expect_s3_class(ggplot2::ggplotGrob(ggplot2::autoplot(object)), "gtable")
  for (type in c("coverage", "joint_coverage", "data_averaged")) {
    expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(result, type))$plot, "ggplot")
  }
})

test_that("bands show the quantiles at each step, under the observation", {
  local_null_device()
  pred <- outer(0:100, 1:150)
  x_obs <- replace(10 * (1:150), 3, NA)
  below <- plot_posterior_predictive(pred, x_obs, view = "bands")
  expect_equal(unname(below), rep(10 / 101, 149))
  expect_equal(ggplot2::layer_data(ggplot2::last_plot(), 1)$ymax, 95 * (1:150))
  expect_equal(ggplot2::layer_data(ggplot2::last_plot(), 5)$y, x_obs)

  uneven <- list(cbind(u = 1:2, v = 0), cbind(u = 3:5, v = 1))
  plot_posterior_predictive(uneven, cbind(v = 1:4, u = 0), c("stop('run')", "v"), view = "bands")
  expect_equal(ggplot2::last_plot()$data$q50, c(2, 3, 5, NA, 0.5, 0.5, 1, NA))
  expect_input_error(plot_posterior_predictive(1:9, 1, view = "bands"), "`view`.*one step")
  expect_input_error(plot_posterior_predictive(pred, x_obs, view = "lines"), "`view`")
})

test_that("bands are the default for series of one length only", {
  local_null_device()
  walk <- function(a, b) cumsum(rnorm(12, a))
  predict <- function(embedding) {
    fit <- quick_fit(simulator = walk, n = 100, embedding_net = embedding)
    posterior_predictive(posterior(fit, sin(1:12)), walk, 30, seed = test_seed())
  }
  has_bands <- function(pred, x_obs = sin(1:12), ...) {
    expect_length(plot_posterior_predictive(pred, x_obs, ...), 2)
    "step" %in% names(ggplot2::last_plot()$data)
  }
  series <- predict(embedding_cnn())
  expect_true(has_bands(series))
  expect_true(has_bands(series, labels = "count"))
  expect_false(has_bands(series, labels = c("level", "spread")))
  expect_false(has_bands(series, bins = 10))
  expect_false(has_bands(series, view = "histograms"))
  expect_false(has_bands(series, sin(1:11)))
  expect_false(has_bands(predict(embedding_deepset())))
})
