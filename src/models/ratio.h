#pragma once

#include "models/density.h"

namespace nsbi {

// A network whose output is log p(target | context) / p(target). Its inputs are
// the context and the target. The embedding, if any, is of the target.
//
// kResidualRatio has a gated block for each hidden width, kPlainRatio a SiLU layer, and
// kQuadraticRatio is linear in the products of pairs of inputs.
Network ratio_network(const DensitySpec& spec, const DensityShape& shape, Random random);

}  // namespace nsbi
