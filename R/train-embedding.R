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
#' trained with the estimator, which also sees the table's length and each column's mean and
#' standard deviation, and for a series its first eight partial autocorrelations. Time and memory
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
