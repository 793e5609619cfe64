#pragma once

#include <Eigen/Core>
#include <limits>

#include "core/random.h"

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

inline Vector normal_vector(Index size, Random& random) {
  Vector values(size);
  for (Index i = 0; i < size; ++i) values[i] = random.normal();
  return values;
}

inline Matrix normal_matrix(Index rows, Index columns, Random& random) {
  return Matrix::Map(normal_vector(rows * columns, random).data(), rows, columns);
}

// log(sum(exp(.))) of each row.
inline Vector log_sum_exp(const Matrix& values) {
  const Vector largest = values.rowwise().maxCoeff().cwiseMax(-1e300);
  return largest.array() + (values.colwise() - largest).array().exp().rowwise().sum().log();
}

// The log-density of each row.
inline Vector standard_normal(const MatrixView& values) {
  return -0.5 * (values.array().square() + kLogTwoPi).rowwise().sum();
}

// A log-density overflows to Inf or NaN only at a point absurdly far out.
inline Vector finite_or_impossible(const Vector& log_density) {
  return (log_density.array() < kInfinity).select(log_density, -kInfinity);
}

}  // namespace nsbi
