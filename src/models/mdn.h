#pragma once

#include "models/density.h"

namespace nsbi {

// The log-density of `target` under a mixture density network with full covariances (Bishop, 1994).
ValueId mdn(Builder& net, const DensitySpec& spec, ValueId target, ValueId features);

}  // namespace nsbi
