#pragma once

// The matrix product behind a linear layer's output and its input gradient.

#include "kernels/simd.h"

namespace nsbi {
namespace {

// out[, c] = bias[c] + addend[, c] + the sum over k of
//   weights[c * column_step + k * depth_step] * in[, k]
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

// A tile has four sums for each of its vectors, and one register goes to the other operand.
constexpr int kMostVectors = (kRegisters - 1) / 5;

// kColumns x kVectors accumulators.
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

// A narrow last strip would wait on its own latency, so the last two share what is left.
template <int kVectors = kMostVectors>
NSBI_INLINE void product_strips(const Product& a, int first, int last, int row, int vectors) {
  for (; vectors >= kVectors && (kVectors < 3 || vectors != kVectors + 1); vectors -= kVectors) {
    product_strip<kVectors>(a, first, last, row);
    row += kVectors * kLanes;
  }
  if constexpr (kVectors > 1) product_strips<kVectors - 1>(a, first, last, row, vectors);
}

inline void product(const Product& operands, int first, int last, int rows) {
  const Product a = operands;  // a local copy cannot alias the output
  product_strips(a, first, last, 0, rows / kLanes);
}

}  // namespace
}  // namespace nsbi
