#pragma once

#include <Eigen/SparseCholesky>

#include "multilevel/design.h"

namespace nsbi {

// Coordinates z in which all coefficients x are nearly standard normal, whatever the groups' sds.
// If the log-likelihood were h'x - x'Hx / 2, and the effects have the prior precision Q, then
//
//   x = m + L'^-1 z,   where L L' = H + Q and (H + Q) m = h.
//
// Where the data say little, z is the effect over its sd. Where they say much, x does not move with
// the sd. So neither case has a funnel (Kleppe, 2019). L is sparse, and for nested groups its size
// is linear in theirs.
class Whitening {
 public:
  // The terms' effects are the last coefficients. `terms` must outlive this.
  Whitening(const Sparse& precision, Vector linear, const std::vector<Term>& terms);

  // Takes each term's precision, and tells whether the sum could be factorised.
  bool set(const std::vector<Matrix>& precisions);

  const Vector& mean() const { return mean_; }
  Vector colour(const Vector& white) const;
  Vector whiten(const Vector& coefficients) const;
  double log_jacobian() const;  // of colour()

  // Takes the gradient of a function of `coefficients`. Gives that of the function plus
  // log_jacobian(), by z and by each term's precision.
  Vector pull_back(const Vector& coefficients, const Vector& gradient,
                   std::vector<Matrix>& by_precisions) const;

 private:
  // Calls f(term, i, j, row, column) for each entry (i, j) of each level's lower triangle.
  template <class F>
  void for_each_entry(F f) const;
  const Sparse& root() const { return cholesky_.matrixL().nestedExpression(); }

  const std::vector<Term>& terms_;
  Sparse data_;  // H, with room for Q
  Vector linear_;
  Eigen::SimplicialLLT<Sparse> cholesky_;
  Vector mean_;
};

}  // namespace nsbi
