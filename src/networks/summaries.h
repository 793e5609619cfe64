#pragma once

#include "graph/builder.h"

namespace nsbi {

// A network that reads a sequence e_1, ..., e_T of any length. With g(u) = silu(A u) * B u:
//
//   kDeepSet   mean_t g(mlp(e_t))
//   kCnn       mean_t g(u_t), where layer k sets u_t <- silu(sum_j W_j u_(t - j 2^k)), j < kernel
//   kGru       mean_t s_t and s_T, where s_t = keep * s_(t-1) + (1 - keep) * new, and
//              new = tanh(W e_t + reset * U s_(t-1)); keep and reset are sigmoids of both
//
// Shapes: each case is T x columns, and the summary is n x features, or twice as wide for kGru.
struct SummarySpec {
  enum Kind : std::uint8_t {
    kNone,
    kDeepSet,  // Zaheer et al. (2017): the mean of a perceptron over the elements
    kCnn,      // van den Oord et al. (2016): causal convolutions, ever more widely spaced
    kGru,      // Cho et al. (2014): the mean and the last of a recurrent state
  };
  Kind kind = kNone;
  std::vector<int> hidden = {};
  int features = 0;
  int kernel = 1;
};

// Adds the input "elements" of `columns` columns, and gives their summary.
ValueId summary(Builder& net, const SummarySpec& spec, int columns);

}  // namespace nsbi
