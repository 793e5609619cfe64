#' Recover the simulations of a call that did not finish
#'
#' When an error or Ctrl-C stops a simulation, or the training that follows it, the runs that had
#' finished are kept until the next such stop or the end of the R session. To keep them beyond
#' that, use a [checkpoint][large-simulations].
#'
#' @return A list like that of [simulate_for_sbi()], or `NULL` if there is none.
#' @examples
#' fragile <- function(theta) if (theta > 2) stop("too large") else rnorm(1, theta)
#' try(simulate_for_sbi(fragile, prior_normal(0), 1000, seed = 1))
#' nrow(last_simulations()$x)
#' @export
last_simulations <- function() {
  the$simulations
}

#' Keep simulations that would otherwise be lost
#' @param simulations List like that of `simulate_for_sbi()`.
#' @return A sentence that tells the user so, or `NULL` if there were none.
#' @noRd
rescue <- function(simulations) {
  if (NROW(simulations$x) == 0) {
    return(NULL)
  }
  the$simulations <- plain_simulations(simulations)
  paste0("`last_simulations()` returns the runs that finished (", big(NROW(simulations$x)), ").")
}

#' Evaluate code, and keep the simulations within reach if it does not return
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param code An expression.
#' @noRd
keeping <- function(simulations, code) {
  on.exit(inform(c(i = rescue(simulations))))
  force(code)
  on.exit()
  code
}

#' Keep the finished runs when a simulation stops early
#' @param run Environment from `new_run()`.
#' @param simulations List from `run_result()`.
#' @return Bullets that tell the user how to get them.
#' @noRd
rescue_run <- function(run, simulations = run_result(run)) {
  run$is_rescued <- TRUE
  is_saved <- !is.null(run$journal) && flush_journal(run$journal)
  c(
    i = rescue(simulations),
    i = if (is_saved && run$n_done > 0) "The same call resumes from the checkpoint.",
    `!` = if (!is.null(run$journal) && !is_saved) {
      "Not all of them could be saved to the checkpoint."
    }
  )
}

#' Stop a simulation with an error, and keep its finished runs
#' @param run Environment from `new_run()`.
#' @param message Character vector: a cli template.
#' @param class Character vector: further classes.
#' @param ... Fields of the condition.
#' @param env Environment in which the template is evaluated.
#' @noRd
abort_run <- function(run, message, class = NULL, ..., env = parent.frame()) {
  simulations <- run_result(run)
  abort(
    c(message, rescue_run(run, simulations)), c("nsbi_sim_error", class), ...,
    simulations = plain_simulations(simulations), env = env
  )
}

#' Stop at the earliest run that threw an error or gave output of the wrong form
#' @param run Environment from `new_run()`.
#' @noRd
abort_simulation <- function(run) {
  rows <- as.integer(run$failure$rows)
  error <- run$failure$error
  theta <- run$theta[rows[1], ]
  where <- if (rows[1] == rows[2]) {
    "Simulation {rows[1]} failed, at {format_parameters(theta)}."
  } else {
    "Simulations {rows[1]} to {rows[2]} failed."
  }
  own_classes <- setdiff(class(error), c("rlang_error", "nsbi_error", "error", "condition"))
  abort_run(run, where, own_classes, parent = error, index = rows[1], theta = theta)
}

#' Stop because no run succeeded
#' @param run Environment from `new_run()`.
#' @noRd
abort_all_failed <- function(run) {
  errors <- run_log(run, "errors")$message
  warnings <- run_log(run, "warnings")$message
  missing <- run_log(run, "missing")$message
  abort(c(
    paste0(
      "All {big(nrow(run$theta))} simulations ", if (length(errors) > 0) "threw an error or ",
      if (length(missing) > 0) "{toString(unique(missing))} or ", "returned NA, NaN or Inf."
    ),
    i = if (length(errors) > 0) "The first error was: {errors[1]}",
    i = if (length(warnings) > 0) "The first warning was: {warnings[1]}",
    i = "Call {.arg simulator} on a row of {.fn sample_prior} to see why."
  ), "nsbi_sim_error")
}

