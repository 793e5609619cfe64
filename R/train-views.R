# Held-out simulations choose how a long or cluttered row is read. A small posterior network learns
# briefly from each view, so that views compare by one measure whatever the method.

#' The views that are worth training on in full, the best first
#' @param offer List of functions like `screened_views()`.
#' @param prior A prior.
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param held_out A split.
#' @param session List from `session_spec()`.
#' @noRd
race_views <- function(offer, prior, simulations, held_out, session) {
  theta <- simulations$theta
  x <- simulations$x
  rows <- c(thin_rows(cbind(which(!held_out)), min(20000, max(1000, 1e6 / ncol(x)))))
  outputs <- ncol(x) - length(attr(simulations, "covariates"))
  views <- c(list(NULL), do.call(c, lapply(offer, function(make) {
    make(theta[rows, , drop = FALSE], x[rows, , drop = FALSE], outputs)
  })))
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
  views[finalists(scores, vapply(views, function(view) is.null(c(view$summaries, view$loadings)), NA))]
}

#' Which views go on from the race
#'
#' A brief race favours views that are easy to learn from, and those may have lost information. So
#' a view must beat the row clearly, and the best one that keeps outputs whole goes on if it is near.
#' @param scores Matrix of held-out log-densities, with a column for each view and the row's first.
#' @param is_whole Logical vector: which views give outputs as they are.
#' @noRd
finalists <- function(scores, is_whole) {
  gains <- scores - scores[, 1]
  gain <- colMeans(gains)
  gain[gain < pmax(0.05, 2 * apply(gains, 2, stats::sd) / sqrt(nrow(gains)))] <- 0
  whole <- which(is_whole)[which.max(gain[is_whole])]
  unique(c(which.max(gain), if (gain[whole] > max(gain) - 0.5) whole))
}
