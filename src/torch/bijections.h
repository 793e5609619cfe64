#pragma once

#include "torch/ops.h"

namespace nsbi::torch {

// These take any run of a node's columns, with the parameters that belong to them.
Result affine(const Operation& node, const Tensor& x, const Tensor& p);
Tensor affine_inverse(const Operation& node, const Tensor& y, const Tensor& p);
Result spline(const Operation& node, const Tensor& x, const Tensor& p, Constants& constants);
Tensor spline_inverse(const Operation& node, const Tensor& y, const Tensor& p,
                      Constants& constants);

}  // namespace nsbi::torch
