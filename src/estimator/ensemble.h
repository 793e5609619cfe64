#pragma once

#include <memory>

#include "backend/conditional.h"
#include "backend/evaluator.h"
#include "backend/stepwise.h"
#include "estimator/estimator.h"

namespace nsbi {

// An estimator's networks as one: a mixture of densities, or a weighted mean of log-ratios, whose
// offsets are arbitrary. With no network the targets are standard normal. One thread each.
class Ensemble : public Conditional {
 public:
  enum Pooling : std::uint8_t { kMixture, kMean };

  // If `given_discretes`, the discrete targets count as context. `estimator` must outlive this.
  Ensemble(const Estimator& estimator, int capacity, Backend backend, Pooling pooling = kMixture,
           bool given_discretes = false);

  void condition(const Matrix& contexts, const std::vector<int>& context_of) override;
  Vector log_density(const Matrix& targets) override;
  Matrix draw(int rows, Random& random) override { return draw(rows, random, {}); }
  // Ordered targets need `bin_of`.
  Matrix draw(int rows, Random& random, const BinOf& bin_of);

  // The output for rows of all the inputs, and its `slopes` by the context and the reals.
  Vector differentiate(const Matrix& inputs, Matrix& slopes);

 private:
  // Contexts end with the summaries of all members, and each takes its own.
  Matrix contexts_of(std::size_t member) const;
  Stepwise& stepwise(std::size_t member);
  // Of the members' outputs, in a column each.
  Vector pool(const Matrix& outputs) const;

  const Estimator& estimator_;
  int capacity_;
  Backend backend_;
  Pooling pooling_;
  Vector shares_;
  std::vector<std::unique_ptr<Conditional>> members_;
  std::vector<std::unique_ptr<Stepwise>> stepwise_;  // made when first used
  std::vector<std::unique_ptr<Evaluator>> differentiators_;
  // A draw conditions each member on its own rows, so the contexts are kept until they are used.
  Matrix contexts_;
  std::vector<int> context_of_;
  bool is_conditioned_ = false;
};

}  // namespace nsbi
