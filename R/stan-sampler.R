#' Run Stan's chains. They start where our slice sampler's would, and so in the right modes.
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
  result <- without_mixing_warnings(rstan::sampling(
    the$stan_model,
    data = stan_values(likelihood$weights, post$prior, observation), pars = "theta",
    init = lapply(seq_len(control$n_chains), function(k) stan_start(starts[k, ], post$prior)),
    chains = control$n_chains, warmup = warmup, iter = warmup + kept * control$thin,
    thin = control$thin, refresh = control$refresh %||% 0, cores = options$threads,
    seed = draw_key()
  ))
  draws <- rstan::extract(result, "theta", permuted = FALSE)
  if (!identical(dim(draws)[2], control$n_chains)) {
    abort("Stan could not run its chains. Use {.code sampler = \"nuts\"}.", "nsbi_sampling_error")
  }
  list(theta = matrix(draws, ncol = post$prior$dim), n_divergent = rstan::get_num_divergent(result))
}

#' Evaluate code without rstan's warnings on R-hat and sample sizes
#'
#' It would judge each replica's short chains by themselves. `diagnose_chains()` judges them all.
#' @param code An expression.
#' @noRd
without_mixing_warnings <- function(code) {
  withCallingHandlers(code, warning = function(warning) {
    if (grepl("\\(ESS\\)|R-hat", conditionMessage(warning))) invokeRestart("muffleWarning")
  })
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
