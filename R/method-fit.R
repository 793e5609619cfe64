format_version <- 3L
max_kept_values <- 5e6
fit_classes <- c("nsbi_npe", "nsbi_nle", "nsbi_nje", "nsbi_nre")

# The fields of a form that a fit also shows to users.
form_fields <- c("dim_x", "x_names", "x_lengths", "x_lags", "covariates", "missing")

#' Learn a fit from simulations
#' @param plan List from `new_plan()`.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param online Environment from `online_source()`, or `NULL`.
#' @param start A fit to train further, or `NULL`.
#' @param propose Function of a number, which draws parameters for an emulator.
#' @inheritParams fit_simulations
#' @noRd
learn <- function(plan, simulations, online = NULL, start = NULL, held_out = NULL,
                  propose = plan$prior$sample) {
  method <- plan$method
  form <- new_form(
    simulations$x, attr(simulations, "covariates"), if (is.null(start)) method[["missing"]],
    has_trials = method$learns != "posterior",
    is_ordered = isTRUE(plan$net$summary$type != "deepset"), carried = plan$prior$param_names
  )
  if (!is.null(start)) form["missing"] <- start$form["missing"]
  training <- plan$training
  # Each pattern of gaps has a posterior of its own to learn.
  if (!is.null(form$missing)) training$effort <- 3
  task <- method_task(method, plan, simulations, form, start)
  de <- fit_simulations(
    task, simulations, plan$net, training, plan$session, start$de, held_out, online$draw,
    if (should_emulate(method$emulate, simulations, plan$net, training)) propose
  )
  fields <- task$fields(de)
  if (!is.na(method$correct_failures)) {
    runs <- pool_simulations(c(list(run_inputs(simulations)), online$runs))
    fields["success"] <- list(
      if (method$correct_failures) fit_success(runs, plan$session, task$given)
    )
  }
  if (!is.null(online$form$x_lengths)) form$x_lengths <- online$form$x_lengths
  fit <- new_fit(plan, simulations, cover_lengths(form, task$term$sets), de, fields, task$term$sets)
  fit$n_simulations <- fit$n_simulations + (online$kept %||% 0L)
  fit$n_dropped <- fit$n_dropped + (online$dropped %||% 0L)
  fit
}

#' Assemble a fit, which docs/format.md describes
#' @param form A form.
#' @param de An estimator.
#' @param fields Named list: those that only this method's fits have.
#' @param unlabelled Matrix of other data sets that it has learned from, or `NULL`.
#' @inheritParams learn
#' @noRd
new_fit <- function(plan, simulations, form, de, fields, unlabelled) {
  prior <- plan$prior
  x <- simulations$x
  x_range <- data_range(x, unlabelled, colnames(form$covariates))
  # Sequences of one length have a constant feature, which is no fault.
  constant <- if (!are_sequences(x)) {
    Filter(function(j) is_constant(x[, j]), which(is.infinite(x_range$warps[, "scale"])))
  }
  if (length(constant) > 0) {
    warn(
      "The simulated data are constant in column{?s} {column_labels(form$x_names, constant)}, which
       the fit ignores.",
      "nsbi_constant_columns"
    )
  }
  param_names <- complete_names(colnames(simulations$theta))
  if (!is.null(match_names(param_names, prior$param_names, "theta"))) param_names <- NULL
  values <- length(simulations$theta) + sum(as.double(lengths(sequences_in(x) %||% list(x))))
  is_kept <- !is.null(de$held_out) && values <= max_kept_values
  structure(class = c(paste0("nsbi_", plan$method$name), "nsbi_fit"), c(
    list(prior = prior, sim_args = attr(simulations, "sim_args") %||% list()), fields,
    list(
      backend = if (is.null(de[["device"]])) "native" else "torch",
      device = de[["device"]] %||% "cpu", dim_theta = prior$dim,
      param_names = param_names %||% prior$param_names,
      n_simulations = nrow(x), n_dropped = simulations$n_dropped,
      de = de[!names(de) %in% c("device", "companion")], x_range = x_range,
      theta_reference = unname(simulations$theta[1, , drop = FALSE]),
      theta_range = vapply(seq_len(prior$dim), function(j) range(simulations$theta[, j]), c(0, 0)),
      simulations = if (is_kept) unclass(plain_simulations(simulations)),
      spec = plan[c("method", "net", "training")], form = form, format_version = format_version
    ),
    form[form_fields]
  ))
}

#' The simulations that a fit keeps, with their data in its form, or `NULL`
#' @param fit A fit.
#' @noRd
kept_simulations <- function(fit) {
  kept <- fit[["simulations"]]
  if (is_list_of_tables(kept$x)) kept$x <- new_sequences(kept$x)
  kept
}

#' Whether a fit assumes that failed runs are repeated, and not counted
#' @param fit A fit.
#' @noRd
repeats_failures <- function(fit) isFALSE(fit$spec$method$correct_failures)

#' The NAMESPACE lines that give each kind of fit the methods of their parent class
#' Fits of formats 1 and 2 lack that class, and `readRDS()` does not migrate them.
#' @evalNamespace fit_directives()
#' @noRd
fit_directives <- function() {
  generics <- c("print", "summary", "plot", "sample", "ggplot2::autoplot")
  methods <- c(paste0(sub(".*:", "", generics), ".nsbi_fit"), rep("refuse_estimates", 3))
  generics <- c(generics, "coef", "confint", "vcov")
  sprintf("S3method(%s, %s, %s)", generics, rep(fit_classes, each = length(generics)), methods)
}
