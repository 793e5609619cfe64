#pragma once

#include "estimator/estimator.h"

namespace nsbi {

// A log-ratio that is quadratic in the context and the target, by logistic regression of true pairs
// against shuffled ones. It is exact when the two are jointly Gaussian.
Estimator fit_logistic_ratio(const MatrixView& targets, const MatrixView& context, Random random,
                             Team& team);

}  // namespace nsbi
