#pragma once

#include "train/adam.h"
#include "train/group_lasso.h"
#include "train/trainer.h"

namespace nsbi {

// AdamW on a cosine schedule, with the penalties, the clipping and the running average.
class Optimiser {
 public:
  // The penalties guard against fitting the noise of `rows` cases, so fall as 1 / sqrt(rows).
  Optimiser(const Network& start, const TrainSettings& settings, double rows, double planned_steps,
            Backend backend);

  const WeightVector& weights() const { return weights_; }
  const WeightVector& average() const { return average_; }
  double progress() const { return steps_ / planned_steps_; }

  // `cooling` scales the learning rate.
  void step(WeightVector& gradient, double cooling);

 private:
  TrainSettings settings_;
  double planned_steps_;
  double weight_decay_;
  double steps_ = 0;
  Backend backend_;
  Adam adam_;
  GroupLasso lasso_;
  WeightVector weights_;
  WeightVector average_;
};

}  // namespace nsbi
