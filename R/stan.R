#' Export a learned likelihood to Stan
#'
#' The code is written from the network that [log_lik()] evaluates, correction for failed
#' simulations included. It runs on Stan 2.21 and later. The weights are data, so the code stays
#' short.
#'
#' Your own models can call these, with data and parameters in their own units and order:
#'
#' ```stan
#' real <name>_lpdf(vector x, vector theta, vector w)      // one trial
#' real <name>_sum_lpdf(matrix x, vector theta, vector w)  // independent rows; quicker
#' ```
#'
#' Any [covariates][data-forms] are the last columns of `x`.
#' Declare `int nsbi_nw; vector[nsbi_nw] nsbi_w;` as data, and pass `nsbi_w` as `w`. Keep `theta`
#' within the prior that the fit was trained on. For an [nre()] fit the functions give the
#' log-ratio, which serves wherever the data are fixed.
#'
#' @param fit A fit from [nle()] or [nre()].
#' @param name String: the name of the functions, and the prefix of their helpers.
#' @param model Flag. `TRUE` gives a whole program, with the fit's prior on `vector[d] theta`.
#'   `FALSE` gives the `functions` block alone, and is needed for a custom or categorical prior.
#' @param file String: the file to write.
#' @param x_obs The observed trials as a numeric matrix or [data frame][data-input], or `NULL`.
#' @return `stan_code()` gives one string, and `write_stan_model()` gives `file` invisibly.
#'
#'   `stan_data()` gives a list:
#' * `nsbi_nw`, `nsbi_w`: the number of weights, and the weights.
#' * `N`, `x`: the number of trials and their matrix, if `x_obs` is given.
#' * `nsbi_low` and `nsbi_high` for a [prior_uniform()], or `nsbi_prior_mean` and `nsbi_prior_sd`
#'   for a [prior_normal()].
#' @examples
#' fit <- nle(prior_normal(0), function(mu) rnorm(1, mu), density_estimator = "linear_gaussian")
#' cat(stan_code(fit))
#' str(stan_data(fit, x_obs = c(0.2, 1.4, 0.9)))
#' @export
stan_code <- function(fit, name = "nsbi_log_lik", model = TRUE) {
  check_exported(fit)
  is_identifier <- rlang::is_string(name) && grepl("^[A-Za-z][A-Za-z0-9_]*$", name, perl = TRUE) &&
    !grepl("\n|_(lpdf|lpmf|lp|rng)?$", name)
  if (!is_identifier) {
    abort_argument(name, "a Stan name: a letter, then letters, digits or _", "name")
  }
  stan_program(fit, if (check_flag(model)) fit$prior, stan_likelihood(fit, name))
}

#' @rdname stan_code
#' @export
write_stan_model <- function(fit, file, name = "nsbi_log_lik", model = TRUE) {
  code <- stan_code(fit, name, model)
  check_path(file, "file")
  with_file_errors("write", file, writeLines(code, file, sep = ""), "file")
  invisible(file)
}

#' @rdname stan_code
#' @export
stan_data <- function(fit, x_obs = NULL) {
  check_exported(fit)
  stan_values(stan_likelihood(fit)$weights, fit$prior, stored_observation(x_obs, fit))
}

#' Check that a fit has a likelihood to export
#' @param fit The argument's value, of any type.
#' @noRd
check_exported <- function(fit) {
  check_fit(check_class(fit, c("nsbi_nle", "nsbi_nre"), "a fit from `nle()` or `nre()`"))
  if (solves_ode(fit$de)) {
    abort(c(
      "{.arg fit} is {.val {fit$de$model$type}}, whose density does not go to Stan.",
      i = "Train it with another {.arg density_estimator}, or use {.code sampler = \"slice\"}."
    ))
  }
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
    if (prior$type %in% c("uniform", "normal")) stan_prior(prior)$values
  )
}

#' The statements of a fit's log-likelihood, and their weights
#' @param fit A fit.
#' @param name String.
#' @noRd
stan_likelihood <- function(fit, name = "nsbi_log_lik") {
  out <- stan_writer(name)
  terms <- c(
    stan_estimator(out, fit$de, "x", fit$dim_theta, has_jacobian = inherits(fit, "nsbi_nle")),
    if (!is.null(fit[["success"]])) {
      stan_estimator(out, fit$success, "rep_matrix(1, N, 1)", fit$dim_theta)
    }
  )
  total <- sprintf("return %s;", paste0("sum(", terms, ")", collapse = "\n      + "))
  list(name = name, lines = c("int N = rows(x);", out$lines(), total), weights = out$weights())
}

