#pragma once

#include <vector>

#include "core/matrix.h"
#include "native/executor.h"

namespace nsbi {

// A density network at given contexts, for a tile of rows at a time. The part of the graph that
// depends on the context alone runs once for each context, however many rows share it.
//
// The graph's first `context_inputs` inputs, side by side, are the context. The rest are targets.
class Conditioned {
 public:
  Conditioned(const Network& network, int capacity, const Kernels& kernels, int context_inputs = 1);

  // Row i of the tiles that follow is conditioned on contexts.row(context_of[i]).
  void condition(const Matrix& contexts, const std::vector<int>& context_of);

  Vector log_density(const Matrix& targets);
  Matrix draw(int rows, Random& random);

 private:
  const Network& network_;
  std::vector<ValueId> contexts_;
  std::vector<ValueId> targets_;
  Index target_width_ = 0;
  std::vector<ValueId> frontier_;
  Executor per_context_;
  Executor per_row_;
  std::vector<InverseStep> schedule_;
};

}  // namespace nsbi
