min_learned_draws <- 50

#' Learn a prior from draws
#'
#' Fits a normalising flow to some draws, so that they can be drawn from again and have a density.
#' Use it for the parameters of a reference table, or to carry one study's posterior into the next.
#' [npe()] and the other fitters call it if you give them a table and no prior.
#'
#' A column is discrete if it holds text, whole numbers, or up to 256 values that repeat. A bound
#' that you do not state is taken from the draws, as [prior_custom()] describes. Other constraints,
#' such as an order, are learned only approximately. Labels and periods of posterior draws are kept.
#'
#' @param theta Draws from [sample()], or a numeric matrix or [data frame][data-input] of at least
#'   50 rows, of which up to 50,000 are learned from. A data frame may have columns of text or
#'   factors.
#' @inheritParams prior_custom
#' @inherit priors return
#' @examples
#' table <- data.frame(size = runif(2000, 10, 100), rate = rexp(2000), kind = c("a", "b"))
#' prior <- prior_from_draws(table)
#' prior
#' log_prob(prior, list(size = 20, rate = 1, kind = "b"))
#' @export
prior_from_draws <- function(theta, lower = NULL, upper = NULL) {
  table <- read_draws(theta)
  ensure_finite(table$theta, "theta")
  learn_prior(table$theta, table$kinds, lower, upper)
}

#' Read a table of parameters that has no prior
#' @inheritParams prior_from_draws
#' @return A list of the matrix `theta`, which may hold `NA`, and the `kinds` of its columns.
#' @noRd
read_draws <- function(theta) {
  if (missing(theta)) as_table(theta, "theta")
  if (is_text(theta) && is.null(dim(theta))) theta <- data.frame(theta)
  kinds <- attr(theta, "kinds")
  names(kinds) <- if (!is.null(kinds)) colnames(theta)
  for (j in which(vapply(if (is.data.frame(theta)) theta, is_label_column, NA))) {
    choices <- as_choices(theta[[j]])
    kinds[[names(theta)[j]]] <- choice_kind(seq_len(nlevels(choices)), levels(choices), TRUE)
    theta[[j]] <- as.integer(choices)
  }
  theta <- as_table(theta, "theta", finite = FALSE)
  list(theta = theta, kinds = unname(if (is.null(names(kinds))) kinds else kinds[colnames(theta)]))
}

#' Whether a column holds labels, and not numbers that a stray word or comma has turned into text
#' @param column Any object.
#' @noRd
is_label_column <- function(column) {
  number <- "^[-+]?[0-9.,]+([eE][-+]?[0-9]+)?$"
  is_text(column) && length(unique(column)) <= max_levels &&
    (is.factor(column) || !any(grepl(number, clean_text(unique(column)))))
}

#' Labels as a factor with no unused level, in which a blank is `NA`
#' @param labels Vector.
#' @noRd
as_choices <- function(labels) {
  distinct <- unique(labels)
  text <- clean_text(distinct)
  known <- text[order(if (is.character(labels)) text else distinct, method = "radix")]
  factor(text, setdiff(known, c("", NA)))[match(labels, distinct)]
}

#' Learn a prior from parameters that have been read
#' @param theta Matrix.
#' @param kinds List from `parameter_kinds()`.
#' @inheritParams prior_from_draws
#' @noRd
learn_prior <- function(theta, kinds = NULL, lower = NULL, upper = NULL) {
  if (nrow(theta) < min_learned_draws || ncol(theta) > max_parameters) {
    abort("{.arg theta} has {nrow(theta)} row{?s} of {ncol(theta)}, but to learn a prior takes at
           least {min_learned_draws} rows of up to {max_parameters}. State the prior instead.")
  }
  names <- complete_names(colnames(theta))
  bounds <- read_open_bounds(lower, upper, ncol(theta), names)
  outside <- which(!engine_within(theta, bounds$lower, bounds$upper))
  if (length(outside) > 0) {
    abort("{.arg theta} is outside {.arg lower} and {.arg upper} in row {outside[1]}. Widen them.")
  }
  for (j in kinds_with(kinds, "period")) {
    bounds$lower[j] <- kinds[[j]]$period[1]
    bounds$upper[j] <- kinds[[j]]$period[2]
  }
  labels <- column_labels(names, seq_len(ncol(theta)))
  domain <- cover_parameters(shown_domain(bounds, theta, theta, labels, "theta"), theta)
  for (j in kinds_with(kinds, "is_text")) {
    domain[[j]] <- replace(listed_margin(sort(unique(theta[, j]))), "ordered", FALSE)
  }

  de <- with_fixed_stream(fit_density(thin_rows(theta, 50000), domain))
  ends <- vapply(domain, function(margin) c(margin$lower, margin$upper), c(0, 0))
  block <- new_block("learned", list(de = de[names(de) != "history"]), ends[1, ], ends[2, ])
  block$kinds <- Map(function(margin, kind) {
    is_short <- length(margin$levels) %in% seq_len(max_unordered_levels)
    kind %||% if (is_short) choice_kind(margin$levels)
  }, domain, kinds %||% list(NULL))
  new_prior("from_draws", list(), list(block), names)
}

#' An estimator of the density of some rows
#' @param theta Matrix.
#' @param domain List of margins that covers it.
#' @noRd
fit_density <- function(theta, domain) {
  training <- c(training_spec(), effort = 0.3)
  session <- session_spec(backend = "native", device = "cpu")
  held_out <- hold_out(training, nrow(theta))
  # Copies of a row, as a Markov chain leaves, would reward a flow for memorising it.
  if (count_reals(domain) > 0) held_out <- held_out[row_ids(theta)]
  cases <- without_context(theta)
  # Uniform and normal priors, on either scale, are what a flow starts as. Training adds only noise.
  untrained <- training_spec(max_epochs = 1, lr = 1e-12)
  jobs <- lapply(list(training, untrained), function(training) {
    training_job(domain, cases, network_spec(), training, held_out)
  })
  de <- fit_estimators(jobs, session, "Learning the prior")
  held <- take_rows(cases, which(held_out))
  de[[if (is_clearly_better(de[[1]], de[[2]], held, session$options)) 1 else 2]]
}

#' The prior that a table's parameters were drawn from, failed runs and all
#' @param source List from `simulation_spec()`.
#' @param arg String: the argument that it stands for.
#' @param prior A prior whose parameters the table has, or `NULL`.
#' @noRd
table_prior <- function(source, arg, prior = NULL) {
  given <- source$simulations %||% source
  if (is.null(given[["theta"]])) {
    abort("{.arg {arg}} is missing. It must be a prior, such as {.fn prior_uniform} gives, unless
           you give a table as {.arg theta} and {.arg x}.")
  }
  # The table is read again, with its messages, for training.
  table <- suppressMessages(if (is.null(prior)) {
    read_draws(given[["theta"]])
  } else {
    theta <- number_labels(given[["theta"]], prior, "theta")
    theta <- as_table(theta, "theta", prior$dim, prior$param_names, FALSE)
    list(
      theta = name_columns(theta, prior$param_names %||% colnames(theta)),
      kinds = parameter_kinds(prior)
    )
  })
  theta <- table$theta
  for (field in c("failed_theta", "missing_theta")) {
    if (NROW(given[[field]]) == 0) next
    theta <- rbind(theta, as_table(given[[field]], field, ncol(theta), colnames(theta), FALSE))
  }
  if (!any(finite_rows(theta))) ensure_finite(theta, "theta")
  structure(learn_prior(keep_rows(theta, finite_rows(theta)), table$kinds), is_of_table = TRUE)
}
