#include "multilevel/joint.h"

#include <utility>

#include "core/require.h"
#include "sample/smc.h"

namespace nsbi {

Joint::Joint(const Design& design, Factors likelihood, Runtime runtime)
    : design_(design),
      likelihood_(design, std::move(likelihood)),
      fixed_(design, runtime),
      curvature_(design) {
  for (const Term& term : design.terms) {
    spread_dim_ += spreads_.emplace_back(term, runtime).dim();
    effect_dim_ += term.levels * term.width;
  }
  require(design.effects.rows() == design.cell_count() * design.parameters() &&
              design.effects.cols() == design.fixed.domain.dim() + effect_dim_ &&
              design.offsets.size() == design.effects.rows() &&
              design.block_of.size() == design.cells.size() && design.starts.rows() > 0 &&
              design.starts.cols() == design.fixed.domain.dim(),
          "the parts of a design differ in size");
}

Position Joint::start(Index row) const {
  Position position{Vector(spread_dim_), Vector::Zero(fixed_.dim() + effect_dim_)};
  position.coefficients.head(fixed_.dim()) = fixed_.to_point(design_.starts.row(row));
  Index at = 0;
  for (const Spread& spread : spreads_) {
    position.spreads.segment(at, spread.dim()) = spread.start();
    at += spread.dim();
  }
  return position;
}

Vector Joint::values(const Position& position) const {
  const Index fixed = design_.fixed.domain.dim();
  Vector values(fixed + spread_dim_ + effect_dim_);
  values.head(fixed) = fixed_.values(position.coefficients.head(fixed_.dim()));
  Index at = 0;
  for (const Spread& spread : spreads_) {
    values.segment(fixed + at, spread.dim()) =
        spread.values(position.spreads.segment(at, spread.dim()));
    at += spread.dim();
  }
  values.tail(effect_dim_) = position.coefficients.tail(effect_dim_);
  return values;
}

Matrix Joint::predictors(const Vector& coefficients) const {
  Vector values(design_.effects.cols());
  values.head(values.size() - effect_dim_) = fixed_.values(coefficients.head(fixed_.dim()));
  values.tail(effect_dim_) = coefficients.tail(effect_dim_);
  const Vector stacked = design_.offsets + design_.effects * values;
  return Matrix::Map(stacked.data(), design_.cell_count(), design_.parameters());
}

void Joint::measure(const Position& position) {
  curvature_.add(likelihood_, predictors(position.coefficients));
  measured_.push_back(position.coefficients);
}

void Joint::rewhiten() {
  Vector centre = Vector::Zero(fixed_.dim() + effect_dim_);
  for (const Vector& point : measured_) centre += point / static_cast<double>(measured_.size());
  measured_.clear();

  // The predictors' slopes by the coefficients.
  const Matrix jacobian = fixed_.jacobian(centre.head(fixed_.dim()));
  Sparse slopes(design_.effects.rows(), centre.size());
  slopes.leftCols(fixed_.dim()) =
      design_.effects.leftCols(jacobian.rows()) * Sparse(jacobian.sparseView());
  slopes.rightCols(effect_dim_) = design_.effects.rightCols(effect_dim_);

  const Curvature::Quadratic quadratic = curvature_.take();
  const Sparse transposed = slopes.transpose();
  Sparse precision = transposed * Sparse(quadratic.precision * slopes);
  Vector linear = transposed * quadratic.gradient + precision * centre;
  for (Index j = 0; j < fixed_.dim(); ++j) {
    const double prior = 1 / (fixed_.scale()[j] * fixed_.scale()[j]);
    precision.coeffRef(j, j) += prior;
    linear[j] += prior * fixed_.centre()[j];
  }
  // Rounding must not take a direction that the data leave flat below zero.
  for (Index j = 0; j < precision.cols(); ++j) precision.coeffRef(j, j) *= 1 + 1e-13;
  fit_stretches(Vector(precision.diagonal()).tail(effect_dim_));
  whitening_ = std::make_unique<Whitening>(precision, std::move(linear), design_.terms);
}

void Joint::fit_stretches(const Vector& precision) {
  stretches_.clear();
  Index at = 0;
  for (const Term& term : design_.terms) {
    const double strength = std::sqrt(static_cast<double>(term.levels) / 2);
    for (Index j = 0; j < term.spread.domain.dim(); ++j) {
      Stretch& stretch = stretches_.emplace_back();
      if (j >= term.width) continue;
      const double mean = precision.segment(at, term.levels).mean();
      at += term.levels;
      // Only an sd with no upper bound has its logarithm as its coordinate.
      if (term.spread.domain.margins()[j].interval.upper < kInfinity || !(mean > 0)) continue;
      stretch = {strength, -std::log(mean) / 2};
    }
  }
}

bool Joint::set_spreads(const Vector& spreads) {
  precisions_.clear();
  Index at = 0;
  for (const Spread& spread : spreads_) {
    precisions_.push_back(spread.precision(spreads.segment(at, spread.dim())));
    at += spread.dim();
  }
  return !whitening_ || whitening_->set(precisions_);
}

Position Joint::mode(const Position& position) {
  return set_spreads(position.spreads) ? Position{position.spreads, whitening_->mean()} : position;
}

Vector Joint::to_point(const Position& position) {
  if (!set_spreads(position.spreads)) throw NoLikelihood();
  Vector point(spread_dim_ + position.coefficients.size());
  for (Index j = 0; j < spread_dim_; ++j) point[j] = stretches_[j](position.spreads[j]);
  point.tail(position.coefficients.size()) = whitening_->whiten(position.coefficients);
  return point;
}

Position Joint::to_position(const Vector& point) {
  Vector spreads(spread_dim_);
  for (Index j = 0; j < spread_dim_; ++j) spreads[j] = stretches_[j].inverse(point[j]);
  if (!set_spreads(spreads)) return {};
  return {spreads, whitening_->colour(point.tail(point.size() - spread_dim_))};
}

double Joint::add_coefficients(const Position& position, Vector& gradient) {
  Matrix by_predictors;
  double total = likelihood_(predictors(position.coefficients), by_predictors);
  const Vector by_values =
      design_.effects.transpose() * Vector::Map(by_predictors.data(), by_predictors.size());
  Vector by_fixed;
  total += fixed_.log_prior(position.coefficients.head(fixed_.dim()),
                            by_values.head(by_values.size() - effect_dim_), by_fixed);
  gradient.resize(position.coefficients.size());
  gradient.head(fixed_.dim()) = by_fixed;
  gradient.tail(effect_dim_) = by_values.tail(effect_dim_);
  Index at = fixed_.dim();
  for (std::size_t k = 0; k < spreads_.size(); ++k) {
    const Term& term = design_.terms[k];
    Matrix::Map(&gradient[at], term.levels, term.width) -=
        Matrix::Map(&position.coefficients[at], term.levels, term.width) * precisions_[k];
    at += term.levels * term.width;
  }
  return total;
}

double Joint::add_spreads(const Position& position, const std::vector<Matrix>& by_precisions,
                          Vector& gradient) {
  double total = 0;
  Vector own;
  Index at = 0;
  const double* effects = position.coefficients.data() + fixed_.dim();
  for (std::size_t k = 0; k < spreads_.size(); ++k) {
    const Term& term = design_.terms[k];
    const Index dim = spreads_[k].dim();
    total += spreads_[k].log_density(position.spreads.segment(at, dim),
                                     Matrix::Map(effects, term.levels, term.width),
                                     by_precisions[k], own);
    gradient.segment(at, dim) = own;
    at += dim;
    effects += term.levels * term.width;
  }
  return total;
}

double Joint::log_density(const Position& position) {
  set_spreads(position.spreads);
  Vector unused;
  double total = add_coefficients(position, unused);
  unused.resize(spread_dim_);
  total += add_spreads(position, precisions_, unused);
  return total < kInfinity ? total : -kInfinity;
}

double Joint::log_density(const Vector& point, Vector& gradient) {
  gradient.setZero(point.size());
  const Position position = to_position(point);
  if (position.coefficients.size() == 0) return -kInfinity;
  Vector by_coefficients;
  double total = add_coefficients(position, by_coefficients) + whitening_->log_jacobian();
  std::vector<Matrix> by_precisions;
  gradient.tail(by_coefficients.size()) =
      whitening_->pull_back(position.coefficients, by_coefficients, by_precisions);
  total += add_spreads(position, by_precisions, gradient);
  for (Index j = 0; j < spread_dim_; ++j) {
    const double slope = stretches_[j].slope(position.spreads[j]);
    total -= std::log(slope);
    gradient[j] = (gradient[j] - stretches_[j].bend(position.spreads[j]) / slope) / slope;
  }
  return total < kInfinity && gradient.allFinite() ? total : -kInfinity;
}

}  // namespace nsbi
