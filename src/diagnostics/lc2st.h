#pragma once

#include <functional>
#include <vector>

#include "core/matrix.h"
#include "core/runtime.h"

namespace nsbi {

// At least 20 simulated data sets of 8 points, with all values on a scale of about one.
struct Lc2stDataSets {
  // Row i + k * contexts.rows() is point k of data set i. Point 0 is the true parameter, and the
  // others are posterior draws.
  MatrixView points;
  MatrixView contexts;  // what describes each data set's data
};

struct Lc2stResult {
  Vector statistics;     // the observed one, and then those under the null
  Vector probabilities;  // of being a true parameter, for each local case
};

// The local classifier two-sample test (Linhart et al., 2023). `local` holds posterior draws at the
// observation, each followed by its context. A null classifier takes a random one of each data
// set's points for the truth, which leaves the distribution of the statistic as it is if the
// posterior is exact. `on_progress` runs on the calling thread, and gets the number of classifiers
// trained.
Lc2stResult lc2st(const Lc2stDataSets& data_sets, const MatrixView& local,
                  const std::vector<int>& hidden, int nulls, Random random, Runtime runtime,
                  const std::function<void(double)>& on_progress = {});

}  // namespace nsbi
