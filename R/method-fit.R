format_version <- 5L
max_kept_values <- 5e6
fit_classes <- c("nsbi_npe", "nsbi_nle", "nsbi_nje", "nsbi_nre")

# The fields of a form that a fit also shows to users.
form_fields <- c("dim_x", "x_names", "x_lengths", "x_lags", "covariates", "missing")
# The fields in which a replica differs from its fit.
replica_fields <- c("de", "emulator", "success", "marginal")

#' Learn a fit from simulations
#' @param plan List from `new_plan()`.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param online Environment from `online_source()` or `stored_source()`, or `NULL`.
#' @param start A fit to train further, or `NULL`.
#' @param earlier List of the splits of the first rows, for `start` and each replica of it that is
#'   to be trained further.
#' @param has_replicas Flag: train those that are useful?
#' @inheritParams fit_simulations
#' @noRd
learn <- function(plan, simulations, online = NULL, start = NULL, earlier = NULL,
                  propose = plan$prior$sample, has_replicas = TRUE) {
  method <- plan$method
  form <- new_form(
    simulations$x, attr(simulations, "covariates"), if (is.null(start)) method[["missing"]],
    has_trials = method$learns != "posterior" && !are_sequences(simulations$x),
    embedding = plan$net[["summary"]], carried = plan$prior$param_names
  )
  # A trained network must go on reading the data as it learned to.
  for (name in if (!is.null(start)) c("missing", "x_details", "x_fillers", "sources")) {
    form[name] <- list(start$form[[name]])
  }
  if (!is.null(form$missing)) form$missing$like <- method[["gaps_like"]] %||% form$missing$like
  plan$net <- match_embeddings(plan$net, form)
  work <- plan
  work$training$is_online <- !is.null(online)
  work$training$blocks <- online$blocks
  # Each pattern of gaps has a posterior of its own to learn.
  if (!is.null(form$missing) && is.null(form$missing$like)) work$training$effort <- 3

  if (is_closed_form(plan$net)) {
    task <- method_task(method, plan, simulations, form, start, list(NULL))
    de <- fit_estimator(task$domain, task$as_cases(simulations), plan$net, NULL, plan$session)
    parts <- list(list(de = c(de, n_emulated = 0L)))
  } else {
    ensure_data_size(plan$net, nrow(simulations$theta), 1, 1)
    splits <- plan_splits(work, simulations, earlier, has_replicas)
    if (!is.null(online$hold_back)) online$hold_back(splits[[1]])
    views <- choose_views(work, simulations, form, splits[[1]], start)
    task <- method_task(method, plan, simulations, form, start, views)
    starts <- if (!is.null(start)) lapply(parts_of(start), `[[`, "de")
    parts <- fit_simulations(task, simulations, splits, work, starts, online$draw, propose)
  }
  if (!is.null(online$form$x_lengths)) form$x_lengths <- online$form$x_lengths
  parts <- lapply(parts, function(part) {
    fields <- task$fields(part$de)
    replace(part, names(fields), fields)
  })
  if (!is.na(method$correct_failures)) parts <- add_success(parts, plan, simulations, online, task)
  fit <- new_fit(plan, simulations, cover_lengths(form, task$term$sets), parts, task$term$sets)
  fit$n_simulations <- fit$n_simulations + (online$kept %||% 0L)
  fit$n_dropped <- fit$n_dropped + (online$dropped %||% 0L)
  calibrate(method, fit, simulations, plan$session$options)
}

#' The splits of a fit's simulations: its own, and then one for each replica
#' @inheritParams learn
#' @noRd
plan_splits <- function(plan, simulations, earlier, has_replicas) {
  is_alone <- !is_open_ended(plan$training) || !is.null(plan$consistency) ||
    !has_replicas || plan$method$name == "npe" && (
      # Networks that are mixed already are well calibrated, and an ODE is not recalibrated.
      plan$net$n_ensemble > 1 || plan$net$type %in% c("auto", ode_types)
    )
  split_simulations(
    simulations, method_splits(plan$method), plan$training,
    if (!is.null(earlier)) length(earlier) else if (is_alone) 1L, earlier
  )
}

