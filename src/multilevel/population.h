#pragma once

// What all groups share, in coordinates without constraints. These maps and priors are cheap and in
// double, so central differences give their gradients to more digits than a network's has.

#include "multilevel/design.h"

namespace nsbi {

// The coefficients that are the same for all groups, and the parameters that have no formula.
class FixedValues {
 public:
  FixedValues(const Design& design, Runtime runtime);

  Index dim() const { return centre_.size(); }
  // Of a normal distribution that is near their prior.
  const Vector& centre() const { return centre_; }
  const Vector& scale() const { return scale_; }

  Vector to_point(const Vector& values) const;
  Vector values(const Vector& point) const;
  // Of the values, with a column for each coordinate.
  Matrix jacobian(const Vector& point) const;
  // The log-prior. `gradient` gets its gradient, and that of whatever has the gradient `by_values`.
  double log_prior(const Vector& point, const Vector& by_values, Vector& gradient);

 private:
  Stencil around(const Vector& point) const;

  const Domain& domain_;
  std::unique_ptr<Factor> prior_;
  Vector centre_;
  Vector scale_;
};

// The covariance of a term's effects. Its correlations are built from partial ones (Lewandowski et
// al., 2009), so every point gives a valid matrix. Their prior is uniform over such matrices, times
// that of each correlation.
class Spread {
 public:
  // `term` must outlive this.
  Spread(const Term& term, Runtime runtime);

  Index dim() const { return term_.spread.domain.dim(); }
  Vector start() const;
  Vector values(const Vector& point) const;
  Matrix precision(const Vector& point) const;
  // The log-density of the point and of `effects`. `gradient` gets its gradient, and that of
  // whatever has the gradient `by_precision`.
  double log_density(const Vector& point, const Matrix& effects, const Matrix& by_precision,
                     Vector& gradient);

 private:
  struct Covariance {
    Vector values;
    Matrix precision;
    double log_constant;  // the effects' normaliser, and the Jacobian of the partial correlations
  };
  Covariance covariance(const Vector& partials) const;
  Vector partials(const Vector& point) const;

  const Term& term_;
  std::unique_ptr<Factor> prior_;
};

}  // namespace nsbi
