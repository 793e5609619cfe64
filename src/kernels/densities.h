#pragma once

// Log-densities of the simple distributions, and draws from them.

#include "kernels/simd.h"

namespace nsbi {
namespace {

inline void normal_forward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    Vec squares{};
    for (int j = 0; j < op.x_width; ++j) {
      const Vec x = load(op.x + j * op.stride + r);
      squares += x * x;
    }
    store(op.y + r, -0.5F * squares - static_cast<float>(op.x_width) * kHalfLogTwoPi);
  }
}

inline void normal_backward(const Operands& op) {
  for (int j = 0; j < op.x_width; ++j) {
    for (int r = 0; r < op.rows; r += kLanes) {
      const std::ptrdiff_t at = j * op.stride + r;
      accumulate(op.dx + at, -load(op.dy + r) * load(op.x + at));
    }
  }
}

// The noise in x is already the draw.
inline void normal_inverse(const Operands& /*op*/) {}

// One step of inverse-CDF sampling: the lanes whose uniform `remaining` falls in this outcome.
// The last outcome takes whatever rounding has left.
NSBI_INLINE Mask pick(Vec& remaining, Vec probability, bool is_last) {
  const Mask undecided = remaining >= 0.0F;
  remaining -= probability;
  return is_last ? undecided : undecided & (remaining < 0.0F);
}

inline void categorical_forward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    Vec total = -log_sum_exp(op.p + r, op.stride, op.x_width);
    for (int k = 0; k < op.x_width; ++k) {
      total += load(op.x + k * op.stride + r) * load(op.p + k * op.stride + r);
    }
    store(op.y + r, total);
  }
}

inline void categorical_backward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    const Vec normaliser = log_sum_exp(op.p + r, op.stride, op.x_width);
    const Vec dy = load(op.dy + r);
    for (int k = 0; k < op.x_width; ++k) {
      const std::ptrdiff_t at = k * op.stride + r;
      accumulate(op.dx + at, dy * load(op.p + at));
      accumulate(op.dp + at, dy * (load(op.x + at) - exp(load(op.p + at) - normaliser)));
    }
  }
}

// Writes the one-hot outcome that the uniform in y picks.
inline void categorical_inverse(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    const Vec normaliser = log_sum_exp(op.p + r, op.stride, op.x_width);
    Vec remaining = load(op.y + r);
    for (int k = 0; k < op.x_width; ++k) {
      const std::ptrdiff_t at = k * op.stride + r;
      const Mask chosen = pick(remaining, exp(load(op.p + at) - normaliser), k + 1 == op.x_width);
      store(op.x + at, chosen ? splat(1) : Vec{});
    }
  }
}

inline void bernoulli_forward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    const Vec logit = load(op.p + r);
    store(op.y + r, load(op.x + r) * logit - softplus(logit));
  }
}

inline void bernoulli_backward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    const Vec logit = load(op.p + r);
    const Vec dy = load(op.dy + r);
    accumulate(op.dx + r, dy * logit);
    accumulate(op.dp + r, dy * (load(op.x + r) - sigmoid(logit)));
  }
}

}  // namespace
}  // namespace nsbi
