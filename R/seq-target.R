#' The observation that rounds are for, as far as it can be read before any simulation
#'
#' Only the observed covariates matter, so the runs take those, whatever distribution was given.
#' @param plan List from `new_plan()`.
#' @param covariates The argument's value, of any type.
#' @inheritParams npe_sequential
#' @return A list of its `outputs`, its covariates as the matrix `design` or `NULL`, and a function
#'   that will `read` it, given the first simulated data.
#' @noRd
read_target <- function(plan, simulator, x_obs, covariates) {
  form <- form_read_by(plan$net)
  has_trials <- plan$method$learns != "posterior" && form == "rows"
  if (rlang::is_bare_numeric(covariates)) covariates <- as.list(covariates)
  covariates <- ensure_covariates(covariates, plan$prior, simulator)
  names <- covariate_names(covariates)
  is_inside <- length(names) > 0 && all(names %in% (colnames(x_obs) %||% names(x_obs)))
  design <- if (is_inside) {
    own <- if (is.matrix(x_obs)) x_obs[, names, drop = FALSE] else x_obs[names]
    as_table(own, "x_obs", length(names), names)
  } else {
    covariates
  }
  n_trials <- if (has_trials) NROW(x_obs) else 1
  if (!is_inside && !is.null(design) && !(is.matrix(design) && nrow(design) %in% c(1, n_trials))) {
    abort("{.arg x_obs} lacks the covariate{?s} {.code {names}}. Add {?it/them}, or give the
           observed values as {.arg covariates}.")
  }
  outputs <- x_obs
  if (is_inside && form != "sources") {
    outputs <- if (is.matrix(x_obs)) drop_columns(x_obs, names) else x_obs[!names(x_obs) %in% names]
  }
  ensure_target_outputs(outputs, form, has_trials, plan$method$missing)
  read <- function(x) {
    own <- new_form(x, names, plan$method$missing, has_trials, plan$net[["summary"]])
    read_data(own, with_covariates(x_obs, if (!is_inside) design, own), "x_obs")
  }
  list(outputs = outputs, design = if (has_trials) design else utils::head(design, 1), read = read)
}

#' Refuse observed outputs that no simulator's could match
#' @param outputs The observation, of any type.
#' @param form String from `form_read_by()`.
#' @inheritParams new_form
#' @noRd
ensure_target_outputs <- function(outputs, form, has_trials, missing) {
  if (form == "sources") {
    return(read_source_list(outputs, "x_obs"))
  }
  if (form == "rows" || is.null(outputs) || NROW(outputs) > 0) {
    table <- suppressMessages(as_table(outputs, "x_obs", finite = FALSE))
    hint <- if (!has_trials && anyNA(table)) "To use data with gaps, give {.code missing = TRUE}."
    if (is.null(missing)) ensure_finite(table, "x_obs", hint)
    if (form == "rows" && !has_trials && ncol(table) > 1) ensure_one_row(table, "x_obs")
  }
}
