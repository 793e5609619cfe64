#pragma once

#include "torch/place.h"

namespace nsbi::torch {

// Adds the matrix product of `a` and `b` to `sum`, which is contiguous, and returns that.
Tensor add_product(const Tensor& sum, const Tensor& a, const Tensor& b);
Tensor product(const Tensor& a, const Tensor& b);

}  // namespace nsbi::torch
