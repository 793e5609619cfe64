#pragma once

#include "networks/density.h"

namespace nsbi {

// A network whose output is f = log p(target | context) / p(target), as in Hermans et al. (2020).
// With t the target, or its embedding, c the context, s the summary of any sequence, and
// u = A t + B c + C s + b:
//
//   kResidualRatio    f = w' gated_blocks(u) + w_0
//   kPlainRatio       f = w' mlp(silu(u)) + w_0
//   kQuadraticRatio   f = w' (u * u_2) + w_0, where u_2 is a second such map
//
// Shapes: the inputs are c, n x shape.context, and t, n x shape.continuous. The output is n x 1.
Network ratio_network(const DensitySpec& spec, const DensityShape& shape,
                      std::optional<Random> random);

}  // namespace nsbi
