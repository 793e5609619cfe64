#pragma once

#include <cstdint>

namespace nsbi {

// Every op acts on each row alone. It reads `x` and, for most, parameters `p`, and writes `y`.
// Saved fits store these ops by name, so an op's meaning never changes: add a new one instead.
enum class Op : std::uint8_t {
  kInput,
  kLinear,       // y = activation(W x + b + p); p is optional
  kAdd,          // y = x + p
  kMultiply,     // y = x * p
  kPermute,      // y[j] = x[index[j]]
  kAffine,       // y = (x - shift) / scale, and its log-determinant
  kSpline,       // y = rational-quadratic spline of x, and its log-determinant
  kNormal,       // y = standard normal log-density of x
  kMixture,      // y = Gaussian mixture log-density of x
  kCategorical,  // y = log-probability of the one-hot x under the logits p
  kBinned,     // y = log-probability that a mixture of logistics falls in the bin that x describes
  kBernoulli,  // y = log-probability of the 0/1 value x under the logit p
};
constexpr int kOpCount = 12;

enum class Activation : std::uint8_t { kIdentity, kRelu, kSilu };

// Columns of `p` for each column of `x`: a shift and a log-scale.
constexpr int kAffineParameters = 2;

// Columns of `p` for each column of `x`: bin widths, bin heights and interior slopes.
constexpr int spline_parameters(int bins) { return 3 * bins - 1; }
constexpr int kMaxSplineBins = 64;

// Columns of `p` for each component: a logit, means, log-precisions and a strict upper triangle.
constexpr int mixture_parameters(int dim) { return 1 + 2 * dim + dim * (dim - 1) / 2; }

// Columns of `x`: a value for later nodes to read, its bin's upper edge and its bin's width.
constexpr int kBinColumns = 3;
// Columns of `p` for each component: a logit, a centre and a log-precision.
constexpr int kBinnedParameters = 3;

}  // namespace nsbi
