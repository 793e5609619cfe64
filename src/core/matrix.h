#pragma once

#include <Eigen/Core>
#include <limits>

namespace nsbi {

// Data in double: one case a row, column-major as in R.
using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using MatrixView = Eigen::Ref<const Matrix>;

// The rows `rows[0..count)` of `from`.
inline Matrix take_rows(const MatrixView& from, const int* rows, Index count) {
  Matrix taken(count, from.cols());
  for (Index j = 0; j < from.cols(); ++j) {
    for (Index i = 0; i < count; ++i) taken(i, j) = from(rows[i], j);
  }
  return taken;
}

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLogTwoPi = 1.8378770664093454836;

}  // namespace nsbi
