#' Predictive checks of a multilevel model
#'
#' Simulates the whole study at each of `n` draws, and compares a statistic of each output with the
#' observed one, within each level of a grouping or a predictor. The mean of a level that has
#' effects of its own nearly always fits, so try a spread or a quantile too.
#'
#' @param post The draws of a [multilevel()] model, or the model.
#' @param by Character vector: columns of the model's `data`, or none for all rows together. `NULL`
#'   means those of its first grouping.
#' @param statistic Function of a numeric vector, which gives one number.
#' @param n Whole number of simulated studies.
#' @param object The result of `predictive_check()`.
#' @param ... Not used.
#' @inheritParams posterior_predictive
#' @return A data frame of class `nsbi_predictive_check`, which `plot()` draws. It has a row for
#'   each `output` and `level`, with the `observed` statistic, the quantiles of the simulated ones,
#'   and the share of those that lie `below` it. A share near 0 or 1 is a misfit.
#' @examples
#' simulator <- function(mu) c(extra = rnorm(1, mu))
#' fit <- nle(prior_normal(c(mu = 0), 3), simulator, density_estimator = "linear_gaussian")
#' draws <- sample(multilevel(fit, sleep, mu ~ group + (1 | ID)), seed = 1)
#' predictive_check(draws, simulator, by = "group", statistic = sd)
#' plot(predictive_check(draws, simulator))
#' @export
predictive_check <- function(post, simulator, by = NULL, statistic = mean, n = 200L,
                             sim_args = list(), seed = NULL,
                             threads = getOption("neuralsbi.threads", 8)) {
  model <- model_of(ensure_class(post, "nsbi_multilevel", "a `multilevel()` model, or its draws"))
  ensure_class(statistic, "function", "a function of a numeric vector")
  first <- Find(function(part) !is.null(part$group), model$parts)
  by <- by %||% unique(unlist(lapply(first$factors, all.vars)))
  ensure_known_names(by, names(model$data), "by", "column")
  level <- if (length(by) > 0) {
    interaction(lapply(model$data[by], addNA, TRUE), drop = TRUE, sep = ", ", lex.order = TRUE)
  } else {
    factor(rep("all", nrow(model$data)))
  }
  simulated <- posterior_predictive(post, simulator, n, NULL, sim_args, NULL, seed, threads)
  observed <- long_outputs(model$x, colnames(model$fit$form$covariates))
  measure <- function(values) {
    value <- blame("statistic", statistic(values[!is.na(values)]))
    if (!is_number_like(value) || length(value) != 1) {
      abort("{.arg statistic} must give one number, not {describe(value)}.")
    }
    as.double(value)
  }
  table <- do.call(rbind, lapply(colnames(observed$values), function(output) {
    own <- c(tapply(observed$values[, output], level[observed$sets], measure))
    others <- tapply(simulated[[output]], list(simulated$.draw, level[simulated$.row]), measure)
    signs <- sign(rep(own, each = nrow(others)) - others)
    data.frame(
      output, level = levels(level), observed = own, interval_ends(others),
      below = colMeans((signs + 1) / 2, na.rm = TRUE), row.names = NULL
    )
  }))
  structure(table, class = c("nsbi_predictive_check", "data.frame"))
}

#' @rdname predictive_check
#' @method autoplot nsbi_predictive_check
#' @rawNamespace S3method(ggplot2::autoplot, nsbi_predictive_check)
#' @rawNamespace S3method(plot, nsbi_predictive_check, plot.nsbi_sbc)
autoplot.nsbi_predictive_check <- function(object, ...) { # nolint
  ensure_dots_empty(...)
  interval_plot(data.frame(object, panel = object$output), "Statistic") +
    ggplot2::geom_point(ggplot2::aes(.data$observed), colour = colours$truth, shape = 4) +
    ggplot2::labs(caption = "Simulated 50 and 95% intervals in blue, and the observed in orange.")
}
