#' Plot where a simulator fails
#'
#' Shows the share of runs that failed along each parameter, with a 95% Wilson interval. The dashed
#' line is the share among all runs. A curve that follows it means that the parameter alone does
#' not matter. With `type = "pairs"`, each run is a point, which shows failures that depend on two
#' parameters together.
#'
#' @param simulations List from [simulate_for_sbi()], [last_simulations()] or [read_checkpoint()].
#'   For runs made elsewhere, a list of `theta` and `x`, with `NA` in `x` where a run failed.
#' @param type String: `"rate"` or `"pairs"`.
#' @param params Character or numeric vector: the names or numbers of the parameters to show. By
#'   default these are the 12 that bear most on failure, or for `"pairs"` the 4.
#' @param bins Whole number of bins along a parameter, each with about as many runs. `NULL` gives
#'   up to 20, as the runs allow.
#' @return The ggplot, invisibly, after drawing it. Its `data` has these columns:
#' * For `"rate"`: `parameter`, the median `value` and the number of `runs` of each bin, its failure
#'   `rate`, and that rate's `lower` and `upper` limits.
#' * For `"pairs"`: the parameters `across` and `up`, their values `x` and `y`, and the `outcome`.
#'   Above 5,000 runs, a random 5,000 are shown. A parameter of few values is jittered.
#' @examples
#' prior <- prior_uniform(c(growth = 0, delay = 0), c(growth = 3, delay = 2))
#' simulator <- function(growth, delay) if (growth * delay > 3) NA else rnorm(1, growth)
#' simulations <- suppressWarnings(simulate_for_sbi(simulator, prior, 1000, seed = 1))
#' plot_failures(simulations)
#' plot_failures(simulations, "pairs")
#' @export
plot_failures <- function(simulations, type = c("rate", "pairs"), params = NULL, bins = NULL) {
  runs <- run_outcomes(simulations)
  type <- ensure_choice(type, c("rate", "pairs"))
  bins <- ensure_bins(bins %||% max(1, min(20, length(runs$failed) %/% 25)))
  rates <- lapply(seq_len(ncol(runs$theta)), function(j) {
    failure_rates(runs$theta[, j], runs$failed, bins)
  })
  shown <- if (is.null(params)) {
    spread <- vapply(rates, function(bins) sum(bins$runs * bins$rate^2), numeric(1))
    sort(utils::head(order(-spread), if (type == "rate") 12 else 4))
  } else {
    unique(pick_columns(params, runs$theta, "params"))
  }
  ensure_panels(length(shown), "params", in_pairs = type == "pairs")
  plot <- if (type == "rate") {
    failure_rate_plot(rates[shown], colnames(runs$theta)[shown], mean(runs$failed))
  } else {
    failure_pairs_plot(runs$theta[, shown, drop = FALSE], runs$failed)
  }
  plot <- plot + ggplot2::theme(strip.placement = "outside") +
    ggplot2::labs(
      title = sprintf(
        "%s of %s runs failed (%s%%)", big(sum(runs$failed)), big(length(runs$failed)),
        signif(100 * mean(runs$failed), 3)
      ),
      caption = if (is.null(params) && length(shown) < length(rates)) {
        sprintf("The %d of %d parameters that bear most on failure", length(shown), length(rates))
      }
    )
  show_plot(plot)
}

#' The labelled parameters of all runs, and whether each failed
#' @param simulations The argument's value, of any type.
#' @noRd
run_outcomes <- function(simulations) {
  given <- read_tables(open_simulations(simulations))
  theta <- rbind(given$theta, finite_failures(given))
  list(
    theta = name_columns(theta, make.unique(parameter_labels(colnames(theta), ncol(theta)))),
    failed = seq_len(nrow(theta)) > nrow(given$theta)
  )
}

#' The failure rate in bins of one parameter
#' @param values Numeric vector.
#' @param failed Logical vector of the same length.
#' @param bins Integer.
#' @noRd
failure_rates <- function(values, failed, bins) {
  edges <- unique(values)
  if (length(edges) > bins) edges <- stats::quantile(values, seq_len(bins) / bins, type = 1)
  bin <- findInterval(values, sort(unique(edges)), left.open = TRUE)
  runs <- as.vector(table(bin))
  rate <- as.vector(tapply(failed, bin, mean))
  z2 <- stats::qnorm(0.975)^2 / runs
  half <- sqrt(z2 * (rate * (1 - rate) + z2 / 4))
  data.frame(
    value = as.vector(tapply(values, bin, stats::median)), runs = runs, rate = rate,
    lower = (rate + z2 / 2 - half) / (1 + z2), upper = (rate + z2 / 2 + half) / (1 + z2)
  )
}

#' A panel of failure rates for each parameter
#' @param rates List of data frames from `failure_rates()`.
#' @param labels Character vector: their parameters.
#' @param overall Number: the rate among all runs.
#' @noRd
failure_rate_plot <- function(rates, labels, overall) {
  parameter <- factor(rep(labels, vapply(rates, nrow, integer(1))), labels)
  data <- cbind(parameter, do.call(rbind, rates))
  curves <- data[parameter %in% parameter[duplicated(parameter)], ]
  colour <- colours$truth
  new_plot(data, .data$value, .data$rate, ymin = .data$lower, ymax = .data$upper) +
    ggplot2::geom_hline(yintercept = overall, linetype = "dashed", colour = colours$reference) +
    ggplot2::geom_ribbon(data = curves, fill = colour, alpha = 0.2) +
    ggplot2::geom_line(data = curves, colour = colour) +
    ggplot2::geom_point(colour = colour, size = 1.2) +
    ggplot2::facet_wrap("parameter", scales = "free_x", strip.position = "bottom") +
    ggplot2::scale_y_continuous(labels = function(rate) paste0(100 * rate, "%")) +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(x = NULL, y = "Runs that failed")
}

#' A panel of runs for each pair of parameters
#' @param theta Matrix with column names.
#' @param failed Logical vector with an element for each row.
#' @noRd
failure_pairs_plot <- function(theta, failed) {
  if (ncol(theta) < 2) {
    abort("{.code type = \"pairs\"} needs two or more parameters, not 1. Use {.val rate}.")
  }
  # The failures come last, so that they are drawn on top.
  rows <- sort(thin_rows(cbind(seq_along(failed)), 5000))
  for (j in which(apply(theta, 2, function(values) length(unique(values)) <= 20))) {
    theta[, j] <- with_fixed_stream(jitter(theta[, j]))
  }
  label <- function(j) factor(colnames(theta)[j], colnames(theta))
  data <- do.call(rbind, utils::combn(ncol(theta), 2, simplify = FALSE, function(pair) {
    data.frame(
      across = label(pair[1]), up = label(pair[2]), x = theta[rows, pair[1]],
      y = theta[rows, pair[2]], row.names = NULL,
      outcome = factor(failed[rows], c(FALSE, TRUE), c("succeeded", "failed"))
    )
  }))
  new_plot(data, .data$x, .data$y, colour = .data$outcome) +
    ggplot2::geom_point(size = 0.7, alpha = 0.7) +
    ggplot2::facet_grid(up ~ across, scales = "free", switch = "both") +
    ggplot2::scale_colour_manual(NULL, values = c(colours$estimate, colours$truth), drop = FALSE) +
    ggplot2::guides(colour = ggplot2::guide_legend(override.aes = list(size = 3, alpha = 1))) +
    ggplot2::labs(x = NULL, y = NULL)
}
