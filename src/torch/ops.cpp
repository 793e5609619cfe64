#include "torch/ops.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>
#include <ATen/ops/tanh_backward.h>
#include <ATen/ops/threshold_backward.h>

#include "torch/bijections.h"
#include "torch/densities.h"
#include "torch/neighbours.h"
#include "torch/product.h"

namespace nsbi::torch {
namespace {

// The source of each column, and below it the inverse of that permutation.
const Tensor& permutations(const Operation& node, Constants& constants) {
  return constants.of(node, [&] {
    const std::vector<std::int64_t> sources(node.index.begin(), node.index.end());
    return at::cat({borrow(sources), borrow(sources).argsort()}).view({2, -1});
  });
}

Result lag(const Tensor& x, std::int64_t count) {
  count = std::min(count, x.size(1));
  const std::int64_t kept = x.size(1) - count;
  const Tensor zeros = x.new_zeros({x.size(0), count});
  return {at::cat({zeros, x.narrow(1, 0, kept)}, 1), [=](const Tensor& dy, const Tensor&) {
            return Slopes{at::cat({dy.narrow(1, count, kept), zeros}, 1)};
          }};
}

}  // namespace

Result linear(Activation activation, const Tensor& matrix, const Tensor& bias_column,
              const Tensor& x, const Tensor& p) {
  const Tensor sum =
      add_product(p.defined() ? (p + bias_column).contiguous()
                              : x.new_empty({matrix.size(0), x.size(1)}).copy_(bias_column),
                  matrix, x);
  if (activation == Activation::kRelu) sum.relu_();
  if (activation == Activation::kSigmoid) sum.sigmoid_();
  if (activation == Activation::kTanh) sum.tanh_();
  return {activation == Activation::kSilu ? at::silu(sum) : sum,
          [=](const Tensor& dy, const Tensor&) -> Slopes {
            switch (activation) {
              case Activation::kRelu:
                return {at::threshold_backward(dy, sum, 0)};
              case Activation::kSilu:
                return {at::silu_backward(dy, sum)};
              case Activation::kSigmoid:
                return {at::sigmoid_backward(dy, sum)};
              case Activation::kTanh:
                return {at::tanh_backward(dy, sum)};
              default:
                return {dy};
            }
          }};
}

Result apply(const Operation& node, const Tensor& x, const Tensor& p, Constants& constants) {
  switch (node.op) {
    case Op::kAdd:
      return {x + p, [](const Tensor& dy, const Tensor&) { return Slopes{dy, dy}; }};
    case Op::kSubtract:
      return {x - p, [](const Tensor& dy, const Tensor&) { return Slopes{dy, -dy}; }};
    case Op::kMultiply:
      return {x * p, [=](const Tensor& dy, const Tensor&) { return Slopes{dy * p, dy * x}; }};
    case Op::kPermute: {
      const Tensor& orders = permutations(node, constants);
      return {x.index_select(0, orders[0]), [=](const Tensor& dy, const Tensor&) {
                return Slopes{dy.index_select(0, orders[1])};
              }};
    }
    case Op::kLag:
      return lag(x, node.count);
    case Op::kAttend:
      return attend(x, p, constants.layout);
    case Op::kPatches:
      return patches(node, x, constants.layout);
    case Op::kAffine:
      return affine(node, x, p);
    case Op::kSpline:
      return spline(node, x, p, constants);
    case Op::kNormal:
      return normal(x);
    case Op::kMixture:
      return mixture(node, x, p, constants);
    case Op::kCategorical:
      return categorical(x, p);
    case Op::kBinned:
      return binned(node, x, p);
    case Op::kBernoulli:
      return bernoulli(x, p);
    default:
      throw std::logic_error("the LibTorch executor lacks an op");
  }
}

Tensor invert(const Operation& node, const Tensor& x, const Tensor& y, const Tensor& p,
              Constants& constants) {
  switch (node.op) {
    case Op::kPermute:
      return y.index_select(0, permutations(node, constants)[1]);
    case Op::kAffine:
      return affine_inverse(node, y, p);
    case Op::kSpline:
      return spline_inverse(node, y, p, constants);
    case Op::kNormal:
      return x;
    case Op::kMixture:
      return mixture_draw(node, x, y, p);
    case Op::kCategorical:
      return categorical_draw(y, p);
    default:
      throw std::logic_error("the LibTorch executor cannot invert an op");
  }
}

}  // namespace nsbi::torch
