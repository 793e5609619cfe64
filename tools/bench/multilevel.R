# multilevel() against the exact posteriors of the same models, and its speed against their Stan
# export. It needs lme4 for its data, brms, and CMDSTAN set to a CmdStan folder. Fits and compiled
# programs are kept in build/multilevel, so delete that folder after a change to training.
#
#   Rscript tools/bench/multilevel.R [pattern of cases]
library(neuralsbi, warn.conflicts = FALSE)
ddm <- source("tools/bench/drift_diffusion_model.R")$value

options(neuralsbi.threads = 2, width = 120)
folder <- file.path(getwd(), "build", "multilevel")
dir.create(folder, showWarnings = FALSE, recursive = TRUE)

#' The value of some code, which is run only if it has not been saved
#' @param name String.
#' @param code An expression.
kept <- function(name, code) {
  path <- file.path(folder, paste0(name, ".rds"))
  if (!file.exists(path)) {
    cat(sprintf("  made %s in %.0f s\n", name, system.time(saveRDS(code, path))[["elapsed"]]))
  }
  readRDS(path)
}

#' Run two chains of CmdStan side by side
#' @param code String.
#' @param data List.
#' @param start Named list of starting values.
#' @param warmup,n Integers, for each chain.
#' @param nuts String: further settings.
#' @return An array of draws, with the attribute `seconds`, which leaves out compiling.
run_stan <- function(code, data, start, warmup = 500, n = 2000, nuts = "") {
  program <- file.path(folder, paste0("m", rlang::hash(code)))
  if (!file.exists(program)) {
    writeLines(code, paste0(program, ".stan"))
    stopifnot(system2("make", c("-s -C", Sys.getenv("CMDSTAN"), program), stdout = FALSE) == 0)
  }
  files <- paste0(program, c("-data.json", "-start.json", "-1.csv", "-2.csv"))
  Map(jsonlite::write_json, list(data, start), files[1:2], auto_unbox = TRUE, digits = I(17))
  chains <- sprintf(
    "%s sample num_warmup=%d num_samples=%d algorithm=hmc engine=nuts %s %s", program, warmup, n,
    nuts,
    sprintf(
      "random seed=1 id=%d data file=%s init=%s output file=%s", 1:2, files[1], files[2], files[3:4]
    )
  )
  command <- paste(paste(chains, ">/dev/null 2>&1 &", collapse = " "), "wait")
  seconds <- system.time(system(command))[["elapsed"]]
  draws <- lapply(files[3:4], function(file) as.matrix(read.csv(file, comment.char = "#")))
  structure(aperm(simplify2array(draws), c(1, 3, 2)), seconds = seconds)
}

#' A model's Stan program with no pointwise log-likelihoods, and perhaps an exact likelihood
#' @param post A multilevel model.
#' @param exact String or `NULL`: the log-density of row `n` of `x`, given `theta`.
program_of <- function(post, exact = NULL) {
  code <- sub("generated quantities.*", "", stan_code(post, "f"))
  if (is.null(exact)) {
    return(code)
  }
  own <- paste(
    "real exact_lpdf(matrix x, vector theta, vector w) { real total = 0;",
    "for (n in 1:rows(x)) total +=", exact, "; return total; }"
  )
  code <- sub("functions {", paste("functions {", own), code, fixed = TRUE)
  sub("+= f_sum_lpdf", "+= exact_lpdf", code, fixed = TRUE)
}

#' Stan's starting values: the means of the fixed values and sds, and no group effects
#' @param draws Draws of a multilevel model.
#' @param post That model.
start_at <- function(draws, post) {
  means <- coef(draws)[!grepl("^(r|cor)_", colnames(draws))]
  varying <- which(lengths(lapply(post$parts, `[[`, "group")) > 0)
  effects <- lapply(post$parts[varying], function(part) array(0, dim(part$variables)))
  c(
    setNames(as.list(means), paste0("nsbi_population_", seq_along(means))),
    setNames(effects, paste0("nsbi_z_", varying))
  )
}

#' Draw from a model, and say how long that took
#' @param post A multilevel model.
#' @param n Integer.
timed_draws <- function(post, n = 4000) {
  seconds <- system.time(draws <- sample(post, n, seed = 1))[["elapsed"]]
  mixing <- attr(draws, "diagnostics")
  cat(sprintf(
    "  %d draws in %.1f s: least ESS %.0f, R-hat up to %.3f, %d divergent, %d gradients\n", n,
    seconds, min(mixing$ess_bulk), max(mixing$rhat), attr(mixing, "n_divergent"),
    attr(mixing, "n_evals")
  ))
  structure(draws, seconds = seconds)
}

