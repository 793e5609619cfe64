#include "diagnostics/mmd.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace nsbi {
namespace {

constexpr Index kBandwidths = 4;
constexpr Index kMaxReferences = 2000;
constexpr Index kMedianPoints = 200;
// These keep denormals out.
constexpr float kFarthest = 80;
constexpr float kLeast = 1e-9F;

// Points that coincide are left out, or discrete data could give a bandwidth of zero.
double median_squared_distance(const Matrix& points) {
  std::vector<double> distances;
  for (Index i = 0; i < std::min(points.rows(), kMedianPoints); ++i) {
    for (Index k = 0; k < i; ++k) {
      const double distance = (points.row(i) - points.row(k)).squaredNorm();
      if (distance > 1e-12) distances.push_back(distance);
    }
  }
  if (distances.empty()) return 1;
  const auto middle = distances.begin() + static_cast<Index>(distances.size() / 2);
  std::nth_element(distances.begin(), middle, distances.end());
  return *middle;
}

}  // namespace

Matrix leave_one_out_mmd(const MatrixView& points, Random random, Team& team) {
  const std::vector<int> order = random.permutation(static_cast<int>(points.rows()));
  const Index count = std::min(points.rows(), kMaxReferences);
  const Matrix references = take_rows(points, order.data(), count);
  // In float32 and in units of the bandwidth, because each pair costs an exponential.
  const double unit = std::sqrt(2 * median_squared_distance(references));
  const Eigen::ArrayXXf scaled = (references / unit).cast<float>();

  Matrix similarity(points.rows(), kBandwidths);
  team.run(points.rows(), [&](Index position, int /*worker*/) {
    const Index i = order[position];
    Eigen::ArrayXf kernel = Eigen::ArrayXf::Zero(count);
    for (Index j = 0; j < points.cols(); ++j) {
      kernel += (scaled.col(j) - static_cast<float>(points(i, j) / unit)).square();
    }
    kernel = (-kernel.min(kFarthest)).exp();
    const bool is_reference = position < count;
    if (is_reference) kernel[position] = 0;
    for (Index k = 0; k < kBandwidths; ++k) {
      similarity(i, k) = kernel.sum() / static_cast<double>(is_reference ? count - 1 : count);
      kernel = kernel.max(kLeast).square().square();
    }
  });
  return (1 - 2 * similarity.array()).rowwise() + similarity.colwise().mean().array();
}

}  // namespace nsbi