#' A Stan program
#' @param fit A fit.
#' @param prior A prior, or `NULL` for the functions alone.
#' @param likelihood List from `stan_likelihood()`.
#' @noRd
stan_program <- function(fit, prior, likelihood) {
  name <- likelihood$name
  block <- function(title, lines) {
    if (length(lines) > 0) c(paste(title, "{"), paste0("  ", lines), "}")
  }
  sizes <- sprintf(
    c(
      "if (cols(x) != %1$d || rows(theta) != %2$d || rows(w) != %3$d)",
      "  reject(\"%4$s needs %1$d outputs, %2$d parameters and %3$d weights\");"
    ),
    fit$dim_x, fit$dim_theta, length(likelihood$weights), name
  )
  body <- c(sizes, "if (rows(x) == 0) return 0;", "{", paste0("  ", likelihood$lines), "}")
  functions <- c(
    block(sprintf("real %s_sum_lpdf(matrix x, vector theta, vector w)", name), body),
    block(
      sprintf("real %s_lpdf(vector x, vector theta, vector w)", name),
      sprintf("return %s_sum_lpdf(to_matrix(x') | theta, w);", name)
    )
  )
  lines <- c("functions {", stan_helpers(functions, name), paste0("  ", functions), "}")
  if (!is.null(prior)) {
    parts <- stan_prior(prior)
    lines <- c(
      lines,
      block("data", c(
        "int<lower=0> N;", sprintf("matrix[N, %d] x;", fit$dim_x), "int<lower=1> nsbi_nw;",
        "vector[nsbi_nw] nsbi_w;", parts$data
      )),
      block("parameters", parts$parameters),
      block("transformed parameters", parts$transformed),
      block("model", c(parts$model, sprintf("target += %s_sum_lpdf(x | theta, nsbi_w);", name)))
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

#' Run Stan's chains, from the engine's starting points so that they begin in the right modes
#' @inheritParams run_chains
#' @noRd
run_stan <- function(post, observation, control, options) {
  likelihood <- stan_likelihood(post$fit)
  code <- stan_program(post$fit, post$prior, likelihood)
  if (!identical(the$stan_code, code)) {
    # Debian's BH package holds no headers, because the system has them.
    boost <- if (!nzchar(system.file("include", package = "BH"))) "/usr/include"
    the$stan_model <- with_fixed_stream(rstan::stan_model(model_code = code, boost_lib = boost))
    the$stan_code <- code
  }
  post$sampler <- "slice"
  starts <- run_chains(
    post, observation, utils::modifyList(control, list(n_draws = 1, warmup = 2)), options
  )$theta
  warmup <- control$iter_warmup %||% 500
  kept <- max(control$n_draws, control$iter_sampling)
  result <- rstan::sampling(
    the$stan_model,
    data = stan_values(likelihood$weights, post$prior, observation), pars = "theta",
    init = lapply(seq_len(control$n_chains), function(k) stan_start(starts[k, ], post$prior)),
    chains = control$n_chains, warmup = warmup, iter = warmup + kept * control$thin,
    thin = control$thin, refresh = control$refresh %||% 0, cores = options$threads,
    seed = draw_key()
  )
  draws <- rstan::extract(result, "theta", permuted = FALSE)
  if (!identical(dim(draws)[2], control$n_chains)) {
    abort("Stan could not run its chains. Use {.code sampler = \"nuts\"}.", "nsbi_sampling_error")
  }
  list(theta = matrix(draws, ncol = post$prior$dim), n_divergent = rstan::get_num_divergent(result))
}

#' A starting point, under the names that `stan_prior()` declares
#' @param theta Numeric vector.
#' @param prior A prior.
#' @noRd
stan_start <- function(theta, prior) {
  start <- c(
    list(theta = as.array(theta)),
    stats::setNames(as.list(theta), paste0("theta_", seq_along(theta)))
  )
  for (j in block_columns(prior)[block_families(prior) == "dirichlet"]) {
    start[[paste0("theta_", j[1])]] <- theta[j]
  }
  start
}
