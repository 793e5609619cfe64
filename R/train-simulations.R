# From simulations to estimators, in the same way for every method. Each candidate is trained on the
# first split, and the one with the lowest held-out loss is then trained on the others too.
#
# A candidate is a list of its `view` of the data, whether it `emulates`, whether it
# `is_narrow`, its split as `held_out`, and an estimator to `start` from or `NULL`.

#' Fit an estimator to each split of some simulations
#' @param task List from `method_task()`.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param splits List of splits.
#' @param plan List from `new_plan()`.
#' @param starts List of an estimator to train further for each split, or `NULL`.
#' @param online Function of a number, which gives new simulations for every epoch, or `NULL`.
#' @param propose Function of a number, which draws parameters for an emulator.
#' @return A list with, for each split, the estimator `de` and its `emulator` or `NULL`.
#' @noRd
fit_simulations <- function(task, simulations, splits, plan, starts, online, propose) {
  train <- function(candidates, has_emulator) {
    fit_candidates(candidates, has_emulator, task, simulations, plan, online, propose)
  }
  on_splits <- function(candidate, which) {
    lapply(which, function(k) c(candidate, list(held_out = splits[[k]], start = starts[[k]])))
  }
  candidates <- list_candidates(task, simulations, plan, starts[[1]])
  if (length(candidates) == 1) {
    return(train(on_splits(candidates[[1]], seq_along(splits)), candidates[[1]]$emulates))
  }

  first <- train(lapply(candidates, function(candidate) on_splits(candidate, 1)[[1]]), TRUE)
  losses <- vapply(first, function(part) part$de$best_val_loss, 0)
  best <- best_candidate(first, candidates, losses, task, simulations, plan$session$options)
  part <- first[[best]]
  part$de$choices <- data.frame(
    view = vapply(candidates, function(candidate) candidate$view$name %||% "all", ""),
    emulated = vapply(candidates, `[[`, NA, "emulates"),
    narrow = vapply(candidates, `[[`, NA, "is_narrow"), val_loss = losses,
    chosen = seq_along(losses) == best
  )
  # Its summaries serve the checks, even if the posterior does without them.
  if (!is.null(part$de$view$form)) part$embedder <- first[[1]]$de[names(first[[1]]$de) != "device"]
  has_emulator <- candidates[[best]]$emulates || isTRUE(task$blends)
  c(list(part), train(on_splits(candidates[[best]], seq_along(splits)[-1]), has_emulator))
}

#' The candidate with the lowest held-out loss, or a narrow one that is within noise of it
#'
#' Held-out rows cannot see differences that would add up over hundreds of trials. Where they see
#' none, the network with fewer weights has less noise in it.
#' @param parts List from `fit_candidates()`.
#' @param candidates List of the candidates, which share a split.
#' @param losses Numeric vector.
#' @param options List from `engine_options()`.
#' @inheritParams fit_simulations
#' @noRd
best_candidate <- function(parts, candidates, losses, task, simulations, options) {
  best <- which.min(losses)
  narrow <- Position(function(candidate) candidate$is_narrow, candidates, nomatch = best)
  if (narrow == best) {
    return(best)
  }
  held <- task$as_cases(take_rows(simulations[c("theta", "x")], parts[[best]]$de$held_out))
  if (is_clearly_better(parts[[best]]$de, parts[[narrow]]$de, held, options)) best else narrow
}

#' Each view of the data, with emulation and without, as far as the plan and the task allow
#' @param start An estimator to train further, or `NULL`.
#' @inheritParams fit_simulations
#' @noRd
list_candidates <- function(task, simulations, plan, start) {
  emulate <- plan$method$emulate
  x <- simulations$x
  if (isTRUE(emulate) && ncol(x) > max_parameters) {
    abort("{.arg emulate} takes up to {max_parameters} outputs, not {ncol(x)}. Leave it as NULL.")
  }
  wanted <- emulate %||% c(if (is_open_ended(plan$training)) TRUE, FALSE)
  # A network that has learned from the real simulations is not tried on them alone again.
  if (is.null(emulate) && !is.null(start)) wanted <- wanted[1] && isTRUE(start$n_emulated > 0)
  candidates <- do.call(c, lapply(task$views %||% list(NULL), function(view) {
    is_possible <- any(wanted) && !isTRUE(plan$training$is_online) &&
      can_emulate(view_simulations(view, simulations))
    lapply(unique(wanted & is_possible), function(emulates) {
      list(view = view, emulates = emulates, is_narrow = FALSE)
    })
  }))
  tries_narrow <- all(
    isTRUE(task$may_be_narrow), is.null(start), is.null(plan$net$hidden),
    is_open_ended(plan$training), !plan$net$type %in% c("auto", ode_types)
  )
  c(candidates, if (tries_narrow) list(replace(candidates[[1]], "is_narrow", TRUE)))
}

