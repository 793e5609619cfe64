#pragma once

#include "backend/weight_vector.h"
#include "graph/graph.h"

namespace nsbi {

// The settings of one update. Penalties spare the biases.
struct AdamRates {
  double learning_rate = 0;
  double gradient_scale = 1;
  double l2 = 0;            // this times a weight is added to its gradient
  double weight_decay = 0;  // decoupled, as in AdamW
  double average_rate = 0;  // the share of the new weights in their running average
};

// Adam (Kingma and Ba, 2015), with epsilon outside the bias correction as in scikit-learn.
class Adam {
 public:
  Adam(const Graph& graph, Backend backend, double beta2);

  // Updates `weights` and, if given, their `average`. If `l2` is positive, returns the sum of
  // squares of the weights before the update, without the biases.
  double step(const WeightVector& gradient, const AdamRates& rates, WeightVector& weights,
              WeightVector* average = nullptr);

 private:
  Backend backend_;
  double beta2_;
  double steps_ = 0;
  WeightVector mean_;
  WeightVector mean_square_;
  WeightVector penalised_;
};

}  // namespace nsbi
