#pragma once

#include <optional>
#include <string>

#include "networks/density.h"

namespace nsbi {

// Appends log q(target | features), for the continuous targets.
using ContinuousDensity = ValueId (*)(Builder& net, const DensitySpec& spec, ValueId target,
                                      ValueId features);

// The family that R calls `name`. Throws std::invalid_argument if there is none.
Family family_named(const std::string& name);

// Null for a family of ratios.
ContinuousDensity density_of(Family family);
inline bool is_ratio(Family family) { return density_of(family) == nullptr; }

// A new network of any family. Without `random` it has a graph, but no weights.
Network new_network(const DensitySpec& spec, const DensityShape& shape,
                    std::optional<Random> random);

// The weights and biases that such a network would hold, masked ones included. None is allocated.
double count_weights(const DensitySpec& spec, const DensityShape& shape);

}  // namespace nsbi
