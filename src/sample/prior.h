#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/matrix.h"

namespace nsbi {

// One independent factor of a prior.
struct PriorBlock {
  // Of each row of its own columns, up to a constant.
  std::function<Vector(const MatrixView&)> log_density;
  Vector lower;
  Vector upper;
};

// The density of a built-in family, whose arguments are in the order of R's prior_family().
std::function<Vector(const MatrixView&)> family_density(const std::string& family,
                                                        const std::vector<Matrix>& arguments);

struct Prior {
  std::vector<PriorBlock> blocks;

  // Up to a constant, and -Inf outside the bounds.
  Vector log_density(const Matrix& theta) const;
};

}  // namespace nsbi
