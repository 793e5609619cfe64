#pragma once

#include "core/matrix.h"
#include "core/team.h"

namespace nsbi {

// The logit of a 0/1 label as a linear function of standardised features.
struct Logistic {
  Vector slopes;
  double intercept = 0;

  Vector logits(const Matrix& features) const { return (features * slopes).array() + intercept; }
};

// Newton's method, with a slight ridge that keeps separable classes finite. The team only
// serves to interrupt it.
Logistic logistic_regression(const Matrix& features, const Vector& labels, Team& team);

}  // namespace nsbi
