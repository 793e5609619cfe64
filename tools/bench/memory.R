# Peak memory of a whole R process that simulates and trains on a million runs. Linux only.
library(neuralsbi)

mixing <- matrix(sin(1:100), 5, 20)
simulator <- vectorized(function(theta) sinh(theta %*% mixing) + rnorm(20 * nrow(theta)))
seconds <- system.time(npe(prior_uniform(rep(-1, 5), 1), simulator, 1e6, seed = 1))[["elapsed"]]

peak <- as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
cat(sprintf("data 200 MB, peak %.0f MB, %.0f s\n", peak * 1024 / 1e6, seconds))
