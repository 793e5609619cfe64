#pragma once

#include <string>
#include <vector>

#include "graph/builder.h"

namespace nsbi {

// A layer that sets a distribution's parameters starts near zero, so a flow starts near identity.
constexpr double kHeadGain = 0.01;

// SiLU layers. Each after the first is residual where it keeps the width.
ValueId mlp(Builder& net, const std::string& name, ValueId x, const std::vector<int>& widths);

// A dense layer of distribution parameters.
ValueId head(Builder& net, const std::string& name, ValueId features, int width);

}  // namespace nsbi
