#pragma once

// The mass that a mixture of `count` logistic distributions gives to a bin. With b the bin's top
// and d its width, both in a component's units, that is sigmoid(b) sigmoid(d - b) (1 - exp(-d)):
// a product, which keeps its precision where a difference of two sigmoids would not.

#include "kernels/simd.h"

namespace nsbi {
namespace {

struct BinnedComponent {
  std::ptrdiff_t at;  // of its logit, in p
  SoftBounded log_precision;
  Vec precision, top, width;
  Vec filled;    // 1 - exp(-width)
  Vec log_term;  // the logit plus the log of the mass

  NSBI_INLINE BinnedComponent(const Operands& op, int component, int row)
      : at(component * op.stride * kBinnedParameters + row),
        log_precision(soft_bound(load(op.p + at + 2 * op.stride), op.bound)),
        precision(exp(log_precision.value)),
        top((load(op.x + op.stride + row) - load(op.p + at + op.stride)) * precision),
        width(max(abs(load(op.x + 2 * op.stride + row)) * precision, splat(1e-30F))),
        filled(width < 0.05F ? width * (1.0F - width * (0.5F - width / 6.0F)) : 1.0F - exp(-width)),
        log_term(load(op.p + at) - softplus(-top) - softplus(top - width) + log(filled)) {}
};

inline void binned_forward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    RunningLogSum sum(BinnedComponent(op, 0, r).log_term);
    for (int k = 1; k < op.count; ++k) sum.add(BinnedComponent(op, k, r).log_term);
    store(op.y + r, sum.value() - log_sum_exp(op.p + r, op.stride * kBinnedParameters, op.count));
  }
}

inline void binned_backward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    const Vec normaliser = log_sum_exp(op.p + r, op.stride * kBinnedParameters, op.count);
    const Vec dy = load(op.dy + r);
    const Vec sign = load(op.x + 2 * op.stride + r) < 0.0F ? splat(-1) : splat(1);
    for (int k = 0; k < op.count; ++k) {
      const BinnedComponent c(op, k, r);
      const Vec seed = dy * exp(min(Vec{}, c.log_term - normaliser - load(op.y + r)));
      const Vec below = sigmoid(c.top - c.width);
      const Vec dtop = seed * (sigmoid(-c.top) - below);
      const Vec dwidth = seed * (below + (1.0F - c.filled) / c.filled);
      // By the two edges, because an end bin's top and width are both huge.
      const Vec stretch = sigmoid(-c.top) * c.top - below * (c.top - c.width) +
                          (1.0F - c.filled) / c.filled * c.width;
      accumulate(op.dp + c.at, seed - dy * exp(load(op.p + c.at) - normaliser));
      accumulate(op.dp + c.at + op.stride, -dtop * c.precision);
      accumulate(op.dp + c.at + 2 * op.stride, seed * stretch * c.log_precision.slope);
      accumulate(op.dx + op.stride + r, dtop * c.precision);
      accumulate(op.dx + 2 * op.stride + r, dwidth * c.precision * sign);
    }
  }
}

}  // namespace
}  // namespace nsbi
