#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace nsbi {

// An op acts on each row alone, unless it says otherwise. It reads `x` and, for most, parameters
// `p`, and writes `y`. Saved fits store these ops by name, so an op's meaning never changes: add a
// new one instead.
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
  kSubtract,   // y = x - p

  // A case may be a sequence: a set or a series. What is computed from these inputs has a row for
  // each of its elements, until a summary gives a row for each case again.
  kElements,  // an input
  kLag,       // y = x, `count` elements earlier
  kPool,      // y = the mean of x over the elements, which follow `count` elements of zero inputs
  kScan,      // y = the mean and the last of x, where the input p is x one element earlier, or 0
  // In each of `count` heads, y = the weighted mean of the other elements' values p, and the log of
  // their total weight. An element at a distance d in the places x has the weight (1 + d^2)^-2.
  kAttend,
  // Of an image: y = the x of `count` by `count` pixels, with zeros beyond the edges, around every
  // second pixel of every second column. Pixels go down the columns, in a patch as in an image.
  kPatches,
};
constexpr int kOpCount = 19;

constexpr bool is_summary(Op op) { return op == Op::kPool || op == Op::kScan; }
// An executor is handed such a node's value, and does not compute it.
constexpr bool is_source(Op op) {
  return op == Op::kInput || op == Op::kElements || op == Op::kPatches || is_summary(op);
}

// A draw starts at such a node.
constexpr bool takes_noise(Op op) {
  return op == Op::kNormal || op == Op::kMixture || op == Op::kCategorical;
}

enum class Activation : std::uint8_t { kIdentity, kRelu, kSilu, kSigmoid, kTanh };

// A value is a matrix of one row a case. Values are numbered as their nodes are added.
using ValueId = int;
constexpr ValueId kNoValue = -1;

// One use of an op: all that an executor needs to know of a node.
struct Operation {
  Op op = Op::kInput;
  ValueId x = kNoValue;
  ValueId p = kNoValue;
  // Linear: output j sees the first index[j] inputs, which never decreases with j. So a mask is a
  // staircase that the kernels can skip. Permute: the source of each column.
  std::vector<int> index;
  Activation activation = Activation::kIdentity;
  int count = 0;    // Inputs: columns. Spline: bins. Mixtures: components. Others: as above.
  float bound = 0;  // Affine and mixtures: limit of a log-scale. Spline: half its interval.

  // Set by Graph::add.
  ValueId y = kNoValue;
  ValueId log_det = kNoValue;
  int x_width = 0;
  int y_width = 0;
  std::size_t weight_offset = 0;  // Linear: of y_width rows of x_width weights, and then the biases
};

// Runs a node forward or backward on columns [first, last).
struct InverseStep {
  const Operation* node;
  bool is_inverse;
  int first;
  int last;
};

constexpr float kHalfLogTwoPi = 0.918938533F;

// Columns of `x`, `p` and `y` for each head of attention.
constexpr int kHeadPlaces = 3;
constexpr int kHeadValues = 4;
constexpr int kHeadOutputs = kHeadValues + 1;
constexpr float kLeastAttention =
    1e-10F;  // added to the total weight, for an element that is alone
constexpr float kLogAttentionScale = 0.25F;
constexpr int kMaxAttended = 1000;  // elements, since the work is their square

// Pixels of a patch that come before its centre, along either side.
constexpr int patch_margin(int count) { return (count - 1) / 2; }

// Columns of `p` for each column of `x`: a shift and a log-scale.
constexpr int kAffineParameters = 2;

// Columns of `p` for each column of `x`: bin widths, bin heights and interior slopes.
constexpr int spline_parameters(int bins) { return 3 * bins - 1; }
constexpr int kMaxSplineBins = 64;
constexpr float kMinBinShare = 0.01F;  // the part of the interval that the bins share equally
constexpr float kMinSlope = 0.001F;
constexpr float kUnitSlopeOffset = 0.539742417F;  // kMinSlope + softplus(this) = 1

// Columns of `p` for each component: a logit, means, log-precisions and a strict upper triangle.
constexpr int mixture_parameters(int dim) { return 1 + 2 * dim + dim * (dim - 1) / 2; }

// Columns of `x`: a value for later nodes to read, its bin's upper edge and its bin's width.
constexpr int kBinColumns = 3;
// Columns of `p` for each component: a logit, a centre and a log-precision.
constexpr int kBinnedParameters = 3;

}  // namespace nsbi
