#' The self-consistency term, as the engine takes it
#' @param consistency List from `self_consistency()`.
#' @param prior A prior.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param shape List from `data_shape()`.
#' @param session List from `fit_session()`.
#' @noRd
consistency_term <- function(consistency, prior, simulations, shape, session) {
  sets <- read_data_sets(consistency$x, shape, "x")
  rownames(sets) <- NULL
  log_lik <- consistency$log_lik
  term <- list(
    sets = sets, context = fixed_context(sets, shape), sequences = if (is.list(sets)) sets,
    n_draws = consistency$n_draws, weight = consistency$weight
  )
  if (!is.function(log_lik) && anyNA(unlist(sets))) {
    abort("{.arg x} has missing values, which a learned likelihood cannot take. Give {.arg log_lik}
           as a function.")
  }

  if (is.function(log_lik)) {
    of_set <- function(theta, k) user_log_lik(log_lik, theta, consistency$x[[k]])
  } else if (!is.null(log_lik) && !consistency$train_likelihood) {
    trials <- as_trials(sets, log_lik)
    of_set <- function(theta, k) learned_log_lik(log_lik, theta, trials[[k]], TRUE, session$options)
  } else {
    term$companion <- new_companion(log_lik, prior, simulations, session)
    term$companion$takes_gradient <- consistency$train_likelihood
    term$trials <- lapply(as_trials(sets, term$companion$fit), function(trials) {
      encode_trials(trials, term$companion$fit)$x
    })
    # It learns from the data sets that did not fail, so their chance of that comes in here.
    success <- fit_success(simulations, session)
    of_set <- function(theta, k) {
      if (is.null(success)) return(matrix(0, nrow(theta)))
      log_success(success, theta, session$options)
    }
  }

  log_prior <- prior_evaluator(prior, session)
  term$log_joint <- function(theta, chosen) {
    colnames(theta) <- prior$param_names
    total <- log_prior(theta)
    for (k in seq_along(chosen)) {
      rows <- (k - 1) * term$n_draws + seq_len(term$n_draws)
      # The likelihood need not be defined where the prior has no density.
      rows <- rows[is.finite(total[rows])]
      if (length(rows) > 1) {
        total[rows] <- total[rows] + of_set(theta[rows, , drop = FALSE], chosen[k] + 1)
      }
    }
    total
  }
  term
}

#' A function that gives the log-prior of each row, learned from draws if the prior has no density
#' @inheritParams consistency_term
#' @noRd
prior_evaluator <- function(prior, session) {
  if (has_density(prior)) {
    return(function(theta) prior_density(prior, theta))
  }
  draws <- sample_prior(prior, 30000)
  de <- fit_density(
    cover_parameters(prior_domain(prior), draws), list(targets = draws, context = matrix(0, 30000)),
    default_settings(model_settings, dim = prior$dim), default_settings(training_settings), session,
    "Learning the prior"
  )
  function(theta) engine_log_density(de, theta, matrix(0), session$options)
}

#' Each data set as a matrix of a likelihood's trials
#' @param sets Matrix of rows or of sequences.
#' @param likelihood A fit from `nle()` or `nre()`.
#' @param checks Flag: refuse values that it gives no chance?
#' @noRd
as_trials <- function(sets, likelihood, checks = TRUE) {
  if (!is.list(sets)) sets <- rows_as_sequences(sets, as_column = likelihood$dim_x == 1)
  trials <- read_sequences(sets, "x", likelihood$dim_x, likelihood$x_names, finite = FALSE)
  if (checks) for (table in trials) ensure_possible(table, likelihood, "x")
  trials
}

#' A likelihood to train alongside, with the trials of the posterior's simulations as its cases
#' @param likelihood A fit from `nle()`, or `NULL` for a new one.
#' @inheritParams consistency_term
#' @noRd
new_companion <- function(likelihood, prior, simulations, session) {
  x <- simulations$x
  sets <- if (is.null(likelihood) && !is.list(x)) rows_as_sequences(x) else x
  if (!is.null(likelihood)) sets <- as_trials(x, likelihood, checks = FALSE)
  owner <- rep(seq_len(nrow(sets)), sequence_lengths(sets))
  pairs <- new_simulations(simulations$theta[owner, , drop = FALSE], do.call(rbind, sets))
  attr(pairs, "covariates") <- attr(simulations, "covariates")
  training <- default_settings(training_settings)

  # One epoch sets up its transforms and its network.
  likelihood <- likelihood %||% learn_data_density(
    arguments_of(nle, prior, list(), NULL), pairs, replace(training, "max_epochs", 1L), session,
    FALSE, list()
  )
  columns <- described_outputs(likelihood)
  cases <- likelihood_cases(pairs, columns, colnames(likelihood[["covariates"]]))
  ensure_known_targets(cases$targets, encoded_domain(columns))
  list(
    fit = likelihood, de = likelihood$de, cases = cases,
    held_out = hold_out(training, nrow(sets))[owner]
  )
}

#' The likelihood that trained alongside a posterior, as a fit, or `NULL`
#' @param term List from `consistency_term()`, or `NULL`.
#' @param de The posterior's estimator.
#' @noRd
trained_likelihood <- function(term, de) {
  fit <- term$companion$fit
  if (!is.null(fit)) {
    losses <- stats::na.omit(de$history$likelihood_loss)
    fit$de[names(de$companion)] <- de$companion
    fit$de[c("best_val_loss", "history")] <- training_record(
      list(train_loss = NA * c(losses), val_loss = c(losses)), fit$de
    )
    fit$simulations <- NULL
  }
  fit
}
