#' Sets, series, images, sources, gaps and covariates
#'
#' A data set need not be one fixed row of numbers.
#'
#' @section Sets and series:
#' The simulator may return a matrix or data frame with any number of rows, up to 100,000, and
#' always the same columns. A [vectorized()] one returns a list of those. Give [npe()], [nre()],
#' their sequential forms or [compare_models()] an [embedding][embedding_deepset] to read them. With
#' one, a plain vector is a single column, and so is each row of a matrix `x`. For values at
#' irregular sites or times, use [embedding_attention()].
#'
#' A set may be empty, as when a survey detects nothing: `numeric()`, or a table with no rows.
#'
#' [simulate_for_sbi()] and [posterior_predictive()] give such data as a list of matrices, and `x`
#' and [sample_batch()] take a list. An observation is one table. Without an embedding to say
#' otherwise, single columns that all have one length are read as rows.
#'
#' Let the simulator draw the number of rows, over the range that you will use. A length outside it
#' gives a warning of class `nsbi_unusual_observation`.
#'
#' @section Images:
#' With [embedding_image()], the simulator returns a matrix, or an array of height, width and
#' channels. Sizes may vary. As `x`, give a list of images, or one array whose first dimension
#' numbers them. An `NA` is a masked pixel, and only an image that lacks a whole channel is a failed
#' run. If the observation is masked, have the simulator mask its images alike, or use `missing`.
#'
#' @section Several sources:
#' The simulator may return a named list, such as `list(counts = , track = , map = )`. Then
#' `embedding_net` is a list with an embedding for each source that is a set, a series or an image.
#' The other sources are plain numbers, such as summaries of your own, and keep one length. An
#' observation is a list with the same names. An `NA` within a set or a series is a gap here.
#'
#' With no embedding, a list of vectors is one row, named as by [unlist()].
#'
#' @section Ready-made summaries:
#' Beside an embedding's features, a network reads figures such as quantiles, autocorrelations and
#' roughness. Those are a row of numbers, which can be emulated. So [npe()] also trains without the
#' embeddings, unless you give `max_epochs`, and keeps the fit that predicts held-out simulations
#' better. `print()` says if that is the one without them.
#'
#' @section Missing values:
#' `npe(missing = TRUE)` hides values at random while it trains, scattered or in stretches. An
#' observation may then hold `NA`, and gets the posterior given the rest. That is right if the gaps
#' say nothing about the parameters, beyond what the observed values do.
#'
#' A value that is missing for a reason, such as one below a detection limit, is data. Have the
#' simulator record it just as the experiment did: as the limit, as half of it, or as a code such as
#' -99. Every method learns how likely that record is, and [nle()] prints the values that it found.
#'
#' A simulated row, set or series that holds `NA` is still a failed run. For [nle()] and [nre()],
#' leave out the trials that have gaps.
#'
#' @section Covariates:
#' A covariate is known, and differs between data sets or trials: a dose, a condition, a sample
#' size. Give `covariates` as what they are to be drawn from, independently of the parameters. The
#' simulator receives each by name, and a [vectorized()] one as a vector. They are numbers, so code
#' a condition as 0, 1 and so on.
#'
#' They become the last columns of the data. An observation has them as columns too, or you give
#' them to [posterior()] as `covariates`. For [npe()] they hold for a whole data set. For [nle()],
#' [nje()] and [nre()] each trial has its own, also in the [Stan export][stan_code].
#'
#' A fit holds only where its covariates were simulated, so other values are refused. A covariate
#' with fewer than 10 values is known at those alone, and a denser one within its range.
#'
#' Predictive checks, and diagnostics with an `x_obs`, use the covariates of the observation. Other
#' diagnostics draw from those of the simulations.
#'
#' @examples
#' simulator <- function(slope, dose) c(response = rnorm(1, slope * dose))
#' fit <- nle(
#'   prior_normal(c(slope = 0)), simulator, 2000,
#'   covariates = list(dose = c(1, 2, 4)), max_epochs = 30, seed = 1
#' )
#' summary(posterior(fit, data.frame(dose = c(1, 2, 4, 4), response = c(0.2, 1.4, 1.9, 2.3))))
#'
#' fit <- npe(prior_normal(0), function(mu) rnorm(3, mu), missing = TRUE, max_epochs = 30)
#' summary(posterior(fit, x_obs = c(0.4, NA, 1.1)))
#'
#' survey <- function(rate) list(traps = rpois(2, rate), sizes = rexp(rpois(1, rate)))
#' readers <- list(sizes = embedding_deepset())
#' fit <- npe(prior_gamma(c(rate = 2), 1), survey, embedding_net = readers, max_epochs = 30)
#' summary(posterior(fit, list(traps = c(0, 1), sizes = numeric())))
#' @name data-forms
NULL
