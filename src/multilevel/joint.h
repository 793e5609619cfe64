#pragma once

#include "multilevel/curvature.h"
#include "multilevel/population.h"
#include "multilevel/stretch.h"
#include "multilevel/whitening.h"

namespace nsbi {

// All unknowns of a multilevel model, without constraints.
struct Position {
  Vector spreads;       // term after term
  Vector coefficients;  // the fixed ones, and then each term's effects
};

// The posterior of a multilevel model under one likelihood. A sampler sees it through points, which
// are a position's stretched spreads and then its whitened coefficients.
class Joint {
 public:
  // `design` must outlive this.
  Joint(const Design& design, Factors likelihood, Runtime runtime);

  // At one row of the design's starts, with no group effects.
  Position start(Index row) const;
  // The fixed values, each term's sds and correlations, and each term's effects.
  Vector values(const Position& position) const;
  double log_density(const Position& position);

  // Notes the likelihood's shape at a position.
  void measure(const Position& position);
  // Fits the whitening to what was measured since the last time. This changes what points mean.
  void rewhiten();
  // The most probable coefficients given the spreads, by that fit.
  Position mode(const Position& position);

  Vector to_point(const Position& position);
  Position to_position(const Vector& point);
  double log_density(const Vector& point, Vector& gradient);

  std::int64_t evaluations() const { return likelihood_.evaluations(); }

 private:
  Matrix predictors(const Vector& coefficients) const;
  // `precision` is the diagonal of the likelihood's, for the terms' effects.
  void fit_stretches(const Vector& precision);
  bool set_spreads(const Vector& spreads);
  // Each gives its part of the log-density.
  double add_coefficients(const Position& position, Vector& gradient);
  double add_spreads(const Position& position, const std::vector<Matrix>& by_precisions,
                     Vector& gradient);

  const Design& design_;
  CellLikelihood likelihood_;
  FixedValues fixed_;
  std::vector<Spread> spreads_;
  Index spread_dim_ = 0;
  Index effect_dim_ = 0;

  Curvature curvature_;
  std::vector<Vector> measured_;  // coefficients
  std::unique_ptr<Whitening> whitening_;
  std::vector<Stretch> stretches_;  // by coordinate of the spreads
  std::vector<Matrix> precisions_;  // of each term, at the spreads that were set last
};

}  // namespace nsbi
