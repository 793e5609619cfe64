#pragma once

#include <optional>

#include "estimator/likelihood.h"
#include "sample/prior.h"

namespace nsbi {

// A posterior for independent rows of data, in coordinates without constraints. A discrete
// parameter becomes a continuous one, cut into one cell for each of its values. Points are rows,
// and all results are up to a constant.
class Target {
 public:
  struct Factors {
    const Prior* prior;
    Likelihood* likelihood;
    Likelihood* success;          // optional: that a trial succeeds, in one row or a row each
    const Prior* training_prior;  // optional: what a joint density holds once for each row
  };
  Target(const Domain& domain, Factors factors);

  Index rows() const { return factors_.likelihood->rows(); }
  std::int64_t evaluations() const { return evaluations_; }

  Matrix to_points(Matrix theta, Random& random) const;
  Matrix to_parameters(const Matrix& points) const;

  // The log-prior in the first column, and then the log-likelihood of each range of rows.
  Matrix parts(const Matrix& points, const std::vector<Rows>& ranges);
  Vector log_density(const Matrix& points);
  // The gradients are along the columns of `directions`, which should be about a posterior sd long.
  Vector log_density(const Matrix& points, const Matrix& directions, Matrix& gradients);

 private:
  struct Located {
    Matrix theta;
    Vector log_prior;  // with the Jacobian
    Vector per_row;    // what each row of data takes from the training prior
  };
  Located locate(const Matrix& points) const;

  std::vector<Margin> margins_;
  Domain continuum_;
  Factors factors_;
  std::int64_t evaluations_ = 0;
};

}  // namespace nsbi
