#pragma once

#include "core/matrix.h"

namespace nsbi {

// For each row, read as a set and as a series: its mean, sd, least value, five quantiles, greatest
// value and first eight partial autocorrelations.
Matrix describe_rows(const MatrixView& rows);

}  // namespace nsbi
