#' A prior as parts of a Stan program
#' @param prior A prior.
#' @return A list of the lines for Stan's blocks `parameters`, `transformed` and `model`.
#' @noRd
stan_prior <- function(prior) {
  dim <- prior$dim
  families <- block_families(prior)
  unfit <- intersect(families, c(families_in_r, "categorical"))
  if (length(unfit) > 0) {
    abort(c(
      "Stan cannot sample this prior, which is {unfit}.",
      i = "Export the functions with {.code model = FALSE}, and write the prior in Stan."
    ))
  }
  if (prior$type == "normal") {
    return(list(
      parameters = sprintf("vector[%d] theta;", dim),
      model = "theta ~ normal(nsbi_prior_mean, nsbi_prior_sd);"
    ))
  }
  if (prior$type == "uniform") {
    # Older versions of Stan take no vector as a bound.
    return(list(
      parameters = sprintf("real<lower=nsbi_low[%d], upper=nsbi_high[%1$d]> theta_%1$d;", 1:dim),
      transformed = stan_assembly(as.list(1:dim))
    ))
  }

  columns <- block_columns(prior)
  parts <- Map(stan_block, prior$blocks, columns)
  list(
    parameters = unlist(lapply(parts, `[[`, "parameters")),
    transformed = stan_assembly(unlist(lapply(parts, `[[`, "declared"), recursive = FALSE)),
    model = unlist(lapply(parts, `[[`, "model"))
  )
}

#' The vectors that a normal or a uniform prior passes to Stan as data, or `NULL` for any other
#' @param prior A prior.
#' @noRd
stan_prior_data <- function(prior) {
  argument <- function(name) as.array(vapply(prior$blocks, function(block) block$args[[name]], 0))
  switch(prior$type,
    normal = list(nsbi_prior_mean = argument("mean"), nsbi_prior_sd = argument("sd")),
    uniform = list(nsbi_low = as.array(prior$lower), nsbi_high = as.array(prior$upper))
  )
}

#' The lines that gather `theta` from its declared parts, each named for its first column
#' @param parts List of integer vectors of columns.
#' @noRd
stan_assembly <- function(parts) {
  c(
    sprintf("vector[%d] theta;", length(unlist(parts))),
    vapply(
      parts,
      function(j) sprintf("theta[%s] = theta_%d;", paste(unique(range(j)), collapse = ":"), j[1]),
      ""
    )
  )
}

#' One block's declarations and density
#' @param block A block.
#' @param columns Integer vector.
#' @noRd
stan_block <- function(block, columns) {
  vector <- function(values) sprintf("[%s]", toString(stan_number(values)))
  slice <- sprintf("theta[%s]", paste(unique(range(columns)), collapse = ":"))
  if (block$family == "dirichlet") {
    if (!is.null(block$log_mass)) abort("Stan cannot sample a truncated Dirichlet prior.")
    return(list(
      declared = list(columns),
      parameters = sprintf("simplex[%d] theta_%d;", length(columns), columns[1]),
      model = sprintf("%s ~ dirichlet(%s');", slice, vector(block$args$alpha))
    ))
  }
  bounds <- vapply(seq_along(columns), function(k) {
    ends <- c(lower = block$lower[k], upper = block$upper[k])
    ends <- ends[is.finite(ends)]
    limits <- toString(paste0(names(ends), "=", stan_number(ends)))
    if (length(ends) > 0) paste0("<", limits, ">") else ""
  }, "")
  model <- switch(block$family,
    uniform = NULL,
    loguniform = sprintf("target += -log(%s);", slice),
    mvnormal = sprintf(
      "theta[%d:%d] ~ multi_normal(%s', [%s]);", columns[1], max(columns), vector(block$args$mean),
      toString(apply(block$args$cov / 2 + t(block$args$cov) / 2, 1, vector))
    ),
    sprintf(
      "%s ~ %s(%s);", slice, block$family, toString(stan_number(unlist(full_arguments(block))))
    )
  )
  list(
    declared = as.list(columns), parameters = sprintf("real%s theta_%d;", bounds, columns),
    model = model
  )
}
