# Small models of data as scientists record them, each with one parameter on (low, high), a
# vectorised simulator of one trial, and its exact log-likelihood for a matrix of trials.
kind <- function(low, high, simulate, log_lik) {
  list(low = low, high = high, simulate = simulate, log_lik = log_lik)
}
flip <- function(p) runif(length(p)) < p
normal <- function(mean, sd = 1) rnorm(length(mean), mean, sd)
normal_mass <- function(from, to, mean) log(pnorm(to, mean) - pnorm(from, mean))

point_masses <- list(
  zero_inflation = kind(
    0, 1, function(p) ifelse(flip(p), 0, rexp(length(p))),
    function(p, x) ifelse(x == 0, log(p), log(1 - p) - x)
  ),
  rectified = kind(
    -2, 2, function(m) pmax(0, normal(m)),
    function(m, x) ifelse(x == 0, pnorm(0, m, log.p = TRUE), dnorm(x, m, log = TRUE))
  ),
  missing_code = kind(
    -2, 2, function(m) ifelse(flip(plogis(m - 1)), -99, normal(m)),
    function(m, x) {
      ifelse(x == -99, plogis(m - 1, log.p = TRUE), log(plogis(1 - m)) + dnorm(x, m, log = TRUE))
    }
  ),
  three_shares = kind(
    1, 10, function(a) proportions(cbind(rgamma(a, a), rgamma(a, 3), rgamma(a, 3)), 1),
    function(a, x) dbeta(x[, 1], a, 6, log = TRUE)
  )
)

other_kinds <- list(
  rounded = kind(
    -2, 2, function(m) round(2 * normal(m)) / 2, function(m, x) normal_mass(x - 0.25, x + 0.25, m)
  ),
  heaped = kind(
    15, 35, function(m) {
      count <- rpois(m, m)
      ifelse(flip(0 * m + 0.4), 5 * round(count / 5), count)
    },
    function(m, x) {
      log(0.6 * dpois(x, m) + 0.4 * (x %% 5 == 0) * (ppois(x + 2, m) - ppois(x - 3, m)))
    }
  ),
  ties = kind(
    0, 1, function(p) {
      first <- normal(p)
      cbind(first, second = ifelse(flip(p), first, normal(p)))
    },
    function(p, x) {
      dnorm(x[, 1], p, log = TRUE) +
        ifelse(x[, 1] == x[, 2], log(p), log(1 - p) + dnorm(x[, 2], p, log = TRUE))
    }
  ),
  sorted = kind(
    0.2, 3, function(s) t(apply(matrix(rnorm(3 * length(s), 0, s), ncol = 3), 1, sort)),
    function(s, x) rowSums(dnorm(x, 0, s, log = TRUE))
  ),
  rate = kind(
    0, 1, function(p) rbinom(p, 30, p) / 30, function(p, x) dbinom(round(30 * x), 30, p, log = TRUE)
  ),
  bounded_score = kind(
    0.3, 3, function(b) 100 * rbeta(b, 2, b), function(b, x) dbeta(x / 100, 2, b, log = TRUE)
  ),
  ceiling_and_floor = kind(
    -2, 2, function(m) pmin(pmax(normal(m), -1), 1),
    function(m, x) {
      ifelse(abs(x) == 1, pnorm(x * m - 1, log.p = TRUE), dnorm(x, m, log = TRUE))
    }
  ),
  half_detection_limit = kind(
    -2, 1, function(m) {
      level <- exp(normal(m))
      ifelse(level < 0.5, 0.25, level)
    },
    function(m, x) ifelse(x == 0.25, plnorm(0.5, m, log.p = TRUE), dlnorm(x, m, log = TRUE))
  ),
  own_follow_up = kind(
    0.2, 2, function(rate) {
      limit <- runif(rate, 0.5, 3)
      time <- rexp(rate, rate)
      cbind(limit, time = pmin(time, limit), event = time < limit)
    },
    function(rate, x) x[, 3] * log(rate) - rate * x[, 2]
  ),
  log_count = kind(
    0.5, 20, function(m) log1p(rpois(m, m)), function(m, x) dpois(round(expm1(x)), m, log = TRUE)
  ),
  counts_and_total = kind(
    1, 20, function(m) {
      counts <- cbind(rpois(m, m), rpois(m, 2 * m))
      cbind(total = rowSums(counts), counts)
    },
    function(m, x) dpois(x[, 1], 3 * m, log = TRUE)
  ),
  count_with_codes = kind(
    1, 10, function(m) ifelse(flip(m / 20), sample(c(-9, -8), length(m), TRUE), rpois(m, m)),
    function(m, x) ifelse(x < 0, log(m), log(1 - m / 20) + dpois(abs(x), m, log = TRUE))
  ),
  angle = kind(
    -3, 3, function(m) (normal(m) + pi) %% (2 * pi) - pi,
    function(m, x) log(dnorm(x, m) + dnorm(x + 2 * pi, m) + dnorm(x - 2 * pi, m))
  )
)
