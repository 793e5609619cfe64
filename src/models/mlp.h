#pragma once

#include <string>
#include <vector>

#include "graph/builder.h"

namespace nsbi {

// A layer that sets a distribution's parameters starts near zero, so a flow starts near identity.
constexpr double kHeadGain = 0.01;

// SiLU layers. Each after the first is residual where it keeps the width.
ValueId mlp(Builder& net, const std::string& name, ValueId x, const std::vector<int>& widths);

// An MLP whose last width is a linear output. With no widths, `x` itself.
ValueId embed(Builder& net, ValueId x, const std::vector<int>& widths);

// `x` plus one gated block (Shazeer, 2020) for each width. The gates multiply
// features, so it learns the squares and products on which a parameter of spread depends.
ValueId gated_blocks(Builder& net, const std::string& name, ValueId x,
                     const std::vector<int>& widths);

// A dense layer of distribution parameters.
ValueId head(Builder& net, const std::string& name, ValueId features, int width);

}  // namespace nsbi
