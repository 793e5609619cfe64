#pragma once

#include <vector>

#include "core/matrix.h"
#include "native/executor.h"

namespace nsbi {

// A network's output and its gradient by the inputs, on the native executor. As in Conditioned, the
// part of the graph that depends on the context alone runs once for each context, in both passes.
class Differentiated {
 public:
  // All inputs are context but the last one, if `has_target`. `network` must outlive this.
  Differentiated(const Network& network, int capacity, const Kernels& kernels, bool has_target);

  // Context k serves the next counts[k] rows of the targets.
  Vector forward(const Matrix& contexts, const std::vector<int>& counts, const Matrix& targets);
  // Adds the gradient of sum_i seeds[i] output[i], by the first input and by the target.
  void backward(const Vector& seeds, Matrix& by_context, Matrix& by_target);

 private:
  const Network& network_;
  std::vector<ValueId> contexts_;
  std::vector<ValueId> targets_;
  std::vector<ValueId> frontier_;
  Executor per_context_;
  Executor per_row_;
  std::vector<int> counts_;
};

}  // namespace nsbi
