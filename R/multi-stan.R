#' Export a multilevel model to Stan
#'
#' The program is the model that [sample()] draws from, for one `member` of the fit's likelihoods.
#' Its effects are non-centred, and its `log_lik` has a value for each trial, in the order of the
#' data. It runs on Stan 2.21 and later.
#'
#' Variables keep their names, with `_` for any character that Stan does not allow, and after a name
#' that Stan reserves. Each term's effects are a matrix such as `r_subject__drift`, whose rows are
#' in the order of the draws' columns. The names of a grouping's levels are not in the code.
#'
#' @param fit A [multilevel()] model of an [nle()] or [nre()] fit to trials, or its draws.
#' @param x_obs Not used: the model has its own data.
#' @inheritParams stan_code
#' @return `stan_code()` gives one string, and `stan_data()` the list of its data.
#' @examples
#' simulator <- function(mu) c(extra = rnorm(1, mu))
#' fit <- nle(prior_normal(c(mu = 0), 3), simulator, density_estimator = "linear_gaussian")
#' post <- multilevel(fit, sleep, mu ~ group + (1 | ID))
#' cat(stan_code(post))
#' str(stan_data(post))
#' @export
stan_code.nsbi_multilevel <- function(fit, name = "nsbi_log_lik", model = TRUE, # nolint
                                      member = NULL) {
  post <- model_of(fit)
  if (!ensure_flag(model)) {
    return(stan_code(post$fit, name, FALSE, member))
  }
  functions <- stan_definitions_of(post$fit, name, member)
  population <- stan_population(post)
  cells <- stan_cells(post, population$names, name)
  sizes <- lengths(lapply(post$parts, `[[`, "coefs"))
  loop <- function(lines) {
    c(
      "int nsbi_first = 1;", cells, "for (nsbi_c in 1:nsbi_cells) {",
      sprintf("  int nsbi_size = %s_whole(nsbi_sizes[nsbi_c]);", name), paste0("  ", lines),
      "  nsbi_first += nsbi_size;", "}"
    )
  }
  lines <- c(
    "functions {", functions, stan_helpers(paste0(name, "_whole("), name), "}",
    stan_section("data", c(
      "int<lower=1> N;", sprintf("matrix[N, %d] x; // cell after cell", post$fit$dim_x),
      "vector[N] nsbi_rows; // where each was in the data", "int<lower=1> nsbi_nw;",
      "vector[nsbi_nw] nsbi_w;",
      "int<lower=1> nsbi_cells; // sets of rows with the same predictors",
      "vector[nsbi_cells] nsbi_sizes;",
      sprintf("matrix[nsbi_cells, %d] nsbi_offsets;", post$fit$dim_theta),
      sprintf("matrix[nsbi_cells, %d] nsbi_columns_%d;", sizes, seq_along(sizes))[sizes > 0],
      sprintf("vector[nsbi_cells] nsbi_level_%d;", which(are_varying(post$parts)))
    )),
    stan_section("parameters", population$parameters),
    stan_section("transformed parameters", population$transformed),
    stan_section("model", c(loop(sprintf(
      "target += %s_sum_lpdf(block(x, nsbi_first, 1, nsbi_size, %d) | nsbi_at[nsbi_c]', nsbi_w);",
      name, post$fit$dim_x
    )), population$model)),
    stan_section("generated quantities", c("vector[N] log_lik;", stan_section("", loop(c(
      "for (nsbi_n in nsbi_first:(nsbi_first + nsbi_size - 1))",
      sprintf("  log_lik[%s_whole(nsbi_rows[nsbi_n])] =", name),
      sprintf("    %s_lpdf(x[nsbi_n]' | nsbi_at[nsbi_c]', nsbi_w);", name)
    )))))
  )
  paste0(lines, "\n", collapse = "")
}

#' @rdname stan_code.nsbi_multilevel
#' @export
stan_data.nsbi_multilevel <- function(fit, x_obs = NULL, member = NULL) { # nolint
  post <- model_of(fit)
  if (!is.null(x_obs)) abort("A multilevel model has its own data, so it takes no {.arg x_obs}.")
  weights <- stan_likelihood(member_of(ensure_exported(post$fit), member))$weights
  layout <- post$layout
  rows <- order(layout$cell)
  named <- function(field, kept) {
    values <- lapply(layout$parts, function(own) as.array(own[[field]]))
    stats::setNames(values, sprintf("nsbi_%s_%d", field, seq_along(values)))[kept]
  }
  c(
    stan_values(weights, list(type = "none"), post$x[rows, , drop = FALSE]),
    list(
      nsbi_rows = as.array(rows), nsbi_cells = max(layout$cell),
      nsbi_sizes = as.array(tabulate(layout$cell)), nsbi_offsets = cell_offsets(post)
    ),
    named("columns", lengths(lapply(post$parts, `[[`, "coefs")) > 0),
    named("level", are_varying(post$parts))
  )
}

