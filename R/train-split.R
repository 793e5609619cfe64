# A split has a flag for each case: `TRUE` if it validates, `FALSE` if it trains, and `NA` if it
# does neither. A fit has one split for its estimator, and one for each replica of that.

# The rows to recalibrate a posterior on, and the most networks to train for their sake.
calibration_rows <- 400
max_folds <- 4L
# The replicas that show a likelihood's own error.
n_halves <- 6L
# The networks that compare models.
n_folds <- 4L

#' Choose the rows to validate on
#' @param training List from `training_spec()`.
#' @param n Integer: the number of rows.
#' @return A logical vector.
#' @noRd
hold_out <- function(training, n) {
  seq_len(n) %in% sample.int(n, max(0, validation_size(training, n)))
}

#' The number of rows to hold out. Fewer than three leave none.
#' @inheritParams plan_training
#' @noRd
validation_size <- function(training, n) {
  min(max(2, round(n * training$validation_fraction)), n - 2)
}

#' Splits that each validate on rows of their own, so that together they hold out enough
#'
#' All leave out the same few rows, on which the finished fit's coverage is measured.
#' @param count Integer: the number of splits, or `NULL` for as many as are useful.
#' @inheritParams hold_out
#' @noRd
cross_splits <- function(training, n, count = NULL) {
  size <- max(0, validation_size(training, n))
  unseen <- if (n >= 400) min(round(n / 20), 500, (n - size) %/% 2) else 0
  count <- count %||%
    max(1, min(ceiling(calibration_rows / size), max_folds, (n - unseen) %/% max(size, 1)))
  place <- sample.int(n)
  lapply(seq_len(count), function(k) {
    replace((place - 1 - (k - 1) * size) %% (n - unseen) < size, place > n - unseen, NA)
  })
}

#' Splits that each validate on another fold, so that every row is held out once
#' @inheritParams cross_splits
#' @noRd
fold_splits <- function(training, n, count = NULL) {
  fold <- sample.int(n) %% n_folds
  lapply(seq_len(count %||% n_folds), function(k) fold == k - 1)
}

#' One split of all rows, and then pairs that train on the two halves of its training rows
#' @inheritParams cross_splits
#' @noRd
half_splits <- function(training, n, count = NULL) {
  whole <- hold_out(training, n)
  rows <- which(!whole)
  count <- count %||% if (length(rows) >= 20) 1 + n_halves else 1
  pairs <- lapply(seq_len(count %/% 2), function(pair) {
    is_first <- sample.int(length(rows)) %% 2 == 0
    list(replace(whole, rows[is_first], NA), replace(whole, rows[!is_first], NA))
  })
  c(list(whole), unlist(pairs, recursive = FALSE))
}

#' Split simulations, with the replicates at a continuous parameter all on one side
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param deal Function: `cross_splits()` or `half_splits()`.
#' @param earlier List of the splits that were made of the first rows, or `NULL`.
#' @inheritParams cross_splits
#' @noRd
split_simulations <- function(simulations, deal, training, count, earlier = NULL) {
  n <- nrow(simulations$theta)
  old <- seq_along(earlier[[1]])
  groups <- seq_len(n)
  if (isTRUE(attr(simulations, "replicated"))) {
    ids <- row_ids(simulations$theta)
    # A value that fills the validation set by itself has to be split.
    is_grouped <- tabulate(ids)[ids] <= validation_size(training, n) & groups > length(old)
    groups[is_grouped] <- ids[is_grouped]
  }
  new <- unique(groups[groups > length(old)])
  splits <- deal(training, length(new), count)
  lapply(seq_along(splits), function(k) c(earlier[[k]], splits[[k]])[match(groups, c(old, new))])
}

#' A split as an estimator records it
#' @param held_out A split.
#' @noRd
split_record <- function(held_out) list(held_out = which(held_out), unused = which(is.na(held_out)))

#' The split that an estimator records
#' @param de An estimator.
#' @param n Integer: the number of rows.
#' @noRd
recorded_split <- function(de, n) {
  replace(seq_len(n) %in% de$held_out, seq_len(n) %in% de[["unused"]], NA)
}
