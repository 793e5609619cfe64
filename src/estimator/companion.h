#pragma once

#include "estimator/scored.h"
#include "train/optimiser.h"
#include "train/row_cycle.h"

namespace nsbi {

struct CompanionSettings {
  Estimator start;  // a likelihood of one trial, with one network
  Cases cases;
  Split split;
  bool takes_gradient;  // of the self-consistency term
};

// A likelihood that trains alongside a posterior, one step for each of the posterior's.
class Companion {
 public:
  Companion(const CompanionSettings& settings, const TrainSettings& training, double planned_steps,
            Random random, Runtime runtime);

  // For each row of `theta`, the log-likelihood of the trials in the matching data set. Their
  // last columns are any covariates.
  Vector log_likelihood(const Matrix& theta, const Sequences& trials);
  // Takes a step, given the term's gradient by the last log-likelihoods.
  void step(const Vector& seeds);
  // Gives the held-out loss after an epoch.
  double validate();

  const Estimator& estimator() const { return estimator_; }

 private:
  // Whether it has stopped early. It then takes no more steps, and its best weights are used.
  bool is_done() const { return !settings_.takes_gradient && stalls_ >= training_.patience; }
  const WeightVector& weights() const;

  const CompanionSettings& settings_;
  TrainSettings training_;
  Runtime runtime_;
  Estimator estimator_;
  EncodedCases cases_;
  BatchLoss objective_;
  Optimiser optimiser_;
  WeightVector best_;
  RowCycle cycle_;
  double best_loss_ = kInfinity;
  int stalls_ = 0;
  std::optional<Scored> scored_;
  std::vector<int> owners_;  // for each scored trial, its row of parameters
};

}  // namespace nsbi
