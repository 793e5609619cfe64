#include "multilevel/population.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"

namespace nsbi {
namespace {

Vector finite_or_zero(const Vector& gradient) {
  return gradient.array().isFinite().select(gradient, 0);
}

}  // namespace

FixedValues::FixedValues(const Design& design, Runtime runtime)
    : domain_(design.fixed.domain), prior_(design.fixed.prior({}, runtime)) {
  require(design.fixed_draws.rows() > 3 && design.fixed_draws.cols() == domain_.dim(),
          "the draws do not match the fixed values");
  Matrix points = domain_.unconstrain(design.fixed_draws).real;
  const Index n = points.rows();
  for (Index j = 0; j < points.cols(); ++j) std::sort(&points(0, j), &points(0, j) + n);
  constexpr double kNormalQuartiles = 1.349;  // in sds, from the first to the third
  centre_ = points.row(n / 2);
  scale_ = ((points.row(3 * n / 4) - points.row(n / 4)) / kNormalQuartiles).cwiseMax(1e-100);
}

Vector FixedValues::to_point(const Vector& values) const {
  return domain_.unconstrain(values.transpose()).real.row(0);
}

Vector FixedValues::values(const Vector& point) const {
  return domain_.constrain(point.transpose(), {}).row(0);
}

Stencil FixedValues::around(const Vector& point) const {
  return Stencil::around(point.transpose(), scale_.asDiagonal());
}

Matrix FixedValues::jacobian(const Vector& point) const {
  const Stencil stencil = around(point);
  const Matrix values = domain_.constrain(stencil.theta, {});
  Matrix slopes(values.cols(), dim());
  for (Index j = 0; j < dim(); ++j) slopes.col(j) = stencil.slope(values, j).row(0) / scale_[j];
  return slopes;
}

double FixedValues::log_prior(const Vector& point, const Vector& by_values, Vector& gradient) {
  const Stencil stencil = around(point);
  const Matrix values = domain_.constrain(stencil.theta, {});
  const Vector own = prior_->log_density(values) + domain_.log_jacobian_of_constrain(stencil.theta);
  const Vector both = own + (values.rowwise() - values.row(0)) * by_values;
  gradient = finite_or_zero(stencil.gradients(both).row(0).transpose().cwiseQuotient(scale_));
  return own[0];
}

Spread::Spread(const Term& term, Runtime runtime)
    : term_(term), prior_(term.spread.prior({}, runtime)) {
  require(term.levels > 0 && term.width > 0 && dim() == term.width * (term.width + 1) / 2 &&
              term.spread.domain.real_dim() == dim() && term.start.size() == dim(),
          "a term's prior does not match its effects");
}

Vector Spread::start() const {
  return term_.spread.domain.unconstrain(term_.start.transpose()).real.row(0);
}

Vector Spread::partials(const Vector& point) const {
  return term_.spread.domain.constrain(point.transpose(), {}).row(0);
}

Vector Spread::values(const Vector& point) const { return covariance(partials(point)).values; }

Matrix Spread::precision(const Vector& point) const {
  return covariance(partials(point)).precision;
}

Spread::Covariance Spread::covariance(const Vector& partials) const {
  const Index width = term_.width;
  Covariance result{partials, Matrix::Identity(width, width), 0};
  Matrix root = Matrix::Zero(width, width);  // of the correlations
  Vector left = Vector::Ones(width);         // of each row's squared length
  for (Index j = 0, at = width; j < width; ++j) {
    root(j, j) = std::sqrt(left[j]);
    for (Index i = j + 1; i < width; ++i, ++at) {
      const double rest = 1 - partials[at] * partials[at];
      root(i, j) = partials[at] * std::sqrt(left[i]);
      left[i] *= rest;
      result.values[at] = root.row(i).dot(root.row(j));
      result.log_constant += static_cast<double>(width - 2 - j) / 2 * std::log(rest);
    }
  }
  root = partials.head(width).asDiagonal() * root;
  root.triangularView<Eigen::Lower>().solveInPlace(result.precision);
  result.precision = result.precision.transpose() * result.precision;
  result.log_constant -= static_cast<double>(term_.levels) * root.diagonal().array().log().sum();
  return result;
}

double Spread::log_density(const Vector& point, const Matrix& effects, const Matrix& by_precision,
                           Vector& gradient) {
  const Stencil stencil = Stencil::around(point.transpose(), Matrix::Identity(dim(), dim()));
  const Domain& domain = term_.spread.domain;
  const Matrix scatter = effects.transpose() * effects;
  Matrix values = domain.constrain(stencil.theta, {});
  Vector own = domain.log_jacobian_of_constrain(stencil.theta);
  Vector other(own.size());
  for (Index i = 0; i < own.size(); ++i) {
    const Covariance at = covariance(values.row(i));
    values.row(i) = at.values;
    own[i] += at.log_constant - at.precision.cwiseProduct(scatter).sum() / 2;
    other[i] = at.precision.cwiseProduct(by_precision).sum();
  }
  own += prior_->log_density(values);
  gradient = finite_or_zero(stencil.gradients(own + other).row(0));
  return own[0];
}

}  // namespace nsbi
