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
  structure(
    list(
      type = "mlp",
      output_dim = check_count(output_dim, max = max_units),
      hidden = check_count(hidden %||% integer(), max = max_units, lengths = 0:16, arg = "hidden")
    ),
    class = "nsbi_embedding"
  )
}
