#pragma once

// Passes over whole weight vectors.

#include "kernels/simd.h"

namespace nsbi {
namespace {

inline float adam(std::size_t size, const AdamStep<float>& step) {
  const AdamStep<float> a = step;  // a local copy cannot alias the weights
  Vec squares{};
  for (std::size_t i = 0; i < size; i += kLanes) {
    const Vec old = load(a.weights + i);
    const Vec penalised = old * load(a.penalised + i);
    const Vec gradient = load(a.gradient + i) * a.gradient_scale + a.l2 * penalised;
    const Vec mean = a.beta1 * load(a.mean + i) + (1 - a.beta1) * gradient;
    const Vec mean_square = a.beta2 * load(a.mean_square + i) + (1 - a.beta2) * gradient * gradient;
    const Vec weight = old - a.decay * penalised - a.rate * mean / (sqrt(mean_square) + a.epsilon);
    squares += penalised * penalised;
    store(a.mean + i, mean);
    store(a.mean_square + i, mean_square);
    store(a.weights + i, weight);
    if (a.average) accumulate(a.average + i, a.average_rate * (weight - load(a.average + i)));
  }
  return sum_lanes(squares);
}

inline void add_to(std::size_t size, const float* part, float* total) {
  for (std::size_t i = 0; i < size; i += kLanes) accumulate(total + i, load(part + i));
}

inline float sum_squares(std::size_t size, const float* values) {
  Vec even{};
  Vec odd{};
  for (std::size_t i = 0; i < size; i += std::size_t{2} * kLanes) {
    even += load(values + i) * load(values + i);
    odd += load(values + i + kLanes) * load(values + i + kLanes);
  }
  return sum_lanes(even + odd);
}

}  // namespace
}  // namespace nsbi
