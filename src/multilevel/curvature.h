#pragma once

#include "multilevel/cells.h"

namespace nsbi {

// A quadratic that is near each cell's log-likelihood, from its mean gradient and curvature at some
// points. It only guides the sampler, whose draws are right however poor it is.
class Curvature {
 public:
  // `design` must outlive this.
  explicit Curvature(const Design& design);

  // Measures the likelihood around one more point.
  void add(CellLikelihood& likelihood, const Matrix& predictors);

  // Over the predictors, column after column.
  struct Quadratic {
    Vector gradient;
    Sparse precision;  // minus the Hessian, with no negative eigenvalue
  };
  // The mean of the points so far, which are then forgotten.
  Quadratic take();

 private:
  const Design& design_;
  Matrix steps_;       // of the differences: about half an sd, which smooths a spline's kinks
  Matrix gradients_;   // summed, as are the next
  Matrix precisions_;  // a column for each cell
  int count_ = 0;
};

}  // namespace nsbi
