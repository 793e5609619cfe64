#include "transform/warp.h"

#include <algorithm>
#include <limits>

#include "transform/sort.h"

namespace nsbi {
namespace {

// Variation this small against the values themselves is rounding error.
constexpr double kConstantTolerance = 1024 * std::numeric_limits<double>::epsilon();

// An order statistic that stands for a share of its neighbours.
struct Stratum {
  double value;
  double share;
};

// A few hundred strata. They narrow towards the ends, so every extreme value counts.
std::vector<Stratum> stratify(const std::vector<double>& sorted) {
  const std::size_t n = sorted.size();
  std::vector<Stratum> strata;
  for (std::size_t first = 0; first < n;) {
    const std::size_t size = std::max<std::size_t>(1, std::min({first, n - 1 - first, n / 8}) / 8);
    strata.push_back(
        {sorted[first + size / 2], static_cast<double>(size) / static_cast<double>(n)});
    first += size;
  }
  return strata;
}

// Sets the warp's mean and sd, and returns the mean log-likelihood of a Gaussian, up to a constant.
double standardise(Warp& warp, const std::vector<Stratum>& strata) {
  double mean = 0;
  double mean_square = 0;
  double log_slope = 0;
  for (const auto& [value, share] : strata) {
    const double warped = warp(value);
    mean += share * warped;
    mean_square += share * warped * warped;
    log_slope += share * warp.log_slope(value);
  }
  warp.mean = mean;
  warp.sd = std::sqrt(mean_square - mean * mean);
  return log_slope - std::log(warp.sd);
}

// Quantiles of the distance from `center`. Ties with it are left out: a scale below the spacing of
// discrete data would gain likelihood without limit.
std::vector<double> candidate_scales(std::vector<Stratum> strata, double center) {
  double total = 0;
  for (Stratum& stratum : strata) {
    stratum.value = std::abs(stratum.value - center);
    if (stratum.value == 0) stratum.share = 0;
    total += stratum.share;
  }
  std::sort(strata.begin(), strata.end(), [](auto a, auto b) { return a.value < b.value; });
  std::vector<double> scales;
  auto stratum = strata.begin();
  double below = 0;
  for (const double level : {0.01, 0.05, 0.2, 0.5, 0.85}) {
    for (; below + stratum->share < level * total; ++stratum) below += stratum->share;
    scales.push_back(stratum->value);
  }
  scales.push_back(3 * scales.back());
  return scales;
}

}  // namespace

Warp choose_warp(std::vector<double> values, bool may_curve) {
  sort_values(values);
  const double low = values.front();
  const double high = values.back();
  const double median = values[values.size() / 2];
  const double half_range = high / 2 - low / 2;
  if (half_range <= kConstantTolerance / 2 * std::max(std::abs(low), std::abs(high))) {
    return {median, std::numeric_limits<double>::infinity()};
  }

  const std::vector<Stratum> strata = stratify(values);
  Warp best{median, half_range};
  // A curve must win by more than chance, because it bends any linear relation in the data.
  double to_beat = standardise(best, strata) + 0.02 + 10 / static_cast<double>(values.size());
  if (!may_curve) return best;
  for (const double center : {median, low, high}) {
    for (const double scale : candidate_scales(strata, center)) {
      Warp warp{center, scale, true};
      const double score = standardise(warp, strata);
      if (std::isfinite(score) && score > to_beat) {
        to_beat = score + 1e-9;  // ties go to the first, whatever the rounding
        best = warp;
      }
    }
  }
  return best;
}

void apply_warps(const std::vector<Warp>& warps, Matrix& columns) {
  for (Index j = 0; j < columns.cols(); ++j) {
    for (Index i = 0; i < columns.rows(); ++i) columns(i, j) = warps[j](columns(i, j));
  }
}

}  // namespace nsbi
