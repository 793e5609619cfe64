#pragma once

#include <vector>

#include "backend/conditional.h"
#include "backend/evaluator.h"

namespace nsbi {

// A network that computes its log-density in one pass. The part of the graph that depends on the
// context alone runs once for each context, however many rows share it.
class Conditioned : public Conditional {
 public:
  Conditioned(const Network& network, int capacity, Backend backend, int context_inputs = 1);

  void condition(const Matrix& contexts, const std::vector<int>& context_of) override;
  Vector log_density(const Matrix& targets) override;
  Matrix draw(int rows, Random& random) override;

 private:
  const Network& network_;
  std::vector<ValueId> contexts_;
  std::vector<ValueId> targets_;
  std::vector<ValueId> frontier_;
  std::unique_ptr<Evaluator> per_context_;
  std::unique_ptr<Evaluator> per_row_;
  std::vector<InverseStep> schedule_;
};

}  // namespace nsbi
