local_test_seed(0)

has_torch <- !is.na(engine_info()$libtorch)
# The backend's tests run on NEURALSBI_DEVICE, as the engine's do.
device <- Sys.getenv("NEURALSBI_DEVICE", "cpu")

expect_same_training <- function(fitter, ...) {
  fit <- function(...) suppressWarnings(fitter(..., max_epochs = 3, seed = test_seed()))
  native <- fit(...)
  torch <- fit(..., backend = "torch", device = device)
  expect_identical(torch[c("backend", "device")], list(backend = "torch", device = device))
  expect_identical(names(torch$de), names(native$de))
  expect_equal(torch$de$history, native$de$history, tolerance = 1e-3)
  # Two backends that both left the weights alone would agree too.
  expect_gt(sd(utils::tail(torch$de$history$val_loss, 3)), 0)
  invisible(torch)
}

test_that("a process that may use one core gets one thread", {
  withr::local_options(mc.cores = 1)
  the$cores <- NULL
  withr::defer(the$cores <- NULL)
  expect_identical(engine_options(8)$threads, 1L)
})

test_that("engine_info() reports the kernels, threads and devices", {
  info <- engine_info(threads = 1)
  expect_true(info$vector_width %in% c(4, 8, 16))
  expect_identical(info[c("threads", "backend", "device")], list(
    threads = 1L, backend = "native", device = "cpu"
  ))
  expect_identical(is.na(info$libtorch), !is.null(info$libtorch_problem))
  expect_output(print(info), "floats wide.*1 cpu.*native on cpu")
})

test_that("without LibTorch, asking for it fails before any simulation, with the steps", {
  # A copy of the installed package, as `configure` leaves it where there is no LibTorch.
  library <- withr::local_tempdir()
  file.copy(find.package("neuralsbi"), library, recursive = TRUE)
  unlink(file.path(library, "neuralsbi", "torch"), recursive = TRUE)
  found <- callr::r(libpath = c(library, .libPaths()), function() {
    prior <- neuralsbi::prior_normal(0)
    ask <- function(...) tryCatch(neuralsbi::npe(prior, function(theta) stop(), ...), error = c)
    fit <- neuralsbi::npe(prior, function(theta) rnorm(1, theta), max_epochs = 1, device = "gpu")
    list(ask(backend = "torch")$body, ask(device = "cuda")$message, fit$device)
  })
  expect_match(found[[1]], "libtorch-dev.*LIBTORCH_HOME.*install neuralsbi again", all = FALSE)
  expect_match(found[[2]], "`device` is \"cuda\", but neuralsbi was installed without LibTorch")
  expect_identical(found[[3]], "cpu")
})

test_that("a wrong choice of backend or device is refused before any simulation", {
  ask <- function(...) npe(named_prior, never_called, ...)
  expect_input_error(ask(backend = "jax"), "`backend` must be one of")
  expect_input_error(ask(backend = "native", device = "cuda"), "CPU only")
  absent <- names(which(engine_info()$devices == 0))[1]
  expect_error(ask(device = absent), absent, class = "nsbi_backend_error")
  expect_identical(quick_fit(backend = "native", device = "gpu")$device, "cpu")
})

test_that("every estimator trains on LibTorch as it does natively", {
  skip_if_not(has_torch)
  for (estimator in setdiff(density_types, "linear_gaussian")) {
    expect_same_training(npe, named_prior, named_simulator, 300, density_estimator = estimator)
  }
  mixed <- function(a, b) c(choice = rnorm(1, a) > 0, count = rpois(1, 9), time = rlnorm(1, b))
  expect_same_training(nle, named_prior, mixed, 300, n_ensemble = 2)
  expect_same_training(nje, named_prior, named_simulator, 300)
  for (loss in c("atomic", "binary", "balanced")) {
    expect_same_training(nre, named_prior, named_simulator, 300, loss = loss)
  }
})

test_that("so does every embedding and way of training", {
  skip_if_not(has_torch)
  same <- function(...) expect_same_training(npe, named_prior, n_simulations = 300, ...)
  series <- function(a, b) cbind(rnorm(sample(8:12, 1), a, exp(b / 4)))
  for (embedding in list(embedding_deepset(), embedding_cnn(), embedding_gru())) {
    same(series, embedding_net = embedding)
  }
  expect_same_training(nre, named_prior, series, 300, embedding_net = embedding_deepset())
  same(named_simulator, embedding_net = embedding_mlp())
  same(named_simulator, online = TRUE, missing = TRUE)
  log_lik <- function(theta, x) -rowSums(sweep(theta, 2, c(x))^2) / 2
  same(named_simulator, consistency = self_consistency(list(c(1, 2), c(0, 3)), log_lik))
  expect_same_training(continue_training, quick_fit())
  rounds <- npe_sequential(named_prior, named_simulator, c(1, 1), 2, 200, max_epochs = 3,
                           method = "apt", backend = "torch", device = device)
  expect_identical(rounds$backend, "torch")
})

