#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "estimator/likelihood.h"

namespace nsbi {

// Parameter vectors for central differences: a block of `points` rows, and then for each direction
// that block moved a step forward, and a step back.
struct Stencil {
  static constexpr double kStep = 1e-4;
  Matrix theta;
  Index points;

  // Around each row of `centres`, with steps of kStep times each column of `directions`.
  static Stencil around(const Matrix& centres, const Matrix& directions);
  Index directions() const { return theta.rows() / points / 2; }
  // Of `values`, which have a row for each of theta's.
  Matrix slope(const Matrix& values, Index direction) const;
  // The slopes of one column of values, with a column for each direction.
  Matrix gradients(const Vector& values) const;
};

// One factor of a density over the parameters, as its logarithm and with its constant. `theta` has
// a row for each parameter vector, in the user's units. A factor serves one thread.
//
// A new kind needs only log_density(). One that is a product over independent rows of data also
// gives the parts of that product, so that SMC can bring the rows in a few at a time.
class Factor {
 public:
  virtual ~Factor() = default;

  virtual Vector log_density(const Matrix& theta) = 0;
  // The log-density at the stencil's points, where point k has the rows ranges[k] of any data. By
  // default, the gradients are central differences.
  virtual Vector differentiate(const Stencil& stencil, const std::vector<Rows>& ranges,
                               Matrix& gradients);

  virtual Index rows() const { return 0; }
  // NOLINTBEGIN(performance-unnecessary-value-param): a Ref is written through
  // Adds the sum of the terms in ranges[k] to column k of `sums`.
  virtual void add_sums(const Matrix& /*theta*/, const std::vector<Rows>& /*ranges*/,
                        Eigen::Ref<Matrix> /*sums*/) {}
  // Adds the term of row k to column k of `terms`.
  virtual void add_terms(const Matrix& /*theta*/, Eigen::Ref<Matrix> /*terms*/) {}
  // NOLINTEND(performance-unnecessary-value-param)
};

using Factors = std::vector<std::unique_ptr<Factor>>;

// Any function of the parameters, such as a prior's log-density or a call to R.
std::unique_ptr<Factor> function_factor(std::function<Vector(const Matrix&)> log_density);

// sum_i (log q(x_i | theta) + offsets_i) over the rows of `x`. The other arguments are those of a
// Likelihood, and `estimator` must outlive the factor.
std::unique_ptr<Factor> learned_factor(const Estimator& estimator, Role role, const MatrixView& x,
                                       Vector offsets, const Vector& reference, Runtime runtime);

// factor^power, once for each of `rows` rows. It is zero wherever `factor` is, whatever the power.
std::unique_ptr<Factor> for_each_row(std::unique_ptr<Factor> factor, double power, Index rows);

}  // namespace nsbi
