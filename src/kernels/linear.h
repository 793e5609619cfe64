#pragma once

#include "kernels/columnwise.h"
#include "kernels/product.h"

namespace nsbi {
namespace {

inline void activate(const Operands& op) {
  for (int j = op.first; j < op.last; ++j) {
    float* y = op.y + j * op.stride;
    if (op.activation == Activation::kRelu) {
      for (int r = 0; r < op.rows; r += kLanes) store(y + r, max(Vec{}, load(y + r)));
      continue;
    }
    if (op.activation != Activation::kSilu) {
      // tanh(x) is 2 sigmoid(2 x) - 1.
      const float gain = op.activation == Activation::kTanh ? 2 : 1;
      for (int r = 0; r < op.rows; r += kLanes) {
        store(y + r, gain * sigmoid(gain * load(y + r)) + (1 - gain));
      }
      continue;
    }
    float* slope = op.slope ? op.slope + j * op.stride : nullptr;
    for (int r = 0; r < op.rows; r += kLanes) {
      const Vec raw = load(y + r);
      const Vec gate = sigmoid(raw);
      const Vec value = raw * gate;
      store(y + r, value);
      if (slope) store(slope + r, gate + value - value * gate);
    }
  }
}

inline void linear_forward(const Operands& op) {
  const float* bias = op.weights + std::ptrdiff_t{op.x_width} * op.y_width;
  product(
      {op.weights, op.x_width, 1, nullptr, op.index, op.x_width, op.x, bias, op.p, op.y, op.stride},
      op.first, op.last, op.rows);
  if (op.activation != Activation::kIdentity) activate(op);
}

// Turns dy into the gradient before the activation, whose row sums are the bias gradient.
template <Activation kActivation>
inline void activation_backward(const Operands& op) {
  for (int j = 0; j < op.y_width; ++j) {
    Vec total{};
    for (std::ptrdiff_t at = j * op.stride; at < j * op.stride + op.rows; at += kLanes) {
      Vec dy = load(op.dy + at);
      if (kActivation == Activation::kRelu) dy = load(op.y + at) > 0.0F ? dy : Vec{};
      if (kActivation == Activation::kSilu) dy *= load(op.slope + at);
      if (kActivation == Activation::kSigmoid) dy *= load(op.y + at) * (1.0F - load(op.y + at));
      if (kActivation == Activation::kTanh) dy *= 1.0F - load(op.y + at) * load(op.y + at);
      if (kActivation != Activation::kIdentity) store(op.dy + at, dy);
      total += dy;
    }
    if (op.dweights) op.dweights[std::ptrdiff_t{op.x_width} * op.y_width + j] += sum_lanes(total);
  }
}

// Dot products over rows of kOutputs columns of dy with kInputs (at most four) columns of x.
template <int kOutputs, int kInputs>
NSBI_INLINE void weight_gradient_tile(const Operands& op, int output, int input) {
  const float* dy = op.dy + output * op.stride;
  const float* x = op.x + input * op.stride;
  Vec sum[kOutputs][4];
  NSBI_UNROLL for (int o = 0; o < kOutputs; ++o) {
    NSBI_UNROLL for (int i = 0; i < 4; ++i) sum[o][i] = Vec{};
  }
  for (const float* end = x + op.rows; x != end; x += kLanes, dy += kLanes) {
    Vec seeds[kOutputs];
    NSBI_UNROLL for (int o = 0; o < kOutputs; ++o) seeds[o] = load(dy + o * op.stride);
    NSBI_UNROLL for (int i = 0; i < kInputs; ++i) {
      const Vec value = load(x + i * op.stride);
      NSBI_UNROLL for (int o = 0; o < kOutputs; ++o) sum[o][i] += seeds[o] * value;
    }
  }
  NSBI_UNROLL for (int o = 0; o < kOutputs; ++o) {
    float* to = op.dweights + std::ptrdiff_t{output + o} * op.x_width + input;
    // Masked weights get no gradient, so they stay zero. A bias always follows the last row's
    // weights, and padding follows the biases, so four floats are within the buffer.
    const auto unmasked = static_cast<float>(op.index[output + o] - input);
    const Quad dots = sum_each(sum[o][0], sum[o][1], sum[o][2], sum[o][3]);
    const Quad total = load<Quad>(to) + (Quad{0, 1, 2, 3} < unmasked ? dots : Quad{});
    using Unaligned [[gnu::aligned(4)]] = Quad;
    *reinterpret_cast<Unaligned*>(to) = total;
  }
}

template <int kOutputs>
NSBI_INLINE void weight_gradient_rows(const Operands& op, int output) {
  const int reach = op.index[output + kOutputs - 1];
  int input = 0;
  for (; input + 4 <= reach; input += 4) weight_gradient_tile<kOutputs, 4>(op, output, input);
  if (input + 3 == reach) weight_gradient_tile<kOutputs, 3>(op, output, input);
  if (input + 2 == reach) weight_gradient_tile<kOutputs, 2>(op, output, input);
  if (input + 1 == reach) weight_gradient_tile<kOutputs, 1>(op, output, input);
}

// As many outputs at once as the registers hold, but never one alone at the end.
template <int kOutputs = kMostVectors>
NSBI_INLINE void weight_gradient_from(const Operands& op, int output) {
  for (; output + kOutputs <= op.y_width && (kOutputs < 3 || output + kOutputs + 1 != op.y_width);
       output += kOutputs) {
    weight_gradient_rows<kOutputs>(op, output);
  }
  if constexpr (kOutputs > 1) weight_gradient_from<kOutputs - 1>(op, output);
}

inline void weight_gradient(const Operands& op) { weight_gradient_from(op, 0); }

inline void linear_backward(const Operands& op) {
  if (op.activation == Activation::kIdentity) activation_backward<Activation::kIdentity>(op);
  if (op.activation == Activation::kRelu) activation_backward<Activation::kRelu>(op);
  if (op.activation == Activation::kSilu) activation_backward<Activation::kSilu>(op);
  if (op.activation == Activation::kSigmoid) activation_backward<Activation::kSigmoid>(op);
  if (op.activation == Activation::kTanh) activation_backward<Activation::kTanh>(op);
  if (op.dweights) weight_gradient(op);
  if (op.dx) {
    product({op.weights, 1, op.x_width, op.first_reader, nullptr, op.y_width, op.dy, nullptr,
             op.dx_is_unset ? nullptr : op.dx, op.dx, op.stride},
            0, op.x_width, op.rows);
  }
  if (op.dp) pass_gradient(op, op.dp, op.dp_is_unset);
}

}  // namespace
}  // namespace nsbi