#' Print the errors of some draws
#' @param draws Draws of a multilevel model.
#' @param means,sds Named numbers: the exact ones of the population's variables.
compare <- function(draws, means, sds) {
  own <- draws[, names(means)]
  print(round(cbind(
    exact = means, `error in sds` = (colMeans(own) - means) / sds,
    `sd / exact` = apply(own, 2, sd) / sds
  ), 2))
}

#' The same against exact draws
#' @param stan Array from `run_stan()`, of the population's variables.
#' @inheritParams compare
compare_with_draws <- function(draws, stan) {
  cat(sprintf("  exact: least ESS %.0f\n", min(apply(stan, 3, posterior::ess_bulk))))
  compare(draws, apply(stan, 3, mean), apply(stan, 3, sd))
}

#' The same against the export, with an exact likelihood in place of the learned one
#' @inheritParams program_of
compare_with_stan <- function(post, exact) {
  draws <- timed_draws(post)
  data <- replace(stan_data(post), c("nsbi_nw", "nsbi_w"), list(2, c(0, 0)))
  stan <- kept(
    rlang::hash(list(exact, data)), run_stan(program_of(post, exact), data, start_at(draws, post))
  )
  compare_with_draws(draws, stan[, , colnames(draws)[!startsWith(colnames(draws), "r_")]])
}

#' The means and sds of the columns of a grid
#' @param grid Data frame.
#' @param log_density Numeric vector.
grid_moments <- function(grid, log_density) {
  moments <- cov.wt(grid, exp(log_density - max(log_density)), method = "ML")
  list(means = moments$center, sds = sqrt(diag(moments$cov)))
}

eight_schools <- function() {
  schools <- data.frame(
    school = LETTERS[1:8], y = c(28, 8, -3, 7, -1, 1, 18, 12), se = c(15, 10, 16, 11, 9, 11, 10, 18)
  )
  fit <- kept("schools", nle(
    prior_normal(c(theta = 0), 20), function(theta, se) c(y = rnorm(1, theta, se)), 5e4,
    covariates = prior_uniform(c(se = 8), 20), seed = 1
  ))
  priors <- list(
    b_theta_Intercept = prior_normal(0, 5), sd_school__theta_Intercept = prior_half_cauchy(5)
  )
  draws <- timed_draws(multilevel(fit, schools, theta ~ 1 + (1 | school), priors))
  grid <- setNames(expand.grid(seq(-20, 30, 0.1), seq(0.025, 80, 0.05)), names(priors))
  terms <- mapply(
    function(y, se) dnorm(y, grid[[1]], sqrt(se^2 + grid[[2]]^2), TRUE), schools$y, schools$se
  )
  exact <- grid_moments(
    grid, rowSums(terms) + dnorm(grid[[1]], 0, 5, TRUE) + dcauchy(grid[[2]], 0, 5, TRUE)
  )
  compare(draws, exact$means, exact$sds)
}

#' A likelihood of one reaction time
#' @param name String: that of its file.
#' @param ... Further arguments for `nle()`.
sleep_fit <- function(name, ...) {
  prior <- prior_independent(mu = prior_normal(300, 80), sigma = prior_lognormal(log(30), 0.5))
  simulator <- vectorized(function(theta) {
    cbind(Reaction = rnorm(nrow(theta), theta[, 1], theta[, 2]))
  })
  kept(name, nle(prior, simulator, 3e5, ..., seed = 1))
}

small_sleep_fit <- function() {
  sleep_fit("sleep-small", density_estimator = "mdn", n_components = 2, hidden = 8)
}

sleepstudy <- function() {
  for (fit in list(sleep_fit("sleep"), small_sleep_fit())) {
    post <- multilevel(fit, lme4::sleepstudy, mu ~ Days + (Days | Subject))
    compare_with_stan(post, "normal_lpdf(x[n, 1] | theta[1], theta[2])")
  }
}

# One compartment, with absorption at the rate `ka` and elimination at `ke`. Each subject keeps 4 to
# 9 of their samples.
theoph <- function() {
  prior <- prior_lognormal(
    log(c(ka = 1.5, ke = 0.085, volume = 0.47, sigma = 0.15)), c(0.8, 0.4, 0.3, 0.4)
  )
  simulator <- vectorized(function(theta, Time, Dose) { # nolint: object_name_linter.
    ka <- theta[, "ka"]
    ke <- theta[, "ke"]
    level <- Dose / theta[, "volume"] * ka / (ka - ke) * (exp(-ke * Time) - exp(-ka * Time))
    cbind(conc = rlnorm(nrow(theta), log(level), theta[, "sigma"]))
  })
  set.seed(1)
  samples <- subset(as.data.frame(Theoph), Time > 0) # nolint: object_usage_linter.
  samples <- do.call(rbind, lapply(split(samples, samples$Subject), function(own) {
    own[sort(sample.int(nrow(own), 3 + sample.int(6, 1))), ]
  }))
  fit <- kept(
    "theoph", nle(prior, simulator, 3e5, covariates = samples[c("Time", "Dose")], seed = 1)
  )
  formulas <- list(ka ~ 1 + (1 | Subject), ke ~ 1 + (1 | Subject), volume ~ 1 + (1 | Subject))
  compare_with_stan(multilevel(fit, samples, formulas), "lognormal_lpdf(x[n, 1] | log(x[n, 3] /
    theta[3] * theta[1] / (theta[1] - theta[2]) *
    (exp(-theta[2] * x[n, 2]) - exp(-theta[1] * x[n, 2]))), theta[4])")
}

