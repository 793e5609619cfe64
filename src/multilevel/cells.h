#pragma once

#include "multilevel/design.h"

namespace nsbi {

// The log-likelihood of all data, as a function of the cells' linear predictors.
class CellLikelihood {
 public:
  // `design` must outlive this.
  CellLikelihood(const Design& design, Factors factors);

  // `gradients` gets the shape of `predictors`, and is always finite.
  double operator()(const Matrix& predictors, Matrix& gradients);
  std::int64_t evaluations() const { return evaluations_; }

 private:
  const Design& design_;
  Factors factors_;
  std::int64_t evaluations_ = 0;
};

}  // namespace nsbi