#' The views of the data that a fit is to try
#' @param form A form.
#' @param held_out A split.
#' @inheritParams learn
#' @noRd
choose_views <- function(plan, simulations, form, held_out, start) {
  # These all say how the row is to be read, or need it whole.
  is_settled <- any(
    !is.null(start), !is_open_ended(plan$training), !plan$training$standardize,
    length(plan$net$embedding) > 0, !is.null(form$missing), !is.null(plan$consistency)
  )
  if (is_settled) {
    return(list(start$de$view))
  }
  if (are_sequences(simulations$x)) {
    return(c(list(NULL), if (plan$method$name == "npe") list(described_view(form))))
  }
  method_views(plan$method, plan, simulations, held_out)
}

#' Give each estimator the chance of success, as learned from its own share of the runs
#' @param parts List of the fields of the fit and of each replica.
#' @param task List from `method_task()`.
#' @inheritParams learn
#' @noRd
add_success <- function(parts, plan, simulations, online, task) {
  runs <- pool_simulations(c(list(run_inputs(simulations)), online$runs))
  lapply(parts, function(part) {
    own <- leave_out_runs(runs, part$de[["unused"]])
    success <- if (plan$method$correct_failures) fit_success(own, plan$session, task$given)
    c(part, list(success = success))
  })
}

#' A fit and each replica of it, as a list of fits of one estimator each
#' @param fit A fit.
#' @noRd
parts_of <- function(fit) {
  replicas <- fit[["replicas"]]
  fit["replicas"] <- list(NULL)
  shared <- replace(fit, c(replica_fields, "embedder"), NULL)
  c(list(fit), lapply(replicas, function(replica) replace(shared, names(replica), replica)))
}

#' Assemble a fit, which docs/format.md describes
#' @param form A form.
#' @param parts List of the fields of the fit, and then of each replica: the estimator `de`, and
#'   those that only this method's fits have.
#' @param unlabelled Matrix of other data sets that it has learned from, or `NULL`.
#' @inheritParams learn
#' @noRd
new_fit <- function(plan, simulations, form, parts, unlabelled) {
  prior <- plan$prior
  x <- simulations$x
  de <- parts[[1]]$de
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
  values <- length(simulations$theta) + total_values(x)
  is_kept <- !is.null(de$held_out) && values <= max_kept_values
  parts <- lapply(parts, function(part) {
    part$de[c("device", "companion")] <- NULL
    part
  })
  replicas <- lapply(parts[-1], function(part) part[names(part) %in% replica_fields])
  structure(class = c(paste0("nsbi_", plan$method$name), "nsbi_fit"), c(
    list(prior = prior, sim_args = attr(simulations, "sim_args") %||% list()), parts[[1]],
    list(
      backend = if (is.null(de[["device"]])) "native" else "torch",
      device = de[["device"]] %||% "cpu", dim_theta = prior$dim,
      param_names = param_names %||% prior$param_names,
      n_simulations = nrow(x), n_dropped = simulations$n_dropped,
      replicas = if (length(replicas) > 0) replicas, x_range = x_range,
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
  kept$x <- held_data(kept$x)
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
  generics <- c("print", "summary", "plot", "sample", "predict", "ggplot2::autoplot")
  methods <- c(paste0(sub(".*:", "", generics), ".nsbi_fit"), rep("refuse_estimates", 3))
  generics <- c(generics, "coef", "confint", "vcov")
  sprintf("S3method(%s, %s, %s)", generics, rep(fit_classes, each = length(generics)), methods)
}

#' The fields of a fit on which its densities depend
#' @inheritParams parts_of
#' @noRd
density_fields <- function(fit) {
  fields <- c(replica_fields, "replicas", "recalibration", "rotation", "x_columns")
  c(unclass(fit)[fields], fit$prior["blocks"])
}
