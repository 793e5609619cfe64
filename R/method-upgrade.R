#' A fit of an earlier format in the present one
#' Formats 1 and 2 stored no method and no form, so both are worked out from what the fit has.
#' @param fit A fit.
#' @noRd
upgrade_fit <- function(fit) {
  if (fit$format_version >= 3) {
    return(fit)
  }
  corrects <- fit$n_dropped == 0 || !is.null(fit[["success"]])
  method <- switch(intersect(class(fit), fit_classes),
    nsbi_npe = posterior_method(), nsbi_nle = likelihood_method(NULL, corrects),
    nsbi_nje = joint_method(), nsbi_nre = ratio_method(fit$loss, fit$num_atoms, corrects)
  )
  shown <- lapply(rlang::set_names(form_fields), function(name) fit[[name]])
  kind <- empty_forms[[if (is.null(shown$x_lengths)) "rows" else "sequences"]]
  fit[form_fields] <- shown
  fit$form <- structure(class = class(kind), c(shown, list(
    has_trials = method$learns != "posterior",
    is_ordered = isTRUE(fit$de$transforms$elements$is_ordered), carried = fit$param_names
  )))
  # The engine modelled each output as it is, after any parameters of a joint density.
  types <- fit[["x_types"]]
  if (!is.null(types)) {
    margins <- utils::tail(fit$de$transforms$domain, length(types))
    fit$x_columns <- unname(Map(new_column, types, margins))
  }
  fit$spec <- list(method = method, net = fit$de$model, training = NULL)
  fit$format_version <- 3L
  structure(fit, class = c(class(fit), "nsbi_fit"))
}
