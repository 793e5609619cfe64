#pragma once

#include "core/matrix.h"

namespace nsbi {

// Replaces each NaN by its mean given the rest of its row, under a normal distribution with mean
// zero and the given precision.
void impute(const MatrixView& precision, Matrix& rows);

}  // namespace nsbi
