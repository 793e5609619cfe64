local_test_seed(0)

test_that("a list of draws, priors and posteriors is overlaid, with columns matched by name", {
  local_test_seed()
  shifted <- cbind(b = rnorm(300, 20), a = rnorm(300))
  plot <- pairs_plot(list(prior = named_prior, post = posterior(named_fit, 1:2), far = shifted))
  points <- ggplot2::layer_data(plot, 3)
  expect_near(tapply(points$y, points$group, mean), c(0, 1, 20), 0.3)
  expect_identical(unique(points$colour), colours$layers[1:3])
  expect_identical(unique(ggplot2::layer_data(plot, 2)$fill), colours$layers[1:3])
  expect_identical(plot$scales$get_scales("colour")$labels, c("prior", "post", "far"))
  expect_input_error(pairs_plot(list(shifted, shifted), col = "red"), "2 colours")
  expect_input_error(pairs_plot(list(shifted, diag(3))), "samples\\[\\[2\\]\\]")
})
