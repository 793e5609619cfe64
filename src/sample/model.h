#pragma once

#include "sample/chains.h"

namespace nsbi {

// Makes a factor for the data set in some rows of the data. Each thread makes its own.
using FactorMaker = std::function<std::unique_ptr<Factor>(Rows data_set, Runtime runtime)>;

// The posteriors of one or more data sets, which lie one below the other in `rows` rows.
struct Model {
  std::vector<FactorMaker> makers;
  Index rows = 0;
  bool on_calling_thread = false;  // whether a factor may run there only

  Factors factors(Rows data_set, Runtime runtime) const;
};

// Samples the posterior of one data set. The threads share each batch of evaluations.
ChainDraws sample_model(const Model& model, const Domain& domain, Rows data_set,
                        const Matrix& prior_draws, const ChainSettings& settings, Random random,
                        Runtime runtime, const std::function<void(double)>& on_progress = {});

// Samples the posterior of each block of `rows` rows, and gives each thread whole data sets. One to
// which no draw from the prior gives any likelihood has no draws. `on_progress` runs on the calling
// thread, and gets the number of data sets done.
std::vector<ChainDraws> sample_data_sets(const Model& model, const Domain& domain, Index rows,
                                         const Matrix& prior_draws, const ChainSettings& settings,
                                         Random random, Runtime runtime,
                                         const std::function<void(double)>& on_progress = {});

}  // namespace nsbi
