#pragma once

#include <stdexcept>

#include "sample/target.h"

namespace nsbi {

struct NoLikelihood : std::runtime_error {
  NoLikelihood() : std::runtime_error("no draw from the prior gives the data any likelihood") {}
};

struct Particles {
  Matrix points;  // of equal weight
  // The log of the integral, over the parameters, of the product of the target's factors.
  double log_evidence = 0;
};

// Carries `points` to the target by sequential Monte Carlo (Del Moral et al., 2006), which keeps
// separated modes in their right proportions.
//
// The points are draws from `start`, a normalised density that is positive wherever the target is.
// The path is then start^(1 - t) target^t, as t goes from 0 to 1.
//
// With no `start` they are draws from the prior: the product of the factors without rows, which is
// taken to be normalised. The rows of data, which must be in random order, are then tempered in by
// doubling blocks, so most stages cost a fraction of the whole likelihood.
//
// There are `count` particles, or with 0 as many as points. Further points serve the first stage
// alone, where they find the parts of the target that the start seldom reaches.
//
// Particles lag behind a density that narrows into a ridge. That does no harm where they only start
// chains. Where they are the answer, `settles` moves them at each stage until they stop climbing,
// and takes the evidence from where they end.
Particles smc(Target& target, Matrix points, Random random, Factor* start = nullptr,
              Index count = 0, bool settles = false);

}  // namespace nsbi
