#pragma once

#include "core/matrix.h"
#include "core/team.h"

namespace nsbi {

// The squared maximum mean discrepancy between each point and a reference sample of the others,
// under Gaussian kernels. There is a column for each bandwidth: the median distance between points,
// a half, a quarter and an eighth of it. All points are treated alike, and there are at least
// three.
Matrix leave_one_out_mmd(const MatrixView& points, Random random, Team& team);

}  // namespace nsbi
