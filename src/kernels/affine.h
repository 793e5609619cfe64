#pragma once

// y = (x - shift) exp(-a), with log-determinant -sum(a). Column j of x takes its shift and its
// raw log-scale from columns 2j and 2j + 1 of p.

#include "kernels/simd.h"

namespace nsbi {
namespace {

inline void affine_forward(const Operands& op) {
  for (int r = 0; r < op.rows; r += kLanes) {
    Vec log_det{};
    for (int j = 0; j < op.x_width; ++j) {
      const std::ptrdiff_t at = j * op.stride + r;
      const float* p = op.p + j * op.stride * kAffineParameters + r;
      const Vec log_scale = soft_bound(load(p + op.stride), op.bound).value;
      store(op.y + at, (load(op.x + at) - load(p)) * exp(-log_scale));
      log_det -= log_scale;
    }
    store(op.log_det + r, log_det);
  }
}

inline void affine_backward(const Operands& op) {
  for (int j = 0; j < op.x_width; ++j) {
    for (int r = 0; r < op.rows; r += kLanes) {
      const std::ptrdiff_t at = j * op.stride + r;
      const std::ptrdiff_t shift_at = j * op.stride * kAffineParameters + r;
      const SoftBounded log_scale = soft_bound(load(op.p + shift_at + op.stride), op.bound);
      const Vec dy = load(op.dy + at);
      const Vec dx = dy * exp(-log_scale.value);
      accumulate(op.dx + at, dx);
      accumulate(op.dp + shift_at, -dx);
      accumulate(op.dp + shift_at + op.stride,
                 -(dy * load(op.y + at) + load(op.dlog_det + r)) * log_scale.slope);
    }
  }
}

inline void affine_inverse(const Operands& op) {
  for (int j = op.first; j < op.last; ++j) {
    for (int r = 0; r < op.rows; r += kLanes) {
      const std::ptrdiff_t at = j * op.stride + r;
      const float* p = op.p + j * op.stride * kAffineParameters + r;
      const Vec log_scale = soft_bound(load(p + op.stride), op.bound).value;
      store(op.x + at, load(op.y + at) * exp(log_scale) + load(p));
    }
  }
}

}  // namespace
}  // namespace nsbi
