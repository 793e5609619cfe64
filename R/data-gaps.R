# A fit learns to do without some values by having them hidden at random, afresh in each epoch.

#' Validate the argument `missing`
#' @param missing Its value, of any type.
#' @return The largest share of values to hide, or `NULL`.
#' @noRd
ensure_missing <- function(missing) {
  if (rlang::is_bool(missing)) {
    return(if (missing) 0.5)
  }
  share <- ensure_between(missing, 0, 1, "TRUE, FALSE or one number from 0 to 1")
  if (share > 0) share
}

#' Which values to hide: in each row a random share, scattered or in one stretch
#' @param rows,columns Integers.
#' @param share Number: the largest share.
#' @noRd
random_gaps <- function(rows, columns, share) {
  rate <- pmax(0, stats::runif(rows, -0.15, 1) * share)
  keys <- matrix(stats::runif(rows * columns), rows)
  stretch <- which(stats::runif(rows) < 0.25)
  keys[stretch, ] <- outer(stats::runif(length(stretch)), seq_len(columns) / columns, `+`) %% 1
  keys < rate
}

#' Warn of data that lack more of their values than a fit was trained for
#' @param share Number: the largest share that is missing, in any row or column.
#' @param slack Number: how far that may pass the form's share.
#' @inheritParams read_data
#' @noRd
warn_of_gaps <- function(share, form, arg, slack = 0) {
  if (share > (form$missing$share %||% 0) + slack) {
    warn(c(
      "{.arg {arg}} lacks {round(100 * share)}% of its values, but the fit was trained for up to
       {round(100 * form$missing$share)}%.",
      i = "Train it with a larger {.arg missing}."
    ), "nsbi_unusual_observation")
  }
}
