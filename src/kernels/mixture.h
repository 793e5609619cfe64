#pragma once

// A mixture of `count` Gaussians with full covariances. Each component's precision has the
// Cholesky factor diag(exp(a)) (I + T), with T strictly upper triangular, so T is free of scale.

#include "kernels/densities.h"

namespace nsbi {
namespace {

// One component's parameters for one vector of rows: offsets into p and dp.
struct Component {
  const Operands& op;
  int row;
  std::ptrdiff_t logit;

  NSBI_INLINE Component(const Operands& operands, int component, int first_row)
      : op(operands),
        row(first_row),
        logit(component * op.stride * mixture_parameters(op.x_width) + row) {}

  NSBI_INLINE std::ptrdiff_t x(int i) const { return i * op.stride + row; }
  NSBI_INLINE std::ptrdiff_t mean(int i) const { return logit + (1 + i) * op.stride; }
  NSBI_INLINE std::ptrdiff_t log_precision(int i) const { return mean(op.x_width + i); }
  // T[i, j] for j > i, stored row by row.
  NSBI_INLINE std::ptrdiff_t upper(int i, int j) const {
    return log_precision(op.x_width + i * (2 * op.x_width - i - 3) / 2 + j - 1);
  }

  NSBI_INLINE SoftBounded a(int i) const {
    return soft_bound(load(op.p + log_precision(i)), op.bound);
  }
  NSBI_INLINE Vec deviation(int i) const { return load(op.x + x(i)) - load(op.p + mean(i)); }

  // Row i of T (x - mean).
  NSBI_INLINE Vec coupling(int i) const {
    Vec total{};
    for (int j = i + 1; j < op.x_width; ++j) total += load(op.p + upper(i, j)) * deviation(j);
    return total;
  }

  // The logit plus the component's log-density.
  NSBI_INLINE Vec log_term() const {
    Vec total = load(op.p + logit) - static_cast<float>(op.x_width) * kHalfLogTwoPi;
    for (int i = 0; i < op.x_width; ++i) {
      const Vec log_scale = a(i).value;
      const Vec z = exp(log_scale) * (deviation(i) + coupling(i));
      total += log_scale - 0.5F * z * z;
    }
    return total;
  }

  // Adds `seed` times the gradient of the component's log-density.
  NSBI_INLINE void backward(Vec seed) const {
    for (int i = 0; i < op.x_width; ++i) {
      const SoftBounded log_scale = a(i);
      const Vec scale = exp(log_scale.value);
      const Vec z = scale * (deviation(i) + coupling(i));
      accumulate(op.dp + log_precision(i), seed * (1.0F - z * z) * log_scale.slope);
      const Vec pull = seed * z * scale;
      accumulate(op.dp + mean(i), pull);
      accumulate(op.dx + x(i), -pull);
      for (int j = i + 1; j < op.x_width; ++j) {
        const Vec pull_j = pull * load(op.p + upper(i, j));
        accumulate(op.dp + upper(i, j), -pull * deviation(j));
        accumulate(op.dp + mean(j), pull_j);
        accumulate(op.dx + x(j), -pull_j);
      }
    }
  }
};

NSBI_INLINE Vec log_normaliser(const Operands& op, int row) {
  return log_sum_exp(op.p + row, op.stride * mixture_parameters(op.x_width), op.count);
}

inline void mixture_forward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    RunningLogSum sum(Component(op, 0, r).log_term());
    for (int k = 1; k < op.count; ++k) sum.add(Component(op, k, r).log_term());
    store(op.y + r, sum.value() - log_normaliser(op, r));
  }
}

inline void mixture_backward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    const Vec normaliser = log_normaliser(op, r);
    const Vec dy = load(op.dy + r);
    for (int k = 0; k < op.count; ++k) {
      const Component component(op, k, r);
      // Rounding in a large log-density must not lift a responsibility above one.
      const Vec responsibility =
          exp(min(Vec{}, component.log_term() - normaliser - load(op.y + r)));
      const Vec weight = exp(load(op.p + component.logit) - normaliser);
      accumulate(op.dp + component.logit, dy * (responsibility - weight));
      component.backward(dy * responsibility);
    }
  }
}

// Turns the normal noise in x into a draw, from the component that the uniform in y picks.
inline void mixture_inverse(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    const Vec normaliser = log_normaliser(op, r);
    Vec remaining = load(op.y + r);
    for (int k = 0; k < op.count; ++k) {
      const Component component(op, k, r);
      const Mask chosen =
          pick(remaining, exp(load(op.p + component.logit) - normaliser), k + 1 == op.count);
      for (int i = op.x_width - 1; i >= 0; --i) {
        const Vec noise = load(op.x + component.x(i));
        const Vec draw = load(op.p + component.mean(i)) + noise * exp(-component.a(i).value) -
                         component.coupling(i);
        store(op.x + component.x(i), chosen ? draw : noise);
      }
    }
  }
}

}  // namespace
}  // namespace nsbi
