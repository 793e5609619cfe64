#' Learn a summary of the data
#'
#' An embedding is a network that compresses the data to a few features, and is trained with the
#' estimator. It helps when there are many outputs and few parameters.
#'
#' @param output_dim Whole number of features.
#' @param hidden Whole numbers: the widths of the hidden layers. With none, the summary is linear.
#' @return A list of class `nsbi_embedding` with `type`, `output_dim` and `hidden`, to give to
#'   [npe()] as `embedding_net`.
#' @examples
#' simulator <- function(theta) rnorm(50, theta)
#' npe(prior_normal(0), simulator, 500, embedding_net = embedding_mlp(4), max_epochs = 20)
#' @export
embedding_mlp <- function(output_dim = 16L, hidden = c(64L, 64L)) {
  new_embedding("mlp", output_dim, hidden)
}

#' Learn a summary of a set or a series
#'
#' These let [npe()] and [nre()] take a data set that is a table with any number of rows. They are
#' trained with the estimator, which also sees the table's length, each column's mean, standard
#' deviation and quantiles, and for a series its partial autocorrelations. Time and memory
#' follow the total number of rows, with no padding.
#'
#' * `embedding_deepset()` is for exchangeable rows, such as independent trials. It averages a
#'   perceptron over them (Zaheer et al., 2017).
#' * `embedding_cnn()` is for a series whose rows are in order of time. It averages convolutions,
#'   whose spacing doubles with each layer. They span `1 + (kernel_size - 1) * (2^layers - 1)` rows,
#'   which is 15 by default.
#' * `embedding_gru()` is for a series with a longer memory. It takes the mean and the last state of
#'   a gated recurrent unit (Cho et al., 2014).
#'
#' A fit holds only for the lengths that it was trained on, so let the simulator vary them. See
#' [data-forms] for what it returns.
#'
#' @param output_dim Whole number of features, or of recurrent units.
#' @param hidden Whole numbers: the widths of the layers before them.
#' @param kernel_size Whole number of rows that a convolution reads.
#' @return A list of class `nsbi_embedding` with `type`, `output_dim`, `hidden` and `kernel_size`,
#'   to give as `embedding_net`.
#' @examples
#' simulator <- function(mu) rnorm(sample(5:30, 1), mu)
#' prior <- prior_normal(c(mu = 0))
#' fit <- npe(prior, simulator, embedding_net = embedding_deepset(), max_epochs = 20)
#' summary(posterior(fit, x_obs = c(0.3, 1.2, 0.8, 1.9, 0.4, 1.1)))
#'
#' # The order of a series matters.
#' walk <- function(mu) cumsum(rnorm(20, mu))
#' npe(prior, walk, 300, embedding_net = embedding_cnn(), max_epochs = 10)
#' npe(prior, walk, 300, embedding_net = embedding_gru(), max_epochs = 10)
#' @export
embedding_deepset <- function(output_dim = 16L, hidden = c(24L, 24L)) {
  new_embedding("deepset", output_dim, hidden, kernel_size = 1L)
}

#' @rdname embedding_deepset
#' @export
embedding_cnn <- function(output_dim = 16L, hidden = c(16L, 16L, 16L), kernel_size = 3L) {
  ensure_count(hidden, max = max_units, lengths = 1:10)
  most <- min(64, 1 + 4096 %/% (2^length(hidden) - 1))
  new_embedding("cnn", output_dim, hidden, kernel_size = ensure_count(kernel_size, 2, most))
}

#' @rdname embedding_deepset
#' @export
embedding_gru <- function(output_dim = 16L) {
  new_embedding("gru", output_dim, NULL, kernel_size = 1L)
}

#' Learn a summary of rows that inform one another
#'
#' For a table whose rows mean something only beside their neighbours: values at irregular sites, or
#' a series at irregular times. The table has columns for the sites or the times, as for any other
#' output. The order of its rows does not matter.
#'
#' In each block, every row attends to all the others. Each head gives the rows learned places, and
#' a row hears the others' mean, weighted by `(1 + distance^2)^-2`, and how near they are. The rows
#' are then averaged, as by [embedding_deepset()]. The time is quadratic in the rows, so a table may
#' have at most 1,000.
#'
#' @param time String or whole number: the column of a series' times, or `NULL`. Each row then also
#'   gets the one before it, and the time between them.
#' @param hidden Whole numbers: the width of each block.
#' @param n_heads Whole number of heads in a block.
#' @inheritParams embedding_deepset
#' @return A list of class `nsbi_embedding`, to give as `embedding_net`.
#' @examples
#' walk <- function(step) {
#'   time <- sort(runif(sample(10:30, 1)))
#'   cbind(time, y = cumsum(rnorm(length(time), sd = step * sqrt(diff(c(0, time))))))
#' }
#' prior <- prior_lognormal(c(step = 0))
#' fit <- npe(prior, walk, 500, embedding_net = embedding_attention("time"), max_epochs = 10)
#' summary(posterior(fit, walk(2)))
#' @export
embedding_attention <- function(time = NULL, output_dim = 16L, hidden = 24L, n_heads = 4L) {
  if (!is.null(time) && !rlang::is_string(time)) time <- ensure_count(time)
  ensure_count(hidden, max = max_units, lengths = 1:8)
  new_embedding(
    "attention", output_dim, hidden, kernel_size = 1L, n_heads = ensure_count(n_heads, max = 32),
    time = time
  )
}

