# From the p-values of diagnose() to words.

# The share of `alpha` for each check at the observation. Their p-values come from simulation, so
# they cannot be as small as those of the other checks, which divide the rest equally.
local_share <- 0.2

#' Assemble the result of `diagnose()`
#' @param results List of the results behind the checks.
#' @param calibration List from `test_calibration()`, or `NULL`.
#' @param alpha Number.
#' @param fit The fit that was checked.
#' @noRd
new_diagnosis <- function(results, calibration, alpha, fit) {
  local <- c(
    `local fit` = results$lc2st$p_value, `prior predictive` = results$misspecification$p_value,
    `posterior predictive` = results$predictive$p_value
  )
  global <- Filter(length, calibration$p_values)
  level <- alpha * (1 - local_share * length(local)) / length(global)
  p_values <- c(vapply(global, function(p) min(1, length(p) * min(p)), numeric(1)), local)
  checks <- data.frame(
    check = names(p_values), p_value = unname(p_values),
    level = rep(c(level, alpha * local_share), c(length(global), length(local)))
  )
  checks$passed <- checks$p_value > checks$level * (1 + 1e-9)

  parameters <- if (!is.null(calibration)) {
    names <- filled_names(results$sbc$theta)
    fails <- lapply(global, function(p) length(p) * p <= level)
    data.frame(
      parameter = names, verdict = parameter_verdicts(calibration, fails, names),
      calibration$measures
    )
  }
  faults <- list(verdicts = parameters$verdict, checks = checks$check[!checks$passed])
  faults$is_useless <- !is.null(calibration) && !any(calibration$learns)
  structure(
    c(
      list(
        passed = all(checks$passed) && !faults$is_useless, parameters = parameters, checks = checks,
        advice = advise(faults, calibration, results, fit)
      ),
      lapply(rlang::set_names(c("sbc", "tarp", "lc2st", "misspecification", "predictive")),
             function(name) results[[name]])
    ),
    class = "nsbi_diagnosis"
  )
}

#' Each parameter's verdict
#' @param calibration List from `test_calibration()`.
#' @param fails List like its `p_values`, of logical vectors.
#' @param names Character vector.
#' @noRd
parameter_verdicts <- function(calibration, fails, names) {
  measures <- calibration$measures
  ignores <- fails$`use of the data`
  # A gross bias piles the ranks at one end, which looks like too little spread.
  wide <- fails$width & measures$width > 1 & abs(measures$bias) < 1
  words <- cbind(
    `biased high` = fails$bias & measures$bias > 0, `biased low` = fails$bias & measures$bias < 0,
    `too narrow` = fails$width & measures$width < 1, `too wide` = wide
  )
  is_plain <- rowSums(words) > 0
  # The vaguer findings are given only where no plain one explains them.
  words <- cbind(
    words,
    `learns nothing` = !calibration$learns, `ignores the data` = ignores & !calibration$learns,
    `misreads the data` = ignores & calibration$learns & !is_plain,
    `wrong shape` = fails$shape & !is_plain & !ignores
  )
  is_right <- !is_plain & !ignores & !fails$shape
  pairs <- calibration$pairs[which(fails$dependence %||% FALSE), , drop = FALSE]
  pairs <- pairs[is_right[pairs[, 1]] & is_right[pairs[, 2]], , drop = FALSE]
  vapply(seq_along(names), function(j) {
    partners <- names[c(pairs[pairs[, 2] == j, 1], pairs[pairs[, 1] == j, 2])]
    found <- c(
      colnames(words)[words[j, ]],
      if (length(partners) > 0) paste("wrong correlation with", format_items(partners, 40))
    )
    is_fixed <- is.na(measures$contraction[j])
    if (is_fixed) "fixed" else if (length(found) > 0) toString(found) else "ok"
  }, character(1))
}

