#' Simulate one round of a sequential method
#'
#' Call it within `with_checkpoint()`. It takes one number from the caller's stream, whether it
#' proposes parameters or finds them in the checkpoint.
#' @param simulator Function.
#' @param prior A prior.
#' @param propose Function of a count, which returns a matrix of that many sets of parameters. It is
#'   not called for those that the checkpoint has.
#' @param n Integer.
#' @param sim_args Named list.
#' @param on_error String: `"stop"` or `"drop"`.
#' @param checkpoint String or `NULL`.
#' @param round Integer.
#' @param ensure_width Function or `NULL`, as for `run_simulator()`.
#' @param settings Named list of the settings that the proposals depend on.
#' @return A list like that of `simulate_for_sbi()`.
#' @param design Matrix of covariates, whose rows the runs take in turn, or `NULL`.
#' @noRd
simulate_round <- function(simulator, prior, propose, n, sim_args = list(), on_error = "stop",
                           checkpoint = NULL, round = 1L, ensure_width = NULL, settings = list(),
                           design = NULL) {
  known <- function(n) {
    if (!is.null(design)) design[rep_len(seq_len(nrow(design)), n), , drop = FALSE]
  }
  simulator <- expect_labels(simulator, prior)
  key <- draw_key()
  journal <- new_journal(checkpoint, round, simulator, sim_args)
  parts <- list()
  proposed <- 0
  while (proposed < n) {
    part <- round_part(propose, proposed + 1, n - proposed, key, checkpoint, round, settings)
    key <- part$key
    if (proposed == 0 && nrow(part$theta) < n) {
      # Stale runs must be refused before more parameters are written beside them.
      theta <- name_columns(part$theta, prior$param_names)
      job <- suppressWarnings(new_job(simulator, theta, colnames(design), sim_args, on_error, key))
      suppressMessages(load_runs(new_run(cbind(theta, known(nrow(theta))), job), journal))
    }
    parts <- c(parts, list(part))
    proposed <- proposed + nrow(part$theta)
  }
  theta <- head_rows(do.call(rbind, lapply(parts, `[[`, "theta")), n)
  run_simulator(
    simulator, name_columns(theta, prior$param_names), sim_args, on_error, key, journal,
    known(n), ensure_width
  )
}

#' A round's parameters from one row on: those in the checkpoint, or else newly proposed ones
#'
#' New ones are saved before they run, because a refit on another processor may propose others.
#' @param first,n Numbers: that row, and how many to propose.
#' @param key Integer: the seed of the round.
#' @inheritParams simulate_round
#' @return A list of `theta` and the round's `key`.
#' @noRd
round_part <- function(propose, first, n, key, checkpoint, round, settings) {
  file <- parameters_path(checkpoint, round, first)
  read <- function() read_record(file, c("theta", "key"))
  stored <- if (!is.null(checkpoint)) read()
  if (!is.null(stored)) {
    return(stored)
  }
  # From a seed of their own, so that added rows do not reuse a later round's random numbers.
  theta <- with_seed((key + first) %% .Machine$integer.max, propose(n))
  stopifnot(is.matrix(theta), nrow(theta) == n)
  part <- list(format_version = checkpoint_version, key = key, theta = matrix(as.double(theta), n))
  if (is.null(checkpoint)) {
    return(part)
  }
  part$settings <- fingerprints(settings)
  is_damaged <- file.exists(file) && is.null(read())
  with_file_errors("write", checkpoint, save_whole(part, file, replace = is_damaged), "checkpoint")
  # Another process may have been first.
  read() %||% part
}

#' The file of a round's parameters from one row on
#' @inheritParams round_part
#' @noRd
parameters_path <- function(checkpoint, round, first) {
  file.path(checkpoint, sprintf("round%d-parameters-%010.0f.rds", round, first))
}

#' Refuse a checkpoint whose later rounds were proposed under other settings
#'
#' The first round is drawn from the prior, so it serves any settings.
#' @param n_rounds Integer.
#' @inheritParams simulate_round
#' @noRd
ensure_same_proposals <- function(checkpoint, n_rounds, settings) {
  if (is.null(checkpoint)) {
    return()
  }
  current <- fingerprints(settings)
  for (round in seq_len(n_rounds)[-1]) {
    saved <- read_record(parameters_path(checkpoint, round, 1), "settings")$settings
    # Another release may have other arguments.
    changed <- intersect(changed_names(saved, current), intersect(names(saved), names(current)))
    if (length(changed) > 0) {
      changed <- toString(paste0("`", changed, "`"))
      refuse_checkpoint(checkpoint, paste("has rounds made with another", changed), recoverable)
    }
  }
}