#' Twenty AR(1) series of 50 steps, against quadrature
#' @param method String: `"npe"` or `"nre"`.
#' @return A function of no arguments.
series <- function(method) {
  simulator <- function(phi) cbind(y = c(stats::filter(rnorm(50), phi, "recursive")))
  function() {
    fit <- kept(paste0("series-", method), match.fun(method)(
      prior_uniform(c(phi = -1), 1), simulator, 5e4, embedding_net = embedding_cnn(), seed = 1
    ))
    set.seed(1)
    sets <- lapply(2 * plogis(rnorm(20, 1, 0.6)) - 1, simulator)
    post <- multilevel(fit, data.frame(subject = 1:20), phi ~ 1 + (1 | subject), x_obs = sets)
    linked <- seq(-8, 10, 0.01)
    likelihoods <- vapply(sets, function(y) {
      squares <- colSums((c(y) - outer(c(0, y[-50]), 2 * plogis(linked) - 1))^2)
      exp((min(squares) - squares) / 2)
    }, linked)
    grid <- expand.grid(
      b_phi_Intercept = seq(0, 2.2, 0.02), sd_subject__phi_Intercept = seq(0.02, 1.8, 0.02)
    )
    weights <- dnorm(outer(grid[[1]], linked, `-`), 0, grid[[2]])
    log_prior <- log_prob(post$priors$fixed, grid[1]) + log_prob(post$priors$spreads[[1]], grid[2])
    exact <- grid_moments(grid, rowSums(log(weights %*% likelihoods)) + log_prior)
    compare(timed_draws(post), exact$means, exact$sds)
  }
}

#' A drift-diffusion study of 200 trials a subject in two conditions, in which all parameters vary
#' @param n_subjects,seed Integers.
ddm_study <- function(n_subjects, seed = 1) {
  fit <- kept("ddm", nle(ddm$prior, ddm$simulator, 1e6, seed = 1))
  set.seed(seed)
  data <- expand.grid(condition = rep(0:1, 100), subject = seq_len(n_subjects))
  varying <- function(mean, sd) rnorm(n_subjects, mean, sd)[data$subject]
  linked <- cbind(
    drift = varying(0.4, 0.4) + varying(0.5, 0.2) * data$condition, gap = varying(0.2, 0.4),
    start = varying(0, 0.3), delay = varying(-0.8, 0.4)
  )
  theta <- t(ddm$prior$lower + (ddm$prior$upper - ddm$prior$lower) * t(plogis(linked)))
  multilevel(fit, cbind(data, ddm$simulator(theta)), list(
    drift ~ condition + (1 + condition | subject), gap ~ 1 + (1 | subject),
    start ~ 1 + (1 | subject), delay ~ 1 + (1 | subject)
  ))
}

# With so many trials Stan is far quicker with centred effects than with the export's.
wiener_program <- "
data { int N; matrix[N, 2] x; array[N] int subject; vector[N] condition; vector[5] scale; }
parameters {
  vector[5] b;
  vector<lower=0>[5] tau;
  real<lower=-1, upper=1> rho;
  matrix[30, 5] own;
}
model {
  vector[30] gap = 0.5 + 1.5 * inv_logit(own[:, 3]);
  vector[30] start = 0.3 + 0.4 * inv_logit(own[:, 4]);
  vector[30] delay = 0.2 + 0.6 * inv_logit(own[:, 5]);
  b ~ normal(0, scale);
  tau ~ normal(0, scale);
  for (k in {1, 3, 4, 5}) own[:, k] ~ normal(b[k], tau[k]);
  own[:, 2] ~ normal(b[2] + rho * tau[2] / tau[1] * (own[:, 1] - b[1]), tau[2] * sqrt(1 - rho^2));
  for (n in 1:N) {
    int s = subject[n];
    real drift = 4 * inv_logit(own[s, 1] + own[s, 2] * condition[n]) - 2;
    if (x[n, 1] == 1) x[n, 2] ~ wiener(gap[s], delay[s], start[s], drift);
    else x[n, 2] ~ wiener(gap[s], delay[s], 1 - start[s], -drift);
  }
}"

