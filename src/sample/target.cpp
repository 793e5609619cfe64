#include "sample/target.h"

#include <algorithm>
#include <utility>

#include "core/require.h"
#include "transform/ordered.h"

namespace nsbi {
namespace {

Domain with_cells(std::vector<Margin> margins) {
  for (Margin& margin : margins) {
    if (!margin.levels.empty()) margin = {{0, static_cast<double>(margin.levels.size())}, {}};
    if (margin.whole) margin = {{margin.interval.lower - 0.5, margin.interval.upper + 0.5}, {}};
  }
  return Domain(std::move(margins));
}

}  // namespace

Target::Target(const Domain& domain, Factors factors)
    : margins_(domain.margins()), continuum_(with_cells(margins_)), factors_(std::move(factors)) {
  for (const auto& factor : factors_) rows_ = std::max(rows_, factor->rows());
  for (const auto& factor : factors_) {
    require(factor->rows() == 0 || factor->rows() == rows_, "the factors' data differ in size");
  }
}

Matrix Target::to_points(Matrix theta, Random& random) const {
  require(theta.rows() > 0 && theta.cols() == continuum_.dim(),
          "the draws do not match the target");
  for (Index j = 0; j < theta.cols(); ++j) {
    const std::vector<double>& levels = margins_[j].levels;
    for (Index i = 0; i < theta.rows() && !levels.empty(); ++i) {
      const auto cell =
          std::lower_bound(levels.begin(), levels.end(), theta(i, j)) - levels.begin();
      theta(i, j) = static_cast<double>(cell) + random.uniform();
    }
    for (Index i = 0; i < theta.rows() && margins_[j].whole; ++i) {
      theta(i, j) += random.uniform() - 0.5;
    }
  }
  return continuum_.unconstrain(theta).real;
}

Matrix Target::to_parameters(const Matrix& points) const {
  Matrix theta = continuum_.constrain(points, {});
  for (Index j = 0; j < theta.cols(); ++j) {
    const std::vector<double>& levels = margins_[j].levels;
    for (Index i = 0; i < theta.rows() && !levels.empty(); ++i) {
      const double cell = std::isnan(theta(i, j)) ? 0 : theta(i, j);
      theta(i, j) = levels[std::min(static_cast<std::size_t>(cell), levels.size() - 1)];
    }
    for (Index i = 0; i < theta.rows() && margins_[j].whole; ++i) {
      theta(i, j) = Positions(margins_[j]).nearest(std::isnan(theta(i, j)) ? 0 : theta(i, j));
    }
  }
  return theta;
}

Matrix Target::parts(const Matrix& points, const std::vector<Rows>& ranges) {
  evaluations_ += points.rows();
  const Matrix theta = to_parameters(points);
  Matrix parts = Matrix::Zero(points.rows(), 1 + static_cast<Index>(ranges.size()));
  parts.col(0) = continuum_.log_jacobian_of_constrain(points);
  for (const auto& factor : factors_) {
    if (factor->rows() == 0) {
      parts.col(0) += factor->log_density(theta);
    } else {
      factor->add_sums(theta, ranges, parts.rightCols(parts.cols() - 1));
    }
  }
  return (parts.array() < kInfinity).select(parts, -kInfinity);
}

Vector Target::log_density(const Matrix& points) {
  return parts(points, {{0, rows()}}).rowwise().sum();
}

Vector Target::log_density(const Matrix& points, const Matrix& directions, Matrix& gradients) {
  const Index n = points.rows();
  evaluations_ += n;
  const Matrix moved = Stencil::around(points, directions).theta;
  const Stencil stencil{to_parameters(moved), n};
  const Vector log_jacobian = continuum_.log_jacobian_of_constrain(moved);
  Vector total = log_jacobian.head(n);
  gradients = stencil.gradients(log_jacobian);
  Matrix own;
  for (const auto& factor : factors_) {
    total += factor->differentiate(stencil, std::vector<Rows>(n, {0, rows_}), own);
    gradients += own;
  }
  gradients = gradients.array().isFinite().select(gradients, 0);
  return finite_or_impossible(total);
}

double Target::log_constant(Index coordinates) const {
  const Matrix origin = Matrix::Zero(1, coordinates);
  return -continuum_.unconstrain(continuum_.constrain(origin, {})).log_jacobian[0] -
         continuum_.log_jacobian_of_constrain(origin)[0];
}

Vector Target::log_density_of(Factor& other, const Matrix& points) const {
  return finite_or_impossible(other.log_density(to_parameters(points)) +
                              continuum_.log_jacobian_of_constrain(points));
}

}  // namespace nsbi
