# Build the site with: Rscript -e 'pkgdown::build_site()'
destination: build/site

template:
  bootstrap: 5

articles:
  - title: Guides
    navbar: ~
    contents:
      - neuralsbi
      - from-abc
      - methods
      - diagnostics
      - trials-and-stan
      - self-consistency
      - spatial-fields
      - photometric-redshifts

reference:
  - title: Overview
    contents:
      - neuralsbi-package
      - data-input
      - data-forms

  - title: Priors
    contents:
      - priors
      - prior_mvnormal
      - prior_independent
      - prior_truncated
      - prior_periodic
      - prior_from_draws
      - prior_custom
      - sample_prior

  - title: Simulation
    contents:
      - simulate_for_sbi
      - vectorized
      - large-simulations
      - read_checkpoint
      - add_simulations
      - last_simulations
      - plot_failures
      - tasks

  - title: Training
    contents:
      - npe
      - nle
      - nre
      - npe_sequential
      - embedding_mlp
      - embedding_deepset
      - embedding_attention
      - embedding_image
      - continue_training
      - self_consistency
      - summary.nsbi_fit
      - last_fit
      - save_npe

  - title: Posteriors
    contents:
      - posterior
      - posterior.nsbi_nle
      - sample
      - sample_batch
      - predict.nsbi_fit
      - summary.nsbi_samples
      - coef.nsbi_samples
      - log_prob
      - map_estimate
      - posterior_predictive

  - title: Multilevel models
    contents:
      - multilevel
      - summary.nsbi_multilevel
      - predict.nsbi_multilevel
      - predictive_check
      - log_lik.nsbi_multilevel
      - sbc.nsbi_multilevel
      - stan_code.nsbi_multilevel
      - brms_family

  - title: Comparing models
    contents:
      - compare_models
      - model_probabilities
      - diagnose.nsbi_comparison
      - log_evidence
      - log_lik.nsbi_posterior

  - title: What a fit has learned
    contents:
      - output_importance
      - summary_statistics

  - title: Likelihoods and Stan
    contents:
      - log_lik
      - stan_code

  - title: Checks
    contents:
      - diagnose
      - sbc
      - expected_coverage
      - tarp
      - lc2st
      - misspecification_test
      - c2st

  - title: Plots
    contents:
      - plot.nsbi_sbc
      - pairplot
      - plot_posterior_predictive
      - plot_sbc

  - title: The engine
    contents:
      - backends
      - engine_info
      - size-limits