#' What to try next
#' @param faults List of the `verdicts`, the `checks` that failed and whether the fit `is_useless`.
#' @inheritParams new_diagnosis
#' @noRd
advise <- function(faults, calibration, results, fit) {
  said <- function(pattern) any(grepl(paste0("(^|, )(", pattern, ")"), faults$verdicts))
  failed <- function(...) any(c(...) %in% faults$checks)
  is_inexact <- failed("bias", "width", "shape", "use of the data")
  advice <- c(
    if (failed("prior predictive")) {
      paste0(
        "The model seldom gives data like the observation, which is unusual in ",
        describe_unusual(results$misspecification),
        ". Check its units, widen the prior or change the simulator. More training will not help."
      )
    } else if (failed("posterior predictive")) {
      paste0(
        "Data simulated from the posterior differ from the observation in ",
        describe_unusual(results$predictive),
        ". Look at plot_posterior_predictive(), and at whether the simulator can fit these data."
      )
    },
    if (said("ignores the data")) {
      "The data hold information that the fit ignores. Check that the rows of `theta` and `x` were
       paired."
    } else if (said("learns nothing")) {
      "A parameter that learns nothing keeps its prior. The simulator's outputs may say nothing
       about it: add summaries that do, or fix it."
    },
    if (failed("joint coverage")) describe_joint_coverage(results$sbc),
    if (failed("TARP")) describe_tarp_gap(results$tarp),
    if (said("too narrow|biased|misreads")) {
      "Intervals will miss the truth too often."
    },
    if (said("too wide")) "Wide intervals are safe, but waste information.",
    if (is_inexact || identical(faults$checks, "local fit")) explain_error(fit, results$sbc),
    if (said("wrong shape") || (!is_inexact && failed("dependence", "joint coverage", "TARP"))) {
      "The shape of the posterior, or the dependence between parameters, is wrong. Try
       `density_estimator = \"nsf\"`, a larger network or more simulations."
    },
    if (identical(faults$checks, "local fit")) {
      "The fit is right on average, but not at this observation. Rounds, or a prior that is narrowed
       to where the posterior lies, spend the simulations there."
    },
    if (isTRUE(results$sbc$n_obs == 1) && fit$form$has_trials && is.null(results$lc2st)) {
      "These data sets had one trial each, and a likelihood's errors add up over trials. Give
       `x_obs` or `n_obs` to test as many as you have."
    },
    if (is.null(calibration)) {
      "A sequential fit holds at one observation, so its calibration was not checked. To see whether
       it has settled, compare it with a fit from another seed by c2st()."
    }
  )
  gsub("\\s+", " ", advice)
}

#' The size and direction of an error in joint coverage, in words
#' @param sbc The result of `sbc()`, with joint ranks.
#' @noRd
describe_joint_coverage <- function(sbc) {
  coverage <- expected_coverage(sbc, c(0.5, 0.9), "joint")
  is_short <- coverage$joint < coverage$nominal
  # By whether coverage falls short in neither region, the 50% one, the 90% one, or both.
  direction <- c(
    "too wide", "too narrow in the middle and too wide in the tails",
    "too wide in the middle and too narrow in the tails", "too narrow, or off centre"
  )[1 + is_short[1] + 2 * is_short[2]]
  sprintf(
    "The joint 50%% and 90%% regions hold the truth in %.0f%% and %.0f%% of data sets:
     they are %s.",
    100 * coverage$joint[1], 100 * coverage$joint[2], direction
  )
}

#' Where a TARP curve is furthest from the diagonal, in words
#' @param tarp The result of `tarp()`.
#' @noRd
describe_tarp_gap <- function(tarp) {
  worst <- which.max(abs(tarp$ecp - tarp$levels))
  sprintf(
    "TARP is furthest off at its %.0f%% regions, which hold the truth in %.0f%% of data sets.",
    100 * tarp$levels[worst], 100 * tarp$ecp[worst]
  )
}

#' @export
print.nsbi_diagnosis <- function(x, ...) {
  cat("<nsbi_diagnosis>", if (x$passed) "No problem found\n" else "Problems found\n")
  if (!is.null(x$parameters)) {
    cat("Data sets: ", format_kept(x$sbc$n_sbc, x$sbc$n_dropped, x$sbc$n_obs), "\n\n", sep = "")
    figures <- lapply(x$parameters[-(1:2)], function(values) sprintf("%.2f", round(values, 2) + 0))
    columns <- c(
      list(format(c("", x$parameters$parameter))),
      Map(function(name, text) format(c(name, text), justify = "right"), names(figures), figures),
      list(c("verdict", x$parameters$verdict))
    )
    cat(do.call(paste, c(unname(columns), sep = "  ")), "", sep = "\n")
  }
  failed <- x$checks[!x$checks$passed, ]
  cat(sprintf("Failed: %s  p-value %s\n", format(failed$check), format_p(failed$p_value)), sep = "")
  if (any(x$checks$passed)) {
    passed <- toString(x$checks$check[x$checks$passed])
    cat(strwrap(passed, initial = "Passed: ", prefix = "  "), sep = "\n")
  }
  for (advice in x$advice) cat(strwrap(advice, initial = "* ", prefix = "  "), sep = "\n")
  invisible(x)
}
