#pragma once

// Op::kAttend. A vector holds the rows that listen, and each other row of their sequence is
// broadcast to them in turn. Weights are symmetric, so the backward pass needs no sum across lanes.

#include "kernels/simd.h"

namespace nsbi {
namespace {

// Calls visit(op, head, first row of a sequence, its length, first row of a vector within it).
inline void for_each_listener(const Operands& op,
                              void (*visit)(const Operands&, int, int, int, int)) {
  for (int s = 0; s < op.segment_count; ++s) {
    const Segment& segment = op.segments[s];
    for (int head = 0; head < op.count; ++head) {
      for (int r = 0; r < segment.rows; r += kLanes)
        visit(op, head, segment.first, segment.rows, r);
    }
  }
}

NSBI_INLINE Vec lane_numbers() {
  Vec numbers{};
  for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = static_cast<float>(lane);
  return numbers;
}

// One vector of rows, in one head.
struct Listeners {
  const float* places;
  const float* values;
  std::ptrdiff_t stride;
  Vec number;  // within the sequence
  Vec place[kHeadPlaces];

  NSBI_INLINE Listeners(const Operands& op, int head, int first, int r)
      : places(op.x + head * kHeadPlaces * op.stride + first),
        values(op.p + head * kHeadValues * op.stride + first),
        stride(op.stride),
        number(lane_numbers() + static_cast<float>(r)) {
    NSBI_UNROLL for (int k = 0; k < kHeadPlaces; ++k) place[k] = load(places + k * stride + r);
  }

  // The root of row `other`'s weight, which is 0 for a row itself.
  NSBI_INLINE Vec closeness(int other, Vec* offsets) const {
    Vec distance = splat(1);
    NSBI_UNROLL for (int k = 0; k < kHeadPlaces; ++k) {
      offsets[k] = place[k] - places[k * stride + other];
      distance += offsets[k] * offsets[k];
    }
    return number == static_cast<float>(other) ? Vec{} : 1.0F / distance;
  }
};

inline void attend_vector(const Operands& op, int head, int first, int rows, int r) {
  const Listeners own(op, head, first, r);
  Vec total = splat(kLeastAttention);
  Vec sums[kHeadValues] = {};
  for (int other = 0; other < rows; ++other) {
    Vec offsets[kHeadPlaces];
    const Vec root = own.closeness(other, offsets);
    const Vec weight = root * root;
    total += weight;
    NSBI_UNROLL for (int k = 0; k < kHeadValues; ++k) {
      sums[k] += weight * own.values[k * op.stride + other];
    }
  }
  float* y = op.y + head * kHeadOutputs * op.stride + first + r;
  for (int k = 0; k < kHeadValues; ++k) store(y + k * op.stride, sums[k] / total);
  store(y + kHeadValues * op.stride, kLogAttentionScale * log(total));
}

// Turns dy into the gradients by the weighted sums, and in the last column by their total weight.
inline void attend_seeds(const Operands& op, int head, int first, int /*rows*/, int r) {
  const std::ptrdiff_t at = head * kHeadOutputs * op.stride + first + r;
  const std::ptrdiff_t last = at + kHeadValues * op.stride;
  const Vec reciprocal = exp(load(op.y + last) * (-1 / kLogAttentionScale));
  Vec by_total = kLogAttentionScale * load(op.dy + last);
  for (std::ptrdiff_t k = at; k < last; k += op.stride) {
    by_total -= load(op.dy + k) * load(op.y + k);
    store(op.dy + k, load(op.dy + k) * reciprocal);
  }
  store(op.dy + last, by_total * reciprocal);
}

inline void attend_vector_backward(const Operands& op, int head, int first, int rows, int r) {
  const Listeners own(op, head, first, r);
  const float* seeds = op.dy + head * kHeadOutputs * op.stride + first;
  const float* by_total = seeds + kHeadValues * op.stride;
  Vec by_place[kHeadPlaces] = {};
  Vec by_value[kHeadValues] = {};
  for (int other = 0; other < rows; ++other) {
    Vec offsets[kHeadPlaces];
    const Vec root = own.closeness(other, offsets);
    const Vec weight = root * root;
    Vec by_weight = load(by_total + r) + by_total[other];
    NSBI_UNROLL for (int k = 0; k < kHeadValues; ++k) {
      const float* seed = seeds + k * op.stride;
      const float* value = own.values + k * op.stride;
      by_weight += load(seed + r) * value[other];
      by_weight += load(value + r) * seed[other];
      by_value[k] += weight * seed[other];
    }
    const Vec pull = by_weight * weight * root;
    NSBI_UNROLL for (int k = 0; k < kHeadPlaces; ++k) by_place[k] += pull * offsets[k];
  }
  // The rows that pad a sequence were heard by none.
  const Mask is_real = own.number < static_cast<float>(rows);
  for (int k = 0; k < kHeadPlaces; ++k) {
    accumulate(op.dx + (head * kHeadPlaces + k) * op.stride + first + r,
               is_real ? -4.0F * by_place[k] : Vec{});
  }
  for (int k = 0; k < kHeadValues; ++k) {
    accumulate(op.dp + (head * kHeadValues + k) * op.stride + first + r,
               is_real ? by_value[k] : Vec{});
  }
}

inline void attend_forward(const Operands& op) { for_each_listener(op, attend_vector); }

inline void attend_backward(const Operands& op) {
  for_each_listener(op, attend_seeds);
  for_each_listener(op, attend_vector_backward);
}

}  // namespace
}  // namespace nsbi