test_that("a fit from LibTorch finds the exact posterior, and needs no LibTorch afterwards", {
  skip_if_not(has_torch)
  fit <- npe(prior_normal(0), noisy_square, 10000, hidden = 12, max_epochs = 15, emulate = TRUE,
             seed = test_seed(),
             backend = "torch", device = device)
  file <- withr::local_tempfile()
  saveRDS(fit, file)
  later <- callr::r(args = list(file, test_seed()), function(file, seed) {
    draws <- neuralsbi::sample(neuralsbi::posterior(readRDS(file), 2), 20000, seed = seed)
    list(draws = draws, is_loaded = "executor" %in% names(getLoadedDLLs()))
  })
  expect_false(later$is_loaded)
  expect_square_posterior(later$draws, 2)

  likelihood <- nle(named_prior, named_simulator, 300, max_epochs = 2, backend = "torch")
  expect_match(paste(stan_code(likelihood), collapse = "\n"), "_lpdf")
})

test_that("the options move densities, draws, MCMC and c2st() to LibTorch", {
  skip_if_not(has_torch)
  on_torch <- function(code) {
    withr::with_options(list(neuralsbi.backend = "torch", neuralsbi.device = device), code)
  }
  expect_identical(on_torch(engine_info()$backend), "torch")
  theta <- sample_prior(named_prior, 50)
  for (estimator in c("nsf", "mdn", "flow_matching")) {
    post <- posterior(quick_fit(density_estimator = estimator), c(1, 0))
    expect_equal(on_torch(log_prob(post, theta)), log_prob(post, theta), tolerance = 1e-3)
    expect_near(colMeans(on_torch(sample(post, 4000, seed = test_seed()))),
                colMeans(sample(post, 4000, seed = test_seed(2))), 0.1)
  }
  fit <- nle(named_prior, named_simulator, 1000, max_epochs = 10, seed = test_seed())
  trials <- rbind(c(1, 0), c(0.5, 0.5), c(2, -1))
  expect_equal(on_torch(log_lik(fit, theta, trials)), log_lik(fit, theta, trials), tolerance = 1e-4)
  means <- function() {
    colMeans(suppressWarnings(sample(posterior(fit, trials), 1000, seed = test_seed())))
  }
  expect_near(on_torch(means()), means(), 0.12)
  score <- function() c2st(theta, theta + 1, max_epochs = 20, seed = test_seed())$auc
  expect_equal(on_torch(score()), score(), tolerance = 0.01)
})

test_that("device = \"auto\" times both executors, and keeps the quicker one's fit", {
  skip_if_not(has_torch)
  simulations <- simulate_for_sbi(named_simulator, named_prior, 300, seed = test_seed())
  learn_with <- function(options) {
    session <- list(options = options, verbose = FALSE)
    plan <- new_plan(named_prior, posterior_method(), network_spec(), training_spec(2), session)
    with_seed(test_seed(), learn(plan, simulations))
  }
  raced <- learn_with(replace(engine_options(1, "torch", device), "races", TRUE))
  winner <- learn_with(engine_options(1, raced$backend, raced$device))
  expect_identical(raced$de, winner$de)
})

test_that("LibTorch's failures are classed errors, and the session goes on", {
  skip_if_not(has_torch)
  fit <- quick_fit()
  options <- replace(engine_options(1, "torch", "cpu"), "device", "abacus")
  expect_error(engine_draw(fit$de, matrix(0, 1, 2), 1L, options), "LibTorch failed.*abacus",
               class = "nsbi_backend_error")
  expect_identical(quick_fit(backend = "torch")$backend, "torch")
})

test_that("a fork is refused, and not left to hang", {
  skip_if_not(has_torch)
  child <- parallel::mcparallel(
    tryCatch(npe(named_prior, never_called, backend = "torch"), error = identity)
  )
  error <- parallel::mccollect(child)[[1]]
  expect_s3_class(error, "nsbi_backend_error")
  expect_match(conditionMessage(error), "forked")
})

test_that("a second LibTorch is refused", {
  skip_if_not(has_torch && file.exists("/proc/self/maps"))
  # Any library of that name stands for another LibTorch.
  other <- file.path(withr::local_tempdir(), "libc10.so")
  file.copy(getLoadedDLLs()$rlang[["path"]], other)
  problem <- callr::r(args = list(other), function(other) {
    dyn.load(other)
    neuralsbi::engine_info()$libtorch_problem
  })
  expect_match(problem, "another LibTorch is already loaded")
})
