# The ten tasks of the sbibm benchmark (Lueckmann et al., 2021), with their observations and
# reference draws, which are read from the folder that NEURALSBI_DATA names.
library(neuralsbi)

data_folder <- Sys.getenv("NEURALSBI_DATA", "../shared")

sbibm_names <- c(
  "gaussian_linear", "gaussian_linear_uniform", "gaussian_mixture", "two_moons", "slcp",
  "slcp_distractors", "bernoulli_glm", "bernoulli_glm_raw", "sir", "lotka_volterra"
)

#' One of a task's files as a matrix
#' @param task,file Strings.
sbibm_table <- function(task, file) {
  unname(as.matrix(read.csv(file.path(data_folder, "sbibm", task, file))))
}

#' A task's `prior` and `simulator`, five `observations`, their `truths` and `reference(k)` draws
#' @param name String.
sbibm_task <- function(name) {
  task <- switch(name,
    gaussian_linear = task_gaussian_linear(),
    gaussian_linear_uniform = list(
      prior = prior_uniform(rep(-1, 10), 1), simulator = task_gaussian_linear()$simulator
    ),
    gaussian_mixture = list(
      prior = prior_uniform(c(-10, -10), 10),
      simulator = function(theta) rnorm(2, theta, sample(c(1, 0.1), 1))
    ),
    two_moons = task_two_moons(),
    slcp = task_slcp(),
    slcp_distractors = slcp_distractors(),
    bernoulli_glm = ,
    bernoulli_glm_raw = bernoulli_glm(name),
    sir = list(prior = task_sir()$prior, simulator = local({
      shares <- task_sir()$simulator
      function(theta) round(1000 * shares(theta))
    })),
    lotka_volterra = list(
      prior = prior_lognormal(c(-0.125, -3, -0.125, -3), 0.5), simulator = lotka_volterra
    )
  )
  list(
    prior = task$prior, simulator = task$simulator,
    observations = sbibm_table(name, "observations.csv"),
    truths = sbibm_table(name, "true_parameters.csv"),
    reference = function(k) sbibm_table(name, sprintf("reference_%d.csv.gz", k))
  )
}

slcp_distractors <- function() {
  slcp <- task_slcp()
  location <- sbibm_table("slcp_distractors", "noise_location.csv")
  roots <- sbibm_table("slcp_distractors", "noise_scale_tril.csv")
  source <- sbibm_table("slcp_distractors", "permutation.csv")
  list(prior = slcp$prior, simulator = function(theta) {
    component <- sample.int(20, 1)
    noise <- roots[92 * (component - 1) + 1:92, ] %*% rnorm(92) / sqrt(rchisq(1, 2) / 2)
    c(slcp$simulator(theta), location[component, ] + noise)[source]
  })
}

#' The generalised linear model, with raw or summarised spikes
#' @param name String.
bernoulli_glm <- function(name) {
  design <- sbibm_table(name, "design_matrix.csv")
  prior <- prior_mvnormal(rep(0, 10), solve(sbibm_table(name, "prior_precision.csv")))
  list(prior = prior, simulator = function(theta) {
    spikes <- rbinom(100, 1, plogis(design %*% theta))
    if (name == "bernoulli_glm") drop(spikes %*% design) else spikes
  })
}

#' Prey, then predators, by Runge-Kutta on their logarithms
#' @param theta Numeric vector: alpha, beta, gamma and delta.
lotka_volterra <- function(theta) {
  growth <- c(theta[1], -theta[3])
  contact <- c(-theta[2], theta[4])
  balance <- -c(contact[1], 30 * contact[2]) / growth
  energy <- sum(abs(growth) * (balance - 1 - log(balance)))
  steps <- ceiling(2.1 / min(0.065, 0.15 / (sum(abs(growth)) + energy)))
  h <- 2.1 / steps
  path <- matrix(log(c(30, 1)), 10, 2, byrow = TRUE)
  state <- path[1, ]
  for (point in 2:10) {
    for (step in seq_len(steps)) {
      k1 <- growth + contact * exp(state)[2:1]
      k2 <- growth + contact * exp(state + h / 2 * k1)[2:1]
      k3 <- growth + contact * exp(state + h / 2 * k2)[2:1]
      k4 <- growth + contact * exp(state + h * k3)[2:1]
      state <- state + h / 6 * (k1 + 2 * (k2 + k3) + k4)
    }
    path[point, ] <- state
  }
  rlnorm(20, pmin(pmax(path, log(1e-10)), log(1e4)), 0.1)
}
