#pragma once

// Ops that add or move whole columns.

#include "kernels/simd.h"

namespace nsbi {
namespace {

inline void copy_column(const float* from, float* to, int rows) {
  for (int r = 0; r < rows; r += kLanes) store(to + r, load(from + r));
}

inline void add_columns(const float* a, const float* b, float* to, int rows) {
  for (int r = 0; r < rows; r += kLanes) store(to + r, load(a + r) + load(b + r));
}

inline void copy_blocks(const float* from, std::ptrdiff_t from_step, float* to,
                        std::ptrdiff_t to_step, int count) {
  for (int k = 0; k < count; ++k, from += from_step, to += to_step) {
    NSBI_UNROLL for (int r = 0; r < kRowMultiple; r += kLanes) store(to + r, load(from + r));
  }
}

inline void add_blocks(const float* from, std::ptrdiff_t from_step, float* to,
                       std::ptrdiff_t to_step, int count) {
  for (int k = 0; k < count; ++k, from += from_step, to += to_step) {
    NSBI_UNROLL for (int r = 0; r < kRowMultiple; r += kLanes) accumulate(to + r, load(from + r));
  }
}

// Hands dy on to a term of the sum y, unless the two share a buffer.
inline void pass_gradient(const Operands& op, float* to, bool is_unset) {
  if (to == op.dy) return;
  for (int j = 0; j < op.y_width; ++j) {
    const std::ptrdiff_t at = j * op.stride;
    if (is_unset) {
      copy_column(op.dy + at, to + at, op.rows);
    } else {
      add_columns(op.dy + at, to + at, to + at, op.rows);
    }
  }
}

inline void add_forward(const Operands& op) {
  for (int j = op.first; j < op.last; ++j) {
    const std::ptrdiff_t at = j * op.stride;
    add_columns(op.x + at, op.p + at, op.y + at, op.rows);
  }
}

inline void add_backward(const Operands& op) {
  pass_gradient(op, op.dx, op.dx_is_unset);
  pass_gradient(op, op.dp, op.dp_is_unset);
}

inline void subtract_forward(const Operands& op) {
  for (int j = 0; j < op.y_width; ++j) {
    for (std::ptrdiff_t at = j * op.stride; at < j * op.stride + op.rows; at += kLanes) {
      store(op.y + at, load(op.x + at) - load(op.p + at));
    }
  }
}

inline void subtract_backward(const Operands& op) {
  for (int j = 0; j < op.y_width; ++j) {
    for (std::ptrdiff_t at = j * op.stride; at < j * op.stride + op.rows; at += kLanes) {
      accumulate(op.dx + at, load(op.dy + at));
      accumulate(op.dp + at, -load(op.dy + at));
    }
  }
}

// The first rows have nothing before them, and get zeros.
inline void lag_forward(const Operands& op) {
  const int lag = op.count < op.rows ? op.count : op.rows;
  for (int j = 0; j < op.y_width; ++j) {
    float* y = op.y + j * op.stride;
    for (int r = 0; r < lag; r += kLanes) store(y + r, Vec{});
    __builtin_memcpy(y + lag, op.x + j * op.stride, sizeof(float) * (op.rows - lag));
  }
}

inline void lag_backward(const Operands& op) {
  for (int j = 0; j < op.y_width; ++j) {
    float* dx = op.dx + j * op.stride;
    const float* dy = op.dy + j * op.stride;
    int r = op.count;
    for (; r + kLanes <= op.rows; r += kLanes) accumulate(dx + r - op.count, load(dy + r));
    for (; r < op.rows; ++r) dx[r - op.count] += dy[r];
  }
}

inline void multiply_forward(const Operands& op) {
  for (int j = op.first; j < op.last; ++j) {
    for (std::ptrdiff_t at = j * op.stride; at < j * op.stride + op.rows; at += kLanes) {
      store(op.y + at, load(op.x + at) * load(op.p + at));
    }
  }
}

inline void multiply_backward(const Operands& op) {
  for (int j = 0; j < op.y_width; ++j) {
    for (std::ptrdiff_t at = j * op.stride; at < j * op.stride + op.rows; at += kLanes) {
      const Vec dy = load(op.dy + at);
      accumulate(op.dx + at, dy * load(op.p + at));
      accumulate(op.dp + at, dy * load(op.x + at));
    }
  }
}

inline void permute_forward(const Operands& op) {
  for (int j = 0; j < op.y_width; ++j) {
    copy_column(op.x + op.index[j] * op.stride, op.y + j * op.stride, op.rows);
  }
}

inline void permute_backward(const Operands& op) {
  for (int j = 0; j < op.y_width; ++j) {
    float* dx = op.dx + op.index[j] * op.stride;
    add_columns(op.dy + j * op.stride, dx, dx, op.rows);
  }
}

inline void permute_inverse(const Operands& op) {
  for (int j = 0; j < op.y_width; ++j) {
    copy_column(op.y + j * op.stride, op.x + op.index[j] * op.stride, op.rows);
  }
}

}  // namespace
}  // namespace nsbi
