#' What each output tells about each parameter or model
#'
#' On simulations that the fit held out, it measures the share of each parameter's variation that
#' the posterior explains. An output's `importance` is how much of that is lost when its values are
#' shuffled among the data sets. Outputs that say the same may stand in for one another, so `alone`
#' is the share that the output explains with no other.
#'
#' A parameter's variation is that of its rank and of the rank's distance from the middle, so that
#' units, outliers and a pair of mirrored modes do not matter. For a model or another choice it is
#' that of each label, and for an angle that of its cosine and sine. A fit that takes trials is
#' judged on single trials. The columns of a set or a series are shuffled whole, and `alone` is of
#' their means.
#'
#' @param fit A fit, also from [compare_models()].
#' @param simulator Function of the parameters, or `NULL` to use the simulations that the fit held
#'   out.
#' @param n_simulations Whole number of data sets, at least 50.
#' @param x,object The result.
#' @param n Whole number: the most outputs to show.
#' @param ... For `plot()`, arguments for `autoplot()`.
#' @inheritParams sbc
#' @return A data frame of class `nsbi_importance`, with the `importance` and the share `alone` of
#'   each `output` for each `parameter`, or for each model or label. `plot()` draws the first.
#' @examples
#' simulator <- function(a, b) c(u = rnorm(1, a, 0.3), v = rnorm(1, b, 0.3), noise = rnorm(1))
#' fit <- npe(prior_normal(c(a = 0, b = 0)), simulator, 2000, max_epochs = 20, seed = 1)
#' importance <- output_importance(fit)
#' importance
#' plot(importance)
#' @export
output_importance <- function(fit, simulator = NULL, n_simulations = 1000L, sim_args = list(),
                              seed = NULL, simulations = NULL,
                              threads = getOption("neuralsbi.threads", 8)) {
  fit <- as_trained(checked_fit(fit))
  options <- engine_options(threads)
  n <- ensure_count(n_simulations, 50, 1e6)
  with_own_stream(seed, {
    examples <- if (is.null(simulator %||% simulations)) fit[["examples"]]
    runs <- examples %||% suppressMessages(classes = "nsbi_held_out_simulations", {
      load_block(data_set_source(fit, simulator, sim_args, simulations, n, FALSE, 1L, 50)())
    })
    features <- parameter_features(runs$theta, fit)
    truths <- features$of(runs$theta)
    expect <- feature_means(fit$spec$method, fit, features$of, options)
    explained <- function(guesses) explained_shares(truths, guesses, features$group)
    # With the same random numbers each time, the differences are the outputs' own.
    key <- draw_key()
    whole <- explained(with_seed(key, expect(runs$x)))
    others <- sample.int(nrow(runs$x))
    outputs <- output_columns(fit$form)
    each <- with_progress_bar(length(outputs), "Shuffling", function(report) {
      lapply(outputs, function(j) {
        report(j)
        shuffled <- swap_column(runs$x, j, others)
        cbind(
          importance = whole - explained(with_seed(key, expect(shuffled))),
          alone = explained(binned_means(truths, column_means(runs$x, j)))
        )
      })
    })
    structure(class = c("nsbi_importance", "data.frame"), data.frame(
      output = rep((fit$x_names %||% paste0("x", outputs))[outputs], each = length(whole)),
      parameter = levels(features$group), pmax(do.call(rbind, each), 0), row.names = NULL
    ))
  })
}

#' Bounded functions of the parameters, whose posterior means show what has been learned
#' @param theta Matrix, among which to rank.
#' @param fit A fit.
#' @return A list of the function `of` a matrix of parameters, and a factor with the `group` of each
#'   column that it gives.
#' @noRd
parameter_features <- function(theta, fit) {
  labels <- parameter_labels(fit$param_names, fit$dim_theta)
  kinds <- parameter_kinds(fit$prior)
  each <- lapply(seq_along(labels), function(j) {
    kind <- kinds[[j]]
    if (isTRUE(kind$is_text)) {
      names <- if (length(labels) == 1) kind$labels else sprintf("%s[%s]", labels[j], kind$labels)
      return(list(names = names, of = function(values) outer(values, kind$values, `==`) + 0))
    }
    place <- stats::ecdf(theta[, j])
    list(names = rep(labels[j], 2), of = function(values) {
      if (is.null(kind$period)) {
        return(cbind(place(values), abs(place(values) - 0.5)))
      }
      cbind(cos(as_radians(values, kind$period)), sin(as_radians(values, kind$period)))
    })
  })
  names <- unlist(lapply(each, `[[`, "names"))
  of <- function(theta) {
    do.call(cbind, lapply(seq_along(each), function(j) each[[j]]$of(theta[, j])))
  }
  list(of = of, group = factor(names, unique(names)))
}

#' The share of each group of features' variance that some guesses explain, at their best scale
#' @param truths,guesses Matrices of one size.
#' @param group Factor with an element for each column.
#' @noRd
explained_shares <- function(truths, guesses, group) {
  truths <- scale(truths, scale = FALSE)
  guesses <- scale(guesses, scale = FALSE)
  explained <- pmax(colSums(truths * guesses), 0)^2 / pmax(colSums(guesses^2), 1e-12)
  c(rowsum(explained, group) / pmax(rowsum(colSums(truths^2), group), 1e-12))
}

#' For each row, the mean of the other rows whose value lies in the same tenth
#' @param table Matrix.
#' @param values Numeric vector with an element for each row.
#' @noRd
binned_means <- function(table, values) {
  bins <- as.integer(factor(ceiling(10 * rank(values) / length(values))))
  table <- scale(table, scale = FALSE)
  (rowsum(table, bins)[bins, , drop = FALSE] - table) / tabulate(bins)[bins]
}

#' @rdname output_importance
#' @export
plot.nsbi_importance <- function(x, ...) show_plot(ggplot2::autoplot(x, ...))

#' @rdname output_importance
#' @method autoplot nsbi_importance
#' @rawNamespace S3method(ggplot2::autoplot, nsbi_importance)
autoplot.nsbi_importance <- function(object, n = 25L, ...) { # nolint: object_name_linter.
  ensure_dots_empty(...)
  greatest <- sort(tapply(object$importance, object$output, max), decreasing = TRUE)
  shown <- as.data.frame(object)
  shown$output <- factor(shown$output, utils::head(names(greatest), ensure_count(n)))
  shown$parameter <- factor(shown$parameter, unique(shown$parameter))
  share_tiles(shown[!is.na(shown$output), ], "parameter", "output", "importance") +
    ggplot2::labs(x = NULL, y = NULL, fill = "Share lost when shuffled")
}
