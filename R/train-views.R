# Held-out simulations choose how a long or cluttered row is read. A small posterior network learns
# briefly from each view, so that views compare by one measure whatever the method.

#' The row as it is, followed by the views that some functions offer
#' @param offer List of functions like `screened_views()`.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param held_out A split.
#' @noRd
offered_views <- function(offer, simulations, held_out) {
  x <- simulations$x
  rows <- c(thin_rows(cbind(which(!held_out)), min(20000, max(1000, 1e6 / ncol(x)))))
  outputs <- ncol(x) - length(attr(simulations, "covariates"))
  c(list(NULL), do.call(c, lapply(offer, function(make) {
    make(simulations$theta[rows, , drop = FALSE], x[rows, , drop = FALSE], outputs)
  })))
}

#' The views that are worth training on in full, the best first
#' @param prior A prior.
#' @param session List from `session_spec()`.
#' @inheritParams offered_views
#' @noRd
race_views <- function(offer, prior, simulations, held_out, session) {
  theta <- simulations$theta
  x <- simulations$x
  views <- offered_views(offer, simulations, held_out)
  if (length(views) == 1 || sum(held_out, na.rm = TRUE) < 10) {
    return(list(NULL))
  }

  domain <- cover_parameters(prior_domain(prior), theta)
  net <- network_spec(n_transforms = 1)
  training <- c(training_spec(), effort = 0.25)
  jobs <- lapply(views, function(view) {
    cases <- list(targets = theta, context = apply_view(view, x))
    replace(training_job(domain, cases, net, training, held_out), "retries", FALSE)
  })
  scores <- mapply(
    function(de, job) case_log_density(de, take_rows(job$cases, which(held_out)), session$options),
    fit_estimators(jobs, session, "Comparing summaries"), jobs
  )
  views[finalists(scores, views)]
}

#' Which views go on from the race
#'
#' A brief race favours views that are easy to learn from, and those may have lost information. So
#' a view must beat the row clearly, and the best one that keeps outputs whole goes on if it is
#' near. But where most outputs look like noise, it is for the row to show that they are not.
#' @param scores Matrix of held-out log-densities, with a column for each view.
#' @param views List of views, with the row as it is first.
#' @noRd
finalists <- function(scores, views) {
  gains <- scores - scores[, 1]
  gain <- colMeans(gains)
  error <- apply(gains, 2, stats::sd) / sqrt(nrow(gains))
  is_whole <- vapply(views, function(view) is.null(view) || view$name == "screened", NA)
  drops_most <- is_whole & vapply(views, function(view) {
    isTRUE(2 * length(view$columns) < view$outputs)
  }, NA)
  merit <- ifelse(drops_most, gain + error, gain * (gain > pmax(0.05, 2 * error)))
  whole <- which(is_whole)[which.max(merit[is_whole])]
  unique(c(which.max(merit), if (merit[whole] > max(merit) - 0.5) whole))
}
