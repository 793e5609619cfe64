#pragma once

#include "graph/builder.h"

namespace nsbi {

// A network that reads a sequence e_1, ..., e_T of any length. With g(u) = silu(A u) * B u:
//
//   kDeepSet   mean_t g(mlp(e_t))
//   kCnn       mean_t g(u_t), where layer k sets u_t <- silu(sum_j W_j u_(t - j 2^k)), j < kernel
//   kGru       mean_t s_t and s_T, where s_t = keep * s_(t-1) + (1 - keep) * new, and
//              new = tanh(W e_t + reset * U s_(t-1)); keep and reset are sigmoids of both
//   kAttention mean_t g(u_t), where each block sets u_t <- mlp(u_t, attend(A e_t + B u_t, C u_t))
//   kImage     the mean of g(u) over pixels, where u <- g(patches(e)) and then silu(W patches(u))
//
// Shapes: each case is T x columns, and the summary is n x features, or twice as wide for kGru.
struct SummarySpec {
  enum Kind : std::uint8_t {
    kDeepSet,    // Zaheer et al. (2017): the mean of a perceptron over the elements
    kCnn,        // van den Oord et al. (2016): causal convolutions, ever more widely spaced
    kGru,        // Cho et al. (2014): the mean and the last of a recurrent state
    kAttention,  // each element hears the others that lie near it, in learned places
    kImage,      // convolutions that each halve the height and the width
  };
  Kind kind = kDeepSet;
  std::vector<int> hidden = {};
  int features = 0;
  int kernel = 1;
  int heads = 0;
  int time = -1;  // the column by which an irregular series is ordered, if any
};

// Adds an input for each of a case's sequences, of so many `columns`, and gives their summaries.
std::vector<ValueId> summaries(Builder& net, const std::vector<SummarySpec>& specs,
                               const std::vector<int>& columns);

// `sum` plus a linear map of each summary.
ValueId add_summaries(Builder& net, const std::string& name, ValueId sum,
                      const std::vector<ValueId>& summaries);

}  // namespace nsbi
