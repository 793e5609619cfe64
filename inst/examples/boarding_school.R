# Influenza in a boarding school of 763 boys, 1978: the number in bed on each of 14 days.
# Anonymous, "Influenza in a boarding school", BMJ 1:587, 1978.
library(neuralsbi)

in_bed <- c(3, 8, 26, 76, 225, 298, 258, 233, 189, 128, 68, 29, 14, 4)
prior <- prior_lognormal(log(c(beta = 2, gamma = 0.45, phi = 10)), sdlog = c(0.5, 0.5, 0.7))

simulator <- function(beta, gamma, phi) {
  susceptible <- 762
  infected <- 1
  daily <- numeric(14)
  for (step in 1:140) { # ten steps a day
    infections <- susceptible * (1 - exp(-0.1 * beta * infected / 763))
    susceptible <- susceptible - infections
    infected <- infected * exp(-0.1 * gamma) + infections
    daily[ceiling(step / 10)] <- infected
  }
  rnbinom(14, mu = daily, size = phi)
}

fit <- npe(prior, simulator, n_simulations = 10000, seed = 1)
draws <- sample(posterior(fit, x_obs = in_bed), 10000)
print(draws)
diagnose(fit, simulator, x_obs = in_bed, seed = 1) # can it be trusted?
