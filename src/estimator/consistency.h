#pragma once

#include "estimator/companion.h"

namespace nsbi {

struct ConsistencySettings {
  // The unlabelled data sets.
  Matrix contexts;
  Sequences sequences;  // if the posterior reads them
  Sequences trials;     // if there is a companion
  // The log-prior, plus the log-likelihood unless a companion gives it. The rows of the parameters
  // fall into equal consecutive groups, one for each of the data sets named.
  std::function<Vector(const Matrix&, const std::vector<int>&)> log_joint;
  int draws;
  double weight;
  std::optional<CompanionSettings> companion;
};

// Self-consistency (Schmitt et al., 2024). Under the exact posterior, the log-prior plus the
// log-likelihood less the log-posterior is the same at all parameters, so its variance over draws
// is a loss that needs no labels. The draws are held fixed, and pass no gradient.
class Consistency : public LossTerm {
 public:
  // `posterior` has one network. `settings` must outlive this.
  Consistency(Estimator posterior, const ConsistencySettings& settings,
              const TrainSettings& training, double planned_steps, Random random, Runtime runtime);

  void add_gradient(const WeightVector& weights, double progress, WeightVector& gradient) override;
  double validate(const WeightVector& weights, History& history) override;

  const std::optional<Companion>& companion() const { return companion_; }

 private:
  // The mean variance over some data sets. Leaves their draws in `scored_`, and its gradient by the
  // log-joint in `seeds_`.
  double variance(const WeightVector& weights, const std::vector<int>& sets, Random random);

  Estimator posterior_;
  const ConsistencySettings& settings_;
  TrainSettings training_;
  Random random_;
  Runtime runtime_;
  std::vector<int> sets_;
  RowCycle cycle_;
  std::uint64_t steps_ = 0;
  std::optional<Companion> companion_;
  std::optional<Scored> scored_;
  Vector seeds_;
};

}  // namespace nsbi
