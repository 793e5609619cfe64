#pragma once

// The matrix product behind a linear layer's output and its input gradient.

#include "kernels/simd.h"

namespace nsbi {
namespace {

// out[, c] = bias[c] + addend[, c] + sum over k of weights[c * column_step + k * depth_step] in[,
// k]
struct Product {
  const float* weights;
  std::ptrdiff_t column_step;
  std::ptrdiff_t depth_step;
  // Column c's weights are zero outside k in [begin[c], end[c]). Both arrays are non-decreasing,
  // and a null one stands for 0 or `depth`.
  const int* begin;
  const int* end;
  int depth;
  const float* in;
  const float* bias;    // optional
  const float* addend;  // optional
  float* out;
  std::ptrdiff_t stride;
};

// kColumns x kVectors accumulators. Four by three fills sixteen registers with its operands.
template <int kColumns, int kVectors>
NSBI_INLINE void product_tile(const Product& a, int column, int row) {
  const std::ptrdiff_t corner = column * a.stride + row;
  Vec sum[kColumns][kVectors];
  NSBI_UNROLL for (int c = 0; c < kColumns; ++c) {
    const Vec bias = a.bias ? splat(a.bias[column + c]) : Vec{};
    NSBI_UNROLL for (int v = 0; v < kVectors; ++v) sum[c][v] = bias;
  }

  const int begin = a.begin ? a.begin[column] : 0;
  const int end = a.end ? a.end[column + kColumns - 1] : a.depth;
  const float* weights = a.weights + column * a.column_step + begin * a.depth_step;
  const float* in = a.in + begin * a.stride + row;
  for (int k = begin; k < end; ++k, weights += a.depth_step, in += a.stride) {
    Vec values[kVectors];
    NSBI_UNROLL for (int v = 0; v < kVectors; ++v) values[v] = load(in + v * kLanes);
    NSBI_UNROLL for (int c = 0; c < kColumns; ++c) {
      const Vec weight = splat(weights[c * a.column_step]);
      NSBI_UNROLL for (int v = 0; v < kVectors; ++v) sum[c][v] += weight * values[v];
    }
  }

  NSBI_UNROLL for (int c = 0; c < kColumns; ++c) {
    NSBI_UNROLL for (int v = 0; v < kVectors; ++v) {
      const std::ptrdiff_t at = corner + c * a.stride + v * kLanes;
      store(a.out + at, a.addend ? sum[c][v] + load(a.addend + at) : sum[c][v]);
    }
  }
}

// One strip of rows stays in the first-level cache while all the columns read it.
template <int kVectors>
NSBI_INLINE void product_strip(const Product& a, int first, int last, int row) {
  int column = first;
  for (; column + 4 <= last && column + 5 != last && column + 6 != last; column += 4) {
    product_tile<4, kVectors>(a, column, row);
  }
  for (; column + 3 <= last; column += 3) product_tile<3, kVectors>(a, column, row);
  if (column + 2 == last) product_tile<2, kVectors>(a, column, row);
  if (column + 1 == last) product_tile<1, kVectors>(a, column, row);
}

// A small last tile would wait on its own latency, so the last two share what is left.
inline void product(const Product& operands, int first, int last, int rows) {
  const Product a = operands;  // a local copy cannot alias the output
  int row = 0;
  for (; row + 3 * kLanes <= rows && row + 4 * kLanes != rows; row += 3 * kLanes) {
    product_strip<3>(a, first, last, row);
  }
  for (; row + 2 * kLanes <= rows; row += 2 * kLanes) product_strip<2>(a, first, last, row);
  if (row < rows) product_strip<1>(a, first, last, row);
}

}  // namespace
}  // namespace nsbi