ddm_accuracy <- function() {
  post <- ddm_study(30)
  draws <- timed_draws(post, 2000)
  means <- coef(draws)
  own <- matrix(means[-(1:11)], 30) + rep(means[1:5], each = 30)
  own[, 5] <- own[, 5] - 0.2
  scales <- vapply(post$priors$fixed$blocks, function(block) block$args$sd, 0)
  data <- c(post$data[c("subject", "condition")], list(N = 6000, x = post$x, scale = scales))
  start <- list(b = means[1:5], tau = means[c(6, 7, 9:11)], rho = 0, own = own)
  stan <- kept("wiener", run_stan(wiener_program, data, start, 150, 600, "max_depth=6"))
  stan <- stan[, , c(paste0("b.", 1:5), "tau.1", "tau.2", "rho", paste0("tau.", 3:5))]
  dimnames(stan)[[3]] <- colnames(draws)[1:11]
  compare_with_draws(draws, stan)
}

# A whole run of the export would take hours. So this times its gradient, and gives Stan the benefit
# of every doubt: no warm-up, and one effective draw from every seven gradients.
ddm_speed <- function() {
  post <- ddm_study(30)
  draws <- timed_draws(post, 2000)
  own <- min(attr(draws, "diagnostics")$ess_bulk) / attr(draws, "seconds")
  nuts <- "max_depth=5 stepsize=0.001 adapt engaged=0"
  stan <- run_stan(program_of(post), stan_data(post), start_at(draws, post), 0, 8, nuts)
  gradients <- sum(stan[, , "n_leapfrog__"]) / attr(stan, "seconds")
  cat(sprintf(
    "  %.0f effective draws a second. Stan: %.0f gradients a second, so at most %.1f. Ratio %.0f\n",
    own, gradients, gradients / 7, own / (gradients / 7)
  ))
}

ddm_hundred <- function() invisible(timed_draws(ddm_study(100), 1400))

# With one likelihood, so that the threads share the subjects. It takes about twenty minutes.
ddm_scaling <- function() {
  for (n_subjects in c(100, 1000)) {
    post <- ddm_study(n_subjects)
    post$fit["replicas"] <- list(NULL)
    post$control$n_chains <- 2
    invisible(gc())
    writeLines("5", "/proc/self/clear_refs") # resets the peak, on Linux
    timed_draws(post, 800)
    cat(
      " ", n_subjects, "subjects,", grep("VmHWM", readLines("/proc/self/status"), value = TRUE),
      "\n"
    )
  }
}

brms_sleepstudy <- function() {
  fit <- small_sleep_fit()
  fit["replicas"] <- list(NULL)
  draws <- timed_draws(multilevel(fit, lme4::sleepstudy, mu ~ Days + (Days | Subject), list(
    b_mu_Intercept = prior_normal(300, 80), b_mu_Days = prior_normal(0, 20),
    sd_Subject__mu_Intercept = prior_half_normal(50), sd_Subject__mu_Days = prior_half_normal(50)
  )))
  # Debian's BH package holds no headers, because the system has them.
  if (!nzchar(system.file("include", package = "BH"))) {
    rstan::rstan_options(boost_lib = "/usr/include")
  }
  family <- brms_family(fit)
  priors <- brms::set_prior(
    c("normal(300, 80)", "normal(0, 20)", "normal(0, 50)", "lognormal(log(30), 0.5)"),
    c("b", "b", "sd", "sigma"), c("Intercept", "Days", "", "")
  )
  result <- brms::brm(
    Reaction ~ 0 + Intercept + Days + (Days | Subject), lme4::sleepstudy, family, priors,
    stanvars = family$stanvars, chains = 2, cores = 2, iter = 500, warmup = 150, refresh = 0,
    seed = 1,
    init = function() list(b = c(250, 10), sigma = 30, sd_1 = c(25, 6))
  )
  stan <- as.matrix(result)[, 1:6]
  own <- c(1, 2, 4, 5, 6, 3)
  compare(draws, setNames(colMeans(stan), colnames(draws)[own]), apply(stan, 2, sd))
  print(
    suppressWarnings(
      rbind(brms = loo::loo(result)$estimates[1, ], own = loo::loo(draws)$estimates[1, ])
    )
  )
}

cases <- list(
  eight_schools = eight_schools, sleepstudy = sleepstudy, theoph = theoph,
  series_npe = series("npe"), series_nre = series("nre"), ddm_accuracy = ddm_accuracy,
  ddm_speed = ddm_speed, ddm_hundred = ddm_hundred,
  ddm_scaling = ddm_scaling, brms = brms_sleepstudy
)
for (name in grep(c(commandArgs(TRUE), "")[1], names(cases), value = TRUE)) {
  cat(name, "\n")
  cases[[name]]()
}
