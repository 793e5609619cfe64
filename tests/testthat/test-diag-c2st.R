local_test_seed(0)

normals <- function(n, dim = 2, mean = 0, sd = 1) matrix(rnorm(n * dim, mean, sd), n)

test_that("the score is the Bayes accuracy, with unequal sizes and a constant column", {
  local_test_seed()
  reference <- cbind(normals(45000, 1), 7)
  for (classifier in c("mlp", "logistic")) {
    score <- function(shift) {
      c2st(reference, cbind(normals(5000, 1, shift), 7), classifier = classifier)
    }
    expect_near(score(0)$accuracy, 0.5, 0.02)
    shifted <- score(1)
    expect_near(shifted$accuracy, pnorm(0.5), 0.02)
    expect_near(shifted$auc, pnorm(sqrt(0.5)), 0.02)
  }
  expect_named(
    shifted, c("accuracy", "auc", "fold_accuracy", "fold_auc", "n", "classifier", "interpretation")
  )
  expect_identical(shifted$n, 5000L)
  expect_length(shifted$fold_auc, 5)
})

test_that("only the network sees a difference in spread", {
  local_test_seed()
  x <- normals(4000)
  y <- normals(4000, sd = 2)
  cut <- 8 / 3 * log(4) # the squared radius at which the densities cross
  expect_near(c2st(x, y)$accuracy, (pchisq(cut, 2) + 1 - pchisq(cut / 4, 2)) / 2, 0.02)
  expect_near(c2st(x, y, classifier = "logistic")$auc, 0.5, 0.03)
  expect_near(c2st(x, y, noise_scale = 50, max_epochs = 30)$accuracy, 0.5, 0.03)
})

test_that("the score does not depend on units, threads or the order of named columns", {
  local_test_seed()
  x <- data.frame(a = rnorm(300), b = rnorm(300, 5))
  y <- data.frame(a = rnorm(300, 1), b = rnorm(300, 5))
  score <- function(x, y, ...) c2st(x, y, seed = test_seed(), max_epochs = 50, ...)$fold_auc
  expect_identical(score(x, y[2:1], threads = 1), score(x, y, threads = 2))
  expect_near(score(1e-12 * x, 1e-12 * y), score(x, y), 0.01)
})

test_that("samples that differ only where the reference is constant are told apart", {
  local_test_seed()
  expect_gt(c2st(cbind(rnorm(500), 0), cbind(rnorm(500), 1e-9))$accuracy, 0.99)
})

test_that("bad arguments are named", {
  expect_input_error(c2st(normals(9), normals(9, 3)), "`y` must have 2 values")
  expect_input_error(c2st(c(1, NA), 1:2), "`x` must be finite")
  expect_input_error(c2st(1:9, 1:9, n_folds = 1), "`n_folds`")
  expect_input_error(c2st(1:9, 1:9, classifier = "forest"), "`classifier`")
  expect_input_error(c2st(1, 2), "at least 2 rows")
})
