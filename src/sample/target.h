#pragma once

#include "sample/factor.h"

namespace nsbi {

// What a sampler draws from: a product of factors, in coordinates without constraints. A discrete
// parameter becomes a continuous one, cut into one cell for each of its values. Points are rows.
// Results include the log-Jacobian of those coordinates, which is known up to a constant.
class Target {
 public:
  // All factors that have rows of data must have equally many.
  Target(const Domain& domain, Factors factors);

  Index rows() const { return rows_; }
  std::int64_t evaluations() const { return evaluations_; }

  Matrix to_points(Matrix theta, Random& random) const;
  Matrix to_parameters(const Matrix& points) const;

  // The first column is of the factors without rows, such as the prior. Then comes a column for
  // each range, with what the other factors give its rows.
  Matrix parts(const Matrix& points, const std::vector<Rows>& ranges);
  Vector log_density(const Matrix& points);
  // The gradients are along the columns of `directions`, which should be about a posterior sd long.
  Vector log_density(const Matrix& points, const Matrix& directions, Matrix& gradients);
  // Of another density over the same parameters, in these coordinates.
  Vector log_density_of(Factor& other, const Matrix& points) const;
  // What the log-Jacobian lacks, for points of this many coordinates.
  double log_constant(Index coordinates) const;

 private:
  std::vector<Margin> margins_;
  Domain continuum_;
  Factors factors_;
  Index rows_ = 0;
  std::int64_t evaluations_ = 0;
};

}  // namespace nsbi
