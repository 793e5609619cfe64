#pragma once

#include "core/matrix.h"

namespace nsbi {

// Centred sums of squares and products of features X and targets Y, gathered block by block.
// The columns must be roughly centred already, as warped ones are.
class Moments {
 public:
  Moments(Index features, Index targets);

  void add(const Matrix& features, const Matrix& targets);
  void add(const Moments& other);

  double count() const { return count_; }
  Index features() const { return features_; }
  Index targets() const { return sums_.size() - features_; }
  Vector mean() const { return sums_ / count_; }
  // Of [X Y], about `center`.
  Matrix scatter(const Vector& center) const;

 private:
  Index features_;
  double count_ = 0;
  Vector sums_;
  Matrix products_;  // lower triangle
};

// Targets ~ Normal(intercept + features coefficients, cholesky cholesky').
struct LinearGaussian {
  Matrix coefficients;  // features x targets
  Vector intercept;
  Matrix cholesky;  // lower triangular

  Matrix predict(const Matrix& features) const;
  // Residuals to standard normals, and back.
  Matrix whiten(Matrix residuals) const;
  Matrix colour(const Matrix& white) const;
  double log_determinant() const;  // of whiten()
};

// Ordinary least squares. Needs more rows than features.
LinearGaussian least_squares(const Moments& moments);

// A Bayesian ridge regression, which serves any number of features. Of one penalty for all
// features and one for each, it takes whichever predicts the `held_out` rows better.
LinearGaussian shrunken_regression(const Moments& moments, const Moments& held_out);

}  // namespace nsbi
