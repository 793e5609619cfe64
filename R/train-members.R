# An estimator may hold several networks: copies of one model, or the candidates of "auto".

#' The networks of an estimator, each a list with its `model`, `graph` and `weights`
#' @param de An estimator.
#' @noRd
networks_of <- function(de) {
  if (!is.null(de) && de$model$type != "linear_gaussian") de[["members"]] %||% list(de)
}

#' The `model` and `training` of each network to train
#' @param n Integer: the number of real cases.
#' @param is_direct Flag: will they learn from real cases alone?
#' @inheritParams fit_estimator
#' @noRd
plan_members <- function(net, training, n, domain, start, is_direct) {
  member <- function(type = net$type, width = 1, effort = 1, lr = 1, ...) {
    changes <- list(type = type, hidden = as.integer(ceiling(net$hidden * width)), ...)
    training$lr <- training$lr * lr
    training$is_online <- isTRUE(training$is_online)
    list(
      model = utils::modifyList(net, changes),
      training = plan_training(training, n, effort * (training$effort %||% 1))
    )
  }
  if (!is.null(start)) {
    return(lapply(networks_of(start), function(network) {
      # Its graph stands, so the rest of this model only describes it.
      own <- network$model[c("type", "hidden", "n_transforms")]
      list(model = utils::modifyList(net, own), training = member()$training)
    }))
  }
  members <- if (net$type == "auto") {
    affordable(candidates(member, is_direct), domain, plan_training(training, n))
  } else {
    # A step on noised targets says less than a step on the density itself.
    list(member(effort = if (net$loss %in% ode_types) 3 else 1))
  }
  rep(members, net$n_ensemble)
}

#' The networks that "auto" tries, the most promising first
#' @param member Function: describes a network by its type, and by factors of the usual settings.
#' @param is_direct Flag: will they learn from real cases alone?
#' @noRd
candidates <- function(member, is_direct) {
  if (is_direct) {
    # Few cases may be better served by a small network that learns slowly.
    list(
      member("nsf", effort = 1.5), member("maf", effort = 1.5), member("coupling"), member("mdn"),
      member("maf", width = 0.6, lr = 0.4, n_transforms = 1L)
    )
  } else {
    list(
      member("nsf", 1.5, 2), member("maf", 1.5, 2), member("coupling", effort = 1.5),
      member("mdn", 1.5, 2)
    )
  }
}

#' The two cheapest networks, and as many others as a fixed amount of arithmetic allows
#'
#' The budget is not one of time, so that the result does not depend on the machine.
#' @param members List from `candidates()`.
#' @param domain List of the targets' margins.
#' @param usual List from `plan_training()`.
#' @noRd
affordable <- function(members, domain, usual) {
  costs <- vapply(members, function(member) {
    count_weights(member$model, domain) * member$training$max_epochs / usual$max_epochs
  }, numeric(1))
  chosen <- rank(costs, ties.method = "first") <= 2
  for (k in which(!chosen)) chosen[k] <- sum(costs[chosen]) + costs[k] <= 1.2e6
  members[chosen]
}

#' Weigh an estimator's members by how well their mixture predicts the held-out cases
#'
#' This is stacking (Yao et al., 2018), by EM. A few cases' worth of equal weights steadies it.
#' @param de An estimator with `members`.
#' @param options List from `engine_options()`.
#' @param held List of the held-out cases.
#' @return `de` with the members that earn a share, the largest first, and a table of all.
#' @noRd
stack_members <- function(de, held, options) {
  log_density <- vapply(de$members, function(member) {
    case_log_density(list(transforms = de$transforms, members = list(member)), held, options)
  }, numeric(nrow(held$targets)))
  dim(log_density) <- c(nrow(held$targets), length(de$members))
  density <- exp(log_density - row_maxima(log_density))
  shares <- rep(1 / ncol(density), ncol(density))
  for (step in 1:200) {
    shares <- shares * colSums(density / drop(density %*% shares)) + 1
    shares <- shares / sum(shares)
  }
  shares[shares < min(0.05, max(shares))] <- 0
  shares <- shares / sum(shares)

  de$candidates <- data.frame(
    estimator = vapply(de$members, function(member) member$model$type, ""),
    n_weights = vapply(de$members, function(member) sum(lengths(member$weights)), 0),
    val_loss = -colMeans(log_density), share = shares
  )
  de$members <- Map(function(member, share) replace(member, "share", share), de$members, shares)
  de$members <- de$members[order(-shares)[seq_len(sum(shares > 0))]]
  de
}

#' The log-density of each case, with a floor so that sums stay finite
#' @param de An estimator.
#' @param cases List of cases.
#' @inheritParams stack_members
#' @noRd
case_log_density <- function(de, cases, options) {
  summaries <- engine_summarise(de, cases$sequences, options)
  pmax(engine_log_density(de, cases$targets, cbind(cases$context, summaries), options), -1e10)
}

#' Whether an estimator predicts some cases better than another, by more than a standard error
#' @param other An estimator.
#' @inheritParams case_log_density
#' @noRd
is_clearly_better <- function(de, other, cases, options) {
  gains <- case_log_density(de, cases, options) - case_log_density(other, cases, options)
  isTRUE(mean(gains) > stats::sd(gains) / sqrt(length(gains)))
}

#' The held-out loss of an estimator's members together
#'
#' That of their mixture, if the loss is a log-density, and otherwise the mean of their own.
#' @inheritParams stack_members
#' @noRd
ensemble_loss <- function(de, held, options) {
  if (de$model$loss == "likelihood" && length(de$members) > 1) {
    return(-mean(case_log_density(de, held, options)))
  }
  sum(vapply(de$members, function(member) member$share * member$best_val_loss, 0))
}

#' An estimator in a few words
#' @param de An estimator.
#' @noRd
format_estimator <- function(de) {
  members <- networks_of(de)
  if (de$model$type == "auto") {
    shares <- vapply(members, function(member) member$share %||% 1, 0)
    types <- vapply(members, function(member) member$model$type, "")
    paste("auto, which chose", toString(sprintf("%s (%.0f%%)", types, 100 * shares)))
  } else {
    paste0(de$model$type, if (length(members) > 1) paste(", an ensemble of", length(members)))
  }
}

#' Whether an estimator's density takes the solution of an ODE
#' @param de An estimator.
#' @noRd
solves_ode <- function(de) {
  isTRUE(de$model$loss %in% ode_types)
}

#' The log-probability of each value of an estimator's one discrete target
#' @param de An estimator.
#' @param values Numeric vector.
#' @param context Matrix with a row for each case.
#' @param sequences Matrix of their sequences, or `NULL`.
#' @inheritParams stack_members
#' @return A matrix with a row for each case.
#' @noRd
choice_log_chances <- function(de, values, context, sequences, options) {
  context <- cbind(context, engine_summarise(de, sequences, options))
  targets <- cbind(rep(as.double(values), nrow(context)))
  matrix(engine_log_density(de, targets, context, options), ncol = length(values), byrow = TRUE)
}
