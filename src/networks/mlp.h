#pragma once

#include <string>
#include <vector>

#include "graph/builder.h"

namespace nsbi {

// A layer that sets a distribution's parameters starts near zero, so a flow starts near identity.
constexpr double kHeadGain = 0.01;

// Layers of x <- silu(W x + b). Each after the first adds its input, where it keeps the width.
// Shapes: from n x any to n x widths.back().
ValueId mlp(Builder& net, const std::string& name, ValueId x, const std::vector<int>& widths);

// An MLP whose last width is a linear output. With no widths, `x` itself.
ValueId embed(Builder& net, ValueId x, const std::vector<int>& widths);

// One gated block (Shazeer, 2020) for each width, with biases left out here:
//
//   x <- x + C (silu(A x) * B x).
//
// Products of features let it learn the squares that a variance is estimated from.
// Shapes: A x and B x are n x width, and the result has the shape of `x`.
ValueId gated_blocks(Builder& net, const std::string& name, ValueId x,
                     const std::vector<int>& widths);

// A dense layer of distribution parameters.
ValueId head(Builder& net, const std::string& name, ValueId features, int width);

}  // namespace nsbi
