#include "sample/target.h"

#include <algorithm>

namespace nsbi {
namespace {

Domain with_cells(std::vector<Margin> margins) {
  for (Margin& margin : margins) {
    if (!margin.levels.empty()) margin = {{0, static_cast<double>(margin.levels.size())}, {}};
  }
  return Domain(std::move(margins));
}

}  // namespace

Target::Target(const Domain& domain, Factors factors)
    : margins_(domain.margins()), continuum_(with_cells(margins_)), factors_(factors) {}

Matrix Target::to_points(Matrix theta, Random& random) const {
  for (Index j = 0; j < theta.cols(); ++j) {
    const std::vector<double>& levels = margins_[j].levels;
    for (Index i = 0; i < theta.rows() && !levels.empty(); ++i) {
      const auto cell =
          std::lower_bound(levels.begin(), levels.end(), theta(i, j)) - levels.begin();
      theta(i, j) = static_cast<double>(cell) + random.uniform();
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
  }
  return theta;
}

Target::Located Target::locate(const Matrix& points) const {
  Located at{to_parameters(points), {}, Vector::Zero(points.rows())};
  at.log_prior = finite_or_impossible(factors_.prior->log_density(at.theta) +
                                      continuum_.log_jacobian_of_constrain(points));
  if (factors_.training_prior != nullptr) {
    at.per_row = -factors_.training_prior->log_density(at.theta);
  }
  return at;
}

Matrix Target::parts(const Matrix& points, const std::vector<Rows>& ranges) {
  evaluations_ += points.rows();
  Located at = locate(points);
  Likelihood* success = factors_.success;
  const Matrix success_features = success == nullptr ? Matrix() : success->features(at.theta);
  if (success != nullptr && success->rows() == 1)
    at.per_row += success->sums(success_features, {0, 1});
  const Matrix features = factors_.likelihood->features(at.theta);
  Matrix parts(points.rows(), 1 + ranges.size());
  parts.col(0) = at.log_prior;
  for (Index k = 1; k < parts.cols(); ++k) {
    const Rows rows = ranges[k - 1];
    Vector total =
        factors_.likelihood->sums(features, rows) + static_cast<double>(rows.size()) * at.per_row;
    if (success != nullptr && success->rows() > 1) total += success->sums(success_features, rows);
    parts.col(k) = finite_or_impossible(total);
  }
  return parts;
}

Vector Target::log_density(const Matrix& points) {
  return parts(points, {{0, rows()}}).rowwise().sum();
}

// The network's gradient comes from its graph. All before it is cheap and in double, so central
// differences serve there, for a custom prior too.
Vector Target::log_density(const Matrix& points, const Matrix& directions, Matrix& gradients) {
  constexpr double kStep = 1e-4;
  const Index n = points.rows();
  const Index dim = directions.cols();
  evaluations_ += n;
  Matrix stencil = points.replicate(1 + 2 * dim, 1);
  for (Index j = 0; j < dim; ++j) {
    stencil.middleRows((1 + 2 * j) * n, n).rowwise() += kStep * directions.col(j).transpose();
    stencil.middleRows((2 + 2 * j) * n, n).rowwise() -= kStep * directions.col(j).transpose();
  }
  const auto slope = [&](const Matrix& values, Index j) -> Matrix {
    return (values.middleRows((1 + 2 * j) * n, n) - values.middleRows((2 + 2 * j) * n, n)) /
           (2 * kStep);
  };

  const Located at = locate(stencil);
  const Matrix closed_form = at.log_prior + static_cast<double>(rows()) * at.per_row;
  Vector total = closed_form.topRows(n);
  gradients.resize(n, dim);
  for (Index j = 0; j < dim; ++j) gradients.col(j) = slope(closed_form, j);

  for (Likelihood* factor : {factors_.likelihood, factors_.success}) {
    if (factor == nullptr) continue;
    const double weight = static_cast<double>(rows()) / static_cast<double>(factor->rows());
    const Matrix features = factor->features(at.theta);
    Matrix by_features;
    total += weight * factor->sums_and_gradients(features.topRows(n), by_features);
    for (Index j = 0; j < dim; ++j) {
      gradients.col(j) += weight * slope(features, j).cwiseProduct(by_features).rowwise().sum();
    }
  }
  gradients = gradients.array().isFinite().select(gradients, 0);
  return finite_or_impossible(total);
}

}  // namespace nsbi