#' The variables of a multilevel model in Stan
#' @param post A multilevel posterior.
#' @return A list of the lines of Stan's `parameters`, `transformed` and `model`, and of the `names`
#'   that Stan has for the population's variables and for each varying part.
#' @noRd
stan_population <- function(post) {
  varying <- which(are_varying(post$parts))
  labels <- vapply(post$parts[varying], function(part) sub("\\[.*", "", part$variables[1]), "")
  keys <- c(population_names(post), paste("part", varying))
  names <- stats::setNames(stan_names(c(population_names(post), labels)), keys)
  widths <- lengths(lapply(post$parts[varying], `[[`, "coefs"))
  sds <- Map(function(prior, width) prior$param_names[seq_len(width)], post$priors$spreads, widths)
  scalars <- c(post$priors$fixed$param_names, unlist(sds))
  blocks <- do.call(c, c(
    list(post$priors$fixed$blocks),
    Map(function(prior, width) prior$blocks[seq_len(width)], post$priors$spreads, widths)
  ))
  own <- lapply(stan_prior(new_prior("independent", list(), blocks)), function(lines) {
    gsub("theta", "nsbi_population", lines, fixed = TRUE)
  })
  terms <- Map(stan_term, post$parts[varying], varying, post$priors$spreads, list(names))
  lines <- function(field) unlist(lapply(terms, `[[`, field))
  # Older versions of Stan take declarations only before statements.
  list(
    names = names, parameters = c(own$parameters, lines("parameters")),
    transformed = c(
      own$transformed[1], sprintf("real %s;", names[scalars]), lines("declared"),
      own$transformed[-1], sprintf("%s = nsbi_population[%d];", names[scalars], seq_along(scalars)),
      lines("assigned")
    ),
    model = c(own$model, lines("model"))
  )
}

#' The lines of one part with a grouping
#' @param part A part.
#' @param k Integer: its number.
#' @param prior The prior of its sds and correlations.
#' @param names Named character vector from `stan_population()`.
#' @noRd
stan_term <- function(part, k, prior, names) {
  width <- length(part$coefs)
  own <- seq_len(width)
  shape <- sprintf("matrix[%d, %d]", length(part$levels), width)
  effects <- names[[paste("part", k)]]
  cors <- names[prior$param_names[-own]]
  pairs <- which(lower.tri(diag(width)), arr.ind = TRUE)
  root <- if (width > 1) sprintf("nsbi_L_%d", k) else "[[1.0]]"
  densities <- Map(function(block, name) {
    lines <- stan_prior(new_prior("independent", list(), list(block)))
    list(
      declared = sub("theta_1", name, lines$parameters, fixed = TRUE),
      model = sub("theta[1]", name, lines$model, fixed = TRUE)
    )
  }, prior$blocks[-own], cors)
  list(
    parameters = c(
      sprintf("%s nsbi_z_%d;", shape, k),
      if (width > 1) sprintf("cholesky_factor_corr[%d] %s;", width, root)
    ),
    declared = c(unlist(lapply(densities, `[[`, "declared")), sprintf("%s %s;", shape, effects)),
    assigned = c(
      sprintf("%s = dot_product(%s[%d], %2$s[%d]);", cors, root, pairs[, 1], pairs[, 2]),
      sprintf(
        "%s = nsbi_z_%d * diag_pre_multiply([%s]', %s)';", effects, k,
        toString(names[prior$param_names[own]]), root
      )
    ),
    model = c(
      sprintf("to_vector(nsbi_z_%d) ~ normal(0, 1);", k),
      if (width > 1) sprintf("%s ~ lkj_corr_cholesky(1);", root),
      unlist(lapply(densities, `[[`, "model"))
    )
  )
}

#' The statements that give each cell's parameters, as the rows of `nsbi_at`
#' @inheritParams stan_population
#' @inheritParams stan_term
#' @inheritParams stan_code
#' @noRd
stan_cells <- function(post, names, name) {
  sums <- Map(function(part, k) {
    coefficients <- if (is.null(part$group)) {
      sprintf("[%s]", toString(names[part$variables]))
    } else {
      sprintf("%s[%s_whole(nsbi_level_%d[nsbi_c])]", names[[paste("part", k)]], name, k)
    }
    if (length(part$coefs) > 0) {
      sprintf(
        "nsbi_at[nsbi_c, %d] += dot_product(nsbi_columns_%d[nsbi_c], %s);", part$parameter, k,
        coefficients
      )
    }
  }, post$parts, seq_along(post$parts))
  linked <- Map(function(link, j) {
    at <- sprintf("nsbi_at[nsbi_c, %d]", j)
    number <- function(side) paste0("(", stan_number(link[[side]]), ")")
    value <- stan_held(link, by_ends(
      link, at, sprintf("%s + exp(%s)", number("lower"), at),
      sprintf("%s - exp(-%s)", number("upper"), at),
      sprintf("%s + %s * inv_logit(%s)", number("lower"), stan_number(link$upper - link$lower), at)
    ))
    if (value != at) sprintf("%s = %s;", at, value)
  }, post$links, seq_along(post$links))
  c(
    sprintf("matrix[nsbi_cells, %d] nsbi_at = nsbi_offsets;", length(post$links)),
    stan_section("for (nsbi_c in 1:nsbi_cells)", unlist(c(sums, linked)))
  )
}

#' A Stan expression, held within the range that a link's likelihood is trusted on
#' @param link A link.
#' @param value String.
#' @noRd
stan_held <- function(link, value) {
  if (is.finite(link$least)) value <- sprintf("fmax(%s, %s)", value, stan_number(link$least))
  if (is.finite(link$most)) value <- sprintf("fmin(%s, %s)", value, stan_number(link$most))
  value
}
