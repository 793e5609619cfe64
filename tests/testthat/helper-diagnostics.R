# A linear-Gaussian model whose exact posterior has a correlation of -0.57 between a and b, and fits
# that are wrong in known ways. tools/bench/calibration.R uses them too.
linear_prior <- prior_normal(c(a = 0, b = 0, c = 0))
linear_design <- cbind(u = c(1.5, 1.5, 0), v = c(0.5, -0.5, 0), w = c(0, 0, 1))
linear_simulator <- vectorized(function(theta) {
  theta %*% linear_design + rnorm(3 * nrow(theta))
})

# Least squares on draws from a Gaussian posterior gives back that posterior. The first three
# faults are in `a` alone.
linear_fit <- function(fault = "exact", n = 5000, seed = test_seed()) {
  cov <- solve(diag(3) + tcrossprod(linear_design))
  x <- simulate_for_sbi(linear_simulator, linear_prior, n, seed = seed)$x
  means <- x %*% t(linear_design) %*% cov * (fault != "prior")
  if (fault == "shifted") means[, 1] <- means[, 1] + 0.3 * sqrt(cov[1, 1])
  stretch <- c(switch(fault, narrow = 0.7, wide = 1.3, 1), 1, 1)
  cov <- switch(fault, uncorrelated = diag(diag(cov)), prior = diag(3), cov * tcrossprod(stretch))
  # Noise that is exactly white and unrelated to the data leaves no sampling error.
  noise <- qr.resid(qr(cbind(1, x)), withr::with_seed(seed + 1, matrix(rnorm(3 * n), n)))
  theta <- means + noise %*% solve(chol(cov(noise)), chol(cov))
  suppressWarnings(
    npe(linear_prior, theta = theta, x = x, density_estimator = "linear_gaussian"),
    classes = "nsbi_prior_mismatch"
  )
}

linear_faults <- c("shifted", "narrow", "wide", "uncorrelated", "prior")

# Plots go to a device that keeps nothing.
local_null_device <- function(env = parent.frame()) {
  withr::local_pdf(NULL, .local_envir = env)
}
