# A fit whose likelihood is exactly y ~ N(mu, 1), because its noise is white and unrelated to mu.
unit_normal <- vectorized(function(theta) cbind(y = rnorm(nrow(theta), theta[, 1])))
unit_normal_fit <- function(prior = prior_normal(c(mu = 0), 10), method = nle) {
  theta <- withr::with_seed(1, sample_prior(prior, 4000))
  noise <- qr.resid(qr(cbind(1, theta)), withr::with_seed(2, rnorm(4000)))
  method(
    prior, theta = theta, x = cbind(y = theta[, 1] + noise / sd(noise)),
    density_estimator = "linear_gaussian"
  )
}

# Six subjects in two sites, crossed with four items, with two trials of each.
small_study <- function() {
  data <- expand.grid(
    x = c(-1, 1), item = 1:4, subject = paste0("s", 1:6), stringsAsFactors = FALSE
  )
  data$site <- ifelse(data$subject < "s4", "north", "south")
  data$z <- rnorm(48)
  own <- function(values, sd) rnorm(6, 0, sd)[factor(values)]
  data$y <- rnorm(
    48, 1 + own(data$subject, 1) + own(data$item, 0.7) + (0.5 + own(data$subject, 0.7)) * data$x
  )
  data
}

population_of <- function(draws) draws[, !startsWith(colnames(draws), "r_"), drop = FALSE]
