#pragma once

#include <optional>

#include "sample/chains.h"

namespace nsbi {

// An estimator as a likelihood, before it has any data.
struct Term {
  Estimator estimator;
  Role role;
  Vector reference;  // any parameter vector within its domain
};

// All that defines a posterior but the data.
struct Model {
  Domain domain;
  Prior prior;
  Prior training_prior;  // empty unless the likelihood is a joint density
  Term likelihood;
  std::optional<Term> success;
  bool on_calling_thread = false;  // whether a prior may run there only
};

// Samples the posterior given the rows of `x`. The threads share each batch of evaluations.
ChainDraws sample_model(const Model& model, const MatrixView& x, const Matrix& prior_draws,
                        const ChainSettings& settings, Random random, Runtime runtime,
                        const std::function<void(double)>& on_progress = {});

// Samples the posterior of each block of `rows` rows, and gives each thread whole data sets. One to
// which no draw from the prior gives any likelihood has no draws. `on_progress` runs on the calling
// thread, and gets the number of data sets done.
std::vector<ChainDraws> sample_data_sets(const Model& model, const MatrixView& x, Index rows,
                                         const Matrix& prior_draws, const ChainSettings& settings,
                                         Random random, Runtime runtime,
                                         const std::function<void(double)>& on_progress = {});

}  // namespace nsbi
