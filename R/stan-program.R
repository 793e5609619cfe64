#' The statements of a fit's log-likelihood, and their weights
#' @param fit A fit.
#' @param name String.
#' @noRd
stan_likelihood <- function(fit, name = "nsbi_log_lik") {
  out <- stan_writer(name)
  outputs <- stan_outputs(out, fit)
  terms <- c(
    stan_estimator(out, fit$de, outputs$data, fit$dim_theta, fit$spec$method$learns != "ratio"),
    outputs$terms,
    if (!is.null(fit[["success"]])) {
      stan_estimator(out, fit$success, "rep_vector(1, N)", fit$dim_theta)
    }
  )
  total <- sprintf("return %s;", paste0("sum(", terms, ")", collapse = "\n      + "))
  list(name = name, lines = c("int N = rows(x);", out$lines(), total), weights = out$weights())
}

#' Lines within braces, or `NULL` if there are none
#' @param title String: what comes before the braces.
#' @param lines Character vector.
#' @noRd
stan_section <- function(title, lines) {
  if (length(lines) > 0) c(trimws(paste(title, "{")), paste0("  ", lines), "}")
}

#' The lines that define a likelihood's functions and their helpers
#' @inheritParams stan_program
#' @noRd
stan_definitions <- function(fit, likelihood) {
  name <- likelihood$name
  sizes <- sprintf(
    c(
      "if (cols(x) != %1$d || rows(theta) != %2$d || rows(w) != %3$d)",
      "  reject(\"%4$s needs %1$d outputs, %2$d parameters and %3$d weights\");"
    ),
    fit$dim_x, fit$dim_theta, length(likelihood$weights), name
  )
  body <- c(sizes, "if (rows(x) == 0) return 0;", "{", paste0("  ", likelihood$lines), "}")
  functions <- c(
    stan_section(sprintf("real %s_sum_lpdf(matrix x, vector theta, vector w)", name), body),
    stan_section(
      sprintf("real %s_lpdf(vector x, vector theta, vector w)", name),
      sprintf("return %s_sum_lpdf(to_matrix(x') | theta, w);", name)
    )
  )
  c(stan_helpers(functions, name), paste0("  ", functions))
}

#' A Stan program
#' @param fit A fit.
#' @param prior A prior, or `NULL` for the functions alone.
#' @param likelihood List from `stan_likelihood()`.
#' @noRd
stan_program <- function(fit, prior, likelihood) {
  name <- likelihood$name
  lines <- c("functions {", stan_definitions(fit, likelihood), "}")
  if (!is.null(prior)) {
    parts <- stan_prior(prior)
    lines <- c(
      lines,
      stan_section("data", c(
        "int<lower=0> N;", sprintf("matrix[N, %d] x;", fit$dim_x), "int<lower=1> nsbi_nw;",
        "vector[nsbi_nw] nsbi_w;",
        sprintf("vector[%d] %s;", prior$dim, names(stan_prior_data(prior)))
      )),
      stan_section("parameters", parts$parameters),
      stan_section("transformed parameters", parts$transformed),
      stan_section(
        "model", c(parts$model, sprintf("target += %s_sum_lpdf(x | theta, nsbi_w);", name))
      )
    )
  }
  paste0(lines, "\n", collapse = "")
}

#' The helper functions that some code calls, directly or not
#' @param code Character vector.
#' @param name String: their prefix.
#' @noRd
stan_helpers <- function(code, name) {
  text <- paste(readLines(system.file("stan", "ops.stan", package = "neuralsbi")), collapse = "\n")
  needed <- character()
  # Each is defined before those that call it.
  for (helper in rev(gsub("NAME", name, strsplit(text, "\n\n")[[1]], fixed = TRUE))) {
    called <- regmatches(helper, regexpr(paste0(name, "_\\w+\\("), helper))
    if (any(grepl(called, c(code, needed), fixed = TRUE))) needed <- c(helper, "", needed)
  }
  needed
}

#' The data of a Stan program
#' @param weights Numeric vector from `stan_likelihood()`.
#' @param prior A prior.
#' @param x Matrix of trials, or `NULL`.
#' @noRd
stan_values <- function(weights, prior, x) {
  c(
    list(nsbi_nw = length(weights), nsbi_w = weights),
    if (!is.null(x)) list(N = nrow(x), x = unname(x)),
    stan_prior_data(prior)
  )
}