#' Warn of what went wrong in a simulation that reached its end
#' @param run Environment from `new_run()`.
#' @param simulations List from `run_result()`.
#' @noRd
report_run <- function(run, simulations) {
  if (!is.null(run$journal)) close_journal(run$journal)
  warnings <- run_log(run, "warnings")
  if (length(warnings$row) > 0) {
    warn(c(
      "{.arg simulator} gave {sum(as.double(warnings$count))} warning{?s}. The first, in simulation
       {warnings$row[1]}: {warnings$message[1]}",
      other_messages(warnings)
    ), "nsbi_simulator_warning")
  }
  # Calls start from different random streams, so two end in one state only if they set a seed.
  if (anyDuplicated(do.call(c, lapply(run$notes, `[[`, "end_states"))) > 0) {
    warn(c(
      "{.arg simulator} resets the random seed, so its runs share their noise and a posterior
       would be too narrow.",
      i = "Remove {.fn set.seed} from it, and use the {.arg seed} argument."
    ), "nsbi_simulator_warning")
  }
  warn_dropped(simulations$n_dropped, nrow(simulations$theta), run_log(run, "errors"))
  warn_missing(run)
}

#' Warn of the runs that are missing, if there are any
#' @param run Environment from `new_run()`.
#' @noRd
warn_missing <- function(run) {
  log <- run_log(run, "missing")
  if (length(log$row) == 0) {
    return()
  }
  causes <- table(log$message)
  counts <- paste(big(c(causes)), names(causes)) # nolint: object_usage_linter.
  warn(c(
    "Of {big(nrow(run$theta))} simulations, {big(length(log$row))}
     {cli::qty(length(log$row))}{?is/are} missing: {toString(counts)}.",
    `*` = "The first is simulation {log$row[1]}, at {format_parameters(run$theta[log$row[1], ])}.",
    i = "They do not count as failed. With a {.arg checkpoint}, the same call tries them again."
  ), "nsbi_missing_simulations", rows = log$row)
}

#' Bullets for the first few messages of a log that differ from its first
#' @param log List from `run_log()`.
#' @return A character vector that is safe in a cli template.
#' @noRd
other_messages <- function(log) {
  shown <- utils::head(which(!duplicated(log$message))[-1], 3)
  bullets <- sprintf("In simulation %d: %s", log$row[shown], log$message[shown])
  rlang::set_names(gsub("([{}])", "\\1\\1", bullets), rep("*", length(shown)))
}

#' Warn of failed simulations, if there are any
#' @param dropped,kept Numbers of simulations.
#' @param errors List from `run_log()`: the errors among them.
#' @param place String or `NULL`: where the first is in the user's tables.
#' @noRd
warn_dropped <- function(dropped, kept, errors = NULL, place = NULL) {
  if (dropped == 0) {
    return()
  }
  share <- "Dropped {big(dropped)} of {big(dropped + kept)} simulations
            ({signif(100 * dropped / (dropped + kept), 3)}%) that"
  thrown <- length(errors$row)
  cause <- if (thrown == 0) {
    "held NA, NaN or Inf."
  } else if (thrown == dropped) {
    "threw an error."
  } else {
    "threw an error ({big(thrown)}) or held NA, NaN or Inf ({big(dropped - thrown)})."
  }
  warn(c(
    paste(share, cause),
    `*` = if (thrown > 0) "In simulation {errors$row[1]}: {errors$message[1]}",
    if (thrown > 0) other_messages(errors),
    `*` = if (!is.null(place)) "The first is in {place}.",
    i = "{.fn plot_failures} shows where in the prior a set of simulations fails."
  ), "nsbi_dropped_simulations")
}
