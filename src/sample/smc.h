#pragma once

#include <stdexcept>

#include "sample/target.h"

namespace nsbi {

struct NoLikelihood : std::runtime_error {
  NoLikelihood() : std::runtime_error("no draw from the prior gives the data any likelihood") {}
};

// Carries `points` from the prior to the posterior by sequential Monte Carlo, which keeps separated
// modes in their right proportions. The rows of data, which must be in random order, are tempered
// in by doubling blocks, so most stages cost a fraction of the whole likelihood.
Matrix smc(Target& target, Matrix points, Random random);

}  // namespace nsbi
