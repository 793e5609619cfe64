local_test_seed(0)

described <- function(x, types = NA_character_, theta = cbind(runif(NROW(x)))) {
  x <- unname(cbind(x)) + 0
  describe_outputs(list(theta = theta, x = x), rep_len(types, ncol(x)), 0, FALSE)
}
in_words <- function(x, ...) {
  vapply(described(x, ...), format_column, "", paste0("x", seq_len(NCOL(x))))
}

# Columns of every kind, made from `n` rows of noise.
kinds_of_column <- function(n) {
  y <- rnorm(n)
  z <- rnorm(n)
  time <- rexp(n)
  count <- rpois(n, 8)
  limit <- runif(n, 1, 3)
  list(
    `positive with mass at 0` = pmax(y, 0),
    `real with mass at -99` = ifelse(z > 1, -99, y),
    `real with mass at 0.25` = ifelse(z > 1, 0.25, y),
    `positive to 365 with mass at 365` = pmin(300 * time, 365),
    `positive from 1 with mass at 0.5` = ifelse(limit < 2, 0.5, 1 + time / 2),
    `real from -1 to 1 with mass at -1, 1` = pmin(pmax(y, -1), 1),
    `positive to 100` = 100 * runif(n),
    `integer in steps of 0.25` = round(4 * y) / 4,
    `count to 1 in steps of 0.03333` = round(rbinom(n, 30, pnorm(y)) / 30, 5),
    `count with mass at -9, -8` = ifelse(z > 1, -8 - (y > 0), count),
    `count with mass at 10` = ifelse(z > 0, 10, count),
    `count in steps of 0.1 with mass at 0.25` = ifelse(time < 0.5, 0.25, round(time, 1)),
    count = count * (z > 0), real = round(y, 3),
    `at least x1` = cbind(pmin(y, z), pmax(y, z)),
    `at most x1` = cbind(pmax(y, z), pmin(y, z)),
    `at least x1` = cbind(count, count + rpois(n, 1)),
    `real with mass at x1` = cbind(y, ifelse(time > 1, y, z)),
    `from 0 to x1 with mass at x1` = cbind(limit, pmin(time, limit))
  )
}

test_that("each kind of column is recognised, and comes back from its encoding", {
  local_test_seed()
  kinds <- kinds_of_column(5000)
  for (k in seq_along(kinds)) {
    x <- unname(cbind(kinds[[k]]))
    expect_identical(in_words(x)[ncol(x)], names(kinds)[k])
    columns <- described(x)
    encoded <- encode_columns(x, columns)$x
    expect_true(all(are_possible(encoded, encoded_domain(columns))))
    expect_near(decode_columns(encoded, columns), x, 1e-4)
  }
})

test_that("atoms do not depend on units, and allow for rounding error", {
  local_test_seed()
  y <- pmax(rnorm(2000), 0)
  for (unit in list(c(1e-12, 0), c(1e12, 0), c(1, 1e9))) {
    expect_identical(described(unit[1] * y + unit[2])[[1]]$atoms, unit[2])
  }
  noisy_cap <- (pmin(rexp(2000), 1.3) + y) - y
  expect_equal(described(noisy_cap)[[1]]$atoms, 1.3)
  column <- described(log(pmin(300 * rexp(2000), 365)))[[1]]
  expect_equal(atom_numbers(c(5.8999, 5.89), column), c(1, 0))
})

test_that("ordinary columns get no atom, limit, base or derivation", {
  local_test_seed()
  for (n in c(200, 1000, 20000)) {
    y <- rnorm(n)
    x <- cbind(y, y + rnorm(n, sd = 1e-3), y^2 + rnorm(n, sd = 0.01), rcauchy(n), rt(n, 3) * y)
    expect_identical(in_words(x), rep("real", 5))
  }
  wide <- exp(runif(20000, -5, 16))
  expect_identical(in_words(replicate(2, rpois(20000, wide))), rep("count", 2))
  # This one ends abruptly only because the prior does.
  theta <- cbind(runif(2000, 10, 15))
  expect_identical(in_words(theta + rnorm(2000, sd = 1e-5), theta = theta), "real")
  expect_identical(in_words(pmax(y, 0), "real"), "real")
})

test_that("outputs that follow from others are found, and the right one is left out", {
  local_test_seed()
  n <- 3000
  y <- rnorm(n)
  z <- rnorm(n)
  time <- rexp(n)
  shares <- proportions(matrix(rgamma(3 * n, 3), n), 1)
  counts <- cbind(rpois(n, 9), rpois(n, 20))
  many <- matrix(rnorm(14 * n), n)
  cases <- list(
    list(cbind(y, y^2), 2), list(cbind(y^2, y), 1), list(cbind(y + z, y, z), 1),
    list(cbind(y, time, y / time), 3), list(cbind(y, z, sqrt(y^2 + z^2)), 3),
    list(cbind(pmin(time, 1), time < 1), 2), list(cbind(y > z, y, z), 1),
    list(cbind(pmax(y, 0), y), 1), list(cbind(counts, rowSums(counts)), 3),
    list(cbind(y, z, time, rnorm(n), pmax(y, z, time)), 5), list(cbind(y, y, 2 - y), 2:3),
    list(cbind(1e9 + y, 1e-12 * y), 2), list(cbind(many, apply(many, 1, sd)), 15)
  )
  for (case in cases) expect_equal(which(are_derived(case[[1]], ncol(case[[1]]))), case[[2]])
  for (saved in list(shares, round(shares, 3), signif(shares, 6))) {
    expect_identical(sum(are_derived(saved, 3)), 1L)
  }
  # The last column is a covariate, so the output before it has to go.
  expect_identical(are_derived(cbind(z, y, 2 * y), 2), c(FALSE, TRUE))
})
