# The models and the jobs of sweep.R. sweep_sbi.py has sbi's side of each job, under the same name.

# `d` parameters, `p` outputs, `n` simulations, `m` draws and `k` observations. A likelihood is of
# the first `q` outputs, and a bounded prior is uniform where the others are normal.
sizes <- list(
  small = list(d = 1, p = 1, q = 1, n = 200, m = 1, k = 1, is_bounded = FALSE),
  medium = list(d = 8, p = 25, q = 25, n = 3000, m = 1000, k = 30, is_bounded = FALSE),
  wide = list(d = 50, p = 1000, q = 200, n = 2000, m = 1e5, k = 1, is_bounded = FALSE),
  long = list(d = 3, p = 5, q = 5, n = 1e6, m = 1e6, k = 1e4, is_bounded = TRUE)
)

# What jobs start from. Each is made when it is first needed, and is not timed.
fixtures <- alist(
  prior = if (is_bounded) prior_uniform(rep(-2, d), 2) else prior_normal(rep(0, d)),
  mixing = matrix(sin(seq_len(d * p)^2), d) / sqrt(d),
  simulator = vectorized(function(theta) {
    signal <- theta %*% mixing
    signal + sin(2 * signal) + 0.5 * rnorm(length(signal))
  }),
  # These do next to nothing, so that the time is the package's own.
  copied = rep_len(seq_len(d), p),
  copy_rows = function(theta) theta[, copied, drop = FALSE],
  copy_row = function(theta) theta[copied],
  runs = simulate_for_sbi(simulator, prior, n, seed = 1),
  narrow_runs = list(theta = runs$theta, x = runs$x[, 1:q, drop = FALSE]),
  few = lapply(runs[c("theta", "x")], head, 3000),
  few_narrow = lapply(narrow_runs, head, 3000),
  new_runs = simulate_for_sbi(simulator, prior, 1000, seed = 2),
  trials = simulator(runs$theta[rep(1, k), , drop = FALSE]),
  narrow_trials = trials[, 1:q, drop = FALSE],
  x_obs = trials[1, ],
  sequences = matrix(rnorm(100 * nrow(few$x), few$theta[, 1]), ncol = 100),
  points = sample_prior(prior, m),
  some_points = sample_prior(prior, min(m, 100)),
  # As wide as sbi's default networks.
  units = c(50, 50),
  fit = npe(prior, simulations = few, hidden = units, max_epochs = 10),
  field = npe(prior, NULL, 0, list(), few$theta, few$x, "flow_matching", hidden = units,
              max_epochs = 10),
  likelihood = nle(prior, simulations = few_narrow, hidden = units, max_epochs = 10),
  ratio = nre(prior, simulations = few, hidden = 50, max_epochs = 10),
  post = posterior(fit, x_obs),
  draws = sample(post, max(m, 1000)),
  two_samples = lapply(c(0, 0.2), `+`, sample_prior(prior, min(n, 2000))),
  ranks = sbc(fit, simulations = new_runs, n_sbc = 200, n_posterior_samples = 100),
  coverage = tarp(fit, simulations = new_runs, n_tarp = 200, n_posterior_samples = 100),
  predictions = new_runs$x[, seq_len(min(p, 25)), drop = FALSE],
  failures = list(theta = runs$theta, x = ifelse(runs$theta[, 1] > 1, NA, 0)),
  file = tempfile(),
  folder = {
    folder <- tempfile()
    simulate_for_sbi(simulator, prior, n, checkpoint = folder)
    folder
  }
)

#' The fixtures of one size
#' @param size List from `sizes`.
new_model <- function(size) {
  model <- list2env(size, parent = globalenv())
  for (name in names(fixtures)) {
    do.call(delayedAssign, list(name, fixtures[[name]], model, model))
  }
  model
}

#' A job
#' @param code An expression in the fixtures.
#' @param sizes Character vector: the names of the sizes at which it runs.
job <- function(code, sizes = c("small", "medium", "wide", "long")) {
  list(code = substitute(code), sizes = sizes)
}
short <- c("small", "medium", "wide")
narrow <- c("small", "medium")
ends <- c("small", "wide")

