# A sequential fit holds at one observation only.

#' Whether a fit holds at one observation only
#' @param fit A fit.
#' @noRd
is_sequential <- function(fit) {
  inherits(fit, sub("_", "_s", c(fit_classes, "nsbi_comparison")))
}

#' Refuse an observation that a sequential fit was not made for
#' @param x Matrix.
#' @param fit A fit.
#' @param arg String: how messages name the observation.
#' @noRd
ensure_own_observation <- function(x, fit, arg) {
  # The order of trials does not matter, and nor does the rounding of a file.
  values <- function(data) {
    in_order <- function(table, form) {
      if (form$is_ordered || !is.matrix(table)) return(table)
      table[do.call(order, unname(asplit(table, 2))), ]
    }
    set <- data_example(data)
    if (is.list(set)) unlist(Map(in_order, set, fit$form$sources)) else in_order(set, fit$form)
  }
  is_close <- function(a, b) {
    identical(which(is.na(unname(c(a, NA)))), which(is.na(unname(c(b, NA))))) &&
      all(abs(a - b) <= 1e-6 * abs(b), na.rm = TRUE)
  }
  if (!is_sequential(fit) || is_close(values(x), values(own_observation(fit)))) {
    return(invisible())
  }
  abort(c(
    "{.arg {arg}} is not the observation that this sequential fit was trained for.",
    i = "The fit holds only at {.code fit$x_obs}, which {.fn posterior} uses by default.",
    i = "For other data, run the rounds again, or use {.fn npe}, {.fn nle} or {.fn nre}."
  ))
}

#' The observation of a sequential fit, held as data
#' @param fit A fit.
#' @noRd
own_observation <- function(fit) {
  if (form_name(fit$form) != "rows") {
    return(read_data(fit$form, fit$x_obs, "x_obs"))
  }
  hold_table(fit$form, name_columns(matrix(fit$x_obs, ncol = fit$dim_x), fit$x_names))
}
