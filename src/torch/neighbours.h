#pragma once

// The ops by which an element reads others of its sequence.

#include "torch/ops.h"

namespace nsbi::torch {

Result attend(const Tensor& x, const Tensor& p, const Constants::Layout& layout);
Result patches(const Operation& node, const Tensor& x, Constants::Layout& layout);

}  // namespace nsbi::torch