#' Learn a summary of an image
#'
#' For a matrix, or an array of height, width and channels, such as a spatial field. Images may
#' differ in size, up to 100,000 pixels, and `NA` is a masked pixel: see [data-forms].
#'
#' Each layer is a convolution that halves the height and the width, and the last is averaged over
#' the image. So a layer sees twice as far as the one before it, and the summary says little of
#' where a pattern lies. If that matters, add channels that hold each pixel's row and column. The
#' estimator also sees the image's size, and each channel's moments and roughness at several scales.
#' Time and memory follow the number of pixels.
#'
#' @param hidden Whole numbers: the channels of each layer.
#' @param kernel_size Whole number: the height and the width of the pixels that a convolution reads.
#' @inheritParams embedding_deepset
#' @return A list of class `nsbi_embedding`, to give as `embedding_net`.
#' @examples
#' stripes <- function(size) matrix(rnorm(64), 8) + size * rnorm(8)
#' prior <- prior_uniform(c(size = 0), 2)
#' fit <- npe(prior, stripes, 500, embedding_net = embedding_image(), max_epochs = 10)
#' summary(posterior(fit, stripes(1.5)))
#' @export
embedding_image <- function(output_dim = 16L, hidden = c(16L, 16L, 16L), kernel_size = 3L) {
  ensure_count(hidden, max = max_units, lengths = 1:8)
  new_embedding("image", output_dim, hidden, kernel_size = ensure_count(kernel_size, 2, 15))
}

#' Validate `embedding_net`
#' @param embedding The argument's value, of any type.
#' @return `NULL`, an embedding, or one of the type `"sources"` that lists several by name.
#' @noRd
ensure_embedding <- function(embedding) {
  if (is.null(embedding) || inherits(embedding, "nsbi_embedding") && embedding$type != "image") {
    return(embedding)
  }
  if (inherits(embedding, "nsbi_embedding")) embedding <- list(image = embedding)
  sources <- if (rlang::is_bare_list(embedding)) Filter(Negate(is.null), embedding)
  is_valid <- length(sources) > 0 && rlang::is_named(sources) && !anyDuplicated(names(sources)) &&
    all(vapply(sources, inherits, NA, "nsbi_embedding"))
  if (!is_valid) {
    expected <- "NULL or an embedding, such as `embedding_mlp()`, or a named list of embeddings"
    abort_argument(embedding, expected, "embedding_net")
  }
  is_plain <- vapply(sources, function(own) own$type == "mlp", NA)
  if (any(is_plain)) {
    abort("{.arg embedding_net} lists {.fn embedding_mlp} for {.code {names(sources)[is_plain]}}.
           Leave that out: a source with no embedding is read as plain numbers.")
  }
  list(type = "sources", sources = lapply(sources, unclass))
}

#' The name of the form in which a network reads its data
#' @param net List from `network_spec()`.
#' @noRd
form_read_by <- function(net) {
  switch(net[["summary"]]$type %||% "none", none = "rows", sources = "sources", "sequences")
}

#' Data in the form that a network reads
#' @inheritParams form_read_by
#' @inheritParams as_form
#' @noRd
as_form_of <- function(net, x, covariates) {
  if (form_read_by(net) != "sources") {
    return(as_form(x, form_read_by(net) == "sequences", covariates))
  }
  is_image <- vapply(net$summary$sources, function(own) own$type == "image", NA)
  as_sources(x, ifelse(is_image, "images", "sequences"), NULL, covariates, "x")
}

#' Given data, in which a matrix is marked as an image if a network reads nothing else
#' @param x The argument's value, of any type.
#' @inheritParams form_read_by
#' @noRd
mark_images <- function(x, net) {
  if (!identical(names(net[["summary"]]$sources), "image") || !is_list_of_tables(x)) {
    return(x)
  }
  lapply(x, function(set) if (length(dim(set)) == 2) list(image = set) else set)
}

#' A network whose embeddings are in the order of a form's sources, and know their columns of times
#' @param form A form.
#' @inheritParams form_read_by
#' @noRd
match_embeddings <- function(net, form) {
  timed <- function(embedding, form) {
    embedding$time_column <- form$x_time
    embedding
  }
  read <- intersect(form$x_names, names(net[["summary"]]$sources))
  if (length(read) > 0) {
    net$summary$sources <- Map(timed, net$summary$sources[read], form$sources[read])
  } else if (!is.null(net[["summary"]])) {
    net$summary <- timed(net$summary, form)
  }
  net
}

#' Validate the sizes of an embedding
#' @param type String.
#' @param output_dim,hidden The arguments' values, of any type.
#' @param ... Further fields, of any type.
#' @noRd
new_embedding <- function(type, output_dim, hidden, ...) {
  most <- if (type == "mlp") max_units else 512
  structure(
    list(
      type = type, output_dim = ensure_count(output_dim, max = most),
      hidden = ensure_count(hidden %||% integer(), max = most, lengths = 0:16, arg = "hidden"), ...
    ),
    class = "nsbi_embedding"
  )
}
