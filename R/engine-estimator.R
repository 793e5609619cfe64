# Fitting an estimator, and drawing from it. docs/format.md describes the list `de`. Here and in the
# other engine files, `options` is a list from `engine_options()`.

#' Fit an estimator that has a closed form
#' @param type String: `"linear_gaussian"` or `"logistic"`.
#' @param domain List of the targets' margins.
#' @param cases List of the matrices `targets` and `context`.
#' @param options List.
#' @noRd
engine_fit_closed <- function(type, domain, cases, options) {
  switch(type,
    linear_gaussian = cpp_fit_linear(domain, cases$targets, cases$context, options),
    logistic = cpp_fit_logistic(cases$targets, cases$context, options)
  )
}

#' Train the networks of several estimators side by side, with a progress bar
#' @param jobs List of lists from `training_job()`.
#' @param session List from `session_spec()`.
#' @param label String that says what is being done.
#' @noRd
engine_fit_networks <- function(jobs, session, label) {
  epochs <- ceiling(sum(vapply(jobs, function(job) {
    each <- vapply(job$members, function(member) as.double(member$training$max_epochs), 0)
    # The stage on the real cases alone, after the emulated ones, is a quarter as long.
    sum(each) * job$n_restarts * if (nrow(job$emulated$targets) == 0) 1 else 1.25
  }, 0)))
  for (k in seq_along(jobs)) {
    jobs[[k]]$members <- lapply(jobs[[k]]$members, function(member) {
      replace(member, "model", list(engine_model(member$model)))
    })
  }
  with_progress_bar(epochs, label, function(report) {
    due <- 1
    on_epoch <- function(epoch, loss) {
      report(min(epoch, epochs - 1))
      if (session$verbose && epoch >= due) {
        due <<- epoch + 10
        inform("{label}, epoch {epoch}: validation loss {round(loss, 4)}")
      }
    }
    cpp_fit_neural(jobs, on_epoch, session$options)
  })
}

#' A network's specification, with its embeddings of sequences listed as the engine takes them
#' @param net List from `network_spec()`.
#' @noRd
engine_model <- function(net) {
  summary <- net[["summary"]]
  listed <- summary$sources %||% Filter(length, list(summary))
  c(net, list(summaries = lapply(listed, function(own) c(own, n_heads = 0L, time_column = 0L))))
}

#' The number of weights that one network would have, from its graph and without allocating them
#' @param net List from `network_spec()`.
#' @param context,elements Numbers of columns: of its context, and of a sequence if it reads any.
#' @inheritParams engine_fit_closed
#' @return A number, which is `Inf` if a layer is too wide to describe.
#' @noRd
count_weights <- function(net, domain, context = 1, elements = 1) {
  cpp_count_weights(engine_model(net), domain, context, elements)
}

#' Read an estimator as the engine does, which is an error if it is malformed
#' @param de An estimator.
#' @return A list of its numbers of columns: `targets`, `context`, and `elements` of a sequence.
#' @noRd
estimator_widths <- function(de) as.list(cpp_check(de))

#' The log-density of targets, which fall into equal consecutive groups, one for each context
#' @param de An estimator.
#' @param targets,contexts Matrices.
#' @param options List.
#' @noRd
engine_log_density <- function(de, targets, contexts, options) {
  cpp_log_density(de, targets, contexts, options)
}

#' `n` draws for each context: the first draw of every context, then the second, and so on
#' @param n Integer.
#' @inheritParams engine_log_density
#' @noRd
engine_draw <- function(de, contexts, n, options) cpp_draw(de, contexts, n, options)

#' For a joint density: each row's continuous targets, drawn anew given its discrete ones
#' @inheritParams engine_log_density
#' @noRd
engine_redraw_reals <- function(de, targets, options) cpp_redraw_reals(de, targets, options)

#' What an estimator's embeddings make of each sequence, or `NULL` if it reads none
#' @param sequences List of matrices, or `NULL`.
#' @inheritParams engine_log_density
#' @noRd
engine_summarise <- function(de, sequences, options) {
  if (!is.null(sequences) && estimator_widths(de)$elements > 0) {
    cpp_summarise(de, sequences, options)
  }
}

#' What an estimator's embeddings make of rows. Without embeddings, the result has no columns.
#' @param rows Matrix.
#' @param are_targets Flag: are the rows its targets, as for a ratio, and not its context?
#' @inheritParams engine_log_density
#' @noRd
engine_embed_rows <- function(de, rows, are_targets, options) {
  cpp_embed_rows(de, rows, are_targets, options)
}

#' `n` draws for each context, in consecutive rows, which are a function of that context alone
#' @inheritParams engine_draw
#' @noRd
engine_pilot_draws <- function(de, contexts, n, options) {
  # Each device has random numbers of its own, and the result must be the same on all.
  cpp_pilot_draws(de, contexts, n, engine_options(options$threads, "native", "cpu"))
}