#' Simulations as a view shows them
#' @param view A view.
#' @inheritParams fit_simulations
#' @noRd
view_simulations <- function(view, simulations) {
  simulations$x <- apply_view(view, simulations$x)
  if (!is.null(view$form)) attr(simulations, "covariates") <- NULL
  simulations
}

#' Train some candidates side by side
#' @param candidates List of candidates.
#' @param has_emulator Flag: train an emulator for each view and split, where that is possible?
#' @inheritParams fit_simulations
#' @noRd
fit_candidates <- function(candidates, has_emulator, task, simulations, plan, online, propose) {
  session <- plan$session
  first_like <- function(fields) {
    keys <- lapply(candidates, `[`, fields)
    vapply(keys, function(key) Position(function(other) identical(key, other), keys), 0L)
  }
  runs <- cases <- emulators <- vector("list", length(candidates))
  for (same in split(seq_along(candidates), first_like("view"))) {
    runs[same] <- list(view_simulations(candidates[[same[1]]]$view, simulations))
    cases[same] <- list(task$as_cases(runs[[same[1]]]))
  }
  source <- first_like(c("view", "held_out"))
  own <- Filter(function(k) {
    has_emulator && is_emulable(plan) && can_emulate(runs[[k]])
  }, unique(source))
  emulators[own] <- fit_emulators(
    runs[own], lapply(candidates[own], `[[`, "held_out"), plan$net, plan$training, session
  )

  jobs <- Map(function(candidate, runs, cases, emulator) {
    if (!is.null(candidate$start)) ensure_known_targets(cases$targets, task$domain)
    emulated <- if (candidate$emulates) {
      n <- ceiling(1500 * sqrt(nrow(runs$x)) * if (plan$net$type == "auto") 3 else 1)
      theta <- propose(min(n, max(nrow(runs$x), ceiling(3e7 / ncol(runs$x)))))
      pairs <- emulate_simulations(emulator, theta, session$options)
      known_cases(task, replace(pairs, "x", list(name_columns(pairs$x, colnames(runs$x)))))
    }
    net <- size_network(plan$net, count_reals(task$domain))
    if (is.null(cases$sequences)) net["summary"] <- list(NULL)
    if (candidate$is_narrow) net$hidden <- as.integer(ceiling(0.4 * net$hidden))
    training_job(
      task$domain, cases, net, plan$training, candidate$held_out, candidate$start, emulated,
      fresh_cases(task, runs, candidate, online), task$term
    )
  }, candidates, runs, cases, emulators[source])
  Map(function(de, job, candidate, emulator) {
    de <- c(de, n_emulated = nrow(job$emulated$targets), split_record(job$held_out))
    de$view <- candidate$view
    list(de = de, emulator = emulator)
  }, fit_estimators(jobs, session, "Training"), jobs, candidates, emulators[source])
}

#' Whether a plan allows emulators
#' @inheritParams fit_simulations
#' @noRd
is_emulable <- function(plan) !isFALSE(plan$method$emulate)

#' New simulations as cases, without any that hold a discrete value too rare to have been seen
#' @inheritParams fit_simulations
#' @noRd
known_cases <- function(task, simulations) {
  cases <- task$as_cases(simulations)
  take_rows(cases, which(are_possible(cases$targets, task$domain)))
}

#' A function that gives the training cases of each epoch, or `NULL` if they stay the same
#' @param candidate A candidate.
#' @inheritParams fit_simulations
#' @noRd
fresh_cases <- function(task, simulations, candidate, online) {
  rows <- which(!candidate$held_out)
  if (!is.null(online)) {
    draw <- function(n) known_cases(task, view_simulations(candidate$view, online(n)))
    function() draw_cases(length(rows), draw)
  } else if (isTRUE(task$varies)) {
    function() task$as_cases(take_rows(simulations[c("theta", "x")], rows))
  }
}

#' Exactly `n` cases
#' @param n Integer.
#' @param draw Function of a number, which gives up to that many.
#' @noRd
draw_cases <- function(n, draw) {
  cases <- draw(n)
  asked <- n
  while (nrow(cases$targets) < n) {
    found <- nrow(cases$targets)
    if (asked > 1000 * (found + 1)) {
      abort(
        "Almost no new simulation is like the first ones. Check {.arg simulator}.", "nsbi_sim_error"
      )
    }
    more <- ceiling(1.2 * (n - found) * asked / (found + 1)) + 10
    cases <- Map(rbind, cases, draw(more))
    asked <- asked + more
  }
  take_rows(cases, seq_len(n))
}

#' Refuse values that a trained network has no place for
#' @inheritParams are_possible
#' @noRd
ensure_known_targets <- function(targets, domain) {
  row <- which(!are_possible(targets, domain))[1]
  if (!is.na(row)) {
    abort(c(
      "Simulation {row} holds {format_parameters(targets[row, ])}, which the fit gives no chance.",
      i = "Its first simulations had no such value. Train a new fit on all of them."
    ))
  }
}
