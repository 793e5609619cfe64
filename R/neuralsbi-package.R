#' neuralsbi: fast neural simulation-based inference
#'
#' Give [npe()] a [prior][priors] and a simulator. [posterior()] conditions the fit on an
#' observation, and [sample()] draws from it. For many independent trials, use [nle()] or [nre()].
#' [diagnose()] says whether to trust a fit, and [compare_models()] chooses among models. For costly
#' simulators, see [npe_sequential()] and [large-simulations]. For sets, series, gaps and
#' covariates, see [data-forms]. For GPUs see [backends], and for the largest inputs [size-limits].
#'
#' @section Options:
#' * `neuralsbi.threads`: the default number of threads, 8. No call uses more than the cores that
#'   [parallelly::availableCores()] allows, and results do not depend on it.
#' * `neuralsbi.memory`: the most bytes of a checkpoint's runs to hold. See [large-simulations].
#' * `neuralsbi.backend`, `neuralsbi.device`: where networks run. See [backends].
#' * `neuralsbi.progress`: `"auto"` (the default) shows progress bars in interactive use, `TRUE`
#'   always and `FALSE` never. Handlers set with [progressr::handlers()] replace the built-in bar,
#'   unless the option is `"builtin"`.
#' * `neuralsbi.parallel_hint`: `FALSE` silences the note that a long run could use workers.
#' * `neuralsbi.simd`: `FALSE` forces the portable kernels in place of AVX2, AVX-512 or NEON. The
#'   sets round differently, so a seed reproduces a fit exactly only on the same set.
#'
#' @section Conditions:
#' Every error has class `nsbi_error`, and one of:
#' * `nsbi_input_error`: an argument is wrong. Kinds of it are `nsbi_checkpoint_error`,
#'   `nsbi_unsimulated_prior`, and `nsbi_sequential_fit` for a check that such a fit cannot take.
#' * `nsbi_backend_error`: LibTorch failed, or is absent, which is an input error too.
#' * `nsbi_sim_error`: the simulator failed, or returned something unusable.
#' * `nsbi_fit_error`: training diverged, or a saved fit is damaged or from a later release.
#' * `nsbi_sampling_error`: too few draws fall where the prior has density, MCMC cannot start, or a
#'   new prior takes the posterior beyond the fit's own.
#'
#' Every warning has class `nsbi_warning`, and one of `nsbi_unusual_observation`,
#' `nsbi_missing_simulations`, `nsbi_missing_region`,
#' `nsbi_dropped_simulations`, `nsbi_constant_columns`, `nsbi_prior_mismatch`,
#' `nsbi_simulator_warning`, `nsbi_unmixed_chains`, `nsbi_reused_simulations`,
#' `nsbi_unsampled_data`, `nsbi_checkpoint_warning` and `nsbi_ignored_argument`.
#'
#' Messages have class `nsbi_message`. Those that tell of a change to your input include
#' `nsbi_repeated_simulations` and `nsbi_ignored_names`.
#'
#' @useDynLib neuralsbi, .registration = TRUE
#' @importFrom Rcpp sourceCpp
#' @importFrom rlang %||%
#' @keywords internal
"_PACKAGE"
