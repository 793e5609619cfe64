# The README's example against its exact posterior, under the default settings.
#
#   Rscript tools/bench/boarding_school.R [number of seeds]
source("tools/bench/sbibm.R")

example <- new.env()
for (line in parse("inst/examples/boarding_school.R")[2:4]) eval(line, example)
exact <- read.csv(file.path(data_folder, "boarding_school", "reference.csv.gz"))
exact_sd <- apply(exact, 2, sd)

seeds <- seq_len(as.integer(c(commandArgs(TRUE), 5)[1]))
results <- do.call(rbind, lapply(seeds, function(seed) {
  seconds <- system.time(fit <- npe(example$prior, example$simulator, 10000, seed = seed))
  draws <- sample(posterior(fit, example$in_bed), 1e5, seed = seed)
  mean_error <- (colMeans(draws) - colMeans(exact)) / exact_sd
  sd_error <- apply(draws, 2, sd) / exact_sd - 1
  data.frame(
    seed = seed, mean = t(round(mean_error, 2)), sd = t(round(sd_error, 2)),
    seconds = seconds[["elapsed"]], close = all(abs(mean_error) <= 0.3 & abs(sd_error) <= 0.25),
    passes = diagnose(fit, example$simulator, x_obs = example$in_bed, seed = seed)$passed
  )
}))
print(results, row.names = FALSE)
cat(sum(results$close), "of", length(seeds), "have means within 0.3 sd and sds within 25%\n")
cat(sum(results$passes), "pass diagnose()\n")
