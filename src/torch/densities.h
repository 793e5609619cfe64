#pragma once

#include "torch/ops.h"

namespace nsbi::torch {

Result normal(const Tensor& x);
Result bernoulli(const Tensor& x, const Tensor& p);
Result categorical(const Tensor& x, const Tensor& p);
Result binned(const Operation& node, const Tensor& x, const Tensor& p);
Result mixture(const Operation& node, const Tensor& x, const Tensor& p, Constants& constants);

Tensor categorical_draw(const Tensor& uniform, const Tensor& p);
Tensor mixture_draw(const Operation& node, const Tensor& noise, const Tensor& uniform,
                    const Tensor& p);

}  // namespace nsbi::torch
