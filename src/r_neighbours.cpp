// The entry point for comparing observations with the simulations near them.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/require.h"
#include "r_runtime.h"

// The distance from each point to its k-th nearest in `reference`. Both hold a point in each
// column, and a coordinate that is NA is left out. A search stops as soon as it has k points within
// `enough`, so smaller distances are upper bounds, and an ordinary point takes only a few steps.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_neighbour_distances(const Rcpp::NumericMatrix& points,
                                            const Rcpp::NumericMatrix& reference, int k,
                                            double enough) {
  nsbi::require(points.nrow() == reference.nrow() && k >= 1, "the points have unequal sizes");
  const std::ptrdiff_t width = points.nrow();
  const double* const last = reference.end();
  std::vector<double> distances(points.ncol());
  std::vector<double> nearest;  // squared distances, in ascending order
  const double* point = points.begin();
  for (std::size_t i = 0; i < distances.size(); ++i, point += width) {
    if (i % 4096 == 4095) nsbi::poll_r();
    nearest.assign(k, std::numeric_limits<double>::infinity());
    for (const double* other = reference.begin(); other < last; other += width) {
      double square = 0;
      for (std::ptrdiff_t j = 0; j < width; ++j) {
        if (!std::isnan(point[j])) square += (point[j] - other[j]) * (point[j] - other[j]);
      }
      if (square >= nearest.back()) continue;
      nearest.pop_back();
      nearest.insert(std::upper_bound(nearest.begin(), nearest.end(), square), square);
      if (nearest.back() <= enough * enough) break;
    }
    distances[i] = std::sqrt(nearest.back());
  }
  return distances;
}
