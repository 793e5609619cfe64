# Which cases validate, and which train.

#' Choose the rows to validate on
#' @param training List from `training_spec()`.
#' @param n Integer: the number of rows.
#' @return A logical vector.
#' @noRd
hold_out <- function(training, n) {
  seq_len(n) %in% sample.int(n, max(0, validation_size(training, n)))
}

#' Choose the rows to validate on, with the replicates at a continuous parameter all on one side
#' @param training List from `training_spec()`.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param earlier Logical vector or `NULL`: the choice that was made for the first rows.
#' @noRd
hold_out_simulations <- function(training, simulations, earlier = NULL) {
  n <- nrow(simulations$theta)
  if (!isTRUE(attr(simulations, "replicated"))) {
    return(c(earlier, hold_out(training, n - length(earlier))))
  }
  groups <- row_ids(simulations$theta)
  # A value that fills the validation set by itself has to be split.
  is_alone <- tabulate(groups)[groups] > validation_size(training, n)
  is_alone[seq_along(earlier)] <- TRUE
  groups[is_alone] <- which(is_alone)
  new <- unique(groups[groups > length(earlier)])
  groups %in% c(which(as.logical(earlier)), new[hold_out(training, length(new))])
}

#' The number of rows to hold out. Fewer than three leave none.
#' @inheritParams plan_training
#' @noRd
validation_size <- function(training, n) {
  min(max(2, round(n * training$validation_fraction)), n - 2)
}
