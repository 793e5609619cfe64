#pragma once

#include <vector>

#include "core/matrix.h"

namespace nsbi {

// One thread's view of a density network at given contexts, for a tile of rows at a time. The
// graph's first inputs and any summary, side by side, are the context. The rest are targets.
class Conditional {
 public:
  virtual ~Conditional() = default;

  // Row i of the tiles that follow is conditioned on contexts.row(context_of[i]).
  virtual void condition(const Matrix& contexts, const std::vector<int>& context_of) = 0;
  virtual Vector log_density(const Matrix& targets) = 0;
  virtual Matrix draw(int rows, Random& random) = 0;
};

}  // namespace nsbi