jobs <- list(
  `Make a prior` = job(prior_uniform(rep(-2, d), 2), ends),
  `Make each other prior` = job(sizes = ends, {
    one <- rep(1, d)
    prior_independent(
      prior_normal(one), prior_lognormal(one), prior_loguniform(one, 2), prior_exponential(one),
      prior_gamma(one), prior_beta(one, 2), prior_student_t(one), prior_cauchy(one),
      prior_half_normal(one), prior_half_cauchy(one), prior_mvnormal(one, diag(d)),
      prior_dirichlet(c(1, one)), prior_categorical(0:d), prior_truncated(prior, 0),
      prior_custom(prior$sample, prior$log_prob, d)
    )
  }),
  `Make and run each task` = job(sizes = ends, {
    tasks <- list(task_gaussian_linear(d), task_two_moons(), task_slcp(), task_sir())
    for (task in tasks) task$simulator(sample_prior(task$prior, 1))
  }),
  `Draw from a prior` = job(sample_prior(prior, m)),
  `Density of a prior` = job(log_prob(prior, points)),
  `Support of a prior` = job(within_support(prior, points)),
  `Simulate, vectorised` = job(simulate_for_sbi(vectorized(copy_rows), prior, n)),
  `Simulate, call by call` = job(simulate_for_sbi(copy_row, prior, min(n, 1e5))),
  `Read a checkpoint` = job(read_checkpoint(folder)),
  `Recover after a stop` = job(list(last_simulations(), last_fit()), "small"),
  `engine_info()` = job(engine_info(), "small"),

  `npe(), defaults` = job(npe(prior, simulations = runs), short),
  `nle(), defaults` = job(nle(prior, simulations = runs), narrow),
  `nre(), defaults` = job(nre(prior, simulations = runs), narrow),
  `npe(), 2 epochs` = job(npe(prior, simulations = runs, hidden = units, max_epochs = 2)),
  `nle(), 2 epochs` = job(nle(prior, simulations = narrow_runs, hidden = units, max_epochs = 2)),
  `nre(), 2 epochs` = job(nre(prior, simulations = runs, hidden = 50, max_epochs = 2)),
  `nje(), 2 epochs` = job(nje(prior, simulations = narrow_runs, hidden = units, max_epochs = 2)),
  `Flow matching, 2 epochs` = job(sizes = short, npe(
    prior, simulations = runs, density_estimator = "flow_matching", hidden = units, max_epochs = 2
  )),
  `Linear Gaussian fit` = job(npe(prior, simulations = runs, density_estimator = "linear")),
  `Continue for 2 epochs` = job(continue_training(fit, max_epochs = 2), short),
  `Embedding, 2 epochs` = job(sizes = short, npe(
    prior, simulations = runs, embedding_net = embedding_mlp(), hidden = units, max_epochs = 2
  )),
  `Sets and series, 2 epochs each` = job(sizes = narrow, {
    for (network in list(embedding_deepset(), embedding_cnn(), embedding_gru())) {
      npe(prior, theta = few$theta, x = sequences, embedding_net = network, max_epochs = 2)
    }
  }),
  `Self-consistency, 2 epochs` = job(sizes = narrow, {
    term <- self_consistency(head(new_runs$x, 32), likelihood)
    npe(prior, simulations = runs, consistency = term, max_epochs = 2)
  }),
  `npe_sequential(), 2 rounds of 10 epochs` = job(
    npe_sequential(prior, simulator, x_obs, 2, n, hidden = units, max_epochs = 10), narrow
  ),
  `nle_sequential(), the same` = job(
    nle_sequential(prior, simulator, x_obs, 2, n, hidden = units, max_epochs = 10), narrow
  ),
  `nre_sequential(), the same` = job(
    nre_sequential(prior, simulator, x_obs, 2, n, hidden = 50, max_epochs = 10), narrow
  ),
  `Save and load a fit` = job(sizes = short, {
    load_npe(save_npe(fit, file))
    load_nle(save_nle(likelihood, file))
    load_nre(save_nre(ratio, file))
  }),

  `Make a posterior` = job(posterior(fit, x_obs), short),
  Draw = job(sample(post, m)),
  `Draw at a new observation` = job(sample_posterior(post, 1, x_obs), short),
  `Draw by flow matching` = job(sample(posterior(field, x_obs), min(m, 1e4))),
  `100 draws for each observation` = job(sample_batch(fit, trials, 100)),
  Density = job(log_prob(post, points)),
  Mode = job(map_estimate(post), short),
  `Summarise draws` = job(summary(draws)),
  `Posterior predictive` = job(posterior_predictive(post, vectorized(copy_rows), min(m, n))),
  `Likelihood of up to 100 points` = job(log_lik(likelihood, some_points, narrow_trials)),
  `The same, as a function` = job(likelihood_fn(likelihood, narrow_trials)(some_points)),
  `Ratio of up to 100 points` = job(log_ratio(ratio, some_points, trials)),
  `1,000 draws by MCMC, likelihood` = job(sample(posterior(likelihood, narrow_trials), 1000)),
  `1,000 draws by MCMC, ratio` = job(sample(posterior(ratio, trials), 1000), short),
  `1,000 draws by NUTS` = job(sample(posterior(likelihood, narrow_trials, "nuts"), 1000), short),
  `Stan code and data` = job(sizes = short, list(
    stan_code(likelihood), write_stan_model(likelihood, file), stan_data(likelihood, narrow_trials)
  )),

  `sbc()` = job(sbc(fit, simulations = new_runs, n_sbc = 200), short),
  `tarp()` = job(tarp(fit, simulations = new_runs, n_tarp = 200), short),
  `lc2st()` = job(lc2st(fit, NULL, x_obs, simulations = new_runs), short),
  `misspecification_test()` = job(misspecification_test(fit, NULL, x_obs, simulations = runs)),
  `diagnose()` = job(diagnose(fit, simulator, x_obs), short),
  `expected_coverage()` = job(expected_coverage(ranks), short),
  `c2st()` = job(c2st(two_samples[[1]], two_samples[[2]], max_epochs = 5), short),

  `pairplot()` = job(pairplot(draws[, seq_len(min(d, 8)), drop = FALSE]), c(narrow, "long")),
  `plot_sbc()` = job(plot_sbc(ranks, NULL), short),
  `plot_tarp()` = job(plot_tarp(coverage), "small"),
  `plot_coverage()` = job(plot_coverage(ranks), short),
  `plot_recovery()` = job(plot_recovery(ranks), short),
  `plot_failures()` = job(plot_failures(failures)),
  `plot_posterior_predictive()` = job(
    plot_posterior_predictive(predictions, predictions[1, ]), narrow
  )
)
