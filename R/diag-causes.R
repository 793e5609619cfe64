# Why a fit failed its checks, as far as the record of its training shows.

#' The likeliest cause of a fit's error, with its remedy
#' @param fit A fit.
#' @param sbc The result of `sbc()`.
#' @return A string.
#' @noRd
explain_error <- function(fit, sbc) {
  for (cause in list(other_model, no_network, short_training, long_rows, lone_likelihood)) {
    advice <- cause(fit, sbc)
    if (!is.null(advice)) {
      return(advice)
    }
  }
  "Its training shows no fault. Check that the simulator and the prior are those of the training,
   and then train on more simulations."
}

# Each of these takes the arguments of `explain_error()`, and gives advice or `NULL`.

#' The fit covers its own simulations far better or worse than the check's
#' @inheritParams explain_error
#' @noRd
other_model <- function(fit, sbc) {
  own <- fit[["coverage"]]
  if (is.null(own)) {
    return(NULL)
  }
  found <- colMeans(abs(rank_fractions(sbc$ranks, sbc$n_posterior_samples) - 0.5) < 0.45)
  j <- which.max(abs(found - own$share))
  both <- (found[j] * sbc$n_sbc + own$share[j] * own$n) / (sbc$n_sbc + own$n)
  if (abs(found[j] - own$share[j]) > 3.5 * sqrt(both * (1 - both) * (1 / sbc$n_sbc + 1 / own$n))) {
    sprintf(
      "A 90%% interval holds the truth in %.0f%% of these data sets, and in %.0f%% of the fit's own
       unseen simulations. So the simulator or the prior is not that of the training, and more
       simulations will not help.",
      100 * found[j], 100 * own$share[j]
    )
  }
}

#' The estimator has a closed form
#' @inheritParams explain_error
#' @noRd
no_network <- function(fit, sbc) {
  if (is_closed_form(fit$de$model)) {
    sprintf(
      "`\"%s\"` is exact only for a Gaussian model. Check that the simulator and the prior are those
       of the training, and then use a network.",
      fit$de$model$type
    )
  }
}

#' Training ended while the network was still learning, and before it began to overfit
#' @inheritParams explain_error
#' @noRd
short_training <- function(fit, sbc) {
  history <- fit$de$history
  given <- fit$spec$training %||% training_spec()
  usual <- plan_training(replace(given, c("max_epochs", "patience"), list(NULL)), fit$n_simulations)
  if (nrow(history) < usual$max_epochs / 2 && overfitting(history) < 0.1) {
    culprit <- names(Filter(length, given[c("max_epochs", "patience")]))
    sprintf(
      "Training ended after %d of the usual %d epochs, before the network had learned what it could.
       %s",
      nrow(history), usual$max_epochs,
      if (length(culprit) > 0) {
        paste0("Leave out ", paste0("`", culprit, "`", collapse = " and "), ".")
      } else {
        "Lower `lr`, or raise `patience`."
      }
    )
  }
}

#' The network memorised its simulations by their many outputs
#' @inheritParams explain_error
#' @noRd
long_rows <- function(fit, sbc) {
  width <- view_width(fit$de[["view"]], fit$dim_x)
  if (width > n_row_summaries && overfitting(fit$de$history) >= 0.1) {
    paste(
      "The network began to memorise its simulations by their", big(width), "outputs.",
      if (is_open_ended(fit$spec$training)) {
        "Give it summaries of your own, or an `embedding_net` for a set or a series."
      } else {
        "Leave out `max_epochs`, so that the fit tries summaries of them."
      }
    )
  }
}

#' A likelihood has no replicas to show its own error
#' @inheritParams explain_error
#' @noRd
lone_likelihood <- function(fit, sbc) {
  if (sbc$n_obs > 1 && is.null(fit[["replicas"]])) {
    "A likelihood's errors add up over rows, and this fit has no replicas to allow for that. Fit it
     again without `max_epochs` or `online`."
  }
}

#' How much better the last epochs fit the training cases than the held-out ones
#' @param history Data frame: that of an estimator.
#' @noRd
overfitting <- function(history) {
  max(mean(utils::tail(history$val_loss - history$train_loss, 3)), 0, na.rm = TRUE)
}
