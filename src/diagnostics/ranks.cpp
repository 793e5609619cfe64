#include "diagnostics/ranks.h"

#include <algorithm>
#include <cmath>

namespace nsbi {

std::vector<int> rank_first(const MatrixView& values, Random random) {
  std::vector<int> ranks(values.rows());
  std::vector<int> ties(values.rows());
  for (Index k = 1; k < values.cols(); ++k) {
    for (Index i = 0; i < values.rows(); ++i) {
      ranks[i] += static_cast<int>(values(i, k) < values(i, 0));
      ties[i] += static_cast<int>(values(i, k) == values(i, 0));
    }
  }
  for (Index i = 0; i < values.rows(); ++i) {
    ranks[i] += static_cast<int>(random.uniform() * (ties[i] + 1));
  }
  return ranks;
}

Matrix summarise_rows(const MatrixView& values, const std::vector<double>& probabilities,
                      Team& team) {
  const auto n = static_cast<double>(values.cols());
  Matrix summaries(values.rows(), 2 + probabilities.size());
  team.run(values.rows(), [&](Index i, int /*worker*/) {
    Vector row = values.row(i);
    summaries(i, 0) = row.mean();
    summaries(i, 1) = (row.array() - summaries(i, 0)).matrix().stableNorm() / std::sqrt(n - 1);
    Index column = 2;
    for (const double probability : probabilities) {
      double* position = row.data() + std::lround(probability * (n - 1));
      std::nth_element(row.data(), position, row.data() + row.size());
      summaries(i, column++) = *position;
    }
  });
  return summaries;
}

}  // namespace nsbi
