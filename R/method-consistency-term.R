#' The self-consistency term, as the engine takes it, or `NULL` if no data set can be used
#' @param view The view through which the estimator reads data.
#' @inheritParams method_task
#' @noRd
consistency_term <- function(plan, simulations, form, view) {
  consistency <- plan$consistency
  session <- plan$session
  sets <- read_data_sets(form, consistency$x, "x")
  rownames(sets) <- NULL
  log_lik <- consistency$log_lik
  if (!is.function(log_lik) && anyNA(unlist(sets))) {
    abort("{.arg x} has missing values, which a learned likelihood cannot take. Give {.arg log_lik}
           as a function.")
  }
  log_prior <- prior_evaluator(plan$prior, session)
  reach <- NULL
  if (!is.function(log_lik) && !isTRUE(consistency$extrapolate)) {
    reach <- likelihood_reach(log_lik, sets, simulations, log_prior, session$options)
    is_used <- usable_sets(reach$is_reached)
    if (!any(is_used)) {
      return(NULL)
    }
    sets <- sets[is_used, , drop = FALSE]
  }
  term <- list(
    sets = sets, context = fixed_context(form, apply_view(view, sets)),
    sequences = sequences_in(sets), n_draws = consistency$n_draws, weight = consistency$weight
  )

  if (is.function(log_lik)) {
    of_set <- function(theta, k) user_log_lik(log_lik, theta, consistency$x[[k]])
  } else if (!is.null(log_lik) && !consistency$train_likelihood) {
    trials <- as_trials(sets, log_lik)
    of_set <- function(theta, k) learned_log_lik(log_lik, theta, trials[[k]], TRUE, session$options)
  } else {
    term$companion <- new_companion(log_lik, plan$prior, simulations, session)
    term$companion$takes_gradient <- consistency$train_likelihood
    term$trials <- lapply(as_trials(sets, term$companion$fit), function(trials) {
      density_factor(term$companion$fit, trials, "conditional")$x
    })
    # It learns from the data sets that did not fail, so their chance of that comes in here.
    success <- fit_success(simulations, session)
    of_set <- function(theta, k) {
      if (is.null(success)) return(matrix(0, nrow(theta)))
      log_success(success, theta, session$options)
    }
  }

  term$log_joint <- function(theta, chosen) {
    colnames(theta) <- plan$prior$param_names
    total <- log_prior(theta)
    if (!is.null(reach)) total[!engine_within(theta, reach$lower, reach$upper)] <- NA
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
#' @param prior A prior.
#' @param session List from `session_spec()`.
#' @inheritParams consistency_term
#' @noRd
prior_evaluator <- function(prior, session) {
  if (has_density(prior)) {
    return(function(theta) prior_density(prior, theta))
  }
  draws <- sample_prior(prior, 30000)
  cases <- list(targets = draws, context = matrix(0, 30000))
  de <- fit_estimator(
    confirm_order(cover_parameters(prior_domain(prior), draws), draws, cases$context), cases,
    network_spec(), training_spec(), session, "Learning the prior"
  )
  function(theta) engine_log_density(de, theta, matrix(0), session$options)
}

#' Each data set as a matrix of a likelihood's trials
#' @param sets Matrix of rows or of sequences.
#' @param likelihood A fit from `nle()` or `nre()`.
#' @param validates Flag: refuse values that it gives no chance?
#' @noRd
as_trials <- function(sets, likelihood, validates = TRUE) {
  sets <- sequences_in(sets) %||% rows_as_sequences(sets, as_column = likelihood$dim_x == 1)
  trials <- read_sequences(sets, "x", likelihood$dim_x, likelihood$x_names, finite = FALSE)
  if (validates) for (table in trials) ensure_possible(table, likelihood, "x")
  trials
}

#' A likelihood to train alongside, with the trials of the posterior's simulations as its cases
#' @param likelihood A fit from `nle()`, or `NULL` for a new one.
#' @param prior A prior.
#' @param session List from `session_spec()`.
#' @inheritParams consistency_term
#' @noRd
new_companion <- function(likelihood, prior, simulations, session) {
  x <- simulations$x
  sets <- if (!is.null(likelihood)) as_trials(x, likelihood, validates = FALSE)
  sets <- sets %||% sequences_in(x) %||% rows_as_sequences(x)
  owner <- rep(seq_len(nrow(sets)), sequence_lengths(sets))
  pairs <- new_simulations(simulations$theta[owner, , drop = FALSE], do.call(rbind, sets))
  attr(pairs, "covariates") <- attr(simulations, "covariates")
  # One epoch sets up its transforms and its network.
  training <- training_spec(max_epochs = 1)
  likelihood <- likelihood %||%
    learn(new_plan(prior, likelihood_method(NULL, FALSE), network_spec(), training, session), pairs)
  columns <- likelihood$x_columns
  cases <- likelihood_cases(pairs, columns, colnames(likelihood$form$covariates))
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
      list(train_loss = NA * c(losses), val_loss = c(losses)), fit$de,
      # A likelihood that takes the term's gradient keeps its last weights, and otherwise its best.
      if (term$companion$takes_gradient) losses[[length(losses)]] else min(losses)
    )
    fit$simulations <- NULL
  }
  fit
}

#' Ensure that a posterior can use the term, before any simulation is spent
#' @param consistency The argument's value, of any type.
#' @param prior A prior.
#' @param net List from `network_spec()`.
#' @noRd
ensure_consistency <- function(consistency, prior, net) {
  if (is.null(consistency)) {
    return(NULL)
  }
  ensure_class(consistency, "nsbi_consistency", "NULL or the result of `self_consistency()`")
  if (is_closed_form(net) || net$type %in% ode_types) {
    abort("{.arg consistency} cannot train {.val {net$type}}. Use a flow or {.val mdn}.")
  }
  if (form_read_by(net) == "sources") {
    abort("{.arg consistency} takes rows, sets and series, and not images or lists of sources.")
  }
  log_lik <- consistency$log_lik
  if (is.function(log_lik)) {
    user_log_lik(log_lik, with_fixed_stream(sample_prior(prior, 3)), consistency$x[[1]])
  } else if (is.null(log_lik)) {
    if (isTRUE(net$summary$type != "deepset")) {
      abort("{.arg log_lik} is NULL, but the rows of a series are not independent trials, so no
             likelihood can be learned from them. Give it as a function.")
    }
  } else {
    order <- suppressMessages(match_names(log_lik$param_names, prior$param_names, "log_lik"))
    if (log_lik$dim_theta != prior$dim || is.unsorted(order)) {
      abort("{.arg log_lik} must have the {prior$dim} parameter{?s} of {.arg prior}, in its order.")
    }
  }
  consistency
}

#' Call the user's log-likelihood, and check what it gives
#' @param log_lik Function.
#' @param theta Matrix.
#' @param x One data set, of any type.
#' @noRd
user_log_lik <- function(log_lik, theta, x) {
  hint <- "It takes a matrix {.arg theta} with one set of parameters a row, and one data set."
  values <- withCallingHandlers(
    log_lik(theta, x),
    error = function(error) abort(c("{.arg log_lik} failed.", i = hint), parent = error)
  )
  if (!is.numeric(values) || length(values) != nrow(theta)) {
    abort(c("{.arg log_lik} must give {nrow(theta)} numbers, not {describe(values)}.", i = hint))
  }
  as.double(values)
}
