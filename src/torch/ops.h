#pragma once

#include <functional>
#include <map>

#include "torch/vector.h"

namespace nsbi::torch {

// Each op gives its result together with its backward pass. On tensors this small, LibTorch's
// autograd would cost more than the arithmetic.

struct Slopes {
  Tensor x;
  Tensor p = {};
};

struct Result {
  Tensor y;
  std::function<Slopes(const Tensor& dy, const Tensor& dlog_det)> pull_back;
  Tensor log_det = {};
};

// What a node needs besides its operands. It is uploaded once, because a CUDA graph cannot do that.
class Constants {
 public:
  explicit Constants(const Place& place) : place_(place) {}

  // How the elements that are running lie: sequence after sequence, all padded to one length.
  struct Layout {
    Tensor is_present;        // 1 or 0, as sequence by element
    std::int64_t height = 0;  // of images, which patches halve, as they do the width
    std::int64_t width = 0;
  };
  Layout layout;

  template <class Make>
  const Tensor& of(const Operation& node, const Make& make) {
    Tensor& constant = constants_[node.y];
    if (!constant.defined()) constant = make().to(place_.device());
    return constant;
  }

 private:
  const Place& place_;
  std::map<ValueId, Tensor> constants_;
};

// kPatches, and any op but kLinear that is no source.
Result apply(const Operation& node, const Tensor& x, const Tensor& p, Constants& constants);
// The x of a bijection, from its y. A distribution makes it from noise in x and y.
Tensor invert(const Operation& node, const Tensor& x, const Tensor& y, const Tensor& p,
              Constants& constants);

// activation(W x + b + p), whose pull-back stops at that sum.
Result linear(Activation activation, const Tensor& matrix, const Tensor& bias_column,
              const Tensor& x, const Tensor& p);

// A log-scale squeezed into (-bound, bound). Its derivative is the square of `shrink`.
struct SoftBounded {
  SoftBounded(const Tensor& raw, float bound)
      : shrink(raw.abs().add_(bound).reciprocal_().mul_(bound)), value(raw * shrink) {}

  Tensor shrink;
  Tensor value;
};

}  // namespace nsbi::torch
