#include "sample/rejection.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

namespace nsbi {

Vector weight_caps(const MatrixView& log_weights, double acceptance) {
  Vector caps = Vector::Constant(log_weights.cols(), -kInfinity);
  std::vector<double> sorted;
  for (Index j = 0; j < caps.size(); ++j) {
    sorted.clear();
    const double* column = log_weights.col(j).data();
    std::copy_if(column, column + log_weights.rows(), std::back_inserter(sorted),
                 [](double value) { return std::isfinite(value); });
    std::sort(sorted.begin(), sorted.end());
    const double wanted = acceptance * static_cast<double>(sorted.size());
    // With the cap at sorted[k], the weights up to it add `below` to the number kept.
    double below = 0;
    for (std::size_t k = 0; k < sorted.size(); ++k) {
      below = 1 + (k > 0 ? below * std::exp(sorted[k - 1] - sorted[k]) : 0);
      const auto above = static_cast<double>(sorted.size() - 1 - k);
      caps[j] = sorted[k];
      if (above == 0 || above >= wanted) continue;
      const double rise = std::log(below / (wanted - above));
      if (sorted[k] + rise < sorted[k + 1]) {
        caps[j] += rise;
        break;
      }
    }
  }
  return caps;
}

}  // namespace nsbi
