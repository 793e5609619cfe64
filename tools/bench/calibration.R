# Size and power: how often each check rejects at the 5% level, for an exact posterior and for five
# wrong ones.
#
#   Rscript tools/bench/calibration.R [multiple of the repeats] [pattern of checks]
library(neuralsbi, warn.conflicts = FALSE)
source("tests/testthat/helper-diagnostics.R")

arguments <- commandArgs(TRUE)
multiple <- if (length(arguments) > 0) as.numeric(arguments[1]) else 1
pattern <- if (length(arguments) > 1) arguments[2] else ""
options(neuralsbi.threads = 1)

simulator <- linear_simulator
fits <- lapply(setNames(nm = c("exact", linear_faults)), linear_fit, seed = 1)
observations <- simulate_for_sbi(simulator, linear_prior, 1e4, seed = 3)$x
log_lik <- vectorized(function(theta, x) -colSums((t(theta %*% linear_design) - x)^2) / 2)
band <- neuralsbi:::ecdf_band(1:19 / 20, 200)

#' A check
#' @param label Character vector: the names of its rows.
#' @param repeats Two integers: for the exact posterior, and for each wrong one.
#' @param rejects Function of a fit and the repeat's number, which gives a flag for each row.
check <- function(label, repeats, rejects) {
  list(label = label, repeats = repeats, rejects = rejects)
}

checks <- list(
  sbc = check(
    c("`sbc()`, of `a`", "`sbc()`, of the log-likelihood", "Joint coverage leaves its band"),
    c(1000, 50), function(fit, k) {
      result <- sbc(fit, simulator, seed = k, quantities = list(log_lik = log_lik))
      coverage <- expected_coverage(result, band$at, "joint")$joint
      c(
        result$uniformity_pvalue[c("a", "log_lik")] <= 0.05,
        any(coverage < band$lower - 1e-9 | coverage > band$upper + 1e-9)
      )
    }
  ),
  few = check("`sbc()`, of `a`, 1,000 data sets of 29 draws", c(1000, 50), function(fit, k) {
    sbc(
      fit, simulator, linear_prior, 1000, 29, seed = k, joint = FALSE
    )$uniformity_pvalue[1] <= 0.05
  }),
  tarp = check(
    "`tarp()`", c(1000, 50), function(fit, k) tarp(fit, simulator, seed = k)$p_value <= 0.05
  ),
  lc2st = check("`lc2st()`, 19 null classifiers", c(100, 10), function(fit, k) {
    lc2st(fit, simulator, observations[k, ], n_null = 19, seed = k)$p_value <= 0.05
  }),
  misspecification = check("`misspecification_test()`", c(600, 20), function(fit, k) {
    misspecification_test(fit, simulator, observations[k, ], seed = k)$p_value <= 0.05
  }),
  diagnose = check(
    "`diagnose()`", c(500, 50), function(fit, k) !diagnose(fit, simulator, seed = k)$passed
  ),
  observed = check("`diagnose()` with `x_obs`", c(20, 3), function(fit, k) {
    !diagnose(fit, simulator, observations[k, ], seed = k)$passed
  })
)

cat("| Check | Repeats | Exact | Shifted | Narrow | Wide | Uncorrelated | Prior |\n")
cat("|---|---|---|---|---|---|---|---|\n")
for (check in checks[grep(pattern, names(checks))]) {
  counts <- ceiling(multiple * rep(check$repeats, c(1, 5)))
  rates <- rbind(mapply(function(fit, count) {
    rejects <- function(k) suppressWarnings(check$rejects(fit, k), "nsbi_unusual_observation")
    rowMeans(rbind(sapply(seq_len(count), rejects)))
  }, fits, counts))
  cells <- apply(
    rates, 1,
    function(row) paste(sprintf(c("%.1f%%", rep("%.0f%%", 5)), 100 * row), collapse = " | ")
  )
  cat(sprintf("| %s | %d, %d | %s |\n", check$label, counts[1], counts[2], cells), sep = "")
}
