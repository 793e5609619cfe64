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
#' @param check_width Function or `NULL`, as for `run_simulator()`.
#' @return A list like that of `simulate_for_sbi()`.
#' @noRd
simulate_round <- function(simulator, prior, propose, n, sim_args = list(), on_error = "stop",
                           checkpoint = NULL, round = 1L, check_width = NULL) {
  key <- draw_key()
  parts <- list()
  proposed <- 0
  while (proposed < n) {
    part <- round_part(propose, proposed + 1, n - proposed, key, checkpoint, round)
    key <- part$key
    parts <- c(parts, list(part))
    proposed <- proposed + nrow(part$theta)
  }
  theta <- head_rows(do.call(rbind, lapply(parts, `[[`, "theta")), n)
  run_simulator(
    simulator, name_columns(theta, prior$param_names), sim_args, on_error, key,
    new_journal(checkpoint, round, simulator), check_width = check_width
  )
}

#' A round's parameters from one row on: those in the checkpoint, or else new ones, which it gets
#'
#' They are saved before they run, because a refit on another processor may propose others.
#' @param first,n Numbers: that row, and how many to propose.
#' @param key Integer: the seed of the round.
#' @inheritParams simulate_round
#' @return A list of `theta` and the round's `key`.
#' @noRd
round_part <- function(propose, first, n, key, checkpoint, round) {
  file <- file.path(checkpoint, sprintf("round%d-parameters-%010.0f.rds", round, first))
  read <- function() read_record(file, c("theta", "key"))
  stored <- if (!is.null(checkpoint)) read()
  if (!is.null(stored)) {
    return(stored)
  }
  # From a seed of their own, so that an extension repeats no numbers of a later round.
  theta <- with_seed((key + first) %% .Machine$integer.max, propose(n))
  stopifnot(is.matrix(theta), nrow(theta) == n)
  part <- list(format_version = checkpoint_version, key = key, theta = matrix(as.double(theta), n))
  if (is.null(checkpoint)) {
    return(part)
  }
  is_damaged <- file.exists(file) && is.null(read())
  with_file_errors("write", checkpoint, save_whole(part, file, replace = is_damaged), "checkpoint")
  # Another process may have been first.
  read() %||% part
}
