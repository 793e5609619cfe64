# Stored runs train as online ones do. One block of them stands in for all where a fit needs a table
# in memory, and its held-out rows validate. Each of the engine's epochs is then a further block.

#' Whether a plan can learn from a block at a time
#' @param plan List from `new_plan()`.
#' @noRd
can_stream <- function(plan) !is_closed_form(plan$net) && plan$method$name != "comparison"

#' A supply of stored runs
#' @param in_form Function that gives simulations the form that the network reads.
#' @inheritParams load_stored
#' @return An environment like that of `online_source()`, with the `first` block, the number of
#'   `blocks` in all, and `hold_back(split)`, which takes a split that ends with that block's.
#' @noRd
stored_source <- function(runs, store, in_form) {
  # Whole files in a random order, because each is read whole.
  shuffle <- function(rows) rows[order(sample.int(max(runs$x[, 1]))[runs$x[rows, 1]])]
  read <- function(rows) {
    list(theta = runs$theta[rows, , drop = FALSE], x = store$read(runs$x[rows, , drop = FALSE]))
  }
  usable <- seq_len(nrow(runs$x))
  own <- sort(utils::head(shuffle(usable), store$block))
  first <- in_form(replace(runs, c("theta", "x"), read(own)))
  source <- list2env(list(
    first = first, blocks = length(usable) / length(own), kept = length(usable) - length(own),
    dropped = 0, form = new_form(first$x, attr(runs, "covariates"))
  ))
  # The first block has all the failed runs, so the chance of success needs all the others too.
  others <- replace(run_inputs(runs), "n_dropped", 0L)
  source$runs <- list(leave_out_failures(replace(
    others, c("theta", "x"), take_rows(others[c("theta", "x")], -own)
  )))
  source$hold_back <- function(split) {
    usable <<- setdiff(usable, own[!utils::tail(split, length(own)) %in% FALSE])
  }
  waiting <- integer()
  source$draw <- function(n) {
    while (length(waiting) < n) waiting <<- c(waiting, shuffle(usable))
    new <- read(sort(waiting[seq_len(n)]))
    waiting <<- waiting[-seq_len(n)]
    new$x <- conform_data(source$form, new$x, "simulations")
    source$form <- cover_lengths(source$form, new$x)
    new
  }
  source
}

#' Simulations with none of their failed runs
#' @inheritParams load_stored
#' @noRd
leave_out_failures <- function(runs) {
  tables <- intersect(c("failed_theta", "failed_covariates"), names(runs))
  replace(runs, tables, take_rows(runs[tables], integer()))
}
