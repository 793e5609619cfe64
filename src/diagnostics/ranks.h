#pragma once

#include <vector>

#include "core/matrix.h"
#include "core/team.h"

namespace nsbi {

// How many of each row's other values are below its first, with ties broken at random. If a row's
// values are exchangeable, that is uniform from 0 to their number.
std::vector<int> rank_first(const MatrixView& values, Random random);

// Each row's mean and sd, and then its order statistics nearest the `probabilities`.
Matrix summarise_rows(const MatrixView& values, const std::vector<double>& probabilities,
                      Team& team);

}  // namespace nsbi
