#pragma once

#include "core/matrix.h"

namespace nsbi {

// Rejection sampling keeps a candidate of weight w with the chance min(w / cap, 1). For each column
// of log-weights, this is the log of the highest cap that keeps the share `acceptance` of the
// finite ones, or of their largest weight if that is lower. It is -Inf if none is finite.
Vector weight_caps(const MatrixView& log_weights, double acceptance);

}  // namespace nsbi
