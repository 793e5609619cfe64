#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/matrix.h"

namespace nsbi {

// Some adjacent parameters, which a prior makes independent of the others.
struct PriorBlock {
  std::function<Vector(const MatrixView&)> log_density;  // of each row of its own columns
  Vector lower;
  Vector upper;
  double log_mass = 0;  // of that density within the bounds
};

// The normalised log-density of a built-in family of `dim` parameters, whose arguments are in the
// order of R's prior_family(). Throws std::invalid_argument if they do not suit it.
std::function<Vector(const MatrixView&)> family_density(const std::string& family,
                                                        const std::vector<Matrix>& arguments,
                                                        Index dim = 1);

struct Prior {
  std::vector<PriorBlock> blocks;

  // The log-density: -Inf outside the bounds, and Inf at a pole.
  Vector operator()(const Matrix& theta) const;
};

}  // namespace nsbi
