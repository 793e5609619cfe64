#pragma once

#include <memory>

#include "backend/conditional.h"
#include "backend/differentiated.h"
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

  static constexpr int kGradientRows = 384;  // many, to share the cost of their few contexts
  // The output for each of up to that many rows of `reals`, and its gradients. Context k, which has
  // the discrete targets too, serves the next counts[k] rows, and gets the sum of their gradients.
  Vector differentiate(const Matrix& contexts, const std::vector<int>& counts, const Matrix& reals,
                       Matrix& by_context, Matrix& by_reals);

 private:
  // Contexts end with the summaries of all members, and each takes its own.
  Matrix contexts_of(const Matrix& contexts, std::size_t member) const;
  Stepwise& stepwise(std::size_t member);
  // Of the members' outputs, in a column each.
  Vector pool(const Matrix& outputs) const;

  const Estimator& estimator_;
  int capacity_;
  Backend backend_;
  Pooling pooling_;
  Vector shares_;
  std::vector<std::unique_ptr<Conditional>> members_;
  std::vector<std::unique_ptr<Stepwise>> stepwise_;               // made when first used
  std::vector<std::unique_ptr<Differentiated>> differentiators_;  // likewise
  // A draw conditions each member on its own rows, so the contexts are kept until they are used.
  Matrix contexts_;
  std::vector<int> context_of_;
  bool is_conditioned_ = false;
};

}  // namespace nsbi
